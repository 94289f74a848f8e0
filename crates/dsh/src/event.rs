//! The part of DSH's v4 log format that an import writes.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;
use uuid::Uuid;

use crate::{ContentBlock, ReplayState, TokenUsage};

pub(crate) const UNKNOWN_OUTCOME_CODE: &str = "TOOL_OUTCOME_UNKNOWN";

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    version: u8,
    pub id: String,
    created_at: i64,
    cwd: String,
    is_seeded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    agent_preset: Option<String>,
}

impl Header {
    pub fn new(id: String, created_at: i64, cwd: String, agent_preset: Option<String>) -> Self {
        Self { version: 4, id, created_at, cwd, is_seeded: false, agent_preset }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    pub provider: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub reasoning_effort: Option<String>,
}

impl Selection {
    pub fn new(provider: &str, model: &str) -> Self {
        Self { provider: provider.into(), model: model.into(), reasoning_effort: None }
    }
}

/// DSH keeps an adapter's state under `response`.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Replay {
    pub(crate) response: ReplayState,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(flatten)]
    pub(crate) data: Data,
    pub(crate) seq: u64,
    pub(crate) time: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) surface_op: Option<SurfaceOp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) source_event_seqs: Vec<u64>,
}

impl Event {
    /// A log cut before this event ends on a whole turn.
    pub fn starts_turn(&self) -> bool {
        matches!(self.data, Data::TurnStart { .. })
    }
}

/// How an event changes what the model sees.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SurfaceOp {
    Append,
    #[serde(untagged)]
    Replace(Replace),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename = "replace", rename_all = "camelCase")]
pub(crate) struct Replace {
    pub start_seq: u64,
    pub end_seq: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", content = "data", rename_all_fields = "camelCase")]
pub(crate) enum Data {
    #[serde(rename = "turn/start")]
    TurnStart { turn: u64 },
    #[serde(rename = "turn/end")]
    TurnEnd { turn: u64, reason: Value },
    #[serde(rename = "step/start")]
    StepStart { turn: u64, step: u64 },
    #[serde(rename = "step/end")]
    StepEnd { turn: u64, step: u64 },
    #[serde(rename = "system/message")]
    System { turn: u64, step: u64, message: Message },
    #[serde(rename = "user/message")]
    User(Message),
    #[serde(rename = "assistant/message")]
    Assistant {
        turn: u64,
        step: u64,
        stream: [(); 0],
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<TokenUsage>,
        message: Message,
    },
    #[serde(rename = "tool/call")]
    ToolCall { turn: u64, step: u64, call_id: String, name: String, arguments: String },
    #[serde(rename = "tool/result")]
    ToolResult {
        turn: u64,
        step: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        meta: Option<Value>,
        message: ToolMessage,
    },
    #[serde(rename = "tool/ptc-dispatch-start")]
    NestedCall(NestedCall),
    #[serde(rename = "tool/ptc-dispatch")]
    NestedResult {
        #[serde(flatten)]
        call: NestedCall,
        is_error: bool,
        content: Vec<ContentBlock>,
    },
    #[serde(rename = "compaction/start")]
    CompactionStart { compaction_id: Uuid, turn: Option<u64> },
    #[serde(rename = "compaction/summary")]
    CompactionSummary {
        compaction_id: Uuid,
        summary: Vec<ContentBlock>,
        shadowed_range: Range,
        shadowed_seqs: Vec<u64>,
        shadowed_token_count: u64,
        provider: String,
        model: String,
    },
    #[serde(rename = "compaction/end")]
    CompactionEnd { compaction_id: Uuid, turn: Option<u64> },
    #[serde(rename = "session/title")]
    Title { title: String, message_seqs: [u64; 0], source: Source },
    #[serde(rename = "model/selection")]
    ModelSelection(Selection),
}

/// A call that is drawn under another's card. The model never sees it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NestedCall {
    pub root_call_id: String,
    pub parent_call_id: String,
    pub sub_call_id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Range {
    pub start: u64,
    pub end: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Message {
    pub id: Uuid,
    pub role: &'static str,
    pub source: Source,
    pub content: Vec<ContentBlock>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolMessage {
    #[serde(flatten)]
    pub message: Message,
    pub tool_call_id: String,
    pub is_error: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum Source {
    SystemPrompt,
    User,
    Model {
        provider: String,
        model: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        replay_state: Option<Replay>,
    },
    Tool {
        call_id: String,
    },
    CompactCheckpoint {
        compaction_id: Uuid,
    },
    /// DSH's kind for context recalled from another session: the model sees it, and it is no chat bubble.
    SessionReference {
        form: &'static str,
        version: u8,
        references: [(); 0],
    },
}
