//! Prompts as the content of Claude's user messages.

use gangway_agent::PromptContent;
use gangway_driver_kit::history_budget;
use gangway_transcript::{Block, briefing};
use serde_json::{Value, json};

const SMALLEST_WINDOW_TOKENS: u64 = 200_000;

/// The line to send, or `None` if the prompt has nothing in it.
///
/// Of several prompts only the last starts a turn, so that together they get one answer.
pub(crate) fn user_message(uuid: &str, content: PromptContent, is_last: bool) -> Option<Value> {
    let (blocks, is_typed) = match content {
        PromptContent::Typed(blocks) => (blocks, true),
        PromptContent::Context(blocks) => (blocks, false),
        PromptContent::History { entries, context_window } => {
            let max_bytes = history_budget(context_window.unwrap_or(SMALLEST_WINDOW_TOKENS));
            (vec![Block::Text(briefing(&entries, max_bytes)?)], false)
        }
    };
    let mut texts: Vec<_> =
        blocks.iter().filter_map(Block::as_text).filter(|text| !text.trim().is_empty()).collect();
    // Put a slash command last: Claude looks for one only at the start of the last block, and an attached
    // file is a text block too.
    let command = texts.iter().position(|text| is_typed && text.starts_with('/')).map(|at| texts.remove(at));
    let texts = (!texts.is_empty()).then(|| texts.join("\n\n")).into_iter().chain(command.map(Into::into));
    let images = blocks.iter().filter_map(|block| match block {
        Block::Image(image) => Some(json!({
            "type": "image",
            "source": { "type": "base64", "media_type": image.media_type, "data": image.base64 },
        })),
        _ => None,
    });
    let content: Vec<_> = images.chain(texts.map(|text| json!({ "type": "text", "text": text }))).collect();
    let content = match content.as_slice() {
        [] => return None,
        [only] if only["type"] == "text" => only["text"].clone(),
        _ => content.into(),
    };
    Some(json!({
        "type": "user",
        "uuid": uuid,
        "message": { "role": "user", "content": content },
        "parent_tool_use_id": null,
        "client_composed": !is_typed,
        "shouldQuery": is_last || command.is_some(),
    }))
}
