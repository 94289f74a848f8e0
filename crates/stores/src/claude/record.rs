//! A line that holds part of the conversation, in full.

use gangway_claude_message::{ApiUsage, Content};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::conversation::epoch_millis;

/// The model named by replies that Claude Code wrote itself.
pub(super) const SYNTHETIC_MODEL: &str = "<synthetic>";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Record {
    pub uuid: String,
    timestamp: Option<String>,
    pub message: Option<Message>,
    /// Where a `system` line keeps its text.
    content: Content,
    attachment: Option<QueuedCommand>,
    pub tool_use_result: Option<Box<RawValue>>,
    origin: Option<Origin>,
    is_meta: Option<bool>,
    pub is_api_error_message: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Message {
    pub content: Content,
    pub model: Option<String>,
    pub usage: Option<ApiUsage>,
    /// Null on a line that was written while the response still streamed.
    #[serde(default = "ended")]
    stop_reason: Option<String>,
}

impl Message {
    pub fn is_unfinished(&self) -> bool {
        matches!(self.stop_reason.as_deref(), None | Some("tool_use" | "pause_turn"))
    }
}

/// A message with no `stop_reason` field at all counts as finished.
fn ended() -> Option<String> {
    Some("end_turn".into())
}

/// Input that arrived while a tool ran.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct QueuedCommand {
    prompt: Content,
    command_mode: Option<String>,
    origin: Option<Origin>,
    is_meta: Option<bool>,
}

#[derive(Deserialize)]
struct Origin {
    kind: Option<String>,
}

/// Who put a line under the user's role.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    Person,
    /// Claude Code itself, in a line that only the model sees.
    Harness,
    /// A background task, another session, or the like.
    Other,
}

impl Record {
    pub fn time(&self) -> Option<i64> {
        epoch_millis(self.timestamp.as_deref()?)
    }

    pub fn author(&self) -> Author {
        let queued = self.attachment.as_ref();
        let origin = self.origin.as_ref().or(queued.and_then(|queued| queued.origin.as_ref()));
        let is_meta = self.is_meta == Some(true) || queued.is_some_and(|queued| queued.is_meta == Some(true));
        let mode = queued.and_then(|queued| queued.command_mode.as_deref());
        // Older transcripts name no origin.
        match origin.and_then(|origin| origin.kind.as_deref()).unwrap_or("human") {
            "peer" | "channel" | "task-notification" => Author::Other,
            _ if is_meta => Author::Harness,
            "human" if mode != Some("task-notification") => Author::Person,
            _ => Author::Other,
        }
    }

    pub fn take_content(&mut self) -> Content {
        std::mem::take(match (&mut self.message, &mut self.attachment) {
            (Some(message), _) => &mut message.content,
            (None, Some(queued)) => &mut queued.prompt,
            (None, None) => &mut self.content,
        })
    }
}
