//! The latest items that the target's model would get. No more is held than it could take, so memory stays small.

use std::collections::VecDeque;

use super::items::{Content, Item, tokens};

pub(super) struct Window {
    budget: u64,
    items: VecDeque<Item>,
    /// Each item's entry in the source, and its tokens.
    about: VecDeque<(String, u64)>,
    held_tokens: u64,
    summary_tokens: u64,
    /// The model would also get items that are no longer held.
    has_overflowed: bool,
}

impl Window {
    pub fn new(budget: u64) -> Self {
        let (items, about) = Default::default();
        Self { budget, items, about, held_tokens: 0, summary_tokens: 0, has_overflowed: false }
    }

    pub fn push(&mut self, entry_id: String, item: Item) {
        let tokens = item.tokens();
        self.held_tokens += tokens;
        self.items.push_back(item);
        self.about.push_back((entry_id, tokens));
        while self.held_tokens > self.budget {
            self.drop_oldest();
            self.has_overflowed = true;
        }
    }

    pub fn items(&mut self) -> &[Item] {
        self.items.make_contiguous()
    }

    pub fn is_overfull(&self) -> bool {
        self.has_overflowed || self.held_tokens + self.summary_tokens > self.budget
    }

    /// For a compaction of the source's. An entry that is not held lies before those that are, or gave no item.
    pub fn keep_from(&mut self, entry_id: Option<&str>, summary: &str) {
        let position = |id| self.about.iter().position(|(held, _)| held == id).unwrap_or(0);
        (0..entry_id.map_or(self.items.len(), position)).for_each(|_| self.drop_oldest());
        (self.summary_tokens, self.has_overflowed) = (tokens(summary), false);
    }

    /// Keeps half the budget, so that the session can continue for a while. Returns whether that starts with a prompt.
    pub fn keep_latest(&mut self) -> bool {
        while self.held_tokens > self.budget / 2 {
            self.drop_oldest();
        }
        let first_prompt = self.items.iter().position(|item| matches!(item.content, Content::Prompt(_)));
        (0..first_prompt.unwrap_or(0)).for_each(|_| self.drop_oldest());
        first_prompt.is_some()
    }

    fn drop_oldest(&mut self) {
        self.items.pop_front();
        self.held_tokens -= self.about.pop_front().map_or(0, |(_, tokens)| tokens);
    }
}
