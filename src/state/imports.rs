//! How far each import has come, and the updates that wait.

use gangway_stores::Conversation;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row, ToSql, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::{State, ThreadLink, threads};
use crate::agents::Agent;
use crate::clock;
use crate::error::Result;

/// The stages of an import, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// The import is recorded, and its log is about to be written.
    Reserved,
    /// The log exists, but may be incomplete.
    SessionCreated,
    /// The log is whole.
    Hydrated,
    /// DSH has added the session to its Workspace.
    Attached,
    /// The session was then seen in DSH's list of that Workspace.
    Committed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    pub session_id: String,
    pub key: String,
    pub agent: Agent,
    pub copy: u32,
    pub cwd: String,
    pub created_at: i64,
    /// The source's `updated_at` and revision when it was last read.
    pub source_updated_at: i64,
    pub source_revision: String,
    pub stage: Stage,
    /// Its batch was undone, or is about to be.
    pub is_undone: bool,
}

impl Import {
    /// Whether the first import was written to its end. The session may still lack its Workspace.
    pub fn has_whole_log(&self) -> bool {
        self.stage >= Stage::Hydrated
    }

    /// Of a conversation's imports, the one that is kept current: the latest, unless that was undone.
    pub fn foremost<'a>(imports: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        imports.into_iter().max_by_key(|it| (!it.is_undone, it.copy, it.source_updated_at))
    }

    /// Whether this session was undone while another of the conversation's `imports` was not.
    pub fn gives_way(session_id: &str, imports: &[Self]) -> bool {
        imports.iter().any(|it| it.session_id == session_id && it.is_undone)
            && imports.iter().any(|it| !it.is_undone && it.has_whole_log())
    }
}

/// An update that waits: to be written by the DSH that has the session open or, once written, for DSH Web to refresh
/// the session in its list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    pub session_id: String,
    pub key: String,
    pub is_written: bool,
}

impl State {
    pub fn imports(&self) -> Result<Vec<Import>> {
        self.select_imports("true", [])
    }

    pub fn imports_of(&self, key: &str) -> Result<Vec<Import>> {
        self.select_imports("key = ?", [key])
    }

    pub fn import_of_session(&self, session_id: &str) -> Result<Option<Import>> {
        Ok(self.select_imports("session_id = ?", [session_id])?.pop())
    }

    pub fn uncommitted_imports(&self) -> Result<Vec<Import>> {
        self.select_imports("stage != ?", [Stage::Committed])
    }

    /// Records an import and its link in one durable transaction. Without the record, a partial log
    /// would look complete.
    pub fn reserve(&self, import: &Import, link: Option<&ThreadLink>) -> Result<()> {
        self.with(|connection| {
            connection.pragma_update(None, "synchronous", "FULL")?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            put(&transaction, import)?;
            if let Some(link) = link {
                threads::put(&transaction, link)?;
            }
            transaction.commit()?;
            connection.pragma_update(None, "synchronous", "NORMAL")
        })
    }

    /// Moves imports forward to `stage`, never back. Sessions that are not imports are skipped.
    pub fn advance(&self, session_ids: &[impl AsRef<str>], stage: Stage) -> Result<()> {
        self.in_transaction(|transaction| {
            for id in session_ids.iter().map(AsRef::as_ref) {
                let select = "SELECT stage FROM imports WHERE session_id = ?";
                let reached = transaction.query_row(select, [id], |row| row.get::<_, Stage>(0)).optional()?;
                if reached.is_some_and(|reached| reached < stage) {
                    transaction
                        .execute("UPDATE imports SET stage = ? WHERE session_id = ?", params![stage, id])?;
                }
            }
            Ok(())
        })?;
        if stage == Stage::Hydrated {
            self.changed.notify_one();
        }
        Ok(())
    }

    /// Moves a committed import back, so that it gets a Workspace again after its own was deleted.
    pub fn file_again(&self, session_id: &str) -> Result<()> {
        self.execute(
            "UPDATE imports SET stage = ? WHERE session_id = ? AND stage = ?",
            params![Stage::Hydrated, session_id, Stage::Committed],
        )
    }

    /// Records that the session is up to date with `source`.
    pub fn note_current(&self, session_id: &str, source: &Conversation) -> Result<()> {
        self.in_transaction(|transaction| {
            transaction.execute(
                "UPDATE imports SET source_updated_at = ?, source_revision = ? WHERE session_id = ? AND key = ?",
                params![source.updated_at, source.revision.to_string(), session_id, source.key()],
            )?;
            transaction.execute(
                "UPDATE threads SET synced_at = max(synced_at, ?), has_outside_turns = 0, name = coalesce(name, ?, '')
                 WHERE session_id = ? AND thread_id = ?",
                params![source.updated_at, source.name, session_id, source.id],
            )?;
            Ok(())
        })
    }

    pub fn updates(&self) -> Result<Vec<Update>> {
        let update = |row: &Row| {
            Ok(Update {
                session_id: row.get("session_id")?,
                key: row.get("key")?,
                is_written: row.get("is_written")?,
            })
        };
        self.with(|connection| connection.prepare("SELECT * FROM updates")?.query_map([], update)?.collect())
    }

    pub fn put_update(&self, Update { session_id, key, is_written }: &Update) -> Result<()> {
        let put = "INSERT INTO updates VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET is_written = ?3 WHERE is_written != ?3";
        if self.with(|connection| connection.execute(put, params![session_id, key, is_written]))? > 0 {
            self.changed.notify_one();
        }
        Ok(())
    }

    /// Records an update that this process is about to write, so that DSH's next start finishes it after a crash.
    pub fn begin_update(&self, session_id: &str, key: &str) -> Result<()> {
        self.execute("REPLACE INTO updates VALUES (?, ?, 0)", [session_id, key])
    }

    /// Removes the update, unless it has changed since it was read.
    pub fn remove_update(&self, update: &Update) -> Result<()> {
        self.execute(
            "DELETE FROM updates WHERE session_id = ? AND key = ? AND is_written = ?",
            params![update.session_id, update.key, update.is_written],
        )
    }

    /// Records whether `autoImport` is on, and returns the time since which it has been on without a break.
    pub fn auto_import_since(&self, is_on: bool) -> Result<Option<i64>> {
        self.with(|connection| {
            match is_on {
                true => connection.execute(
                    "INSERT INTO auto_import SELECT ? WHERE NOT EXISTS (SELECT * FROM auto_import)",
                    [clock::now()],
                ),
                false => connection.execute("DELETE FROM auto_import", []),
            }?;
            connection.query_row("SELECT min(since) FROM auto_import", [], |row| row.get(0))
        })
    }

    fn select_imports(&self, condition: &'static str, values: impl Params) -> Result<Vec<Import>> {
        let select = format!(
            "SELECT imports.*, ifnull(standing IN ('to-undo', 'undone'), 0) AS is_undone
             FROM imports LEFT JOIN batches USING (session_id) WHERE {condition} ORDER BY created_at, copy"
        );
        self.with(|connection| connection.prepare(&select)?.query_map(values, import)?.collect())
    }
}

pub(super) fn put(connection: &Connection, import: &Import) -> rusqlite::Result<()> {
    let Import {
        session_id,
        key,
        agent,
        copy,
        cwd,
        created_at,
        source_updated_at,
        source_revision,
        stage,
        ..
    } = import;
    let values = params![
        session_id,
        key,
        agent.name(),
        copy,
        cwd,
        created_at,
        source_updated_at,
        source_revision,
        stage
    ];
    connection.execute("REPLACE INTO imports VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values).map(drop)
}

fn import(row: &Row) -> rusqlite::Result<Import> {
    Ok(Import {
        session_id: row.get("session_id")?,
        key: row.get("key")?,
        agent: row.get("agent")?,
        copy: row.get("copy")?,
        cwd: row.get("cwd")?,
        created_at: row.get("created_at")?,
        source_updated_at: row.get("source_updated_at")?,
        source_revision: row.get("source_revision")?,
        stage: row.get("stage")?,
        is_undone: row.get("is_undone")?,
    })
}

/// A stage is stored under its JSON name.
impl ToSql for Stage {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(serde_json::json!(self).as_str().unwrap_or_default().to_owned().into())
    }
}

impl FromSql for Stage {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_value(value.as_str()?.into()).map_err(|error| FromSqlError::Other(error.into()))
    }
}

impl FromSql for Agent {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        Self::named(value.as_str()?).ok_or(FromSqlError::InvalidType)
    }
}
