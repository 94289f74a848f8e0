//! `state.db`: which Claude session a DSH session is, and how far each import has come.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gangway_dsh::Home;
use parking_lot::Mutex;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row, ToSql, TransactionBehavior, params};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::error::{Error, Result};
use crate::paths;

/// Script `n` takes the schema from version `n` to `n + 1`. A released script never changes.
const MIGRATIONS: [&str; 1] = [include_str!("state/1.sql")];

/// Who goes on with an imported conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Dsh,
    Claude,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Dsh => "dsh",
            Self::Claude => "claude",
        }
    }
}

/// An import only moves forward through these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Reserved,
    /// The log exists, and may lack its end.
    SessionCreated,
    /// The log is whole.
    Hydrated,
    Attached,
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
    /// How many of the source's first turns `--last` left out.
    pub skipped_turns: u32,
    /// The source's `updated_at` when it was read.
    pub source_updated_at: i64,
    pub stage: Stage,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub dsh_session_id: String,
    pub claude_session_id: String,
    /// Claude is known to hold messages under this id, so it may only ever be resumed.
    pub has_history: bool,
}

pub struct State {
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl State {
    pub fn open(home: &Home) -> Result<Self> {
        Self::connect(&paths::create_data_folder(home)?.join("state.db"))
    }

    /// For commands that only look: where there is no state, none is made.
    pub fn open_if_present(home: &Home) -> Result<Self> {
        let path = paths::data_folder(home).join("state.db");
        Self::connect(if path.exists() { &path } else { Path::new(":memory:") })
    }

    fn connect(path: &Path) -> Result<Self> {
        let connection = Connection::open(path).map_err(|cause| failed(path, cause))?;
        let state = Self { path: path.into(), connection: Mutex::new(connection) };
        if state.with(migrate)? > MIGRATIONS.len() {
            let message = format!("{} is from a newer Gangway. Update Gangway to use it.", path.display());
            return Err(Error::new("STATE_TOO_NEW", message));
        }
        Ok(state)
    }

    pub fn imports(&self) -> Result<Vec<Import>> {
        self.select_imports("true", [])
    }

    pub fn imports_of(&self, key: &str) -> Result<Vec<Import>> {
        self.select_imports("key = ?", [key])
    }

    pub fn import_of_session(&self, session_id: &str) -> Result<Option<Import>> {
        Ok(self.select_imports("session_id = ?", [session_id])?.pop())
    }

    /// Imports whose log is whole, and that no Workspace is known to hold.
    pub fn unfiled_imports(&self) -> Result<Vec<Import>> {
        self.select_imports("stage IN (?, ?)", [Stage::Hydrated, Stage::Attached])
    }

    /// Records an import and its link as one.
    pub fn reserve(&self, import: &Import, link: Option<&Link>) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction()?;
            let Import {
                session_id,
                key,
                agent,
                copy,
                cwd,
                created_at,
                skipped_turns,
                source_updated_at,
                stage,
            } = import;
            transaction.execute(
                "REPLACE INTO imports VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    session_id,
                    key,
                    agent,
                    copy,
                    cwd,
                    created_at,
                    skipped_turns,
                    source_updated_at,
                    stage
                ],
            )?;
            link.map(|link| put_link(&transaction, link)).transpose()?;
            transaction.commit()
        })
    }

    pub fn advance(&self, session_id: &str, stage: Stage) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let select = "SELECT stage FROM imports WHERE session_id = ?";
            if transaction.query_row(select, [session_id], |row| row.get::<_, Stage>(0))? < stage {
                transaction.execute(
                    "UPDATE imports SET stage = ? WHERE session_id = ?",
                    params![stage, session_id],
                )?;
            }
            transaction.commit()
        })
    }

    pub fn links(&self) -> Result<Vec<Link>> {
        self.with(|connection| connection.prepare("SELECT * FROM links")?.query_map([], link)?.collect())
    }

    pub fn link_of_dsh(&self, session_id: &str) -> Result<Option<Link>> {
        let select = "SELECT * FROM links WHERE dsh_session_id = ?";
        self.with(|connection| connection.query_row(select, [session_id], link).optional())
    }

    pub fn link_of_claude(&self, session_id: &str) -> Result<Option<Link>> {
        let select = "SELECT * FROM links WHERE claude_session_id = ?";
        self.with(|connection| connection.query_row(select, [session_id], link).optional())
    }

    /// Replaces any link that either session had.
    pub fn link(&self, link: &Link) -> Result<()> {
        self.with(|connection| put_link(connection, link))
    }

    fn select_imports(&self, condition: &'static str, values: impl Params) -> Result<Vec<Import>> {
        let select = format!("SELECT * FROM imports WHERE {condition} ORDER BY created_at, copy");
        self.with(|connection| connection.prepare(&select)?.query_map(values, import)?.collect())
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&mut self.connection.lock()).map_err(|cause| failed(&self.path, cause))
    }
}

/// Returns the version that the database had.
fn migrate(connection: &mut Connection) -> rusqlite::Result<usize> {
    let version =
        |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get(0));
    connection.busy_timeout(Duration::from_secs(10))?;
    let found: usize = version(connection)?;
    if found < MIGRATIONS.len() {
        connection.pragma_update(None, "journal_mode", "WAL")?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have migrated meanwhile.
        for (index, script) in MIGRATIONS.iter().enumerate().skip(version(&transaction)?) {
            transaction.execute_batch(script)?;
            transaction.pragma_update(None, "user_version", index + 1)?;
        }
        transaction.commit()?;
    }
    Ok(found)
}

fn failed(path: &Path, cause: rusqlite::Error) -> Error {
    Error { code: "STATE_FAILED".into(), ..Error::file("use", path)(cause) }
}

fn put_link(connection: &Connection, link: &Link) -> rusqlite::Result<()> {
    let values = params![link.dsh_session_id, link.claude_session_id, link.has_history];
    connection.execute("REPLACE INTO links VALUES (?, ?, ?)", values).map(drop)
}

fn link(row: &Row) -> rusqlite::Result<Link> {
    Ok(Link {
        dsh_session_id: row.get("dsh_session_id")?,
        claude_session_id: row.get("claude_session_id")?,
        has_history: row.get("has_history")?,
    })
}

fn import(row: &Row) -> rusqlite::Result<Import> {
    Ok(Import {
        session_id: row.get("session_id")?,
        key: row.get("key")?,
        agent: row.get("agent")?,
        copy: row.get("copy")?,
        cwd: row.get("cwd")?,
        created_at: row.get("created_at")?,
        skipped_turns: row.get("skipped_turns")?,
        source_updated_at: row.get("source_updated_at")?,
        stage: row.get("stage")?,
    })
}

/// Stores an enum under the name that it has in JSON.
macro_rules! stored_by_name {
    ($($name:ty),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                Ok(serde_json::json!(self).as_str().unwrap_or_default().to_owned().into())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                serde_json::from_value(value.as_str()?.into()).map_err(|error| FromSqlError::Other(error.into()))
            }
        }
    )*};
}
stored_by_name!(Agent, Stage);
