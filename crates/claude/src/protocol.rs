//! Claude Code's control protocol, and a process that speaks it.

use std::time::Duration;

use gangway_agent::connection::{CallError, Dialect, Incoming};
use gangway_agent::{Connection, Process};
use gangway_driver_kit::items;
use gangway_transcript::json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use crate::failure::Failure;
use crate::frame::Frame;
use crate::permissions::ToolRequest;

const CONTROL_PATIENCE: Duration = Duration::from_secs(90);
const ID_PREFIX: &str = "gangway-";

/// What Claude asks of its client.
#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(crate) enum Request {
    CanUseTool(ToolRequest),
    HookCallback {
        input: Hook,
    },
    McpMessage {
        message: Value,
    },
    Elicitation {
        mcp_server_name: String,
        message: String,
        url: Option<String>,
        #[serde(default)]
        requested_schema: Value,
    },
}

#[derive(Debug, Deserialize)]
#[serde(tag = "hook_event_name")]
pub(crate) enum Hook {
    PreToolUse(ToolRequest),
    /// A shell command embedded in a skill's text. It runs without a tool call.
    PreSkillShellCommand(ToolRequest),
    PostToolUse {
        tool_response: Value,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum PermissionMode {
    Default,
    AcceptEdits,
    Plan,
}

impl From<gangway_agent::Policy> for PermissionMode {
    fn from(policy: gangway_agent::Policy) -> Self {
        match policy.access {
            _ if policy.plan => Self::Plan,
            gangway_agent::Access::ReadOnly => Self::Default,
            _ => Self::AcceptEdits,
        }
    }
}

pub(crate) struct Control;

/// The ids in a control message that cannot be read in full. The request that it makes or answers must still fail.
#[derive(Deserialize)]
struct Envelope {
    r#type: String,
    request_id: Option<String>,
    response: Option<ResponseId>,
}

#[derive(Deserialize)]
struct ResponseId {
    request_id: String,
}

impl Dialect for Control {
    type Request = Request;
    type Notification = Frame;
    type Error = String;

    fn decode(line: &[u8]) -> Option<Incoming<Self>> {
        let own_id = |id: &str| id.strip_prefix(ID_PREFIX)?.parse().ok();
        Some(match json::from_slice(line) {
            Ok(Frame::ControlRequest { request_id, request }) => Incoming::Request {
                id: request_id.into(),
                request: serde_json::from_value(request)
                    .map_err(|_| "Gangway does not serve this request".into()),
            },
            Ok(Frame::ControlResponse { response }) => Incoming::Reply {
                id: own_id(&response.request_id)?,
                reply: response.error.map_or(Ok(response.response), Err),
            },
            Ok(Frame::ControlCancelRequest { request_id }) => {
                Incoming::Cancellation { id: request_id.into() }
            }
            Ok(frame) => Incoming::Notification(frame),
            Err(error) => {
                tracing::warn!("a line from Claude Code is left out: {error}");
                let (envelope, cause) = (json::from_slice::<Envelope>(line).ok()?, error.to_string());
                match envelope.r#type.as_str() {
                    "control_request" => {
                        Incoming::Request { id: envelope.request_id?.into(), request: Err(cause) }
                    }
                    _ => Incoming::Reply { id: own_id(&envelope.response?.request_id)?, reply: Err(cause) },
                }
            }
        })
    }

    fn request(id: u64, method: &str, params: impl Serialize) -> impl Serialize {
        let mut request = json!(params);
        request["subtype"] = method.into();
        json!({ "type": "control_request", "request_id": format!("{ID_PREFIX}{id}"), "request": request })
    }

    fn reply(id: &Value, reply: Result<Value, String>) -> Value {
        let response = match reply {
            Ok(response) => json!({ "subtype": "success", "request_id": id, "response": response }),
            Err(error) => json!({ "subtype": "error", "request_id": id, "error": error }),
        };
        json!({ "type": "control_response", "response": response })
    }

    fn cancellation(id: u64) -> Option<Value> {
        Some(json!({ "type": "control_cancel_request", "request_id": format!("{ID_PREFIX}{id}") }))
    }

    fn error(cause: &str) -> String {
        cause.into()
    }
}

/// The control channel to a process. It can be shared with a task that runs beside the conversation.
#[derive(Clone)]
pub(crate) struct Channel(Connection<Control>);

impl Channel {
    pub async fn request(&self, name: &str, params: Value) -> Result<Value, Failure> {
        match tokio::time::timeout(CONTROL_PATIENCE, self.0.call(name, params)).await {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(CallError::Failed(detail))) => Err(Failure::Refused { request: name.into(), detail }),
            // The exit status is filled in by the code that ends the process.
            Ok(Err(CallError::Closed)) => Err(Failure::Exited { detail: String::new() }),
            Err(_) => Err(Failure::Silent { seconds: CONTROL_PATIENCE.as_secs() }),
        }
    }

    /// The settings in force, and each source that they were merged from.
    pub async fn get_settings(&self) -> Result<Value, Failure> {
        self.request("get_settings", json!({})).await
    }

    /// Changes the [`flag_settings`] of the running process.
    pub async fn apply_flag_settings(&self, settings: Value) -> Result<(), Failure> {
        self.request("apply_flag_settings", json!({ "settings": settings })).await.map(drop)
    }

    pub fn send(&self, message: &Value) {
        self.0.send(message);
    }
}

/// The *flag settings* in a reply to `get_settings`: those that `--settings` or `apply_flag_settings` gave.
pub(crate) fn flag_settings(settings: &Value) -> &Value {
    let source = items(&settings["sources"]).iter().find(|source| source["source"] == "flagSettings");
    source.map(|source| &source["settings"]).unwrap_or_default()
}

/// A running `claude`. Dropping this ends it.
pub(crate) struct Client {
    pub channel: Channel,
    /// Closes when the process has ended.
    pub frames: mpsc::UnboundedReceiver<Frame>,
    pub pid: Option<u32>,
    keep_running: oneshot::Sender<()>,
    reader: JoinHandle<String>,
}

impl Client {
    pub fn spawn<Answer: Future<Output = Value> + Send + 'static>(
        command: Command,
        answer: impl Fn(Request) -> Answer + Send + 'static,
    ) -> Result<Self, Failure> {
        let (mut process, stdin, stdout) =
            Process::spawn(command).map_err(|error| Failure::CannotStart { detail: error.to_string() })?;
        let (connection, pid) = (Connection::<Control>::new(stdin), process.id());
        let ((forward, frames), (keep_running, dropped)) = (mpsc::unbounded_channel(), oneshot::channel());
        let channel = Channel(connection.clone());
        let reader = tokio::spawn(async move {
            let on_request = move |_: &Value, request| {
                let answer = answer(request);
                async { Ok(answer.await) }
            };
            tokio::select! {
                () = connection.serve(stdout, on_request, move |frame| _ = forward.send(frame)) => {}
                () = process.exited() => {}
                _ = dropped => {}
            }
            process.end().await
        });
        Ok(Self { channel, frames, pid, keep_running, reader })
    }

    /// Ends the process, and says how it ended.
    pub async fn end(self) -> String {
        drop(self.keep_running);
        self.reader.await.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_control_message_that_cannot_be_read_still_ends_its_request() {
        let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
        let reply = format!(
            r#"{{"type":"control_response","response":{{"request_id":"gangway-7","response":{deep}}}}}"#
        );
        assert!(matches!(Control::decode(reply.as_bytes()), Some(Incoming::Reply { id: 7, reply: Err(_) })));
        let request =
            format!(r#"{{"type":"control_request","request_id":"r","request":{{"input":{deep}}}}}"#);
        assert!(
            matches!(Control::decode(request.as_bytes()), Some(Incoming::Request { id, request: Err(_) }) if id == "r")
        );
        let frame = format!(r#"{{"type":"assistant","request_id":"req_1","message":{deep}}}"#);
        assert!(Control::decode(frame.as_bytes()).is_none());
    }
}
