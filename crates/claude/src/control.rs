//! The payloads of control requests, in both directions.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Start, ToolRequest};

/// Claude's reply to `initialize`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Greeting {
    pub models: Vec<Model>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Model {
    pub value: String,
    pub display_name: String,
    pub description: String,
    pub supported_effort_levels: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum PermissionMode {
    Default,
    AcceptEdits,
    Plan,
}

/// What Claude asks of its client.
#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum Request {
    CanUseTool(ToolRequest),
    HookCallback { input: Hook },
    McpMessage { message: Value },
}

#[derive(Debug, Deserialize)]
#[serde(tag = "hook_event_name")]
pub enum Hook {
    PreToolUse(ToolRequest),
    /// A command in a skill's text, which no tool call stands for.
    PreSkillShellCommand(ToolRequest),
    PostToolUse {
        tool_response: Value,
    },
}

/// The name of the MCP server that the client serves on the control channel.
pub const MCP_SERVER: &str = "dsh";

pub(crate) fn initialize(start: &Start) -> Value {
    if *start == Start::Detached {
        return json!({ "subtype": "initialize" });
    }
    // A callback may wait for the person. About 23 days.
    let callback = |on_failure| json!([{ "hookCallbackIds": ["gangway"], "timeout": 2_000_000, "onFailure": on_failure }]);
    let hooks = json!({
        "PreToolUse": callback("block"),
        "PreSkillShellCommand": callback("block"),
        "PostToolUse": callback("continue"),
    });
    json!({ "subtype": "initialize", "hooks": hooks, "sdkMcpServers": [MCP_SERVER], "askWhenAutoModeCannotCheck": true })
}

/// The answer to [`Request::CanUseTool`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "behavior", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Permission {
    Allow {
        updated_input: Value,
        updated_permissions: Vec<Value>,
    },
    /// `interrupt` also ends the turn.
    Deny {
        message: String,
        interrupt: bool,
    },
}

impl Permission {
    pub fn allow(input: Value) -> Self {
        Self::Allow { updated_input: input, updated_permissions: Vec::new() }
    }

    pub fn deny(message: impl Into<String>) -> Self {
        Self::Deny { message: message.into(), interrupt: false }
    }
}
