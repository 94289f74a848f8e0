//! Remembers what folders hold, so that finding many conversations does not list the store for each.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::StoreError;
use crate::listing::{Children, file_name};

/// A folder's time is only so fine. Until it is this old, another change might not move it.
const SETTLED_AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Folders(Mutex<HashMap<PathBuf, Arc<Listed>>>);

struct Listed {
    modified: Option<SystemTime>,
    /// The files' names, each after a NUL, so that one search covers them all.
    names: String,
    folders: Vec<PathBuf>,
}

impl Folders {
    /// As [`Children::of`], with only the files that have `part` in their name.
    pub fn named(&self, folder: &Path, endings: &[&str], part: &str) -> Result<Children, StoreError> {
        let listed = self.listed(folder)?;
        let names = memchr::memmem::find_iter(listed.names.as_bytes(), part).filter_map(|at| {
            let start = listed.names.get(..at)?.rfind('\0')? + 1;
            listed.names[start..].split('\0').next()
        });
        let mut names: Vec<_> = names.filter(|name| endings.iter().any(|it| name.ends_with(it))).collect();
        names.dedup();
        Ok(Children {
            files: names.iter().map(|name| folder.join(name)).collect(),
            folders: listed.folders.clone(),
        })
    }

    fn listed(&self, folder: &Path) -> Result<Arc<Listed>, StoreError> {
        let modified = folder.metadata().and_then(|it| it.modified()).ok();
        if let Some(known) = self.0.lock().get(folder).filter(|known| known.modified == modified) {
            return Ok(known.clone());
        }
        let is_settled = modified.is_some_and(|time| time.elapsed().is_ok_and(|age| age > SETTLED_AFTER));
        let Children { files, folders } = Children::of(folder, &[""])?;
        let names = files.iter().flat_map(|path| ["\0", file_name(path)]).collect();
        let listed = Arc::new(Listed { modified, names, folders });
        if is_settled {
            self.0.lock().insert(folder.into(), listed.clone());
        }
        Ok(listed)
    }
}
