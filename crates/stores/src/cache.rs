//! Caches listing rows and message counts. Losing the cache only costs time.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::{HashMap, HashSet};
use gangway_transcript::json;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::folders::Folders;
use crate::{Conversation, Revision};

#[derive(Default)]
pub struct Cache {
    known: RwLock<Known>,
    changed: AtomicBool,
    pub(crate) folders: Folders,
}

#[derive(Default, Serialize, Deserialize)]
struct Known {
    /// The release that wrote the cache. Another release may read the same file differently.
    release: String,
    /// By source, then by file.
    rows: HashMap<String, HashMap<String, (Revision, Conversation)>>,
    /// By conversation key.
    message_counts: HashMap<String, (Revision, u64)>,
}

/// Raise the last number whenever the contents of a row change.
const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+4");

impl Cache {
    /// Loads bytes saved from [`Self::take_changes`]. Invalid bytes, or another release's, count as an empty cache.
    pub fn restore(&self, bytes: &[u8]) {
        let saved = json::from_slice::<Known>(bytes).ok().filter(|known| known.release == RELEASE);
        let mut known = self.known.write();
        let newer = std::mem::replace(&mut *known, saved.unwrap_or_default());
        known.message_counts.extend(newer.message_counts);
    }

    /// The whole cache, if it changed since the last call.
    pub fn take_changes(&self) -> Option<Vec<u8>> {
        let mut known = self.changed.swap(false, Ordering::Relaxed).then(|| self.known.write())?;
        known.release = RELEASE.into();
        serde_json::to_vec(&*known).ok()
    }

    pub fn message_count(&self, conversation: &Conversation) -> Option<u64> {
        let (revision, count) = *self.known.read().message_counts.get(&conversation.key())?;
        (revision == conversation.revision).then_some(count)
    }

    pub fn set_message_count(&self, conversation: &Conversation, count: u64) {
        self.change(|known| known.message_counts.insert(conversation.key(), (conversation.revision, count)));
    }

    pub(crate) fn row(&self, source: &str, file: &Path, revision: Revision) -> Option<Conversation> {
        let known = self.known.read();
        let (cached, row) = known.rows.get(source)?.get(file.to_str()?)?;
        (*cached == revision).then(|| row.clone())
    }

    pub(crate) fn set_row(&self, row: &Conversation) {
        let Some(file) = row.path.to_str() else { return };
        let entry = (row.revision, row.clone());
        self.change(|known| known.rows.entry(row.source.into()).or_default().insert(file.into(), entry));
    }

    /// Drops the cached files of `source` that are not in `rows`, so that a deleted conversation's title is not kept.
    pub(crate) fn keep_only(&self, source: &str, rows: &[Conversation]) {
        let files: HashSet<_> = rows.iter().filter_map(|row| row.path.to_str()).collect();
        let Known { rows: cached, message_counts, .. } = &mut *self.known.write();
        let Some(cached) = cached.get_mut(source) else { return };
        for (_, (_, row)) in cached.extract_if(|file, _| !files.contains(file.as_str())) {
            message_counts.remove(&format!("{source}:{}", row.id));
            self.changed.store(true, Ordering::Relaxed);
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut Known) -> T) {
        change(&mut self.known.write());
        self.changed.store(true, Ordering::Relaxed);
    }
}
