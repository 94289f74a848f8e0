//! The parts from which a [`Driver`](gangway_agent::Driver) is built. Nothing here knows DSH or any one agent.
//!
//! A driver's crate exports a [`Kind`], which makes the driver from the person's [`Setup`]. To run a conversation,
//! the driver gets a command line from its [`Program`] and passes it to [`drive`]. That function owns the process,
//! and gives the host's commands and the agent's messages to the driver's [`Thread`] one at a time, so a thread
//! needs no locks.
//!
//! ```text
//! agent's stdio --Client--+
//! agent's hooks --Bridge--+--> Inbox --> drive --> Thread --> Host
//! ```
//!
//! - [`Client`] sends requests to the process. [`Bridge`] is a loopback server for the agent's hooks and MCP
//!   client.
//! - [`Gate`] checks what each tool call can change, its [`Reach`], against the permission level, and asks the
//!   person if need be. A [`Denial`] tells the model why a call was not run.
//! - [`Fault`] names what went wrong, and [`Program::failure`] turns it into advice for the person.
//!
//! # Example
//!
//! In Read only, the gate lets a harmless command through and asks about any other. An unanswered request is
//! denied:
//!
//! ```
//! use gangway_agent::{Host, Opening, Start};
//! use gangway_driver_kit::{Denial, Gate, Reach};
//! use gangway_transcript::{Action, ToolCall};
//!
//! # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
//! // This host answers nothing, so the strictest policy applies.
//! let host = Host::new(|_event| {});
//! let opening = Opening {
//!     start: Start::New,
//!     cwd: "shop".into(),
//!     tools: Vec::new(),
//!     unconfirmed: Vec::new(),
//!     allowed: Vec::new(),
//! };
//! let gate = Gate::new(host, &opening, &[]);
//!
//! for (command, expected) in [("git status", Ok(())), ("git push", Err(Denial::NotApproved(None)))] {
//!     let call = ToolCall {
//!         id: "call-1".into(),
//!         name: "shell".into(),
//!         arguments: serde_json::json!({ "command": command }),
//!         action: Some(Action::shell(command.into())),
//!     };
//!     assert_eq!(gate.check(gate.describe(&call, Vec::new()), Reach::of(&call)).await, expected);
//! }
//! # });
//! ```

pub mod bridge;
mod call_ids;
mod claim;
mod client;
mod denial;
mod elicitation;
mod fault;
mod gate;
pub mod host_tools;
mod json_rpc;
mod placeholders;
mod program;
mod prompt;
mod read_only_command;
mod thread;

pub use bridge::Bridge;
pub use call_ids::CallIds;
pub use claim::{Claim, FileStamp};
pub use client::{Client, Inbox, Message, Protocol, Reply, RpcError};
pub use denial::{ABOUT_PLACEHOLDERS, Denial};
pub use elicitation::Elicitation;
pub use fault::Fault;
pub use gate::{Gate, Reach};
pub use host_tools::HostTools;
pub use json_rpc::JsonRpc;
pub use placeholders::{read_text, refuse_placeholders};
pub use program::{Kind, Program, QUERY_PATIENCE, Setup, Vendor};
pub use prompt::{DISARMED, Outgoing, history_budget};
pub use read_only_command::is_read_only;
pub use thread::{Ending, Launch, Thread, drive, listen, query};

/// Runs file work on the blocking pool, because the runtime's one thread streams every turn.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}

/// A JSON string's text, or `""` for any other value.
pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array's items, or an empty slice for any other value.
pub fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}
