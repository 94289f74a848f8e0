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
    let open = || {
        // Even a read-only connection creates `-wal` and `-shm` files, which `immutable` avoids. Without a write-ahead
        // log, the main file has all the data.
        let mut log = std::fs::canonicalize(path).unwrap_or_else(|_| path.into()).into_os_string();
        log.push("-wal");
        let mode = if Path::new(&log).exists() { "mode=ro" } else { "immutable=1" };
        let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(format!("file:{name}?{mode}"), flags)?;
        connection.busy_timeout(Duration::from_secs(5))?;
        connection.execute_batch("BEGIN")?;
        work(&connection)
    };
    open().map_err(|cause| StoreError::Database { path: path.into(), cause })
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
