//! The messages of 1.x: a role, and parts.

use gangway_transcript::{Block, Body, Compaction, Reason, is_briefing};
use serde_json::Value;

use super::entries::{Reader, note};

const COMMAND_NOTICE: &str = "The following tool was executed by the user";

pub(super) fn bodies(reader: &mut Reader, message: &Value, parts: &[Value]) -> Vec<Body> {
    let runs_command = std::mem::take(&mut reader.runs_command);
    let has_ended = message["finish"].is_string() || message["time"]["completed"].is_number();
    let is_whole = has_ended && !message["error"].is_object();
    match message["role"].as_str() {
        Some("user") => input(reader, parts),
        // A summary that failed or was cut short replaced nothing.
        Some("assistant") if message["summary"] == true && !is_whole => reader.skip(Reason::System),
        Some("assistant") if message["summary"] == true => {
            let texts =
                parts.iter().filter(|part| part["type"] == "text").filter_map(|part| part["text"].as_str());
            let summary = texts.collect::<Vec<_>>().join("\n");
            vec![Body::Compaction(Compaction { summary, kept_from: reader.tail_start.take() })]
        }
        Some("assistant") if runs_command => parts.iter().filter_map(command).collect(),
        Some("assistant") => reader.response(message, parts.iter()),
        _ => reader.skip(Reason::UnknownRecord),
    }
}

fn input(reader: &mut Reader, parts: &[Value]) -> Vec<Body> {
    let (mut briefings, mut typed, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for part in parts {
        let text = part["text"].as_str().unwrap_or_default();
        match part["type"].as_str().unwrap_or_default() {
            "text" if part["synthetic"] == true => {
                reader.runs_command |= text == COMMAND_NOTICE;
                reader.left_out.count(Reason::System);
            }
            "text" if part["ignored"] == true => notes.push(note(text.into(), false)),
            "text" if is_briefing(text) => briefings.push(note(text.into(), true)),
            "text" => typed.push(Block::Text(text.into())),
            "compaction" => reader.tail_start = part["tail_start_id"].as_str().map(Into::into),
            // The text names the agent or the file, and the file's content is a synthetic part.
            "agent" => {}
            "file" if part["mime"] == "text/plain" || part["mime"] == "application/x-directory" => {}
            "file" => typed.extend(reader.image(part)),
            "subtask" => notes.extend(part["prompt"].as_str().map(|prompt| note(prompt.into(), false))),
            _ => reader.left_out.count(Reason::UnknownBlock),
        }
    }
    briefings.into_iter().chain((!typed.is_empty()).then_some(Body::User(typed))).chain(notes).collect()
}

/// OpenCode stores a shell command that the person ran as if the model had called it.
fn command(part: &Value) -> Option<Body> {
    let (command, output) = (part["state"]["input"]["command"].as_str()?, part["state"]["output"].as_str());
    Some(note(format!("{COMMAND_NOTICE}\n\n{command}\n\n{}", output.unwrap_or_default()), true))
}
