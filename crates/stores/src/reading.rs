//! What every two-pass read shares: progress on the way in, and the sink on the way out.

use std::ops::ControlFlow;
use std::path::Path;

use gangway_transcript::{Entry, LeftOut, Reason, Sink, json};
use serde::de::DeserializeOwned;

use crate::jsonl::{Jsonl, MAX_RECORD_BYTES, Span};
use crate::{Progress, StoreError};

const REPORT_EVERY_BYTES: u64 = 1 << 20;

/// Parses a file's records, counts those that it cannot, and reports progress.
pub(crate) struct Records<'a> {
    file: Jsonl,
    progress: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
    next_report: u64,
    pub left_out: LeftOut,
}

impl<'a> Records<'a> {
    pub fn open(
        path: &Path,
        progress: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Self, StoreError> {
        Ok(Self { file: Jsonl::open(path)?, progress, next_report: 0, left_out: LeftOut::default() })
    }

    /// The first pass: the next record that parses.
    pub fn scan<T: DeserializeOwned>(&mut self) -> Result<Option<(Span, T)>, StoreError> {
        while let Some(span) = self.file.advance()? {
            self.report(span.start)?;
            match json::from_slice(self.file.record()) {
                Ok(record) => return Ok(Some((span, record))),
                Err(_) if span.len > MAX_RECORD_BYTES => self.left_out.count(Reason::OversizedRecord),
                Err(_) => self.left_out.count(Reason::MalformedRecord),
            }
        }
        self.next_report = self.file.len();
        Ok(None)
    }

    /// The text of the record that `scan` just returned.
    pub fn scanned_bytes(&self) -> &[u8] {
        self.file.record()
    }

    /// The second pass: one record in full.
    pub fn load<T: DeserializeOwned>(&mut self, span: Span) -> Result<Option<T>, StoreError> {
        self.report(self.file.len() + span.start)?;
        let record = json::from_slice(self.file.load(span)?);
        Ok(record.inspect_err(|_| self.left_out.count(Reason::MalformedRecord)).ok())
    }

    pub fn finish(self) -> LeftOut {
        let total = self.total();
        // Nothing is left to cancel.
        let _ = (self.progress)(Progress { done: total, total });
        self.left_out
    }

    fn total(&self) -> u64 {
        (2 * self.file.len()).max(1)
    }

    fn report(&mut self, done: u64) -> Result<(), StoreError> {
        if done < self.next_report {
            return Ok(());
        }
        self.next_report = done + REPORT_EVERY_BYTES;
        let total = self.total();
        match (self.progress)(Progress { done, total }) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(StoreError::Cancelled),
        }
    }
}

/// Feeds a sink, and remembers which step of the branch gave which entry.
///
/// A compaction may keep from a record that gave no entry, and then keeps from the next that did.
pub(crate) struct Output<'a> {
    sink: &'a mut Sink<'a>,
    first_entries: Vec<(usize, String)>,
    stopped: bool,
}

impl<'a> Output<'a> {
    pub fn new(sink: &'a mut Sink<'_>) -> Self {
        Self { sink, first_entries: Vec::new(), stopped: false }
    }

    pub fn push(&mut self, step: usize, entry: Entry) {
        if self.first_entries.last().is_none_or(|(last, _)| *last < step) {
            self.first_entries.push((step, entry.id.clone()));
        }
        self.stopped = self.stopped || (self.sink)(entry).is_break();
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub fn first_entry_from(&self, step: usize) -> Option<String> {
        let at = self.first_entries.partition_point(|(earlier, _)| *earlier < step);
        self.first_entries.get(at).map(|(_, id)| id.clone())
    }
}
