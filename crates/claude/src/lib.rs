//! The driver for Claude Code. It runs the user's own `claude` and speaks its stream-json protocol.
//!
//! [`Claude`] is the [`Driver`](gangway_agent::Driver), made from [`Options`]. Each of its threads is one `claude`
//! process, which prints *frames*: JSON objects, one on each line. Inside the crate, `thread` runs the process,
//! `translate` turns frames into agent-neutral [`Event`](gangway_agent::Event)s without any I/O, and `requests`
//! answers Claude's requests, such as for permission to run a tool.
//!
//! [`shell_filter`] is a second entry point of Gangway's executable. Claude runs shell commands through it, so that
//! secrets are redacted before the model sees them.
//!
//! # Example
//!
//! [`translate_all`] runs the translation alone, on recorded output:
//!
//! ```
//! use gangway_agent::{Event, Output};
//! use gangway_transcript::Block;
//!
//! let printed = br#"{"type":"system","subtype":"init","session_id":"session-1"}
//! {"type":"assistant","uuid":"message-1","message":{"content":[{"type":"text","text":"Hello."}]}}
//! {"type":"result","is_error":false}"#;
//!
//! let events = gangway_claude::translate_all(printed);
//!
//! let texts = events.iter().filter_map(|event| match event {
//!     Event::Output(Output::Block { block: Block::Text(text), .. }) => Some(text.as_str()),
//!     _ => None,
//! });
//! assert_eq!(texts.collect::<Vec<_>>(), ["Hello."]);
//! assert!(matches!(events.last(), Some(Event::Output(Output::TurnEnd(None)))));
//! ```

mod checkpoints;
mod commands;
mod doctor;
mod driver;
mod failure;
mod frame;
mod host_tools;
mod launch;
mod models;
mod permissions;
mod prompt;
mod protocol;
mod redaction;
mod remembering;
mod reports;
mod requests;
pub mod shell_filter;
mod tasks;
mod text_only;
mod thread;
mod transcript;
mod translate;

pub use driver::{Claude, INFO, Options, Plugin};
pub use failure::imports_need_protocol;
use gangway_driver_kit::blocking;
pub use translate::translate_all;

/// The Claude Code release that the protocol here is tested against.
const TESTED_VERSION: &str = "2.1.358";
