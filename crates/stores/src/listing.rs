//! From a store's folders to its rows.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use foldhash::{HashSet, HashSetExt};
use rayon::prelude::*;

use crate::{Cache, Conversation, Hidden, Revision, StoreError};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    pub conversations: Vec<Conversation>,
    /// What could not be read. A missing store is not reported.
    pub problems: Vec<String>,
}

/// How much of a conversation's id every agent puts into the name of its file.
pub(crate) const NAMED_CHARS: usize = 8;

/// How far below a conversation's folder its subagents are looked for.
const MAX_DEPTH: usize = 6;

/// The direct children of one folder, with links followed.
#[derive(Default)]
pub struct Children {
    /// Regular ones only: opening a pipe would block.
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

impl Children {
    pub fn of(folder: &Path, endings: &[&str]) -> Result<Self, StoreError> {
        let mut children = Self::default();
        let walked = folder.read_dir().and_then(|entries| {
            for entry in entries {
                let entry = entry?;
                let (path, mut kind) = (entry.path(), entry.file_type()?);
                if kind.is_symlink() {
                    kind = path.metadata().map_or(kind, |target| target.file_type());
                }
                let name = path.as_os_str().as_encoded_bytes();
                if kind.is_dir() {
                    children.folders.push(path);
                } else if kind.is_file() && endings.iter().any(|ending| name.ends_with(ending.as_bytes())) {
                    children.files.push(path);
                }
            }
            Ok(())
        });
        match walked.map_err(StoreError::unreadable(folder)) {
            Err(error) if !error.is_absent() => Err(error),
            _ => Ok(children),
        }
    }
}

pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Collects rows and failures, so that one bad file or folder does not fail the whole listing.
pub struct Survey<'a> {
    source: &'static str,
    cache: &'a Cache,
    /// The id that is looked for, or `None` in a listing.
    pub only: Option<&'a str>,
    /// Look only at files that are named after the id in `only`.
    pub(crate) is_narrow: bool,
    pub rows: Vec<Conversation>,
    errors: Vec<StoreError>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(source: &'static str, cache: &'a Cache, only: Option<&'a str>) -> Self {
        Self { source, cache, only, is_narrow: false, rows: Vec::new(), errors: Vec::new() }
    }

    pub fn wants(&self, id: &str) -> bool {
        self.only.is_none_or(|wanted| wanted == id)
    }

    /// Records a failure, and returns the default value in its place.
    pub fn tolerate<T: Default>(&mut self, result: Result<T, StoreError>) -> T {
        result.map_err(|error| self.errors.push(error)).unwrap_or_default()
    }

    pub fn children(&mut self, folder: &Path, endings: &[&str]) -> Children {
        self.tolerate(Children::of(folder, endings))
    }

    /// As [`Self::children`], for files that have `part` of their conversation's id in their name.
    pub(crate) fn named_children(&mut self, folder: &Path, endings: &[&str], part: &str) -> Children {
        match self.is_narrow {
            true => self.tolerate(self.cache.folders.named(folder, endings, part)),
            false => self.children(folder, endings),
        }
    }

    /// The files in `folder` and in the folders below it.
    pub(crate) fn descendants(&mut self, folder: &Path, endings: &[&str]) -> Vec<PathBuf> {
        let (mut files, mut folders) = (Vec::new(), vec![(folder.to_owned(), 0)]);
        while let Some((folder, depth)) = folders.pop() {
            let children = self.children(&folder, endings);
            files.extend(children.files);
            // A symbolic link could form a cycle.
            let below = children.folders.into_iter().filter(|it| depth < MAX_DEPTH && !it.is_symlink());
            folders.extend(below.map(|folder| (folder, depth + 1)));
        }
        files
    }

    /// Adds each file's row, in parallel, and without reading a file that the cache knows.
    ///
    /// `row` need not set the source, path or revision. `None` is a file that holds no conversation.
    pub fn summarise(
        &mut self,
        files: Vec<PathBuf>,
        row: impl Fn(&Path) -> Result<Option<Conversation>, StoreError> + Sync,
    ) {
        let (source, cache) = (self.source, self.cache);
        let cached = |path: PathBuf| {
            let revision = Revision::from(&path.metadata().map_err(StoreError::unreadable(&path))?);
            if let Some(row) = cache.row(source, &path, revision) {
                return Ok(Some(Conversation { source, path, revision, ..row }));
            }
            Ok(row(&path)?
                .map(|row| Conversation { source, path, revision, ..row })
                .inspect(|row| cache.set_row(row)))
        };
        self.rows.reserve(files.len());
        for result in files.into_par_iter().map(cached).collect::<Vec<_>>() {
            let row = self.tolerate(result).filter(|row| self.wants(&row.id));
            self.rows.extend(row);
        }
    }

    /// As [`Self::summarise`], but tries the files with `part` of the id in their name first. The id is in the header,
    /// but the name nearly always has it too, which saves opening the other files.
    pub fn summarise_named(
        &mut self,
        files: Vec<PathBuf>,
        part: &str,
        row: impl Fn(&Path) -> Result<Option<Conversation>, StoreError> + Sync,
    ) {
        let (named, others) = files.into_iter().partition(|path| file_name(path).contains(part));
        self.summarise(named, &row);
        if self.rows.is_empty() {
            self.summarise(others, &row);
        }
    }

    pub(crate) fn into_listing(mut self) -> Listing {
        self.cache.keep_only(self.source, &self.rows);
        self.settle();
        Listing { conversations: self.rows, problems: self.errors.iter().map(ToString::to_string).collect() }
    }

    /// The row of a survey for one id. If there is none, fails with any error that may have hidden it: an unreadable
    /// folder, or an unreadable file named after the id.
    pub(crate) fn into_found(mut self) -> Result<Option<Conversation>, StoreError> {
        self.settle();
        let id = self.only.unwrap_or_default();
        let may_hide = |error: &StoreError| match error {
            StoreError::Unreadable { path, .. } | StoreError::NoBase { path, .. }
                if file_name(path).contains(".json") =>
            {
                file_name(path).contains(id.get(..NAMED_CHARS).unwrap_or(id))
            }
            other => !matches!(other, StoreError::NoHeader { .. }),
        };
        let unreadable = self.errors.into_iter().find(may_hide);
        match (self.rows.pop(), unreadable) {
            (None, Some(error)) => Err(error),
            (row, _) => Ok(row),
        }
    }

    /// Keeps one row for each id, preferring the latest that is not empty, and sorts the rows newest first.
    fn settle(&mut self) {
        let rank = |row: &Conversation| (row.hidden != Some(Hidden::Empty), row.updated_at, row.revision);
        // Rows are large. `sort_by_cached_key` sorts the keys, and moves each row only once.
        self.rows.sort_by_cached_key(|row| (Reverse(rank(row)), row.path.clone()));
        let mut ids = HashSet::with_capacity(self.rows.len());
        self.rows.retain(|row| ids.insert(row.id.clone()));
        self.rows.sort_by_key(|row| Reverse(row.updated_at));
        for row in self.rows.iter_mut().filter(|row| row.is_untouched_export()) {
            row.hidden.get_or_insert(Hidden::Copy);
        }
        // Agents delete old files at any time, also between the walk and the read.
        self.errors.retain(|error| !error.is_absent());
    }
}
