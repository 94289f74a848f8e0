//! The prompts and responses that imports wrote into a log, by where they came from.
//!
//! Once a session has been continued in DSH, each of its threads may add turns. A response names its thread's provider.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

/// Whether responses by the provider `later` can be from the same source as earlier ones by `first`. A linked source is
/// named by its mode, such as `pi-cli`, and by the start of that, `pi`, once a move has ended the link.
pub(crate) fn is_same_source(first: &str, later: &str) -> bool {
    first.starts_with(later)
}

#[derive(Debug, Clone, Default)]
pub struct Imported {
    /// The messages imported before the session was continued, and so all from one source.
    first: HashSet<Uuid>,
    /// The messages imported after the session was continued, by provider.
    later: HashMap<String, HashSet<Uuid>>,
    /// The messages imported after each provider's last replay state.
    after_position: HashMap<String, HashSet<Uuid>>,
    /// The open turn's prompts, until a response shows which provider they belong to.
    unanswered: Vec<Uuid>,
}

impl Imported {
    pub fn is_empty(&self) -> bool {
        self.first.is_empty() && self.later.is_empty()
    }

    /// Whether a message came from the session's first source, or later from this provider's thread.
    pub fn is_of(&self, provider: Option<&str>, id: Uuid) -> bool {
        self.first.contains(&id) || self.later_of(provider).is_some_and(|ids| ids.contains(&id))
    }

    pub fn count_of(&self, provider: Option<&str>) -> usize {
        self.first.len() + self.later_of(provider).map_or(0, HashSet::len)
    }

    /// The imported messages that follow the provider's last replay state.
    pub fn after_position(&self, provider: &str) -> HashSet<Uuid> {
        self.after_position.get(provider).cloned().unwrap_or_default()
    }

    /// Records an imported message. `provider` is `None` for a prompt.
    pub(crate) fn add(&mut self, id: Uuid, provider: Option<&str>, was_continued: bool) {
        if !was_continued {
            self.first.insert(id);
        }
        self.unanswered.push(id);
        let Some(provider) = provider else { return };
        if was_continued {
            self.later.entry(provider.into()).or_default().extend(&self.unanswered);
        }
        self.after_position.entry(provider.into()).or_default().extend(self.unanswered.drain(..));
    }

    /// Removes the open turn's prompts from `first`, once they turn out to come from a different source than
    /// the earlier turns.
    pub(crate) fn leave_first_source(&mut self) {
        for prompt in &self.unanswered {
            self.first.remove(prompt);
        }
    }

    pub(crate) fn note_position(&mut self, provider: &str) {
        self.after_position.remove(provider);
    }

    pub(crate) fn end_turn(&mut self) {
        self.unanswered.clear();
    }

    fn later_of(&self, provider: Option<&str>) -> Option<&HashSet<Uuid>> {
        self.later.get(provider?)
    }
}
