//! The parts of messages, and which of those under the user's role the person wrote.

use gangway_transcript::{Block, Image, LeftOut, Reason, is_briefing};
use serde_json::Value;

use super::line::{Payload, string};
use super::request;

const SHELL_COMMAND: &str = "<user_shell_command>";

#[derive(Default)]
pub(super) struct Input {
    pub typed: Vec<Block>,
    /// Shell commands that the person ran, and history that a host such as DSH handed over to Codex.
    pub commands: Vec<Block>,
    /// The person started a turn with this message, even if it has no text.
    pub is_turn: bool,
    /// Gangway's first release read this message as a prompt. Entry ids depend on that.
    pub was_prompt: bool,
}

pub(super) fn input(message: Box<Payload>, left_out: &mut LeftOut) -> Input {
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
                (input.is_turn, input.was_prompt) = (true, true);
                continue;
            }
            other => {
                left_out.count(other.err().unwrap_or(Reason::System));
                continue;
            }
        };
        if beside_image[at] && (text == "</image>" || (text.starts_with("<image") && text.ends_with('>'))) {
            continue;
        } else if text.trim_start().starts_with(SHELL_COMMAND) || is_briefing(&text) {
            input.commands.push(Block::Text(text));
        } else {
            let request = request::of(&text, by_person);
            left_out.add(Reason::System, (request.words.map(str::len) != Some(text.len())).into());
            input.typed.extend(request.words.map(|words| Block::Text(words.into())));
            input.is_turn |= request.is_turn;
            input.was_prompt |= request.was_prompt;
        }
    }
    input
}

/// Converts a string or a list of parts. An unreadable part is counted and skipped.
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
