//! Sends a log's new events to DSH, in parts that end at turn boundaries.

use gangway_dsh::Event;
use serde_json::value::RawValue;

use super::Dsh;
use crate::error::{Error, Result};
use crate::wire::host::{CloseLog, OpenLog, OpenedLog, StagePart, VerifyLog};

/// A part ends at the first turn boundary past this size, because DSH handles a part without yielding.
const PART_BYTES: usize = 256 << 10;

impl Dsh {
    /// Nothing else writes to the log until `work` returns.
    pub(super) fn with_log<T>(&self, open: OpenLog, work: impl FnOnce(OpenedLog) -> Result<T>) -> Result<T> {
        let session_id = open.header.id.clone();
        let (result, closed) = (self.call(open).and_then(work), self.call(CloseLog { session_id }));
        result.and_then(|result| closed.map(|()| result))
    }
}

pub struct Parts<'a> {
    dsh: &'a Dsh,
    session_id: &'a str,
    /// The current part, as a JSON array without its closing bracket.
    json: Vec<u8>,
    staged: u32,
}

impl<'a> Parts<'a> {
    pub fn new(dsh: &'a Dsh, session_id: &'a str) -> Self {
        Self { dsh, session_id, json: Vec::new(), staged: 0 }
    }

    pub fn push(&mut self, event: &Event) -> Result<()> {
        if event.starts_turn() && self.json.len() >= PART_BYTES {
            self.stage()?;
        }
        self.json.push(if self.json.is_empty() { b'[' } else { b',' });
        serde_json::to_writer(&mut self.json, event).map_err(Error::internal)
    }

    /// Has DSH check the log as a whole, and returns how many parts wait to be written.
    pub fn verify(mut self) -> Result<u32> {
        self.stage()?;
        self.dsh.call(VerifyLog { session_id: self.session_id.into() }).map(|()| self.staged)
    }

    fn stage(&mut self) -> Result<()> {
        if self.json.is_empty() {
            return Ok(());
        }
        self.json.push(b']');
        let events: Box<RawValue> = serde_json::from_slice(&self.json).map_err(Error::internal)?;
        self.json.clear();
        self.staged += 1;
        self.dsh.call(StagePart { session_id: self.session_id.into(), events })
    }
}
