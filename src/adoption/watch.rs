//! Notices new logs in `sessions/<project>/<session>/`.
//!
//! Watching every session's folder would exceed the system's limit on watches, so only new folders get one. The watch
//! stays for a while, since a session gets its title after its log appears.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gangway_dsh::children;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, timeout_at};

use super::{Adoption, Scope, Trigger};
use crate::error::Error;
use crate::runtime::blocking;
use crate::watcher::{self, Change};

/// A batch of changes ends after this much quiet, and at the latest after [`LONGEST_BATCH`].
const QUIET: Duration = Duration::from_millis(200);
/// A shorter [`QUIET`] for a batch with a new session, which somebody may be waiting to see.
const QUIET_AFTER_NEW_SESSION: Duration = Duration::from_millis(50);
const LONGEST_BATCH: Duration = Duration::from_millis(1200);
const MAX_WATCHED_SESSIONS: usize = 2000;
/// Refreshing a session in DSH's list reads its whole log, so after [`IMMEDIATE_RELISTS`] refreshes, each waits this long.
const RELIST_AFTER: Duration = Duration::from_secs(10);
const IMMEDIATE_RELISTS: u32 = 8;

struct SessionFolders {
    root: PathBuf,
    watcher: RecommendedWatcher,
    projects: HashSet<PathBuf>,
    /// Oldest first.
    sessions: VecDeque<PathBuf>,
    /// How many times each watched session has been scanned.
    scan_counts: HashMap<PathBuf, u32>,
    /// When to scan each changed session. `None` means with the next batch.
    due: HashMap<PathBuf, Option<Instant>>,
}

impl Adoption {
    pub(super) async fn watch(self: Arc<Self>) {
        let root = self.library.home.sessions();
        let watching =
            blocking(move || SessionFolders::watch(root.clone()).map_err(Error::file("watch", &root)));
        let (mut folders, mut changes) = match watching.await {
            Ok(watching) => watching,
            Err(error) => {
                return tracing::warn!(
                    "outside sessions wait for the next scan, as they cannot be watched: {error}"
                );
            }
        };
        loop {
            let first = match folders.due.values().flatten().min() {
                Some(due) => timeout_at(*due, changes.recv()).await.ok().flatten(),
                None => changes.recv().await,
            };
            let (mut next, end, mut has_missed) = (first, Instant::now() + LONGEST_BATCH, false);
            let (mut paths, mut quiet) = (Vec::new(), QUIET);
            while let Some(change) = next {
                if change.as_deref().is_some_and(|path| folders.is_in_new_session(path)) {
                    quiet = QUIET_AFTER_NEW_SESSION;
                }
                match change {
                    Some(path) => paths.push(path),
                    None => has_missed = true,
                }
                if Instant::now() >= end {
                    break;
                }
                next = timeout_at(end.min(Instant::now() + quiet), changes.recv()).await.ok().flatten();
            }
            let noting = blocking(move || {
                for path in &paths {
                    folders.note(path);
                }
                Ok(folders)
            });
            let Ok(noted) = noting.await else { return };
            folders = noted;
            let changed = folders.take_due();
            // A failure is logged, and the scheduled scans make up for it.
            if has_missed {
                let _ = self.scan(Scope::Active, Trigger::Watch).await;
            } else if !changed.is_empty() {
                let _ = self.scan(Scope::Changed(changed), Trigger::Watch).await;
            }
        }
    }
}

impl SessionFolders {
    fn watch(root: PathBuf) -> notify::Result<(Self, UnboundedReceiver<Change>)> {
        let (sender, changes) = unbounded_channel();
        let mut watcher = watcher::new(move |change| _ = sender.send(change))?;
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&root)?;
        // macOS reports only real paths.
        let root = dunce::canonicalize(root)?;
        watcher.watch(&root, RecursiveMode::NonRecursive)?;
        let mut folders = Self {
            root: root.clone(),
            watcher,
            projects: HashSet::new(),
            sessions: VecDeque::new(),
            scan_counts: HashMap::new(),
            due: HashMap::new(),
        };
        for project in children(&root) {
            folders.watch_project(project);
        }
        Ok((folders, changes))
    }

    /// Whether the path is in a session that was scanned once at most. DSH makes the folder well before the log, so
    /// the first scan often finds nothing.
    fn is_in_new_session(&self, path: &Path) -> bool {
        let session = path.ancestors().find(|it| it.ancestors().nth(2) == Some(&self.root));
        session.and_then(|folder| self.scan_counts.get(folder)).is_none_or(|scans| *scans <= 1)
    }

    fn note(&mut self, path: &Path) {
        let names: Vec<_> = path.strip_prefix(&self.root).into_iter().flatten().take(2).collect();
        match names[..] {
            [_] if !path.is_dir() => _ = self.projects.remove(path),
            // Sessions may have appeared in a new project before its watch was set up.
            [_] if self.watch_project(path.into()) => children(path).for_each(|session| self.note(&session)),
            [project, session] => self.note_session(self.root.join(project).join(session)),
            _ => {}
        }
    }

    /// Returns whether the project was not watched before, and is now.
    fn watch_project(&mut self, project: PathBuf) -> bool {
        self.watcher.watch(&project, RecursiveMode::NonRecursive).is_ok() && self.projects.insert(project)
    }

    fn note_session(&mut self, folder: PathBuf) {
        if !folder.is_dir() {
            self.scan_counts.remove(&folder);
            return;
        }
        let scans = *self.scan_counts.entry(folder.clone()).or_insert_with(|| {
            // If the watch fails, the folder is still scanned once.
            let _ = self.watcher.watch(&folder, RecursiveMode::NonRecursive);
            self.sessions.push_back(folder.clone());
            0
        });
        self.due.entry(folder).or_insert((scans >= IMMEDIATE_RELISTS).then(|| Instant::now() + RELIST_AFTER));
        for oldest in self.sessions.drain(..self.sessions.len().saturating_sub(MAX_WATCHED_SESSIONS)) {
            let _ = self.watcher.unwatch(&oldest);
            self.scan_counts.remove(&oldest);
        }
    }

    fn take_due(&mut self) -> Vec<PathBuf> {
        let now = Instant::now();
        let due: Vec<_> =
            self.due.extract_if(|_, at| at.is_none_or(|at| at <= now)).map(|(folder, _)| folder).collect();
        for folder in &due {
            if let Some(scans) = self.scan_counts.get_mut(folder) {
                *scans += 1;
            }
        }
        due
    }
}
