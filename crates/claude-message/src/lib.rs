//! The message content and tool vocabulary that Claude Code's files and stream share.
//!
//! Both hold messages of Anthropic's Messages API, and beside each tool result the tool's structured
//! output. Reading them here gives an imported call and a live one the same meaning.

mod action;
mod content;
mod detail;
mod prompt_id;
mod server_tool;
mod usage;

pub use action::{announced_call, questions, tool_call};
pub use content::{Content, ResponsePart};
pub use prompt_id::prompt_aliases;
pub use usage::ApiUsage;
