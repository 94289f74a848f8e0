//! Which Claude session a DSH session is. Each has at most one of the other.

use gangway_dsh::{Home, Log};
use gangway_stores::Conversation;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::State;
use crate::error::Result;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Link {
    pub dsh_session_id: String,
    pub claude_session_id: String,
    /// Claude is known to hold messages under this id, so it may only ever be resumed.
    pub has_history: bool,
    /// The Claude session is to start with the history that DSH has.
    pub hands_over: bool,
    /// Messages after this time were made outside DSH.
    pub synced_at: i64,
    /// So were some before it, which DSH's log lacks.
    pub is_behind: bool,
}

impl Link {
    /// To a Claude session that holds nothing yet.
    pub fn new(dsh_session_id: &str, claude_session_id: String) -> Self {
        Self {
            dsh_session_id: dsh_session_id.into(),
            claude_session_id,
            synced_at: crate::clock::now(),
            ..Self::default()
        }
    }

    pub fn key(&self) -> String {
        format!("claude:{}", self.claude_session_id)
    }

    pub fn lacks_turns_of(&self, conversation: &Conversation) -> bool {
        self.is_behind || conversation.updated_at > self.synced_at
    }
}

impl State {
    pub fn links(&self) -> Result<Vec<Link>> {
        self.with(|connection| connection.prepare("SELECT * FROM links")?.query_map([], link)?.collect())
    }

    pub fn link_of_dsh(&self, session_id: &str) -> Result<Option<Link>> {
        let select = "SELECT * FROM links WHERE dsh_session_id = ?";
        self.with(|connection| connection.query_row(select, [session_id], link).optional())
    }

    pub fn link_of_key(&self, key: &str) -> Result<Option<Link>> {
        let Some(session_id) = key.strip_prefix("claude:") else { return Ok(None) };
        let select = "SELECT * FROM links WHERE claude_session_id = ?";
        self.with(|connection| connection.query_row(select, [session_id], link).optional())
    }

    /// Replaces any link that either session had.
    pub fn link(&self, link: &Link) -> Result<()> {
        self.with(|connection| put(connection, link))
    }

    /// Each of Claude's messages in a log names its session.
    pub(super) fn recover_links(&self, home: &Home) -> Result<()> {
        let mut logs: Vec<_> =
            home.session_folders().iter().filter_map(|folder| Log::in_folder(folder)).collect();
        logs.sort_by_cached_key(Log::modified);
        for log in logs {
            // A branch that has not had a turn yet names its parent's.
            let Some(state) = log.last_replay_state().filter(|it| it.dsh_session_id == log.folder_name())
            else {
                continue;
            };
            let synced_at = log.modified().map_or(0, crate::clock::epoch_millis);
            let has_history = state.last_message_uuid.is_some();
            self.link(&Link {
                has_history,
                synced_at,
                ..Link::new(&state.dsh_session_id, state.claude_session_id)
            })?;
        }
        Ok(())
    }
}

pub(super) fn put(connection: &Connection, link: &Link) -> rusqlite::Result<()> {
    let Link { dsh_session_id, claude_session_id, has_history, hands_over, synced_at, is_behind } = link;
    let values = params![dsh_session_id, claude_session_id, has_history, hands_over, synced_at, is_behind];
    connection.execute("REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
}

fn link(row: &Row) -> rusqlite::Result<Link> {
    Ok(Link {
        dsh_session_id: row.get("dsh_session_id")?,
        claude_session_id: row.get("claude_session_id")?,
        has_history: row.get("has_history")?,
        hands_over: row.get("hands_over")?,
        synced_at: row.get("synced_at")?,
        is_behind: row.get("is_behind")?,
    })
}
