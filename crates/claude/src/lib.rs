//! Claude Code as a child process that speaks stream-json on its standard streams.
//!
//! A [`Session`] is one process. It feeds the process's frames to [`Turns`], a state machine without I/O
//! that cuts them into steps, and hands Claude's own requests to whoever started it.

mod control;
mod failure;
mod frame;
mod launch;
mod permissions;
mod process;
mod read_only_command;
mod session;
mod turns;

pub use control::{Greeting, Hook, MCP_SERVER, Model, Permission, PermissionMode, Request};
pub use failure::Failure;
pub use frame::Retry;
pub use launch::{Launch, Start};
pub use permissions::{FILE_EDITORS, Rules, ToolRequest, settings_errors};
pub use session::Session;
pub use turns::{Delta, Event, Finished, Nested, Position, Turns};

/// The Claude Code release that the protocol here is tested against.
pub const TESTED_VERSION: &str = "2.1.358";
