//! Remembers what folders hold, so that finding many conversations does not list the store for each.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::StoreError;
use crate::listing::{Children, file_name};
use crate::tree::Key;

/// Modification times are coarse. Until a folder's time is this old, a further change might not update it.
const SETTLED_AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Folders(Mutex<HashMap<PathBuf, Arc<CachedFolder>>>);

struct CachedFolder {
    modified: SystemTime,
    children: Children,
    /// The files that have each word in their name.
    by_word: HashMap<Key, Vec<usize>>,
}

impl Folders {
    /// As [`Children::of`], with only the files whose names have the whole words of `part`.
    pub fn named(&self, folder: &Path, endings: &[&str], part: &str) -> Result<Children, StoreError> {
        let is_wanted = |path: &PathBuf| {
            file_name(path).contains(part) && endings.iter().any(|ending| file_name(path).ends_with(ending))
        };
        let Some(listed) = self.listed(folder)? else {
            let mut children = Children::of(folder, endings)?;
            children.files.retain(is_wanted);
            return Ok(children);
        };
        let having = |word| listed.by_word.get(&word).map(Vec::as_slice).unwrap_or_default();
        let fewest = words(part).map(having).min_by_key(|files| files.len()).unwrap_or_default();
        let files = fewest.iter().map(|at| listed.children.files[*at].clone()).filter(is_wanted).collect();
        Ok(Children { files, folders: listed.children.folders.clone() })
    }

    /// The folder's cached listing. `None` if the folder changed too recently to be cached.
    fn listed(&self, folder: &Path) -> Result<Option<Arc<CachedFolder>>, StoreError> {
        let is_settled = |time: &SystemTime| time.elapsed().is_ok_and(|age| age > SETTLED_AFTER);
        let Some(modified) = folder.metadata().and_then(|it| it.modified()).ok().filter(is_settled) else {
            return Ok(None);
        };
        if let Some(known) = self.0.lock().get(folder).filter(|known| known.modified == modified) {
            return Ok(Some(known.clone()));
        }
        let (children, mut by_word) = (Children::of(folder, &[""])?, HashMap::<_, Vec<_>>::new());
        for (at, path) in children.files.iter().enumerate() {
            for word in words(file_name(path)) {
                let files = by_word.entry(word).or_default();
                if files.last() != Some(&at) {
                    files.push(at);
                }
            }
        }
        let listed = Arc::new(CachedFolder { modified, children, by_word });
        self.0.lock().insert(folder.into(), listed.clone());
        Ok(Some(listed))
    }
}

fn words(name: &str) -> impl Iterator<Item = Key> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(Key::of)
}
