//! Makes ids unique. Each depends only on the ids before it, so it stays the same as the source grows.
//!
//! A conversation can have millions of ids, so only their hashes are stored.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

/// The longest call id that every provider takes.
const MAX_CALL_ID: usize = 64;

fn hash(id: &str) -> u64 {
    FixedState::default().hash_one(id)
}

/// Each id handed out, with the last number tried for a repeat of it.
#[derive(Default)]
pub(super) struct UniqueIds(HashMap<u64, u64>);

impl UniqueIds {
    /// `wanted` if it is free, else a numbered form of it that still fits a call id.
    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let mut id = wanted.to_owned();
        while self.has(&id) {
            let number = self.0.entry(hash(wanted)).or_default();
            *number += 1;
            let suffix = format!("_{number}");
            id = wanted.chars().take(MAX_CALL_ID - suffix.len()).chain(suffix.chars()).collect();
        }
        self.0.insert(hash(&id), 1);
        id
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.0.contains_key(&hash(id))
    }
}

/// Redirects a compaction's `kept_from`: maps the source id of an entry that was renamed, dropped or is a
/// result to the entry from which to keep instead.
#[derive(Default)]
pub(super) struct KeepPoints(HashMap<u64, Box<str>>);

impl KeepPoints {
    pub(super) fn set(&mut self, source_id: &str, point: &str) {
        if source_id == point {
            self.0.remove(&hash(source_id));
        } else {
            self.0.insert(hash(source_id), point.into());
        }
    }

    pub(super) fn get(&self, source_id: &str) -> Option<&str> {
        self.0.get(&hash(source_id)).map(AsRef::as_ref)
    }
}

pub(super) fn legal_call_id(id: &str) -> String {
    if id.is_empty() {
        return "call".into();
    }
    id.chars()
        .take(MAX_CALL_ID)
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .collect()
}
