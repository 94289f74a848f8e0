//! The rollout files, by the ids in their names: `rollout-<time>-<thread id>[_<rollout id>].jsonl[.zst]`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::listing::{Children, file_name};

pub(super) const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];
/// Year, month and day.
const DEPTH: usize = 3;
const ID_CHARS: usize = 36;

pub(super) struct Rollouts(Vec<PathBuf>);

impl Rollouts {
    pub fn find(home: &Path, mut children: impl FnMut(&Path, &[&str]) -> Children) -> Self {
        let mut files = Vec::new();
        let mut folders = FOLDERS.map(|folder| (home.join(folder), 0)).to_vec();
        while let Some((folder, depth)) = folders.pop() {
            let children = children(&folder, &[".jsonl", ".jsonl.zst"]);
            files.extend(children.files.into_iter().filter(|path| file_name(path).starts_with("rollout-")));
            let is_date = |path: &PathBuf| depth < DEPTH && file_name(path).parse::<u16>().is_ok();
            folders.extend(children.folders.into_iter().filter(is_date).map(|path| (path, depth + 1)));
        }
        Self(files)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each thread's current file: the one that `indexed` names, else its newest.
    pub fn current<'a>(&self, indexed: impl Fn(&str) -> Option<&'a str>) -> Vec<PathBuf> {
        let mut best = HashMap::new();
        for path in &self.0 {
            let (thread, rollout) = ids(file_name(path));
            // A rollout id is a UUIDv7, and so sorts by time.
            let rank = (indexed(thread) == Some(rollout), rollout != thread, rollout, is_plain(path), path);
            let known = best.entry(thread).or_insert(rank);
            *known = rank.max(*known);
        }
        best.into_values().map(|(.., path)| path.clone()).collect()
    }

    pub fn with_id(&self, rollout: &str) -> Option<&PathBuf> {
        self.0.iter().filter(|path| ids(file_name(path)).1 == rollout).max_by_key(|path| is_plain(path))
    }
}

/// The thread's id and the rollout's. A thread's first rollout has the thread's id.
pub(super) fn ids(name: &str) -> (&str, &str) {
    let stem = name.trim_end_matches(".zst").trim_end_matches(".jsonl");
    let (first, rollout) =
        stem.split_once('_').map_or((stem, None), |(first, rollout)| (first, Some(rollout)));
    let thread = first.get(first.len().saturating_sub(ID_CHARS)..).unwrap_or(first);
    (thread, rollout.unwrap_or(thread))
}

pub(super) fn is_archived(path: &Path) -> bool {
    path.ancestors().skip(1).take(DEPTH + 1).map(file_name).find(|name| FOLDERS.contains(name))
        == Some(FOLDERS[1])
}

/// While Codex compresses a file both forms exist, and the uncompressed one is preferred.
fn is_plain(path: &Path) -> bool {
    file_name(path).ends_with(".jsonl")
}
