//! The host's own tools, offered to Claude as an MCP server on the control channel.

use gangway_driver_kit::host_tools::SERVER;
use serde_json::{Value, json};

/// The host's name for a tool that Claude knows as `claude_name`, if it is one of the host's.
pub(crate) fn host_name(claude_name: &str) -> Option<&str> {
    claude_name.strip_prefix("mcp__")?.strip_prefix(SERVER)?.strip_prefix("__")
}

pub(crate) fn call_id(mcp_message: &Value) -> Option<String> {
    mcp_message["params"]["_meta"]["claudecode/toolUseId"].as_str().map(Into::into)
}

/// The parameters of the `mcp_message` that tells Claude that the list of tools has changed.
pub(crate) fn changed() -> Value {
    json!({ "server_name": SERVER, "message": { "jsonrpc": "2.0", "method": "notifications/tools/list_changed" } })
}
