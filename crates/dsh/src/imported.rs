//! The prompts and responses that imports wrote into a log, by where they came from.
//!
//! Once a session has gone on in DSH, each of its threads may add turns. A response names its thread's provider.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

#[derive(Debug, Clone, Default)]
pub struct Imported {
    /// Those that came before the session went on, and so from one source.
    first: HashSet<Uuid>,
    /// By provider.
    later: HashMap<String, HashSet<Uuid>>,
    after_position: HashMap<String, HashSet<Uuid>>,
    /// The turn's prompts, until a response tells whose they are.
    unanswered: Vec<Uuid>,
}

impl Imported {
    pub fn is_empty(&self) -> bool {
        self.first.is_empty() && self.later.is_empty()
    }

    /// Whether a message came from the session's source, which is this provider's thread if any.
    pub fn is_of(&self, provider: Option<&str>, id: Uuid) -> bool {
        self.first.contains(&id) || self.later_of(provider).is_some_and(|ids| ids.contains(&id))
    }

    pub fn count_of(&self, provider: Option<&str>) -> usize {
        self.first.len() + self.later_of(provider).map_or(0, HashSet::len)
    }

    /// Those that follow the provider's last replay state.
    pub fn after_position(&self, provider: &str) -> HashSet<Uuid> {
        self.after_position.get(provider).cloned().unwrap_or_default()
    }

    /// A prompt has no `provider`.
    pub(crate) fn add(&mut self, id: Uuid, provider: Option<&str>, has_gone_on: bool) {
        self.first.extend((!has_gone_on).then_some(id));
        self.unanswered.push(id);
        let Some(provider) = provider else { return };
        if has_gone_on {
            self.later.entry(provider.into()).or_default().extend(&self.unanswered);
        }
        self.after_position.entry(provider.into()).or_default().extend(self.unanswered.drain(..));
    }

    /// The prompts of the open turn have turned out to be from another source than the earlier turns.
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
