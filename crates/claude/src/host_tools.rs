//! The host's own tools, offered to Claude as an MCP server on the control channel.
//!
//! A tool runs when Claude calls it, not when its card appears, since Claude's rules or hooks may yet deny it.

use std::collections::HashMap;

use gangway_agent::{Host, HostTool, ToolOutput};
use gangway_transcript::Block;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

pub(crate) const SERVER: &str = "dsh";

/// The host's name for a tool that Claude knows as `claude_name`, if it is one of the host's.
pub(crate) fn host_name(claude_name: &str) -> Option<&str> {
    claude_name.strip_prefix("mcp__")?.strip_prefix(SERVER)?.strip_prefix("__")
}

#[derive(Default)]
pub(crate) struct HostTools {
    offered: Mutex<Vec<HostTool>>,
    /// By MCP request id. Dropping one cancels its call.
    running: Mutex<HashMap<String, oneshot::Sender<()>>>,
}

impl HostTools {
    /// Returns the `mcp_message` that tells Claude, if the offer changed.
    pub fn offer(&self, tools: &[HostTool]) -> Option<Value> {
        let changed = json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" });
        let before = std::mem::replace(&mut *self.offered.lock(), tools.into());
        (before != tools).then(|| json!({ "server_name": SERVER, "message": changed }))
    }

    pub fn offers(&self, name: &str) -> bool {
        self.offered.lock().iter().any(|tool| tool.name == name)
    }

    pub async fn serve(&self, host: &Host, message: Value) -> Value {
        let (id, params) = (&message["id"], &message["params"]);
        let result = match message["method"].as_str().unwrap_or_default() {
            "initialize" => json!({
                "protocolVersion": params["protocolVersion"],
                "capabilities": { "tools": { "listChanged": true } },
                "serverInfo": { "name": SERVER, "version": env!("CARGO_PKG_VERSION") },
            }),
            "tools/list" => json!({ "tools": self.offered.lock().iter().map(listed).collect::<Value>() }),
            "tools/call" => call_result(self.call(host, id, params).await),
            "notifications/cancelled" => {
                self.running.lock().remove(&params["requestId"].to_string());
                json!({})
            }
            method if method == "ping" || id.is_null() => json!({}),
            _ => {
                return json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "Method not found" } });
            }
        };
        // Even a notification is answered with a response, which needs an id.
        json!({ "jsonrpc": "2.0", "id": if id.is_null() { json!(0) } else { id.clone() }, "result": result })
    }

    async fn call(&self, host: &Host, id: &Value, params: &Value) -> ToolOutput {
        let Some(name) = params["name"].as_str().filter(|name| self.offers(name)) else {
            return ToolOutput::error("This tool is not offered now.");
        };
        let call_id = params["_meta"]["claudecode/toolUseId"].as_str().map(Into::into);
        let arguments = Some(params["arguments"].clone()).filter(Value::is_object).unwrap_or(json!({}));
        let (cancel, cancelled) = oneshot::channel();
        self.running.lock().insert(id.to_string(), cancel);
        let output = tokio::select! {
            output = host.run_tool(call_id, name.into(), arguments) => output,
            _ = cancelled => ToolOutput::error("The call was cancelled."),
        };
        self.running.lock().remove(&id.to_string());
        output
    }
}

fn listed(tool: &HostTool) -> Value {
    // Otherwise Claude hides a tool behind its tool search.
    let meta = json!({ "anthropic/alwaysLoad": true });
    json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.parameters, "_meta": meta })
}

fn call_result(output: ToolOutput) -> Value {
    let content = output.blocks.into_iter().filter_map(|block| match block {
        Block::Text(text) => Some(json!({ "type": "text", "text": text })),
        Block::Image(image) => {
            Some(json!({ "type": "image", "data": image.base64, "mimeType": image.media_type }))
        }
        Block::Reasoning(_) | Block::ToolCall(_) => None,
    });
    json!({ "isError": output.is_error, "content": content.collect::<Value>() })
}
