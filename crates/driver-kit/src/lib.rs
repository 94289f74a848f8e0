//! What drivers have in common. Nothing here knows DSH or any one agent.
//!
//! A driver is made from a [`Setup`]. It starts its [`Program`] and hands [`drive`] a [`Thread`], which gets the
//! host's commands and the agent's messages one at a time, and so needs no locks.
//!
//! ```text
//! agent's stdio --Client--+
//! agent's hooks --Bridge--+--> Inbox --> drive --> Thread --> Host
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

/// Runs file work off the runtime's thread, which streams every turn.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}

/// A JSON string's text, and nothing for any other value.
pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array's items, and none for any other value.
pub fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}
