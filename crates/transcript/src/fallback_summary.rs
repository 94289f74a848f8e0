//! A summary made without a model, for a history that is too large for the model that continues it.

use crate::{Block, Body, excerpt};

/// What a compaction without a model keeps of the turns that it hides: the opening request, the last summary
/// and the latest request.
#[derive(Default)]
pub struct FallbackSummary {
    opening: Option<String>,
    summary: Option<String>,
    latest: Option<String>,
}

impl FallbackSummary {
    /// Keeps an excerpt of a prompt or a summary. `budget` is the most tokens that the history may have. Without
    /// one, nothing will be compacted, so nothing is kept.
    pub fn note(&mut self, body: &Body, budget: Option<u64>) {
        // At four bytes a token, each of the three texts takes at most an eighth of the budget.
        let Some(max_bytes) = budget.map(|tokens| (tokens / 2) as usize) else { return };
        match body {
            Body::User(blocks) => {
                let text = blocks.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n");
                let slot = if self.opening.is_none() { &mut self.opening } else { &mut self.latest };
                *slot = Some(excerpt(&text, max_bytes));
            }
            Body::Compaction(compaction) => self.summary = Some(excerpt(&compaction.summary, max_bytes)),
            _ => {}
        }
    }

    /// If the compaction keeps whole turns, the model still sees the latest request, so it is not repeated here.
    pub fn summary(&self, keeps_whole_turns: bool) -> String {
        let latest = self.latest.as_ref().filter(|_| !keeps_whole_turns);
        let parts = [
            ("The opening request", self.opening.as_ref()),
            ("An earlier summary", self.summary.as_ref()),
            ("The latest request", latest),
        ];
        let parts = parts.into_iter().filter_map(|(name, text)| Some(format!("\n\n[{name}:]\n{}", text?)));
        "[This conversation began with another agent, and its earlier turns are left out here to fit the context window.]"
            .to_owned()
            + &parts.collect::<String>()
    }
}
