//! One row of a listing.

use std::fs::Metadata;
use std::path::PathBuf;

use gangway_transcript::Block;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Times are epoch milliseconds. Only the cache serialises this type, and the skipped fields are set again on a hit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    #[serde(skip)]
    pub source: &'static str,
    pub id: String,
    /// What the agent's own picker shows, else the first prompt. Empty if there is neither.
    pub title: String,
    /// The title that the person set, if the store distinguishes that from generated titles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// As recorded; the folder may be gone.
    pub cwd: Option<String>,
    /// The [`folder_hash`] of the folder, where the agent recorded only that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd_hash: Option<String>,
    pub created_at: Option<i64>,
    /// The last message's time, or the file's modification time if that is unknown.
    pub updated_at: i64,
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden: Option<Hidden>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosted: Option<Box<Hosted>>,
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    pub revision: Revision,
}

/// Who took part in a session of a host that runs several agents.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hosted {
    /// The model providers that the session itself used, in order of first use.
    pub providers: Vec<String>,
    /// The keys of the agents' threads that the session ran, in order of first use.
    pub threads: Vec<String>,
    pub mode: Option<String>,
    pub is_branch: bool,
    /// Several agents have responded in it, if only from their terminals.
    pub is_mixed: bool,
}

impl Conversation {
    pub fn key(&self) -> String {
        [self.source, ":", &self.id].concat()
    }

    /// Whether this is a Gangway export that nobody has continued.
    pub fn is_untouched_export(&self) -> bool {
        gangway_transcript::exported_until(&self.id).is_some_and(|until| self.updated_at <= until)
    }

    /// Whether its file is still the one that this row was made from.
    pub fn is_unchanged(&self) -> bool {
        self.path.metadata().is_ok_and(|file| Revision::from(&file) == self.revision)
    }
}

/// Changes whenever the stored conversation does, and sometimes when it does not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Revision {
    pub(crate) modified: i64,
    pub(crate) size: u64,
}

impl Revision {
    pub fn size(self) -> u64 {
        self.size
    }
}

impl std::fmt::Display for Revision {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}-{}", self.modified, self.size)
    }
}

impl From<&Metadata> for Revision {
    fn from(file: &Metadata) -> Self {
        let age = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Self { modified: age.map_or(0, |age| age.as_nanos() as i64), size: file.len() }
    }
}

/// Why a conversation is not listed by default.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hidden {
    /// Another conversation started it.
    Subagent,
    Archived,
    Empty,
    /// A program ran the agent, and the agent's own picker leaves it out.
    Headless,
    /// A copy of a conversation that still exists. Nobody has continued the copy.
    Copy,
    /// Part of a conversation that is already listed under its original key.
    Alias,
}

pub fn folder_hash(cwd: &str) -> String {
    format!("{:x}", Sha256::digest(cwd))
}

pub(crate) fn epoch_millis(timestamp: &str) -> Option<i64> {
    Some(timestamp.parse::<jiff::Timestamp>().ok()?.as_millisecond())
}

pub(crate) fn not_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A prompt's text, for use as a title. `None` if it is blank.
pub(crate) fn prompt_title(blocks: &[Block]) -> Option<String> {
    not_blank(&blocks.iter().filter_map(Block::as_text).collect::<Vec<_>>().join(" "))
}
