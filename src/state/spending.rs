//! The tokens and cost of a session's threads. The logs lack them, so after a rebuild each agent
//! must report them again.

use gangway_agent::Spending;
use rusqlite::params;
use serde::Serialize;
use ts_rs::TS;

use super::State;
use crate::error::Result;

/// One agent's total in a session.
#[derive(Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Spent {
    pub agent: String,
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub dollars: Option<f64>,
}

impl State {
    pub fn record_spending(&self, session_id: &str, agent: &str, spending: &Spending) -> Result<()> {
        let counts = spending.tokens.map(|it| [it.input, it.output, it.cache_read, it.cache_write]);
        let [input, output, cache_read, cache_write] = [0, 1, 2, 3].map(|at| counts.map(|it| it[at]));
        self.execute(
            "INSERT OR REPLACE INTO spending VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                session_id,
                agent,
                spending.thread_id,
                input,
                output,
                cache_read,
                cache_write,
                spending.dollars
            ],
        )
    }

    pub fn spent(&self, session_id: &str) -> Result<Vec<Spent>> {
        let select = "SELECT agent, sum(input), sum(output), sum(cache_read), sum(cache_write), sum(dollars)
                      FROM spending WHERE session_id = ? GROUP BY agent ORDER BY agent";
        let total = |row: &rusqlite::Row| {
            let (agent, input, output, cache_read, cache_write, dollars) = row.try_into()?;
            Ok(Spent { agent, input, output, cache_read, cache_write, dollars })
        };
        self.with(|connection| connection.prepare(select)?.query_map([session_id], total)?.collect())
    }
}
