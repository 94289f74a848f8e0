//! Another agent's database: read in place, while that agent may be writing it.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};

use crate::StoreError;

/// Runs `work` in one read-only transaction.
pub(crate) fn read<T>(
    path: &Path,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> Result<T, StoreError> {
    // The agent may close the database just as it is opened here, which changes how it must be opened.
    let connection = begin(path).or_else(|_| begin(path)).or_else(|_| begin(path));
    connection.and_then(|it| work(&it)).map_err(|cause| StoreError::Database { path: path.into(), cause })
}

fn begin(path: &Path) -> rusqlite::Result<Connection> {
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{name}?{}", mode_for(path)), flags)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    // A transaction gets its snapshot with its first read.
    connection.execute_batch("BEGIN; SELECT count(*) FROM sqlite_schema WHERE false")?;
    Ok(connection)
}

/// A plain read-only connection creates the write-ahead log and its index, and locks the index while it builds it. An
/// OpenCode that starts just then fails with "database is locked".
fn mode_for(path: &Path) -> &'static str {
    let size_of = |suffix: &str| {
        let mut file = std::fs::canonicalize(path).ok()?.into_os_string();
        file.push(suffix);
        Some(std::fs::metadata(file).ok()?.len())
    };
    match (size_of("-wal"), size_of("-shm")) {
        (Some(_), Some(_)) => "mode=ro&readonly_shm=1",
        // A log that was copied without its index.
        (Some(1..), None) => "mode=ro",
        // The main file has all the data.
        _ => "immutable=1",
    }
}

/// Empty if there is no such table.
pub(crate) fn columns(connection: &Connection, table: &str) -> rusqlite::Result<HashSet<String>> {
    connection
        .prepare("SELECT name FROM pragma_table_info(?)")?
        .query_map([table], |row| row.get(0))?
        .collect()
}

/// A list for `SELECT` with null for each column that this release of the agent lacks.
pub(crate) fn select_list(present: &HashSet<String>, wanted: &[&str]) -> String {
    let column =
        |name: &&str| if present.contains(*name) { name.to_string() } else { format!("NULL AS {name}") };
    wanted.iter().map(column).collect::<Vec<_>>().join(", ")
}

/// A text or blob column's bytes; none for any other.
pub(crate) fn bytes<'a>(row: &'a rusqlite::Row, column: &str) -> &'a [u8] {
    row.get_ref(column).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default()
}

/// A column's text. `None` if it is null or blank.
pub(crate) fn text(row: &rusqlite::Row, column: &str) -> Option<String> {
    Some(String::from_utf8_lossy(bytes(row, column)).into_owned()).filter(|text| !text.trim().is_empty())
}
