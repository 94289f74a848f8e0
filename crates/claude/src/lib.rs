//! The driver for Claude Code, which runs the user's own `claude` and speaks stream-json to it.
//!
//! [`Claude`] is the [`Driver`](gangway_agent::Driver). Each of its threads is one process: `thread` runs it,
//! `translate` turns its frames into neutral events without any I/O, and `requests` answers what it asks.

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
