//! The host's own tools, as an MCP server without a transport.
//!
//! A tool runs when the agent calls it, not when its card appears, since the agent's rules may yet deny it.

use std::collections::HashMap;

use gangway_agent::{Host, HostTool, ToolOutput};
use gangway_transcript::{Block, Image};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

pub const SERVER: &str = "dsh";

#[derive(Default)]
pub struct HostTools {
    offered: Mutex<Vec<HostTool>>,
    /// The running calls, by MCP request id. Dropping a sender cancels its call.
    running: Mutex<HashMap<String, oneshot::Sender<()>>>,
}

impl HostTools {
    /// Replaces the tools on offer, and returns whether they changed.
    pub fn offer(&self, tools: &[HostTool]) -> bool {
        std::mem::replace(&mut *self.offered.lock(), tools.into()) != tools
    }

    pub fn offers(&self, name: &str) -> bool {
        self.offered.lock().iter().any(|tool| tool.name == name)
    }

    /// Answers one MCP message. `call_id` names the card of a tool call, if the driver knows it.
    pub async fn serve(&self, host: &Host, message: Value, call_id: Option<String>) -> Value {
        let (id, params) = (&message["id"], &message["params"]);
        let result = match message["method"].as_str().unwrap_or_default() {
            "initialize" => json!({
                "protocolVersion": params["protocolVersion"],
                "capabilities": { "tools": { "listChanged": true } },
                "serverInfo": { "name": SERVER, "version": env!("CARGO_PKG_VERSION") },
            }),
            "tools/list" => json!({ "tools": self.offered.lock().iter().map(listed).collect::<Value>() }),
            "tools/call" => call_result(self.call(host, id, params, call_id).await),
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

    async fn call(&self, host: &Host, id: &Value, params: &Value, call_id: Option<String>) -> ToolOutput {
        let Some(name) = params["name"].as_str().filter(|name| self.offers(name)) else {
            return ToolOutput::error("This tool is not offered now.");
        };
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
    // Without this key, some clients hide the tool until the model searches for it.
    let meta = json!({ "anthropic/alwaysLoad": true });
    json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.parameters, "_meta": meta })
}

/// A tool's output as the result of an MCP `tools/call`.
pub fn call_result(output: ToolOutput) -> Value {
    let content = output.blocks.into_iter().filter_map(|block| match block {
        Block::Text(text) => Some(json!({ "type": "text", "text": text })),
        Block::Image(image) => Some(image_block(&image)),
        Block::Reasoning(_) | Block::ToolCall(_) => None,
    });
    json!({ "isError": output.is_error, "content": content.collect::<Value>() })
}

/// An image as one of MCP's content blocks, which other protocols spell the same way.
pub fn image_block(image: &Image) -> Value {
    json!({ "type": "image", "data": image.base64, "mimeType": image.media_type })
}

/// The texts and images among MCP's content blocks. Any other block is kept as its JSON text.
pub fn blocks<'a>(content: impl IntoIterator<Item = &'a Value>) -> Vec<Block> {
    let block = |part: &Value| match part["type"].as_str()? {
        "text" => Some(Block::Text(part["text"].as_str()?.into())),
        "image" => Some(Block::Image(Image {
            media_type: part["mimeType"].as_str()?.into(),
            base64: part["data"].as_str()?.into(),
        })),
        _ => Some(Block::Text(part.to_string())),
    };
    content.into_iter().filter_map(block).collect()
}
