//! One row of a listing.

use std::path::PathBuf;

use serde::Serialize;

/// Times are epoch milliseconds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conversation {
    pub source: &'static str,
    pub id: String,
    /// What the agent's own picker shows, else the first prompt. Empty if there is neither.
    pub title: String,
    /// As recorded; the folder may be gone.
    pub cwd: Option<String>,
    pub created_at: Option<i64>,
    /// The last message's time, or the file's where that is not at hand.
    pub updated_at: i64,
    pub model: Option<String>,
    pub hidden: Option<Hidden>,
    pub path: PathBuf,
}

impl Conversation {
    pub fn key(&self) -> String {
        format!("{}:{}", self.source, self.id)
    }
}

/// Why a conversation is not listed by default.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hidden {
    /// Another conversation started it.
    Subagent,
    Archived,
    Empty,
    /// A program ran the agent, and the agent's own picker leaves it out.
    Headless,
}

pub(crate) fn epoch_millis(timestamp: &str) -> Option<i64> {
    Some(timestamp.parse::<jiff::Timestamp>().ok()?.as_millisecond())
}
