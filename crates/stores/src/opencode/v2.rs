//! The messages of 2.x, each of one type.

use gangway_transcript::{Block, Body, Compaction, Cutoff, Reason};
use serde_json::Value;

use super::entries::{Reader, cutoff, list, note};

pub(super) fn bodies(reader: &mut Reader, kind: &str, message: &Value, parts: &[Value]) -> Vec<Body> {
    let text = |key: &str| message[key].as_str().unwrap_or_default().to_owned();
    let follows_command = std::mem::replace(&mut reader.runs_command, kind == "shell");
    match kind {
        "user" => {
            let images = list(&message["files"]).iter().filter_map(|file| reader.image(file));
            vec![Body::User([Block::Text(text("text"))].into_iter().chain(images).collect())]
        }
        "assistant" => {
            reader.response(message, if parts.is_empty() { list(&message["content"]) } else { parts }.iter())
        }
        "compaction" if message["status"].as_str().is_none_or(|status| status == "completed") => {
            let kept_from = message["metadata"]["keepID"].as_str().map(Into::into);
            vec![Body::Compaction(Compaction { summary: text("summary"), kept_from })]
        }
        // The `synthetic` message that follows repeats this command, as the model saw it.
        "shell" => Vec::new(),
        "synthetic" if follows_command => vec![note(text("text"), true)],
        "idle" if reader.is_cut_off => Vec::new(),
        "idle" if message["outcome"] == "interrupted" => vec![Body::Cutoff(Cutoff::Interrupted)],
        "idle" => cutoff(&message["error"]).map(Body::Cutoff).into_iter().collect(),
        "model-switched" | "agent-switched" | "location-switched" => Vec::new(),
        "synthetic" | "system" | "skill" | "compaction" => reader.skip(Reason::System),
        _ => reader.skip(Reason::UnknownRecord),
    }
}
