//! Gemini CLI's messages, and who really wrote each.

use gangway_transcript::{Block, Image, LeftOut, Reason, Usage, is_briefing, json};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::conversation::epoch_millis;

const INJECTED: [&str; 4] = [
    "<session_context>",
    "<hook_context>",
    "Here is the user's editor context as a JSON object. This is for your information only.",
    "Here is a summary of changes in the user's editor context, in JSON format.",
];
/// Gemini CLI sends it in the middle of a turn, and stores it with the `displayContent` of that turn's prompt.
const LOOP_WARNING: &str = "System: Potential loop detected. Details: ";
const SHELL_COMMAND: &str = "I ran the following shell command:";
const REFERENCED_FILES: &str = "--- Content from referenced files ---";
pub(super) const SNAPSHOT_REPLY: &str = "Got it. Thanks for the additional context!";
const STOCK_REPLIES: [&str; 2] =
    ["[The previous response was interrupted before it completed.]", SNAPSHOT_REPLY];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Message {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    timestamp: Option<String>,
    pub content: Value,
    display_content: Value,
    pub thoughts: Value,
    pub tool_calls: Value,
    tokens: Value,
    pub model: Option<String>,
}

/// A message without its calls and thoughts, which are the bulk of a file. It has the same role, and parses if the
/// whole message does.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Heading {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    timestamp: Option<String>,
    content: Value,
    display_content: Value,
    tool_calls: Option<IgnoredAny>,
    model: Option<String>,
}

impl From<Heading> for Message {
    fn from(heading: Heading) -> Self {
        let Heading { id, kind, timestamp, content, display_content, tool_calls, model } = heading;
        let tool_calls = tool_calls.map_or(Value::Null, |_| Value::Array(Vec::new()));
        Self { id, kind, timestamp, content, display_content, tool_calls, model, ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Prompt,
    Reply,
    /// The summary that a compression starts with.
    Snapshot,
    /// A command that the person ran.
    Command,
    /// Nothing but the results of calls.
    Results,
    /// Text that Gemini CLI wrote for the model.
    Injected,
    /// Text that Gemini CLI wrote for the person.
    Notice,
    Unknown,
}

impl Message {
    pub fn role(&self) -> Role {
        let mut texts = parts(&self.content).iter().filter_map(spoken).map(str::trim);
        match self.kind.as_str() {
            "info" | "warning" | "error" => Role::Notice,
            "gemini" if self.tool_calls.is_null() && texts.any(|text| STOCK_REPLIES.contains(&text)) => {
                Role::Injected
            }
            "gemini" => Role::Reply,
            "user" if texts.clone().any(|text| text.starts_with(LOOP_WARNING)) => Role::Injected,
            "user" if !self.display_content.is_null() => Role::Prompt,
            "user" if parts(&self.content).iter().any(is_response) => Role::Results,
            "user" => match texts.clone().find(|text| !is_injected(text)) {
                Some(text) if is_snapshot(text) => Role::Snapshot,
                Some(text) if text.starts_with(SHELL_COMMAND) => Role::Command,
                None if texts.next().is_some() => Role::Injected,
                _ => Role::Prompt,
            },
            _ => Role::Unknown,
        }
    }

    pub fn time(&self) -> Option<i64> {
        epoch_millis(self.timestamp.as_deref()?)
    }

    pub fn text(&self) -> String {
        parts(&self.content).iter().filter_map(spoken).collect()
    }

    /// What the person typed or attached, without the files and context that were added to it.
    pub fn typed(&self, left_out: &mut LeftOut) -> Vec<Block> {
        let shown = parts(&self.display_content).iter().filter_map(spoken);
        let mut blocks: Vec<_> = shown.map(|text| Block::Text(text.into())).collect();
        let (has_display, mut past_words) = (!blocks.is_empty(), false);
        for part in parts(&self.content) {
            match block(part) {
                Ok(Block::Text(text)) => {
                    past_words |= text.trim() == REFERENCED_FILES;
                    if past_words || is_injected(text.trim_start()) {
                        left_out.count(Reason::System);
                    } else if !has_display && !is_briefing(&text) {
                        blocks.push(Block::Text(text));
                    }
                }
                Ok(image) => blocks.push(image),
                Err(reason) => left_out.count(reason),
            }
        }
        blocks
    }

    /// The history that a host such as DSH handed over with this prompt.
    pub fn briefing(&self) -> Option<&str> {
        parts(&self.content).iter().filter_map(spoken).find(|text| is_briefing(text))
    }

    pub fn usage(&self) -> Option<Usage> {
        let count = |name| json::count(&self.tokens[name]).unwrap_or(0);
        self.tokens.is_object().then(|| Usage {
            input: count("input").saturating_sub(count("cached")),
            output: count("output").saturating_add(count("thoughts")),
            cache_read: count("cached"),
            cache_write: 0,
        })
    }
}

fn is_injected(text: &str) -> bool {
    INJECTED.iter().any(|marker| text.starts_with(marker))
}

/// The model may think aloud before it writes the snapshot.
fn is_snapshot(text: &str) -> bool {
    text.starts_with("<state_snapshot>")
        || (text.starts_with("<scratchpad>") && text.contains("<state_snapshot>"))
}

/// Content is a string, one part or a list of them.
pub(super) fn parts(content: &Value) -> &[Value] {
    match content {
        Value::Null => &[],
        Value::Array(parts) => parts,
        single => std::slice::from_ref(single),
    }
}

pub(super) fn is_response(part: &Value) -> bool {
    part.get("functionResponse").is_some()
}

/// A part's text, unless the part is a thought.
fn spoken(part: &Value) -> Option<&str> {
    part.as_str().or(part["text"].as_str().filter(|_| part["thought"] != true))
}

pub(super) fn block(part: &Value) -> Result<Block, Reason> {
    let inline = &part["inlineData"];
    match (spoken(part), part["text"].as_str(), inline["mimeType"].as_str(), inline["data"].as_str()) {
        (Some(text), ..) => Ok(Block::Text(text.into())),
        (_, Some(thought), ..) => Ok(Block::Reasoning(thought.into())),
        (.., Some(media_type), Some(base64)) if media_type.starts_with("image/") => {
            Ok(Block::Image(Image { media_type: media_type.into(), base64: base64.into() }))
        }
        _ => Err(Reason::UnknownBlock),
    }
}
