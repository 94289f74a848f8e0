//! Watches the folders of the threads that sessions run, and the updates that wait in `state.db`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gangway_stores::Conversation;
use notify::RecursiveMode;
use tokio::time::{Instant, sleep_until};

use super::watch::{self, Folders};
use super::{Cause, Follower, is_renamed};
use crate::config::Follow;
use crate::error::Result;
use crate::library::Library;
use crate::state::ThreadLink;

/// How long changes are batched, since an agent writes the end of a turn as several lines.
const GATHERING: Duration = Duration::from_millis(60);
/// A refresh reads every link, and a batch of imports changes the state with each session.
const BETWEEN_REFRESHES: Duration = Duration::from_millis(250);
/// For more threads than this, listing their store is quicker than finding each.
const FOUND_ONE_BY_ONE: usize = 20;

struct Threads {
    folders: Folders,
    /// The keys of the threads in each watched file. A database holds many threads.
    keys: HashMap<PathBuf, Vec<String>>,
    known: HashMap<String, ThreadStatus>,
}

enum ThreadStatus {
    Watched,
    /// The thread was not found. It is searched for again after DSH has run it, which changes `synced_at`.
    Gone {
        synced_at: i64,
    },
}

impl Follower {
    pub(super) async fn watch_threads(self: Arc<Self>) {
        let (folders, mut changes) = watch::channel();
        let mut threads = Threads { folders, keys: HashMap::new(), known: HashMap::new() };
        let follows = self.config.follow != Follow::Off;
        loop {
            let refresh = self.library.off_thread(move |library| {
                let due = threads.refresh(library, follows);
                Ok((threads, due))
            });
            let Ok((refreshed, due)) = refresh.await else { return };
            threads = refreshed;
            match due {
                Ok(due) => {
                    for (key, cause) in due {
                        self.start_check(key, cause);
                    }
                }
                Err(error) => error.log("some threads are not followed"),
            }
            let next_refresh = Instant::now() + BETWEEN_REFRESHES;
            loop {
                let state_change = async {
                    sleep_until(next_refresh).await;
                    self.library.state.changed.notified().await
                };
                let first = tokio::select! {
                    first = changes.first() => first,
                    () = state_change => break,
                };
                let batch = changes.gather(first, GATHERING).await;
                for key in batch.paths.iter().flat_map(|path| threads.keys_in(path)) {
                    self.start_check(key.clone(), Cause::Thread);
                }
                if batch.is_incomplete {
                    threads.known.clear();
                    threads.keys.clear();
                    break;
                }
            }
        }
    }
}

impl Threads {
    fn keys_in(&self, file: &Path) -> &[String] {
        // SQLite writes changes to a write-ahead log beside the database file.
        let database = file.to_str().and_then(|it| it.strip_suffix("-wal"));
        self.keys.get(database.map_or(file, Path::new)).map_or(&[], Vec::as_slice)
    }

    /// Starts watching newly linked threads, and returns the conversations that need checking now.
    fn refresh(&mut self, library: &Library, follows: bool) -> Result<Vec<(String, Cause)>> {
        let requested = library.state.updates()?.into_iter().filter(|update| !update.is_written);
        let mut due: Vec<_> =
            requested.map(|update| (update.key.clone(), Cause::Requested(update))).collect();
        let mut links = if follows { library.state.links()? } else { Vec::new() };
        // Read after the links. A log that is still being imported would seem to lack its thread's turns.
        let unfinished = library.state.uncommitted_imports()?.into_iter().filter(|it| !it.has_whole_log());
        let importing: HashSet<_> = unfinished.map(|import| import.session_id).collect();
        links.retain(|link| match self.known.get(&link.key()) {
            _ if importing.contains(&link.session_id) => false,
            Some(ThreadStatus::Watched) => false,
            Some(ThreadStatus::Gone { synced_at }) => *synced_at != link.synced_at,
            None => link.is_stored,
        });
        let (mut found, mut folders) = (find_all(library, &links), HashSet::new());
        for link in links {
            let Some(thread) = found.remove(&link.key()) else {
                self.known.insert(link.key(), ThreadStatus::Gone { synced_at: link.synced_at });
                continue;
            };
            self.known.insert(link.key(), ThreadStatus::Watched);
            if let Some(folder) = thread.path.parent().filter(|it| folders.insert(it.to_path_buf())) {
                self.folders.watch(folder, RecursiveMode::NonRecursive);
            }
            // The thread may also have been written to between being found and being watched.
            if link.lacks_turns_of(&thread) || is_renamed(&link, &thread) || !thread.is_unchanged() {
                due.push((link.key(), Cause::MissedThread));
            }
            self.keys.entry(thread.path).or_insert_with(|| Vec::with_capacity(1)).push(link.key());
        }
        Ok(due)
    }
}

fn find_all(library: &Library, links: &[ThreadLink]) -> HashMap<String, Conversation> {
    let found = if links.len() <= FOUND_ONE_BY_ONE {
        links.iter().filter_map(|link| library.find(&link.key()).ok()).collect()
    } else {
        library.list_once(|store| links.iter().any(|link| link.agent == store.id))
    };
    found.into_iter().map(|thread| (thread.key(), thread)).collect()
}
