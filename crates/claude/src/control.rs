//! The payloads of control requests, in both directions.

use serde::{Deserialize, Serialize};
use serde_json::Value;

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
}

#[derive(Debug, Clone, Deserialize)]
pub struct ToolRequest {
    pub tool_name: String,
    pub tool_use_id: String,
    #[serde(default)]
    pub input: Value,
}

/// The answer to [`Request::CanUseTool`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "behavior", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Permission {
    Allow { updated_input: Value },
    Deny { message: String },
}
