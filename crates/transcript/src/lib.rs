//! A conversation in no agent's format, and the one pass that makes any history legal.
//!
//! A conversation is a stream of [`Entry`] values. Readers push them into a [`Sink`], so memory follows
//! the largest entry and not the conversation. Nothing here touches a file or knows DSH.

mod binary;
mod briefing;
mod entry;
mod export_id;
mod gist;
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
pub use gist::Gist;
pub use left_out::{LeftOut, Reason};
pub use placeholder::{placeholder, placeholders};
pub use redact::{RedactingStream, Redactor};
pub use repair::{MAX_RESULT_BYTES, Repair, UNKNOWN_OUTCOME};
pub use secrets::Secrets;
pub use tool::{
    Action, Answer, Detail, FileMatches, Hunk, Link, Outcome, Question, Todo, TodoStatus, ToolCall,
    ToolResult,
};
