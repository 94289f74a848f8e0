//! The parts of messages, and which of those under the user's role the person wrote.

use gangway_transcript::{Block, Image, LeftOut, Reason, is_briefing};
use serde_json::Value;

use super::line::{Payload, string};

const INJECTED: [&str; 9] = [
    "# AGENTS.md instructions",
    "<user_instructions>",
    "<environment_context>",
    "<turn_aborted>",
    "<skill>",
    "<subagent_notification>",
    "<recommended_plugins>",
    "<codex_internal_context",
    "<hook_prompt",
];
const SHELL_COMMAND: &str = "<user_shell_command>";
const IDE_CONTEXT: &str = "# Context from my IDE setup";
const IDE_REQUEST: &str = "## My request for Codex:";

#[derive(Default)]
pub(super) struct Input {
    pub typed: Vec<Block>,
    /// Commands that the person ran, as Codex told its model, and turns that a host told it of.
    pub commands: Vec<Block>,
}

impl Input {
    pub fn has_words(&self) -> bool {
        !self.typed.is_empty()
    }
}

pub(super) fn input(message: Payload, left_out: &mut LeftOut) -> Input {
    let mut input = Input::default();
    let parts = parts(message.content);
    let is_image = |at: usize| parts.get(at).is_some_and(|part| part["type"] == "input_image");
    let beside_image: Vec<_> =
        (0..parts.len()).map(|at| is_image(at + 1) || is_image(at.wrapping_sub(1))).collect();
    for (at, part) in parts.into_iter().enumerate() {
        let label = message.labels["content_item_kinds"][at].as_str().filter(|label| *label != "unknown");
        let by_person = label.map(|label| label.starts_with("user."));
        let text = match block(part) {
            Ok(Block::Text(text)) => text,
            Ok(image) if by_person != Some(false) => {
                input.typed.push(image);
                continue;
            }
            other => {
                left_out.count(other.err().unwrap_or(Reason::System));
                continue;
            }
        };
        let opens_with = |marker: &&str| text.trim_start().starts_with(marker);
        if beside_image[at] && (text == "</image>" || (text.starts_with("<image") && text.ends_with('>'))) {
            continue;
        } else if opens_with(&SHELL_COMMAND) || is_briefing(&text) {
            input.commands.push(Block::Text(text));
        } else if !by_person.unwrap_or_else(|| !INJECTED.iter().any(opens_with)) {
            left_out.count(Reason::System);
        } else if opens_with(&IDE_CONTEXT) {
            left_out.count(Reason::System);
            input
                .typed
                .extend(text.rsplit_once(IDE_REQUEST).map(|(_, request)| Block::Text(request.trim().into())));
        } else {
            input.typed.push(Block::Text(text));
        }
    }
    input
}

/// From a string or a list of parts. A part that cannot be read loses only itself.
pub(super) fn blocks(content: Value, left_out: &mut LeftOut) -> Vec<Block> {
    parts(content)
        .into_iter()
        .filter_map(|part| block(part).map_err(|reason| left_out.count(reason)).ok())
        .collect()
}

fn parts(content: Value) -> Vec<Value> {
    match content {
        Value::Null => Vec::new(),
        Value::Array(parts) => parts,
        single => vec![single],
    }
}

fn block(mut part: Value) -> Result<Block, Reason> {
    match part["type"].as_str() {
        _ if part.is_string() => Ok(Block::Text(string(part))),
        Some("input_text" | "output_text" | "summary_text" | "reasoning_text" | "text")
            if part["text"].is_string() =>
        {
            Ok(Block::Text(string(part["text"].take())))
        }
        Some("input_image") => part["image_url"]
            .as_str()
            .and_then(Image::from_data_url)
            .map(Block::Image)
            .ok_or(Reason::UnknownBlock),
        Some("encrypted_content") => Err(Reason::Private),
        _ => Err(Reason::UnknownBlock),
    }
}
