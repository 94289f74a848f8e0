//! Which batch of imports made each session, and whether DSH Web still has to archive or restore that session.

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{OptionalExtension, Params, Row, ToSql, params};

use super::State;
use crate::clock;
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Present,
    /// The session waits for DSH Web to archive it.
    ToUndo,
    Undone,
    /// The session's batch was undone, but the session was kept because it was in use, or is again.
    Kept,
    /// The session waits for DSH Web to unarchive it and put it back into its Workspace.
    ToRestore,
}

const STANDINGS: [(Standing, &str); 5] = [
    (Standing::Present, "present"),
    (Standing::ToUndo, "to-undo"),
    (Standing::Undone, "undone"),
    (Standing::Kept, "kept"),
    (Standing::ToRestore, "to-restore"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Batched {
    pub session_id: String,
    /// The folder of the Workspace that was created for this session, if one was.
    pub made_workspace: Option<String>,
    pub standing: Standing,
}

impl State {
    /// Keeps the record of a Workspace that an unfinished import created for the session, unless that was undone.
    pub fn add_to_batch(&self, batch: &str, session_id: &str, standing: Standing) -> Result<()> {
        self.execute(
            "INSERT INTO batches VALUES (?1, ?2, ?3, NULL, ?4) ON CONFLICT DO UPDATE SET batch = ?2, added_at = ?3, standing = ?4,
             made_workspace = iif(standing = 'undone', NULL, made_workspace)",
            params![session_id, batch, clock::now(), standing],
        )
    }

    pub fn note_made_workspace(&self, session_id: &str, folder: &str) -> Result<()> {
        self.execute("UPDATE batches SET made_workspace = ? WHERE session_id = ?", [folder, session_id])
    }

    /// The latest batch that has not been undone.
    pub fn latest_batch(&self) -> Result<Option<String>> {
        let select = "SELECT batch FROM batches WHERE standing IN ('present', 'to-restore', 'to-undo') ORDER BY added_at DESC";
        self.with(|connection| connection.query_row(select, [], |row| row.get(0)).optional())
    }

    pub fn batch(&self, batch: &str) -> Result<Vec<Batched>> {
        self.select_batched("batch = ?", [batch])
    }

    pub fn batched_as(&self, standing: Standing) -> Result<Vec<Batched>> {
        self.select_batched("standing = ?", [standing])
    }

    pub fn standing(&self, session_id: &str) -> Result<Option<Standing>> {
        Ok(self.select_batched("session_id = ?", [session_id])?.pop().map(|it| it.standing))
    }

    pub fn ask_to_undo(&self, batch: &str) -> Result<()> {
        self.execute(
            "UPDATE batches SET standing = 'to-undo' WHERE batch = ? AND standing != 'undone'",
            [batch],
        )
    }

    /// Records that the person has taken an undone session out of the archive, and uses it.
    pub fn keep_if_undone(&self, session_id: &str) -> Result<()> {
        let undone = self.select_batched("session_id = ? AND standing = 'undone'", [session_id])?;
        undone.iter().try_for_each(|it| self.settle(it, Standing::Kept))
    }

    /// Sets the session's standing to `settled`, unless another process has changed it since it was read.
    pub fn settle(&self, Batched { session_id, standing, .. }: &Batched, settled: Standing) -> Result<()> {
        self.execute(
            "UPDATE batches SET standing = ? WHERE session_id = ? AND standing = ?",
            params![settled, session_id, standing],
        )
    }

    /// Oldest conversation first. The order in which a batch wrote them varies, since it writes two at once.
    fn select_batched(&self, condition: &'static str, values: impl Params) -> Result<Vec<Batched>> {
        let select = format!(
            "SELECT session_id, made_workspace, standing FROM batches LEFT JOIN imports USING (session_id)
             WHERE {condition} ORDER BY created_at, added_at"
        );
        let batched = |row: &Row| {
            let (session_id, made_workspace, standing) = row.try_into()?;
            Ok(Batched { session_id, made_workspace, standing })
        };
        self.with(|connection| connection.prepare_cached(&select)?.query_map(values, batched)?.collect())
    }
}

impl ToSql for Standing {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(STANDINGS.iter().find(|it| it.0 == *self).map_or("", |it| it.1).into())
    }
}

impl FromSql for Standing {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let name = value.as_str()?;
        STANDINGS.iter().find(|it| it.1 == name).map(|it| it.0).ok_or(FromSqlError::InvalidType)
    }
}
