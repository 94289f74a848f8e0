//! Reads the message content that Claude Code's transcript files and its live stream share.
//!
//! Both hold messages of Anthropic's Messages API, with the tool's structured output beside each tool result. The
//! store's reader and the live driver both use this crate, so an imported call and a live one have the same
//! meaning. It does no I/O.
//!
//! - [`Content`] parses a message's `content` into the blocks and results of [`gangway_transcript`].
//! - [`tool_call`] recognises Claude Code's own tools, and gives each call its
//!   [`Action`](gangway_transcript::Action).
//! - [`ApiUsage`] holds token counts, and [`prompt_aliases`] lists the ids under which a prompt may be stored.
//!
//! # Example
//!
//! A block of an unknown type is counted, and the rest of the message is kept:
//!
//! ```
//! use gangway_claude_message::Content;
//! use gangway_transcript::{Action, Block, LeftOut, Reason};
//!
//! let content = Content::from(serde_json::json!([
//!     { "type": "tool_use", "id": "toolu_1", "name": "Bash", "input": { "command": "cargo test" } },
//!     { "type": "added_in_a_later_release" },
//! ]));
//!
//! let mut left_out = LeftOut::default();
//! let blocks = content.into_blocks(&mut left_out);
//!
//! let [Block::ToolCall(call)] = &blocks[..] else { panic!("{blocks:?}") };
//! assert_eq!(call.action, Some(Action::shell("cargo test".into())));
//! assert_eq!(left_out.of(Reason::UnknownBlock), 1);
//! ```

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
