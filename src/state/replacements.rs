//! Sessions that take the place of others, which DSH Web then archives.

use rusqlite::{Params, Row};

use super::{State, ThreadLink, threads};
use crate::error::Result;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replacement {
    pub replaced_id: String,
    pub session_id: String,
    pub cwd: String,
}

impl State {
    pub fn replace(&self, Replacement { replaced_id, session_id, cwd }: &Replacement) -> Result<()> {
        self.execute("REPLACE INTO replacements VALUES (?, ?, ?, 0)", [replaced_id, session_id, cwd])
    }

    /// Transfers a moved session's rows from its old id to its new one, and stores `links`. Safe to repeat.
    pub fn record_move(&self, moved: &Replacement, links: &[ThreadLink]) -> Result<()> {
        let Replacement { replaced_id: old, session_id: new, cwd } = moved;
        self.in_transaction(|transaction| {
            transaction.execute("INSERT OR IGNORE INTO replacements VALUES (?, ?, ?, 0)", [old, new, cwd])?;
            for table in ["imports", "replacements"] {
                transaction
                    .execute(&format!("UPDATE {table} SET cwd = ? WHERE session_id = ?"), [cwd, old])?;
            }
            for table in ["imports", "replacements", "updates", "spending", "batches"] {
                let update = format!("UPDATE OR IGNORE {table} SET session_id = ? WHERE session_id = ?");
                transaction.execute(&update, [new, old])?;
            }
            links.iter().try_for_each(|link| threads::put(transaction, link))
        })?;
        self.changed.notify_one();
        Ok(())
    }

    pub fn waiting_replacements(&self) -> Result<Vec<Replacement>> {
        self.select_replacements("NOT is_done", [])
    }

    pub fn replaced_by(&self, session_id: &str) -> Result<Vec<Replacement>> {
        self.select_replacements("session_id = ?", [session_id])
    }

    pub fn finish_replacement(&self, replaced_id: &str) -> Result<()> {
        self.execute("UPDATE replacements SET is_done = 1 WHERE replaced_id = ?", [replaced_id])
    }

    fn select_replacements(&self, condition: &'static str, values: impl Params) -> Result<Vec<Replacement>> {
        let select =
            format!("SELECT replaced_id, session_id, cwd FROM replacements WHERE {condition} ORDER BY rowid");
        let replacement = |row: &Row| {
            let (replaced_id, session_id, cwd) = row.try_into()?;
            Ok(Replacement { replaced_id, session_id, cwd })
        };
        self.with(|connection| connection.prepare_cached(&select)?.query_map(values, replacement)?.collect())
    }
}
