//! Ids that are unique, and that depend only on the ids before them.

use std::collections::HashMap;

/// The longest call id that every provider takes.
const MAX_CALL_ID: usize = 64;

/// Each id handed out, with the last number tried for a repeat of it.
#[derive(Default)]
pub(super) struct UniqueIds(HashMap<String, u64>);

impl UniqueIds {
    /// `wanted` if it is free, else a numbered form of it that still fits a call id.
    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let mut id = wanted.to_owned();
        while self.0.contains_key(&id) {
            let number = self.0.entry(wanted.to_owned()).or_default();
            *number += 1;
            let suffix = format!("_{number}");
            id = wanted.chars().take(MAX_CALL_ID - suffix.len()).chain(suffix.chars()).collect();
        }
        self.0.insert(id.clone(), 1);
        id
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
