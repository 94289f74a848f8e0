//! What a rewind needs to know of a session's log.

use gangway_dsh::ReplayState;
use serde::Deserialize;
use ts_rs::TS;

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct SessionTurns {
    pub cwd: String,
    pub title: Option<String>,
    pub is_running: bool,
    /// The kinds of the session's background jobs that are still running.
    pub running_jobs: Vec<String>,
    pub turns: Vec<LoggedTurn>,
}

#[derive(Debug, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct LoggedTurn {
    pub start_seq: u64,
    /// What the person typed. Any after the first is a steer.
    pub prompts: Vec<TypedPrompt>,
    pub reply_ids: Vec<String>,
    /// The provider of the turn's last reply.
    pub provider: Option<String>,
    /// The turn's last replay state.
    pub replay: Option<ReplayState>,
    /// The turn's calls, except those that were refused or failed.
    pub calls: Vec<LoggedCall>,
}

#[derive(Debug, Default, Deserialize, TS)]
pub struct TypedPrompt {
    pub id: String,
    pub time: i64,
    pub text: String,
    pub attachments: usize,
}

#[derive(Debug, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct LoggedCall {
    pub name: String,
    pub command: Option<String>,
    pub path: Option<String>,
    /// A subagent made the call.
    pub is_nested: bool,
}
