//! The paths that have changed in some folders, in batches. Waiting for one takes no CPU.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::watcher::{self, Change};

pub struct Folders {
    /// Created only when the first folder is watched, since the system limits the watchers of each user.
    watcher: Option<RecommendedWatcher>,
    sender: UnboundedSender<Change>,
    /// Pairs of a folder's real path and the symlinked path that it was watched under. macOS reports only real paths.
    aliases: Arc<Mutex<HashSet<(PathBuf, PathBuf)>>>,
}

pub struct Changes(UnboundedReceiver<Change>);

#[derive(Default)]
pub struct Batch {
    pub paths: HashSet<PathBuf>,
    /// Some events were dropped, so any other path may have changed too.
    pub is_incomplete: bool,
}

pub fn channel() -> (Folders, Changes) {
    let (sender, receiver) = unbounded_channel();
    (Folders { watcher: None, sender, aliases: Arc::default() }, Changes(receiver))
}

impl Folders {
    /// Blocks. Watching a folder again renews the watch, which is needed after it was deleted and recreated.
    pub fn watch(&mut self, folder: &Path, mode: RecursiveMode) {
        if let Err(error) = self.try_watch(folder, mode) {
            tracing::warn!(
                "a folder cannot be watched, so its new turns wait for a prompt: {:?}",
                error.kind
            );
        }
    }

    fn try_watch(&mut self, folder: &Path, mode: RecursiveMode) -> notify::Result<()> {
        let (sender, aliases, real) =
            (self.sender.clone(), self.aliases.clone(), dunce::canonicalize(folder)?);
        if real != folder {
            self.aliases.lock().insert((real.clone(), folder.into()));
        }
        let forward = move |change: Change| {
            for (real, alias) in aliases.lock().iter() {
                if let Some(inside) = change.as_ref().and_then(|path| path.strip_prefix(real).ok()) {
                    _ = sender.send(Some(alias.join(inside)));
                }
            }
            _ = sender.send(change);
        };
        let watcher = self.watcher.take().map_or_else(|| watcher::new(forward), Ok)?;
        self.watcher.insert(watcher).watch(&real, mode)
    }
}

impl Changes {
    /// Waits for the next change. Safe to cancel.
    pub async fn first(&mut self) -> Batch {
        let mut batch = Batch::default();
        batch.add(self.0.recv().await.flatten());
        batch
    }

    /// Waits for `time`, and adds the changes that came meanwhile to `batch`.
    pub async fn gather(&mut self, mut batch: Batch, time: Duration) -> Batch {
        tokio::time::sleep(time).await;
        while let Ok(change) = self.0.try_recv() {
            batch.add(change);
        }
        batch
    }
}

impl Batch {
    fn add(&mut self, change: Change) {
        self.is_incomplete |= change.is_none();
        self.paths.extend(change);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_change_behind_a_symbolic_link_comes_under_the_name_that_was_watched() {
        let (real, links) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let home = links.path().join("home");
        std::os::unix::fs::symlink(real.path(), &home).unwrap();
        let (mut folders, mut changes) = channel();
        folders.watch(&home, RecursiveMode::NonRecursive);
        std::fs::write(real.path().join("thread"), "").unwrap();
        assert_eq!(changes.first().await.paths, HashSet::from([home.join("thread")]));
    }
}
