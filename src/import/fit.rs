//! Cuts an open session's history to the budget of DSH's agent. Another agent compacts only its own thread.

use gangway_dsh::{Header, Plan, Projector, recall};

use super::Dsh;
use super::parts::Parts;
use crate::clock;
use crate::error::Result;
use crate::wire::host::{CountTokens, OpenLog, ReadHistory, WritePart};

pub fn run(dsh: &Dsh, session_id: &str) -> Result<()> {
    let (id, budget) = (|| session_id.to_owned(), dsh.config.context_budget_tokens.0);
    if dsh.call(CountTokens { session_id: id() })? <= budget {
        return Ok(());
    }
    let header = Header::new(id(), 0, String::new(), None);
    dsh.with_log(OpenLog { header, is_stored: true, from_position_of: None }, |log| {
        let messages = dsh.call(ReadHistory { session_id: id(), from: 0, to: log.events.len() as u64 })?;
        let plan = Plan {
            session_id: id(),
            title: String::new(),
            provider: env!("CARGO_BIN_NAME").into(),
            started_at: 0,
            now: clock::now(),
            selection: None,
            thread: None,
            budget: Some(budget),
        };
        let mut projector = Projector::new(plan, log.events.into_iter().collect());
        for entry in recall(&messages, |_| None) {
            projector.pass(&entry);
        }
        projector.finish();
        let mut parts = Parts::new(dsh, session_id);
        projector.drain().try_for_each(|event| parts.push(&event))?;
        (0..parts.verify()?).try_for_each(|_| dsh.call(WritePart { session_id: id() }))
    })
}
