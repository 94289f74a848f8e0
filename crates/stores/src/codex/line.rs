//! A rollout's lines, in all three generations of Codex's format.

use std::ops::Deref;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::conversation::epoch_millis;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Line {
    #[serde(rename = "type")]
    pub kind: String,
    timestamp: Option<String>,
    pub ordinal: Option<u64>,
    /// Boxed, because it has many fields and is moved often.
    pub payload: Box<Payload>,
    pub metadata: Option<Metadata>,
    /// The first generation has an `id` on its header, and ends each response with a `record_type`.
    pub id: Option<String>,
    pub record_type: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Metadata {
    pub compaction_output: Option<bool>,
}

/// The fields that are used, from all payload types. Other fields make up most of a file, and are skipped.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Payload {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: Value,
    pub role: Value,
    pub content: Value,
    pub summary: Value,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    pub labels: Rare,
    pub name: Value,
    pub call_id: Value,
    pub arguments: Value,
    pub input: Value,
    pub action: Rare,
    pub output: Value,
    pub result: Rare,
    pub message: Rare,
    pub error: Rare,
    pub usage: Option<Box<RawValue>>,
    pub info: Option<Box<RawValue>>,
    pub model: Rare,
    pub num_turns: Rare,
    pub thread_name: Rare,
    pub turn_id: Rare,
    pub item: Option<Box<Executed>>,
    pub changes: Rare,
    pub success: Rare,
    pub cwd: Rare,
    pub source: Rare,
    pub history_mode: Rare,
    pub history_base: Rare,
    pub subagent_history_start_ordinal: Rare,
}

/// A field that few lines have. It derefs to a [`Value`], but is only a pointer in size, which keeps [`Payload`] small.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Rare(Option<Box<Value>>);

impl Rare {
    pub fn take(&mut self) -> Value {
        self.0.take().map_or(Value::Null, |value| *value)
    }
}

impl Deref for Rare {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0.as_deref().unwrap_or(&Value::Null)
    }
}

/// What the screen showed of a command or a change to files.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Executed {
    #[serde(rename = "type")]
    pub kind: String,
    pub command: Value,
    pub aggregated_output: Value,
    pub exit_code: Value,
    pub changes: Value,
    pub status: Value,
}

const BARE_ITEMS: [&str; 5] =
    ["message", "reasoning", "function_call", "function_call_output", "local_shell_call"];

impl Line {
    /// Gives an item of the first generation the envelope that later ones have.
    pub fn wrapped(mut self, record: &[u8]) -> Self {
        if BARE_ITEMS.contains(&self.kind.as_str()) {
            self.kind = "response_item".into();
            self.payload = crate::record::parse(record).unwrap_or_default();
        }
        self
    }

    pub fn parse(record: &[u8]) -> Option<Self> {
        Some(crate::record::parse::<Self>(record).ok()?.wrapped(record))
    }

    pub fn time(&self) -> Option<i64> {
        epoch_millis(self.timestamp.as_deref()?)
    }

    pub fn is_message_from(&self, role: &str) -> bool {
        self.kind == "response_item" && self.payload.kind == "message" && self.payload.role == role
    }
}

pub(super) fn string(value: Value) -> String {
    match value {
        Value::String(text) => text,
        _ => String::new(),
    }
}
