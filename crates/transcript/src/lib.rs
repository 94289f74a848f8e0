//! An agent-neutral model of a conversation, and the passes that make one safe to give to another model.
//!
//! Every import and export goes through this crate. It touches no file, and knows neither DSH nor any agent's
//! format.
//!
//! - A conversation is a stream of [`Entry`] values, each with a [`Body`]: a prompt, a [`Response`], a
//!   [`ToolResult`] and so on. Readers push entries into a [`Sink`], so memory use depends on the largest entry,
//!   not on the whole conversation.
//! - A [`ToolCall`] keeps its agent's own name and arguments. Its [`Action`] says what it does in terms that all
//!   agents share.
//! - [`Repair`] sits between a reader and a sink, and makes any history one that model providers accept.
//!   [`LeftOut`] counts what was dropped.
//! - [`Secrets`] picks the secret values out of environment variables, and a [`Redactor`] replaces them with
//!   placeholders.
//! - [`briefing()`] renders a history as one text, for an agent that can only be given a prompt.
//!
//! # Example
//!
//! Providers reject a call that has no result, as a crash leaves behind. [`Repair`] supplies the result:
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use gangway_transcript::{Action, Block, Body, Entry, Outcome, Repair, Response, ToolCall};
//!
//! let call = ToolCall {
//!     id: "call-1".into(),
//!     name: "shell".into(),
//!     arguments: serde_json::json!({ "command": "cargo test" }),
//!     action: Some(Action::shell("cargo test".into())),
//! };
//! let response = Response { blocks: vec![Block::ToolCall(call)], ..Response::default() };
//!
//! let mut repaired = Vec::new();
//! let mut sink = |entry: Entry| {
//!     repaired.push(entry.body);
//!     ControlFlow::Continue(())
//! };
//! let mut repair = Repair::new(&mut sink);
//! let _ = repair.push(Entry { id: "1".into(), time: None, body: Body::Assistant(response) });
//! repair.finish();
//!
//! let [Body::Assistant(_), Body::ToolResult(result)] = &repaired[..] else { panic!("{repaired:?}") };
//! assert_eq!((result.call_id.as_str(), result.outcome), ("call-1", Outcome::Unknown));
//! ```

mod binary;
mod briefing;
mod entry;
mod export_id;
mod fallback_summary;
pub mod json;
mod left_out;
mod placeholder;
mod redact;
mod repair;
mod secrets;
mod texts;
mod tool;
mod tool_text;

pub use briefing::{BRIEFING_TAG, briefing, excerpt, is_briefing};
pub use entry::{Block, Body, Compaction, Cutoff, Entry, Image, Note, Response, Sink, Usage};
pub use export_id::{export_id, exported_until};
pub use fallback_summary::FallbackSummary;
pub use left_out::{LeftOut, Reason};
pub use placeholder::{placeholder, placeholders};
pub use redact::{RedactingStream, Redactor};
pub use repair::{MAX_RESULT_BYTES, Repair, UNKNOWN_OUTCOME};
pub use secrets::Secrets;
pub use tool::{
    Action, Answer, Detail, FileMatches, Hunk, Link, Outcome, Question, Todo, TodoStatus, ToolCall,
    ToolResult,
};
