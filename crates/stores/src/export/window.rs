//! The latest items that the target's model would get. Only its token budget's worth is held, so memory stays small.

use std::collections::VecDeque;

use super::items::{Content, Item, tokens};

pub(super) struct Window {
    budget: u64,
    items: VecDeque<Item>,
    /// For each item, the id of its source entry and its token count.
    ids_and_tokens: VecDeque<(String, u64)>,
    held_tokens: u64,
    summary_tokens: u64,
    /// Items were dropped to fit the budget, although no compaction has removed them from the model's context.
    has_overflowed: bool,
}

impl Window {
    pub fn new(budget: u64) -> Self {
        let (items, ids_and_tokens) = Default::default();
        Self { budget, items, ids_and_tokens, held_tokens: 0, summary_tokens: 0, has_overflowed: false }
    }

    pub fn push(&mut self, entry_id: String, item: Item) {
        let tokens = item.tokens();
        self.held_tokens += tokens;
        self.items.push_back(item);
        self.ids_and_tokens.push_back((entry_id, tokens));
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

    /// Applies a compaction from the source, which keeps the items from `entry_id` on. If that entry is not held, it
    /// was already dropped or produced no item, and all held items stay.
    pub fn keep_from(&mut self, entry_id: Option<&str>, summary: &str) {
        let position = |id| self.ids_and_tokens.iter().position(|(held, _)| held == id).unwrap_or(0);
        for _ in 0..entry_id.map_or(self.items.len(), position) {
            self.drop_oldest();
        }
        (self.summary_tokens, self.has_overflowed) = (tokens(summary), false);
    }

    /// Trims to half the budget, so that the session has room to grow. Returns whether the rest starts with a prompt.
    pub fn keep_latest(&mut self) -> bool {
        while self.held_tokens > self.budget / 2 {
            self.drop_oldest();
        }
        let first_prompt = self.items.iter().position(|item| matches!(item.content, Content::Prompt(_)));
        for _ in 0..first_prompt.unwrap_or(0) {
            self.drop_oldest();
        }
        first_prompt.is_some()
    }

    fn drop_oldest(&mut self) {
        self.items.pop_front();
        self.held_tokens -= self.ids_and_tokens.pop_front().map_or(0, |(_, tokens)| tokens);
    }
}
