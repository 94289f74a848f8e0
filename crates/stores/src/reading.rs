//! What every two-pass read shares: parsing records, reporting progress and feeding the sink.

use std::ops::ControlFlow;
use std::path::Path;

use gangway_transcript::{Entry, LeftOut, Reason, Sink};
use serde::de::DeserializeOwned;

use crate::jsonl::{Jsonl, MAX_RECORD_BYTES, Span};
use crate::pipeline;
use crate::{Observer, Progress, StoreError};

const REPORT_EVERY_BYTES: u64 = 1 << 20;

/// Tells an observer of progress, now and then.
pub(crate) struct Meter<'a> {
    observer: &'a mut Observer<'a>,
    total: u64,
    every: u64,
    next: u64,
    done: u64,
}

impl<'a> Meter<'a> {
    pub fn new(observer: &'a mut Observer<'_>, total: u64, every: u64) -> Self {
        Self { observer, total: total.max(1), every, next: 0, done: 0 }
    }

    /// For two passes over this many bytes.
    pub fn of_bytes(observer: &'a mut Observer<'_>, len: u64) -> Self {
        Self::new(observer, 2 * len, REPORT_EVERY_BYTES.min(len))
    }

    pub fn report(&mut self, done: u64) -> Result<(), StoreError> {
        if done < self.next {
            return Ok(());
        }
        self.next = done + self.every;
        // Offsets in a compressed file can exceed its size on disk.
        self.done = done.min(self.total - 1).max(self.done);
        match (self.observer)(Progress { done: self.done, total: self.total }).is_break() {
            true => Err(StoreError::Cancelled),
            false => Ok(()),
        }
    }

    pub fn finish(self) {
        // Nothing is left to cancel.
        let _ = (self.observer)(Progress { done: self.total, total: self.total });
    }
}

/// Parses a record that is `len` bytes long, or counts it as left out.
pub(crate) fn parse<T: DeserializeOwned>(record: &[u8], len: u64, left_out: &mut LeftOut) -> Option<T> {
    pipeline::parse(record, len).map_err(|reason| left_out.count(reason)).ok()
}

/// Parses a file's records, counts those that it cannot, and reports progress.
pub(crate) struct Records<'a> {
    pub file: Jsonl,
    meter: Meter<'a>,
    pub left_out: LeftOut,
}

impl<'a> Records<'a> {
    pub fn open(path: &Path, observer: &'a mut Observer<'_>) -> Result<Self, StoreError> {
        let file = Jsonl::open(path)?;
        Ok(Self { meter: Meter::of_bytes(observer, file.len()), file, left_out: LeftOut::default() })
    }

    /// One record in full.
    pub fn load<T: DeserializeOwned>(&mut self, span: Span) -> Result<Option<T>, StoreError> {
        self.meter.report(self.file.len() + span.start)?;
        let record = if span.len > MAX_RECORD_BYTES { &[] } else { self.file.load(span)? };
        Ok(parse(record, span.len, &mut self.left_out))
    }

    /// The whole first pass, on several threads.
    pub fn scan_all<T: Send>(
        &mut self,
        parse: impl Fn(&[u8], u64) -> Result<T, Reason> + Sync,
        mut visit: impl FnMut(Span, T, &mut LeftOut),
    ) -> Result<(), StoreError> {
        let consume = |span: Span, record| {
            self.meter.report(span.start)?;
            match record {
                Ok(record) => visit(span, record, &mut self.left_out),
                Err(reason) => self.left_out.count(reason),
            }
            Ok(ControlFlow::Continue(()))
        };
        pipeline::each_record(&mut self.file, parse, consume).map(drop)
    }

    /// The whole second pass, on several threads. `visit` gets `None` for a record that is left out.
    pub fn load_all<T: DeserializeOwned + Send>(
        &mut self,
        spans: impl Iterator<Item = Span>,
        mut visit: impl FnMut(Option<T>, &mut LeftOut) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        let consume = |span: Span, record: Result<T, Reason>| {
            self.meter.report(self.file.len() + span.start)?;
            Ok(visit(record.map_err(|reason| self.left_out.count(reason)).ok(), &mut self.left_out))
        };
        pipeline::each_at(&self.file, spans, pipeline::parse::<T>, consume).map(drop)
    }

    /// As [`Self::load_all`], for records of which some have a later amendment. `visit` also gets the record's position.
    pub fn load_amended<T: DeserializeOwned + Send, Amendment: DeserializeOwned>(
        &mut self,
        spans: impl Iterator<Item = (Span, Option<Span>)> + Clone,
        mut visit: impl FnMut(usize, T, Option<Amendment>, &mut LeftOut) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        let file = self.file.reader()?;
        let mut amendments = spans.clone().map(|(_, amendment)| amendment).enumerate();
        let consume = |span: Span, record: Result<T, Reason>| {
            self.meter.report(file.len() + span.start)?;
            let record = record.map_err(|reason| self.left_out.count(reason)).ok();
            let Some(((position, amendment), record)) = amendments.next().zip(record) else {
                return Ok(ControlFlow::Continue(()));
            };
            let amendment = amendment.map(|span| self.load(span)).transpose()?.flatten();
            Ok(visit(position, record, amendment, &mut self.left_out))
        };
        pipeline::each_at(&file, spans.map(|(span, _)| span), pipeline::parse::<T>, consume).map(drop)
    }

    pub fn finish(self) -> LeftOut {
        self.meter.finish();
        self.left_out
    }
}

/// Feeds a sink, and remembers which step of the branch gave which entry.
///
/// A compaction's first kept record may have produced no entry. The next entry is then the first one kept.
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

    pub fn flow(&self) -> ControlFlow<()> {
        if self.stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn first_entry_from(&self, step: usize) -> Option<String> {
        let at = self.first_entries.partition_point(|(earlier, _)| *earlier < step);
        self.first_entries.get(at).map(|(_, id)| id.clone())
    }
}
