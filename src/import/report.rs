//! What became of each conversation.

use gangway_transcript::LeftOut;
use serde::Serialize;
use ts_rs::TS;

use crate::error::Error;
use crate::state::Agent;

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Report {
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
    pub with: Agent,
    pub messages: u64,
    #[ts(type = "Record<string, number>")]
    pub left_out: LeftOut,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Skipped {
    pub key: String,
    pub reason: SkipReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub session_id: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    AlreadyImported,
    Cancelled,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Failed {
    pub key: String,
    pub code: String,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Outcome {
    Imported(Imported),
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
    pub fn already_imported(key: &str, session_id: String) -> Self {
        Self::Skipped(Skipped {
            key: key.into(),
            reason: SkipReason::AlreadyImported,
            session_id: Some(session_id),
        })
    }

    pub fn cancelled(key: &str) -> Self {
        Self::Skipped(Skipped { key: key.into(), reason: SkipReason::Cancelled, session_id: None })
    }

    pub fn failed(key: &str, Error { code, message }: Error) -> Self {
        Self::Failed(Failed { key: key.into(), code, message })
    }
}

impl Report {
    pub fn add(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Imported(imported) => self.imported.push(imported),
            Outcome::Skipped(skipped) => self.skipped.push(skipped),
            Outcome::Failed(failed) => self.errors.push(failed),
        }
    }
}
