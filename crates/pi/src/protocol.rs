//! pi's RPC mode: commands with responses, events, and the dialogs of extensions.

use gangway_agent::HostTool;
use gangway_agent::connection::{Dialect, Incoming};
use gangway_driver_kit::{Fault, RpcError, text};
use gangway_transcript::json;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Client;
use crate::translate::HOST_TOOL;

/// The name of the command that Gangway's extension adds, and the title of its dialogs.
pub(crate) const EXTENSION: &str = "gangway";
const DIALOGS: [&str; 4] = ["select", "confirm", "input", "editor"];

pub(crate) struct Rpc;

/// Sends an instruction to Gangway's extension, by running its command.
pub(crate) async fn instruct_extension(client: &Client, instruction: Value) -> Result<(), Fault> {
    client.call("prompt", json!({ "message": format!("/{EXTENSION} {instruction}") })).await.map(drop)
}

/// Tells a newly loaded extension of Gangway's all that it must know.
pub(crate) async fn set_up_extension(
    client: &Client,
    tools: &[HostTool],
    is_planning: bool,
) -> Result<(), Fault> {
    let tool = |it: &HostTool| json!({ "name": format!("{HOST_TOOL}{}", it.name), "description": it.description, "parameters": it.parameters });
    let tools: Value = tools.iter().map(tool).collect();
    instruct_extension(client, json!({ "tools": tools, "isPlanning": is_planning })).await
}

impl Dialect for Rpc {
    type Request = (String, Value);
    type Notification = (String, Value);
    type Error = RpcError;

    fn decode(line: &[u8]) -> Option<Incoming<Self>> {
        let mut frame: Value = json::from_slice(line).unwrap_or_default();
        let (kind, method) = (text(&frame["type"]).to_owned(), text(&frame["method"]).to_owned());
        Some(match (&*kind, text(&frame["id"]).parse()) {
            ("response", Ok(id)) if frame["success"] == true => {
                Incoming::Reply { id, reply: Ok(frame["data"].take()) }
            }
            ("response", Ok(id)) => Incoming::Reply { id, reply: Err(RpcError::new(text(&frame["error"]))) },
            ("extension_ui_request", _) if DIALOGS.contains(&&*method) => {
                Incoming::Request { id: frame["id"].clone(), request: Ok((method, frame)) }
            }
            _ => Incoming::Notification((kind, frame)),
        })
    }

    fn request(id: u64, method: &str, params: impl Serialize) -> impl Serialize {
        let mut command = json!(params);
        (command["id"], command["type"]) = (id.to_string().into(), method.into());
        command
    }

    fn reply(id: &Value, reply: Result<Value, RpcError>) -> Value {
        let mut response = reply.unwrap_or(json!({ "cancelled": true }));
        (response["id"], response["type"]) = (id.clone(), "extension_ui_response".into());
        response
    }

    fn cancellation(_: u64) -> Option<Value> {
        None
    }

    fn error(cause: &str) -> RpcError {
        RpcError::new(cause)
    }
}
