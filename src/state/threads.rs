//! Which of each agent's threads belongs to a DSH session. A thread belongs to at most one session.

use gangway_dsh::Outline;
use gangway_stores::Conversation;
use gangway_transcript::exported_until;
use rusqlite::{Connection, Params, Row, params};
use uuid::Uuid;

use super::{Import, State};
use crate::agents::mode_of;
use crate::clock;
use crate::error::Result;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ThreadLink {
    pub session_id: String,
    /// The agent's source name, as in conversation keys.
    pub agent: String,
    pub thread_id: String,
    /// The agent is known to have stored the thread, so it may only ever be resumed.
    pub is_stored: bool,
    /// The thread needs nothing of the log before this event. Zero means that it is to be told the whole log, and
    /// `None` that the replay states in the log are all that is known.
    pub cursor: Option<u64>,
    /// The thread's messages after this time were made outside DSH.
    pub synced_at: i64,
    /// The thread also has turns from before `synced_at` that were made outside DSH, and that the log lacks.
    pub has_outside_turns: bool,
    /// The name that the person had given the thread when it was last checked: empty for none, `None` if never checked.
    pub name: Option<String>,
}

impl ThreadLink {
    /// A link to a thread that holds nothing yet.
    pub fn new(session_id: &str, agent: &str, thread_id: String) -> Self {
        Self {
            session_id: session_id.into(),
            agent: agent.into(),
            thread_id,
            synced_at: clock::now(),
            ..Self::default()
        }
    }

    /// A placeholder link, as for a thread that is gone. It makes the next turn start a new thread with the whole log.
    pub fn for_whole_log(session_id: &str, agent: &str) -> Self {
        Self { cursor: Some(0), ..Self::new(session_id, agent, Uuid::new_v4().into()) }
    }

    pub fn key(&self) -> String {
        format!("{}:{}", self.agent, self.thread_id)
    }

    /// Whether the session's log lacks turns of the thread, which its agent lists as `conversation`.
    pub fn lacks_turns_of(&self, conversation: &Conversation) -> bool {
        self.has_outside_turns || conversation.updated_at > self.synced_at
    }

    pub fn is_export(&self) -> bool {
        exported_until(&self.thread_id).is_some()
    }

    /// Whether the thread has all that other agents have said in its session's whole `log`.
    pub fn has_other_agents_turns(&self, log: &Outline) -> bool {
        let told = self.cursor.max(log.seq_of_position(&self.agent, &self.thread_id));
        !log.has_foreign_turn_from(told.unwrap_or_default(), mode_of(&self.agent))
    }

    /// Whether the thread is known to have every prompt of `log`, including those that its agent never answered.
    pub fn has_all_of(&self, log: &Outline) -> bool {
        // Until its first turn, an export has no replay state in the log, so its cursor decides.
        match self.cursor.filter(|_| self.is_export()) {
            Some(cursor) if log.seq_of_position(&self.agent, &self.thread_id).is_none() => {
                self.has_other_agents_turns(log) && !log.has_prompt_from(cursor)
            }
            _ => log.is_known_to(&self.agent),
        }
    }
}

impl State {
    pub fn links(&self) -> Result<Vec<ThreadLink>> {
        self.select_links("true", [])
    }

    /// The agents that have a thread or an import.
    pub fn used_agents(&self) -> Result<Vec<String>> {
        let select = "SELECT agent FROM threads UNION SELECT agent FROM imports";
        self.with(|connection| connection.prepare(select)?.query_map([], |row| row.get(0))?.collect())
    }

    pub fn link_of_session(&self, session_id: &str, agent: &str) -> Result<Option<ThreadLink>> {
        Ok(self.select_links("session_id = ? AND agent = ?", [session_id, agent])?.pop())
    }

    pub fn links_of_session(&self, session_id: &str) -> Result<Vec<ThreadLink>> {
        self.select_links("session_id = ?", [session_id])
    }

    /// The thread of whichever agent ran in the session last.
    pub fn latest_link_of_session(&self, session_id: &str) -> Result<Option<ThreadLink>> {
        Ok(self.links_of_session(session_id)?.pop())
    }

    pub fn link_of_key(&self, key: &str) -> Result<Option<ThreadLink>> {
        let Some((agent, thread_id)) = key.split_once(':') else { return Ok(None) };
        Ok(self.select_links("agent = ? AND thread_id = ?", [agent, thread_id])?.pop())
    }

    /// Whether the conversation is the thread of a session that has not given way to another.
    pub fn is_linked(&self, key: &str) -> Result<bool> {
        let Some(link) = self.link_of_key(key)? else { return Ok(false) };
        Ok(!Import::gives_way(&link.session_id, &self.imports_of(key)?))
    }

    /// Replaces the session's link with that agent. A session that had the thread before will get a new one.
    pub fn link(&self, link: &ThreadLink) -> Result<()> {
        self.with(|connection| put(connection, link))?;
        self.changed.notify_one();
        Ok(())
    }

    /// Saves `is_stored` and the cursor, unless the session has been given another thread meanwhile.
    /// `has_run` means that the thread's latest messages came through DSH.
    pub fn update_link(&self, link: &ThreadLink, has_run: bool) -> Result<()> {
        let synced_at = has_run.then(clock::now);
        self.execute(
            "UPDATE threads SET is_stored = ?, cursor = ?, synced_at = coalesce(?, synced_at)
             WHERE session_id = ? AND agent = ? AND thread_id = ?",
            params![link.is_stored, link.cursor, synced_at, link.session_id, link.agent, link.thread_id],
        )?;
        self.changed.notify_one();
        Ok(())
    }

    pub fn note_name(&self, thread: &Conversation) -> Result<()> {
        self.execute(
            "UPDATE threads SET name = coalesce(?, '') WHERE agent = ? AND thread_id = ?",
            params![thread.name, thread.source, thread.id],
        )
    }

    /// Records that the thread has turns made outside DSH. Call it before DSH runs the thread,
    /// which moves `synced_at` past those turns.
    pub fn note_outside_turns(&self, thread: &Conversation) -> Result<()> {
        self.execute(
            "UPDATE threads SET has_outside_turns = 1 WHERE agent = ? AND thread_id = ? AND synced_at < ?",
            params![thread.source, thread.id, thread.updated_at],
        )
    }

    fn select_links(&self, condition: &'static str, values: impl Params) -> Result<Vec<ThreadLink>> {
        let select = format!("SELECT * FROM threads WHERE {condition} ORDER BY synced_at");
        self.with(|connection| connection.prepare_cached(&select)?.query_map(values, link)?.collect())
    }
}

pub(super) fn put(connection: &Connection, link: &ThreadLink) -> rusqlite::Result<()> {
    let ThreadLink { session_id, agent, thread_id, is_stored, cursor, synced_at, has_outside_turns, name } =
        link;
    // Another session that had this thread gets a placeholder link. With no link at all, it would
    // resume the thread that its log names.
    connection.execute(
        "UPDATE threads SET thread_id = ?, is_stored = 0, cursor = 0, has_outside_turns = 0, name = NULL
         WHERE agent = ? AND thread_id = ? AND session_id != ?",
        params![Uuid::new_v4().to_string(), agent, thread_id, session_id],
    )?;
    let values = params![session_id, agent, thread_id, is_stored, cursor, synced_at, has_outside_turns, name];
    connection.execute("REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values).map(drop)
}

fn link(row: &Row) -> rusqlite::Result<ThreadLink> {
    Ok(ThreadLink {
        session_id: row.get("session_id")?,
        agent: row.get("agent")?,
        thread_id: row.get("thread_id")?,
        is_stored: row.get("is_stored")?,
        cursor: row.get("cursor")?,
        synced_at: row.get("synced_at")?,
        has_outside_turns: row.get("has_outside_turns")?,
        name: row.get("name")?,
    })
}
