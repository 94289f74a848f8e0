//! What became of each conversation.

use std::collections::BTreeSet;

use gangway_transcript::LeftOut;
use serde::Serialize;
use ts_rs::TS;

use crate::agents::Agent;
use crate::error::Error;

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Report {
    /// What `gangway undo` takes. Null if no session was made or restored.
    pub batch: Option<String>,
    pub imported: Vec<Imported>,
    pub updated: Vec<Imported>,
    pub skipped: Vec<Skipped>,
    pub errors: Vec<Failed>,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Imported {
    pub key: String,
    pub session_id: String,
    pub cwd: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub workspace_id: Option<String>,
    #[ts(type = "string")]
    pub with: Agent,
    /// How many were written.
    pub messages: u64,
    #[ts(type = "Record<string, number>")]
    pub left_out: LeftOut,
    /// The session is in a turn, and gets the messages when that ends.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub pending: bool,
    /// The session comes back from DSH's archive.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub restored: bool,
    /// The variables whose value is redacted in it, and looks like an ordinary word.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub redacted_words: BTreeSet<String>,
    /// The variables whose placeholders stand in the session where a copy would have the text.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub shredded_by: BTreeSet<String>,
    /// The session, in another folder, whose place it takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub moved_from: Option<String>,
    /// The session that `relay-dsh-plugin-claude` has for the same conversation, unless that is archived.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub earlier_session_id: Option<String>,
}

impl Imported {
    /// For a session to which nothing was written.
    pub fn unchanged(key: String, session_id: String, cwd: String, with: Agent) -> Self {
        Self {
            key,
            session_id,
            cwd,
            workspace_id: None,
            with,
            messages: 0,
            left_out: LeftOut::default(),
            pending: false,
            restored: false,
            redacted_words: BTreeSet::new(),
            shredded_by: BTreeSet::new(),
            moved_from: None,
            earlier_session_id: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Skipped {
    pub key: String,
    pub reason: SkipReason,
    /// What to do about it, where there is something.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub session_id: Option<String>,
    /// The variables whose placeholders stand in the session where a copy would have the text.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub shredded_by: BTreeSet<String>,
    /// Tells one rewind of the source from another.
    #[serde(skip)]
    pub rewind: Option<String>,
}

impl Skipped {
    pub fn new(key: &str, reason: SkipReason, session_id: Option<String>) -> Self {
        let message = reason.advice().map(Into::into);
        Self { key: key.into(), reason, message, session_id, shredded_by: BTreeSet::new(), rewind: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    AlreadyImported,
    Cancelled,
    BothContinued,
    SourceRewound,
}

impl SkipReason {
    fn advice(self) -> Option<&'static str> {
        match self {
            Self::AlreadyImported | Self::Cancelled => None,
            Self::BothContinued => Some(
                "It was continued both at its source and in DSH, so nothing was changed. `--copy` imports it as a separate session.",
            ),
            Self::SourceRewound => Some(
                "Its source no longer has turns that were imported, so nothing was changed. `--copy` imports it as a separate session.",
            ),
        }
    }
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Failed {
    pub key: String,
    #[serde(flatten)]
    pub error: Error,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Outcome {
    Imported(Imported),
    Updated(Imported),
    Skipped(Skipped),
    Failed(Failed),
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Progress {
    pub completed: usize,
    pub total: usize,
    pub key: String,
    /// How much is done of the conversation after the completed ones.
    pub fraction: f64,
    /// Set once `key` is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub outcome: Option<Outcome>,
}

impl Outcome {
    pub fn skipped(key: &str, reason: SkipReason, session_id: Option<String>) -> Self {
        Self::Skipped(Skipped::new(key, reason, session_id))
    }

    /// The session that holds the conversation.
    pub fn session_id(&self) -> Option<&str> {
        match self {
            Self::Imported(it) | Self::Updated(it) => Some(&it.session_id),
            Self::Skipped(it) => it.session_id.as_deref(),
            Self::Failed(_) => None,
        }
    }

    pub fn failed(key: &str, error: Error) -> Self {
        Self::Failed(Failed { key: key.into(), error })
    }
}

impl Report {
    pub fn add(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Imported(imported) => self.imported.push(imported),
            Outcome::Updated(updated) => self.updated.push(updated),
            Outcome::Skipped(skipped) => self.skipped.push(skipped),
            Outcome::Failed(failed) => self.errors.push(failed),
        }
    }
}
