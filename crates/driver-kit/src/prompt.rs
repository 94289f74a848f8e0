//! Prompts as text and images, for agents that take nothing else.

use gangway_agent::{Prompt, PromptContent};
use gangway_transcript::{Block, Image, briefing};

use crate::CallIds;

/// An invisible character put before a text, so that the agent does not run the text as a command.
pub const DISARMED: char = '\u{2060}';
/// The context window assumed for a model whose agent has not reported one.
const USUAL_WINDOW_TOKENS: u64 = 128_000;

/// The most bytes of history to send. A token covers at least two bytes, so this fills at most half the context window.
pub fn history_budget(window_tokens: u64) -> usize {
    window_tokens as usize
}

#[derive(Debug, Clone)]
pub struct Outgoing {
    pub id: String,
    pub text: String,
    pub images: Vec<Image>,
    /// The person has just typed this prompt. Only then may a command in it run.
    pub is_typed: bool,
}

impl From<Prompt> for Outgoing {
    fn from(Prompt { id, content }: Prompt) -> Self {
        let (blocks, is_typed) = match content {
            PromptContent::Typed(blocks) => (blocks, true),
            PromptContent::Context(blocks) => (blocks, false),
            PromptContent::History { entries, context_window } => {
                let text = briefing(&entries, history_budget(context_window.unwrap_or(USUAL_WINDOW_TOKENS)));
                // After a crash, the host looks for this id to learn whether the thread already has the history.
                (text.map(|text| Block::Text(format!("{text}\n[Record {id}]"))).into_iter().collect(), false)
            }
        };
        let texts = blocks.iter().filter_map(Block::as_text).filter(|text| !text.trim().is_empty());
        let text = texts.collect::<Vec<_>>().join("\n\n");
        let images = blocks.into_iter().filter_map(|block| match block {
            Block::Image(image) => Some(image),
            _ => None,
        });
        Self { id, text, images: images.collect(), is_typed }
    }
}

impl Outgoing {
    /// A message for the model that is not one of the host's prompts, such as why the person rejected a call.
    pub fn aside(words: &str) -> Self {
        Self { id: CallIds::fresh(), text: words.into(), images: Vec::new(), is_typed: false }
    }

    /// An empty prompt must not be sent, because providers refuse an empty message.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.images.is_empty()
    }

    /// The name of the slash command that the person typed, with what follows it.
    pub fn command(&self) -> Option<(&str, &str)> {
        let line = self.text.trim().strip_prefix('/').filter(|_| self.is_typed)?;
        Some(line.split_once(char::is_whitespace).unwrap_or((line, "")))
    }

    /// Keeps an agent from taking the start of the text for a command.
    pub fn disarm(&mut self) {
        if self.text.trim_start().starts_with(['/', '$']) {
            self.text.insert(0, DISARMED);
        }
    }
}
