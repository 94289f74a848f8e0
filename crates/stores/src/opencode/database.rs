//! Sessions in `opencode.db`. It also has tables of credentials, and no query here names one.

use std::ops::ControlFlow;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rusqlite::{Connection, OptionalExtension, Row};
use serde_json::Value;

use super::{Session, StoredMessage, title};
use crate::sqlite::{self, bytes, text};
use crate::{Conversation, Hidden, Revision, StoreError, record};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Generation {
    First,
    Second,
}

struct Tables {
    generation: Generation,
    sessions: &'static str,
    messages: &'static str,
    /// The `ORDER BY` for messages. OpenCode's ids wrap around, so they can only break ties.
    order: &'static str,
    /// The SQL condition for messages that the person or the model wrote.
    spoken: &'static str,
    parts: &'static str,
    select_parts: &'static str,
}

/// Newest first.
const TABLES: [Tables; 2] = [
    Tables {
        generation: Generation::Second,
        sessions: "session_v2",
        messages: "session_message",
        order: "seq",
        spoken: "type IN ('user', 'assistant')",
        parts: "session_part",
        select_parts: "SELECT '' AS id, data FROM session_part WHERE message_id = ? ORDER BY ordinal",
    },
    Tables {
        generation: Generation::First,
        sessions: "session",
        messages: "message",
        order: "time_created, id",
        spoken: "true",
        parts: "part",
        select_parts: "SELECT id, data FROM part WHERE message_id = ? ORDER BY id",
    },
];

const COLUMNS: [&str; 9] = [
    "id",
    "parent_id",
    "directory",
    "title",
    "model",
    "revert",
    "time_created",
    "time_updated",
    "time_archived",
];

pub(super) fn rows(path: &Path, only: Option<&str>) -> Result<Vec<(Generation, Conversation)>, StoreError> {
    sqlite::read(path, |database| {
        let mut rows = Vec::new();
        for tables in &TABLES {
            let of_session = |row: &Row| Ok((tables.generation, tables.conversation(database, path, row)?));
            rows.extend(tables.select(database, only, of_session)?);
        }
        Ok(rows)
    })
}

pub(super) fn with_session<T>(
    path: &Path,
    id: &str,
    work: impl FnOnce(&dyn Session) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    sqlite::read(path, |database| {
        for tables in &TABLES {
            if let Some(revert) = tables.select(database, Some(id), |row| Ok(value(row, "revert")))?.pop() {
                let count = format!("SELECT count(*) FROM {} WHERE session_id = ?", tables.messages);
                let count = database.query_row(&count, [id], |row| row.get(0))?;
                return Ok(work(&DatabaseSession { database, path, tables, id, revert, count }));
            }
        }
        Ok(Err(StoreError::Rewritten { path: path.into() }))
    })?
}

impl Tables {
    fn select<T>(
        &self,
        database: &Connection,
        only: Option<&str>,
        of_session: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        let present = sqlite::columns(database, self.sessions)?;
        if present.is_empty() {
            return Ok(Vec::new());
        }
        let filter = if only.is_some() { "id = ?" } else { "? IS NULL" };
        let select = format!(
            "SELECT {} FROM {} WHERE {filter}",
            sqlite::select_list(&present, &COLUMNS),
            self.sessions
        );
        database.prepare(&select)?.query_map([only], of_session)?.collect()
    }

    fn conversation(&self, database: &Connection, path: &Path, row: &Row) -> rusqlite::Result<Conversation> {
        let (id, time) = (text(row, "id").unwrap_or_default(), |column| row.get::<_, i64>(column).ok());
        let latest = |columns: &str| {
            let Self { messages, spoken, .. } = self;
            let select = format!(
                "SELECT {columns} FROM {messages} WHERE session_id = ? AND {spoken} ORDER BY time_created DESC"
            );
            database.prepare_cached(&select)
        };
        // Use the last message's time: the session's own time also changes when it is renamed.
        let spoken_at = latest("time_created")?.query_row([&id], |row| row.get::<_, i64>(0)).optional()?;
        let mut model = value(row, "model")["id"].as_str().map(Into::into);
        if model.is_none() {
            model = latest("data")?
                .query_map([&id], |row| Ok(model_of(&value(row, "data"))))?
                .take(4)
                .flatten()
                .flatten()
                .next();
        }
        let hidden = [
            (text(row, "parent_id").is_some(), Hidden::Subagent),
            (spoken_at.is_none(), Hidden::Empty),
            (time("time_archived").is_some_and(|time| time > 0), Hidden::Archived),
        ];
        let mut title = text(row, "title").unwrap_or_default();
        if spoken_at.is_some() && title::is_placeholder(&title) {
            let session = DatabaseSession {
                database,
                path,
                tables: self,
                id: &id,
                revert: value(row, "revert"),
                count: 0,
            };
            title = title::first_prompt(&session).unwrap_or(title);
        }
        let modified = time("time_updated").unwrap_or(0);
        Ok(Conversation {
            name: None,
            hosted: None,
            source: "opencode",
            id,
            title,
            cwd: text(row, "directory"),
            cwd_hash: None,
            created_at: time("time_created"),
            updated_at: spoken_at.unwrap_or(modified),
            model,
            hidden: hidden.into_iter().find_map(|(applies, reason)| applies.then_some(reason)),
            path: path.into(),
            revision: Revision {
                modified: modified.max(spoken_at.unwrap_or(0)),
                size: bytes(row, "revert").len() as u64,
            },
        })
    }
}

/// The model named by a message of any generation.
pub(super) fn model_of(message: &Value) -> Option<String> {
    [&message["modelID"], &message["model"]["id"], &message["model"]["modelID"]]
        .into_iter()
        .find_map(Value::as_str)
        .map(Into::into)
}

fn value(row: &Row, column: &str) -> Value {
    record::parse(bytes(row, column)).unwrap_or_default()
}

struct DatabaseSession<'a> {
    database: &'a Connection,
    path: &'a Path,
    tables: &'a Tables,
    id: &'a str,
    revert: Value,
    count: u64,
}

impl Session for DatabaseSession<'_> {
    fn revert(&self) -> &Value {
        &self.revert
    }

    fn message_count(&self) -> u64 {
        self.count
    }

    fn each_message(
        &self,
        visit: &mut dyn FnMut(StoredMessage) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        let Tables { messages, order, parts, select_parts, .. } = self.tables;
        let mut each = || {
            let has_parts = !sqlite::columns(self.database, parts)?.is_empty();
            let mut select_parts = has_parts.then(|| self.database.prepare(select_parts)).transpose()?;
            let mut select = self
                .database
                .prepare(&format!("SELECT * FROM {messages} WHERE session_id = ? ORDER BY {order}"))?;
            let mut rows = select.query([self.id])?;
            while let Some(row) = rows.next()? {
                let id = text(row, "id").unwrap_or_default();
                let part = |row: &Row| Ok((text(row, "id").unwrap_or_default(), bytes(row, "data").into()));
                let parts = select_parts
                    .as_mut()
                    .map_or(Ok(Vec::new()), |select| select.query_map([&id], part)?.collect())?;
                if visit(StoredMessage {
                    id,
                    kind: text(row, "type"),
                    data: bytes(row, "data").into(),
                    parts,
                })
                .is_break()
                {
                    break;
                }
            }
            Ok(())
        };
        each().map_err(|cause| StoreError::Database { path: self.path.into(), cause })
    }

    fn blob(&self, hash: &str) -> Option<String> {
        let encode = |row: &Row| Ok(BASE64_STANDARD.encode(bytes(row, "data")));
        self.database.query_row("SELECT data FROM blob WHERE hash = ?", [hash], encode).ok()
    }
}
