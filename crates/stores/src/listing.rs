//! From a store's folders to its rows.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::{Conversation, Hidden, StoreError};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    pub conversations: Vec<Conversation>,
    /// What could not be read. A store that does not exist is no problem.
    pub problems: Vec<String>,
}

/// The direct children of one folder, with links followed.
#[derive(Default)]
pub(crate) struct Children {
    pub transcripts: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

/// Collects rows and failures, so that one bad file or folder loses only itself.
#[derive(Default)]
pub(crate) struct Survey {
    rows: Vec<Conversation>,
    errors: Vec<StoreError>,
}

impl Survey {
    /// Only regular files count as transcripts: opening a pipe would block.
    pub fn children(&mut self, folder: &Path) -> Children {
        let mut children = Children::default();
        let walked = folder.read_dir().and_then(|entries| {
            for entry in entries {
                let entry = entry?;
                let (path, mut kind) = (entry.path(), entry.file_type()?);
                if kind.is_symlink() {
                    kind = path.metadata().map_or(kind, |target| target.file_type());
                }
                if kind.is_dir() {
                    children.folders.push(path);
                } else if kind.is_file() && path.extension().is_some_and(|extension| extension == "jsonl") {
                    children.transcripts.push(path);
                }
            }
            Ok(())
        });
        self.errors.extend(walked.map_err(StoreError::unreadable(folder)).err());
        children
    }

    /// Makes each file's row, in parallel. `None` is a file that holds no row.
    pub fn summarise<T: Send>(
        &mut self,
        files: Vec<T>,
        row: impl Fn(T) -> Result<Option<Conversation>, StoreError> + Send + Sync,
    ) {
        for result in files.into_par_iter().map(row).collect::<Vec<_>>() {
            match result {
                Ok(row) => self.rows.extend(row),
                Err(error) => self.errors.push(error),
            }
        }
    }

    pub fn into_listing(mut self) -> Listing {
        self.settle();
        Listing { conversations: self.rows, problems: self.errors.iter().map(ToString::to_string).collect() }
    }

    /// The one row of a survey for one id. Without it, whatever was unreadable may have held it.
    pub fn into_found(mut self) -> Result<Option<Conversation>, StoreError> {
        self.settle();
        let unreadable = self.errors.into_iter().find(|error| matches!(error, StoreError::Unreadable { .. }));
        match (self.rows.pop(), unreadable) {
            (None, Some(error)) => Err(error),
            (row, _) => Ok(row),
        }
    }

    /// Of several files with one id, the latest that has a conversation stands for it.
    fn settle(&mut self) {
        let is_empty = |row: &Conversation| row.hidden == Some(Hidden::Empty);
        self.rows
            .sort_by(|a, b| (is_empty(a), b.updated_at, &a.path).cmp(&(is_empty(b), a.updated_at, &b.path)));
        let mut ids = HashSet::new();
        self.rows.retain(|row| ids.insert(row.id.clone()));
        self.rows.sort_by_key(|row| std::cmp::Reverse(row.updated_at));
        // Agents delete old files at any time, also between the walk and the read.
        self.errors.retain(|error| !error.is_absent());
    }
}
