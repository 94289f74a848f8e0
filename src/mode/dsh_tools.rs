//! DSH's own tools, offered to Claude as an MCP server on the control channel.
//!
//! A tool runs when Claude calls it, not when its card appears, since Claude's rules or hooks may yet deny it.

use std::collections::HashMap;

use gangway_claude::{Failure, MCP_SERVER, Session};
use gangway_dsh::ContentBlock;
use gangway_transcript::ToolCall;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::Mode;
use super::conversation::{Conversation, OpenTurn};
use crate::error::Result;
use crate::wire::engine::{ToolSchema, UserBlock};
use crate::wire::host::{ReadImage, RunTool};

/// Claude has its own way to leave plan mode, and `run_code` is DSH's way to call the others.
const NOT_OFFERED: [&str; 2] = ["exit_plan_mode", "run_code"];

#[derive(Default)]
pub struct DshTools {
    offered: Vec<ToolSchema>,
    /// What each call returned, for DSH to draw with the tool's own card.
    values: HashMap<String, Value>,
    /// By MCP request id. Dropping one cancels its call.
    running: HashMap<String, oneshot::Sender<()>>,
}

impl DshTools {
    /// Returns whether the offer changed.
    pub fn offer(&mut self, tools: &[ToolSchema]) -> bool {
        let offered: Vec<_> =
            tools.iter().filter(|tool| !NOT_OFFERED.contains(&tool.name.as_str())).cloned().collect();
        std::mem::replace(&mut self.offered, offered) != self.offered
    }

    pub fn dsh_name<'a>(&self, claude_name: &'a str) -> Option<&'a str> {
        let name = claude_name.strip_prefix("mcp__")?.strip_prefix(MCP_SERVER)?.strip_prefix("__")?;
        self.offers(name).then_some(name)
    }

    /// The card for one of Claude's calls, and whether DSH needs a stand-in tool of that name.
    pub fn card(&self, mut call: ToolCall) -> (ContentBlock, bool) {
        let dsh_name = self.dsh_name(&call.name).map(str::to_owned);
        // A stand-in would hide the real tool of the same name.
        if self.offers(gangway_dsh::cards::name_and_arguments(&call).0) {
            call.action = None;
        }
        let needs_stand_in = dsh_name.is_none();
        call.name = dsh_name.unwrap_or(call.name);
        (gangway_dsh::cards::call(&call), needs_stand_in)
    }

    pub fn take_value(&mut self, call_id: &str) -> Option<Value> {
        self.values.remove(call_id)
    }

    pub fn forget_calls(&mut self) {
        self.values.clear();
        self.running.retain(|_, call| !call.is_closed());
    }

    fn offers(&self, name: &str) -> bool {
        self.offered.iter().any(|tool| tool.name == name)
    }

    fn list(&self) -> Value {
        // Otherwise Claude hides a tool behind its tool search.
        let meta = json!({ "anthropic/alwaysLoad": true });
        let tool = |it: &ToolSchema| json!({ "name": it.name, "description": it.description, "inputSchema": it.parameters, "_meta": meta });
        json!({ "tools": self.offered.iter().map(tool).collect::<Value>() })
    }
}

pub async fn announce_change(session: &Session) -> Result<Value, Failure> {
    let message = json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" });
    session.request(json!({ "subtype": "mcp_message", "server_name": MCP_SERVER, "message": message })).await
}

impl Mode {
    pub(super) async fn serve_mcp(
        &self,
        conversation: &Conversation,
        session: &Session,
        message: Value,
    ) -> Value {
        let (id, params) = (&message["id"], &message["params"]);
        let result = match message["method"].as_str().unwrap_or_default() {
            "initialize" => json!({
                "protocolVersion": params["protocolVersion"],
                "capabilities": { "tools": { "listChanged": true } },
                "serverInfo": { "name": MCP_SERVER, "version": env!("CARGO_PKG_VERSION") },
            }),
            "tools/list" => conversation.dsh_tools.lock().list(),
            "tools/call" => {
                let (cancel, cancelled) = oneshot::channel();
                conversation.dsh_tools.lock().running.insert(id.to_string(), cancel);
                let outcome = tokio::select! {
                    outcome = self.call_tool(conversation, session, params) => outcome.map_err(|error| error.message),
                    _ = cancelled => Err("The call was cancelled.".into()),
                };
                outcome.unwrap_or_else(|mut text| {
                    conversation.redaction.redactor().text(&mut text);
                    json!({ "isError": true, "content": [{ "type": "text", "text": text }] })
                })
            }
            "notifications/cancelled" => {
                conversation.dsh_tools.lock().running.remove(&params["requestId"].to_string());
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

    async fn call_tool(
        &self,
        conversation: &Conversation,
        session: &Session,
        params: &Value,
    ) -> Result<Value> {
        let name = params["name"].as_str().filter(|name| conversation.dsh_tools.lock().offers(name));
        let unknown = || crate::error::Error::new("UNKNOWN_TOOL", "DSH does not offer this tool now.");
        let (name, session_id) = (name.ok_or_else(unknown)?.to_owned(), conversation.id.clone());
        let arguments = Some(params["arguments"].clone()).filter(Value::is_object).unwrap_or(json!({}));
        let _turn = OpenTurn::hold(session).await;
        let mut ran = self.host.call(RunTool { session_id, name, arguments }).await?;

        // Claude's own callback would miss an error, and what it spills to a file.
        let (redactor, mut content) = (conversation.redaction.redactor(), Vec::new());
        for block in ran.content {
            match block {
                UserBlock::Text { mut text } => {
                    redactor.text(&mut text);
                    content.push(json!({ "type": "text", "text": text }));
                }
                UserBlock::Image { attachment } => {
                    let image = self.host.call(ReadImage { attachment }).await?;
                    content
                        .push(json!({ "type": "image", "data": image.base64, "mimeType": image.media_type }));
                }
                UserBlock::Other => {
                    content.push(json!({ "type": "text", "text": "[An attached file is left out.]" }))
                }
            }
        }
        if let Some(call_id) = params["_meta"]["claudecode/toolUseId"].as_str().filter(|_| !ran.is_error) {
            redactor.json(&mut ran.value);
            conversation.dsh_tools.lock().values.insert(call_id.into(), ran.value);
        }
        Ok(json!({ "isError": ran.is_error, "content": content }))
    }
}
