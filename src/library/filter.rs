//! Which rows a listing has.

use std::collections::HashMap;
use std::path::PathBuf;

use super::{Row, Status};
use crate::paths;

/// A field that is empty or `None` matches every row.
#[derive(Debug, Default)]
pub struct Filter {
    pub sources: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// A folder with its subfolders.
    pub within: Option<PathBuf>,
    /// The earliest and the latest time of the last message.
    pub since: Option<i64>,
    pub until: Option<i64>,
    pub statuses: Vec<Status>,
    pub with_hidden: bool,
}

impl Filter {
    pub(super) fn has_source(&self, source: &str) -> bool {
        self.sources.is_empty() || self.sources.iter().any(|wanted| wanted == source)
    }

    pub(super) fn apply(&self, rows: &mut Vec<Row>) {
        // Cached, because many rows share a folder and comparing two folders calls the file system.
        let mut verdicts = HashMap::new();
        let mut is_here = |row: &Row| {
            let mut folders = row.cwd.iter().chain(&row.session_cwd);
            (self.cwd.is_none() && self.within.is_none())
                || folders.any(|it| *verdicts.entry(it.clone()).or_insert_with(|| self.has_folder(it)))
        };
        rows.retain(|row| {
            self.has_source(row.source)
                && (self.with_hidden || row.is_listed())
                && (self.statuses.is_empty() || self.statuses.contains(&row.status))
                && self.since.is_none_or(|since| row.updated_at >= since)
                && self.until.is_none_or(|until| row.updated_at <= until)
                && is_here(row)
        });
    }

    fn has_folder(&self, folder: &str) -> bool {
        self.cwd.as_ref().is_none_or(|cwd| paths::same_folder(folder, cwd))
            && self.within.as_ref().is_none_or(|parent| paths::is_within(folder, parent))
    }
}
