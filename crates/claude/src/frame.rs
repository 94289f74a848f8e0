//! What Claude Code writes, one JSON object a line. Unknown types and fields are ignored.

use std::collections::BTreeMap;

use gangway_claude_message::{ApiUsage, Content};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Frame {
    StreamEvent {
        event: StreamEvent,
        /// Set on the end of a stream that broke off, if its last block is lost.
        abandoned_blocks: Option<IgnoredAny>,
    },
    Assistant(Message),
    User(Message),
    Result(TurnResult),
    System(System),
    CommandLifecycle {
        command_uuid: String,
        state: String,
    },
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    ConversationReset,
    ControlRequest {
        request_id: String,
        request: Value,
    },
    ControlResponse {
        response: ControlResponse,
    },
    ControlCancelRequest {
        request_id: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum StreamEvent {
    MessageStart {
        message: ApiMessage,
    },
    ContentBlockStart {
        content_block: BlockStart,
    },
    ContentBlockDelta {
        delta: BlockDelta,
    },
    MessageDelta {
        #[serde(default)]
        usage: ApiUsage,
    },
    MessageStop,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum BlockStart {
    #[serde(alias = "server_tool_use", alias = "mcp_tool_use")]
    ToolUse { id: String, name: String },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type")]
pub(crate) enum BlockDelta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: String },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Message {
    pub message: ApiMessage,
    pub uuid: Option<String>,
    /// Set on a subagent's frames.
    pub parent_tool_use_id: Option<String>,
    pub tool_use_result: Option<Value>,
    pub error: Option<String>,
    pub api_error: Option<String>,
    pub api_error_status: Option<u16>,
    /// This field and the next name earlier messages that Claude has dropped.
    #[serde(default)]
    pub supersedes: Vec<String>,
    #[serde(default)]
    pub retracted_message_uuids: Vec<String>,
    pub local_command_run: Option<LocalCommand>,
}

/// A slash command that Claude Code ran without the model.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct LocalCommand {
    pub command: String,
    pub args: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ApiMessage {
    pub id: Option<String>,
    pub model: Option<String>,
    pub content: Content,
    pub usage: Option<ApiUsage>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct TurnResult {
    pub is_error: bool,
    pub errors: Vec<String>,
    pub result: Option<String>,
    pub terminal_reason: Option<String>,
    pub permission_denials: Vec<IgnoredAny>,
    pub total_cost_usd: Option<f64>,
    #[serde(rename = "modelUsage")]
    pub model_usage: Value,
}

impl TurnResult {
    /// The result's text, or else its errors.
    pub fn into_text(self) -> String {
        self.result.unwrap_or_else(|| self.errors.join(" "))
    }
}

#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(crate) enum System {
    /// Opens every turn.
    Init {
        session_id: String,
        #[serde(default)]
        plugin_errors: Vec<PluginError>,
        #[serde(default)]
        mcp_servers: Vec<Value>,
    },
    ApiRetry(ApiRetry),
    CompactBoundary,
    Status {
        compact_error: Option<String>,
    },
    /// The model was replaced, or a hook or a command has something to tell the person.
    #[serde(alias = "model_fallback", alias = "model_refusal_fallback", alias = "local_command_output")]
    Informational {
        content: Option<String>,
        level: Option<String>,
        #[serde(default)]
        retracted_message_uuids: Vec<String>,
    },
    SessionStateChanged {
        state: String,
    },
    BackgroundTasksChanged {
        tasks: Vec<BackgroundTask>,
    },
    TaskProgress {
        task_id: String,
        #[serde(default)]
        description: String,
    },
    TaskNotification {
        task_id: String,
        status: String,
        #[serde(default)]
        summary: String,
    },
    CommandsChanged {
        commands: Value,
    },
    HookResponse {
        hook_name: String,
        outcome: String,
        exit_code: Option<i64>,
        #[serde(default)]
        output: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct PluginError {
    pub plugin: String,
    pub message: String,
}

/// A request failed, and Claude will send it again.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct ApiRetry {
    pub attempt: u32,
    pub max_retries: u32,
    pub retry_delay_ms: f64,
    pub error_status: Option<u16>,
    pub error: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct BackgroundTask {
    pub task_id: String,
    pub task_type: String,
    pub description: String,
    /// The task is Claude's own housekeeping.
    pub ambient: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RateLimit {
    pub status: String,
    pub rate_limit_type: Option<String>,
    /// From 0 to 1.
    pub utilization: Option<f64>,
    pub resets_at: Option<i64>,
    /// The windows by their type. Each has only `utilization` and `resets_at`.
    pub unified_windows: Option<BTreeMap<String, RateLimit>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct ControlResponse {
    pub request_id: String,
    #[serde(default)]
    pub response: Value,
    pub error: Option<String>,
}
