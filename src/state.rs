//! `state.db`: opening it, migrating it, and replacing it when it is damaged.

mod batches;
mod imports;
mod replacements;
mod spending;
mod threads;

use std::path::{Path, PathBuf};
use std::time::Duration;

use gangway_dsh::Home;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Params, TransactionBehavior};
use tokio::sync::Notify;

use crate::error::{Error, Result};
use crate::{clock, paths, runtime};
pub use batches::{Batched, Standing};
pub use imports::{Import, Stage, Update};
pub use replacements::Replacement;
pub use spending::Spent;
pub use threads::ThreadLink;

/// Script `n` takes the schema from version `n` to `n + 1`. A released script never changes.
const MIGRATIONS: [&str; 4] = [
    include_str!("state/1.sql"),
    include_str!("state/2.sql"),
    include_str!("state/3.sql"),
    include_str!("state/4.sql"),
];
const FILE: &str = "state.db";
const IN_MEMORY: &str = ":memory:";
const SET_ASIDE: &str = "damaged-";
const DAMAGED: &str = "STATE_DAMAGED";

pub struct State {
    path: PathBuf,
    connection: Mutex<Connection>,
    /// Notified when this process may have stored a link or an update.
    pub changed: Notify,
}

/// What a new database starts with.
#[derive(Default)]
pub struct Contents {
    pub imports: Vec<Import>,
    pub links: Vec<ThreadLink>,
}

impl State {
    /// `rebuild` is called if the file is missing or damaged.
    pub fn open(home: &Home, rebuild: &dyn Fn() -> Contents) -> Result<Self> {
        // Two processes must not both set a damaged file aside.
        let _lock = paths::lock(home, "state.lock")?;
        let path = paths::data_folder(home).join(FILE);
        match Self::connect(&path, rebuild) {
            Err(error) if error.code == DAMAGED => {
                let aside = set_aside(&path)?;
                tracing::warn!(
                    "{FILE} was damaged, and is kept as {}. It is rebuilt from the logs.",
                    aside.display()
                );
                Self::connect(&path, rebuild)
            }
            opened => opened,
        }
    }

    /// For read-only commands: never creates the file. If it is missing or the folder is read-only (SQLite writes even
    /// to read), the state is rebuilt in memory from the logs.
    pub fn open_if_present(home: &Home, rebuild: &dyn Fn() -> Contents) -> Result<Self> {
        let folder = paths::data_folder(home);
        match folder.join(FILE).exists() && tempfile::tempfile_in(&folder).is_ok() {
            true => Self::open(home, rebuild),
            false => Self::connect(Path::new(IN_MEMORY), rebuild),
        }
    }

    /// Stands in while the real state is being opened or rebuilt. It has no tables, so every query fails.
    pub fn unopened() -> Result<Self> {
        Self::unmigrated(Path::new(IN_MEMORY))
    }

    /// The damaged files that were replaced.
    pub fn damaged_files(home: &Home) -> Vec<PathBuf> {
        let is_aside = |name: &str| name.starts_with(SET_ASIDE) && name.ends_with(FILE);
        let files = gangway_dsh::children(&paths::data_folder(home));
        files.filter(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_aside)).collect()
    }

    fn unmigrated(path: &Path) -> Result<Self> {
        let connection = Connection::open(path).map_err(|cause| failed(path, cause))?;
        Ok(Self { path: path.into(), connection: Mutex::new(connection), changed: Notify::new() })
    }

    fn connect(path: &Path, contents: &dyn Fn() -> Contents) -> Result<Self> {
        let state = Self::unmigrated(path)?;
        if state.with(|connection| migrate(connection, contents))? > MIGRATIONS.len() {
            let message = format!("{} is from a newer Gangway. Update Gangway to use it.", path.display());
            return Err(Error::new("STATE_TOO_NEW", message));
        }
        Ok(state)
    }

    fn execute(&self, statement: &str, values: impl Params) -> Result<()> {
        self.with(|connection| connection.execute(statement, values).map(drop))
    }

    fn in_transaction(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            work(&transaction)?;
            transaction.commit()
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        runtime::assert_may_block();
        work(&mut self.connection.lock()).map_err(|cause| failed(&self.path, cause))
    }
}

/// Returns the version that the database had.
fn migrate(connection: &mut Connection, contents: &dyn Fn() -> Contents) -> rusqlite::Result<usize> {
    connection.busy_timeout(Duration::from_secs(10))?;
    let found: usize = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if found > MIGRATIONS.len() {
        return Ok(found);
    }
    if connection.pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))? != "ok" {
        return Err(rusqlite::Error::SqliteFailure(
            rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT),
            None,
        ));
    }
    // A power cut may lose the last commits, which are then redone or recovered from the logs. Only
    // `reserve` waits for the disk.
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    if found < MIGRATIONS.len() {
        connection.pragma_update(None, "journal_mode", "WAL")?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        MIGRATIONS[found..].iter().try_for_each(|script| transaction.execute_batch(script))?;
        // Filled in the same transaction, so that a crash cannot leave an empty database that looks complete.
        let Contents { imports, links } = if found == 0 { contents() } else { Contents::default() };
        imports.iter().try_for_each(|import| imports::put(&transaction, import))?;
        links.iter().try_for_each(|link| threads::put(&transaction, link))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
        transaction.commit()?;
    }
    Ok(found)
}

fn failed(path: &Path, cause: rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Error::new(
            DAMAGED,
            format!("{} is damaged. Restart DSH, and Gangway rebuilds it.", path.display()),
        ),
        _ => Error { code: "STATE_FAILED".into(), ..Error::file("use", path)(cause) },
    }
}

fn set_aside(path: &Path) -> Result<PathBuf> {
    let prefix = format!("{SET_ASIDE}{}-", clock::now());
    for name in ["-wal", "-shm", ""].map(|ending| format!("{FILE}{ending}")) {
        let file = path.with_file_name(&name);
        if file.exists() {
            std::fs::rename(&file, path.with_file_name(prefix.clone() + &name))
                .map_err(Error::file("move", &file))?;
        }
    }
    Ok(path.with_file_name(prefix + FILE))
}

#[cfg(test)]
mod tests;
