//! The items of an export, limited to what every target agent can store.

use gangway_transcript::{Action, Block, Image, LeftOut, Outcome, Reason, ToolResult};
use serde_json::Value;

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const IMAGE_TOKENS: u64 = 1600;
const MAX_NAME_CHARS: usize = 64;
/// The wrappers around pi's and Gemini CLI's summaries. They are removed, because a writer adds its own.
const WRAPPERS: [(&str, &str); 2] =
    [(crate::pi::SUMMARY_START, "\n</summary>"), ("<state_snapshot>\n", "\n</state_snapshot>")];

#[derive(Debug)]
pub struct Item {
    /// Increases through the session. Compactions take a number too.
    pub number: u64,
    pub time: i64,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    /// Text and images.
    Prompt(Vec<Block>),
    /// Always has text or at least one call.
    Response { reasoning: String, text: String, calls: Vec<Call> },
}

/// A tool call in the target agent's terms, with its result.
#[derive(Debug, Default)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Value,
    pub action: Option<Action>,
    pub output: String,
    pub images: Vec<Image>,
    pub has_failed: bool,
}

impl Call {
    pub(super) fn answer(&mut self, result: ToolResult, left_out: &mut LeftOut) {
        self.has_failed = result.outcome != Outcome::Success;
        let mut texts = Vec::new();
        for block in sendable(result.blocks, left_out) {
            match block {
                // Anthropic's API takes only text in an error, and so does OpenCode.
                Block::Image(_) if self.has_failed => texts.push(refused_image(left_out)),
                Block::Image(image) => self.images.push(image),
                Block::Text(text) => texts.push(text),
                Block::Reasoning(_) | Block::ToolCall(_) => {}
            }
        }
        self.output = joined(texts, "\n");
    }

    /// The result's text, if it has one, and then its images.
    pub(crate) fn result<'a, T>(
        &'a self,
        text: impl Fn(&'a str) -> T,
        image: impl Fn(&'a Image) -> T,
    ) -> Vec<T> {
        let text = (!self.output.is_empty()).then(|| text(&self.output));
        text.into_iter().chain(self.images.iter().map(image)).collect()
    }
}

impl Item {
    pub(super) fn pieces(&self) -> u64 {
        match &self.content {
            Content::Prompt(_) => 1,
            Content::Response { text, calls, .. } => u64::from(!text.is_empty()) + calls.len() as u64,
        }
    }

    pub(super) fn tokens(&self) -> u64 {
        match &self.content {
            Content::Prompt(blocks) => {
                blocks.iter().map(|it| it.as_text().map_or(IMAGE_TOKENS, tokens)).sum()
            }
            Content::Response { text, calls, .. } => {
                let of_call = |call: &Call| {
                    tokens(&call.arguments.to_string())
                        + tokens(&call.output)
                        + IMAGE_TOKENS * call.images.len() as u64
                };
                tokens(text) + calls.iter().map(of_call).sum::<u64>()
            }
        }
    }
}

/// As `join`, without copying the first text, which is mostly the only one.
pub(super) fn joined(texts: Vec<String>, separator: &str) -> String {
    texts.into_iter().reduce(|all, next| all + separator + &next).unwrap_or_default()
}

/// Three bytes a token is about right for Chinese and for code, and cautious for English.
pub(super) fn tokens(text: &str) -> u64 {
    8 + text.len() as u64 / 3
}

pub(super) fn sendable(mut blocks: Vec<Block>, left_out: &mut LeftOut) -> Vec<Block> {
    for block in &mut blocks {
        if matches!(block, Block::Image(image) if !IMAGE_TYPES.contains(&&*image.media_type)) {
            *block = Block::Text(refused_image(left_out));
        }
    }
    blocks
}

pub(super) fn as_typed(mut blocks: Vec<Block>) -> Vec<Block> {
    for block in &mut blocks {
        if let Block::Text(text) = block
            && let Some(typed) = text.strip_prefix(super::NO_COMMAND)
        {
            *text = typed.into();
        }
    }
    blocks
}

pub(super) fn refused_image(left_out: &mut LeftOut) -> String {
    left_out.count(Reason::RefusedImage);
    "[An image is left out here.]".into()
}

pub(super) fn bare_summary(summary: &str) -> &str {
    WRAPPERS.iter().find_map(|(start, end)| summary.strip_prefix(start)?.strip_suffix(end)).unwrap_or(summary)
}

pub(crate) fn legal_name(name: &str) -> String {
    let legal = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    name.chars().map(legal).take(MAX_NAME_CHARS).collect()
}

pub(super) fn without_nulls(mut arguments: Value) -> Value {
    if let Some(fields) = arguments.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    arguments
}

/// Converts each of a prompt's blocks with `text` or `image`.
pub(crate) fn map_blocks<'a, T>(
    blocks: &'a [Block],
    text: impl Fn(&'a str) -> T,
    image: impl Fn(&'a Image) -> T,
) -> Vec<T> {
    let converted = blocks.iter().filter_map(|block| match block {
        Block::Image(it) => Some(image(it)),
        other => other.as_text().map(&text),
    });
    converted.collect()
}
