//! A thread's lines: those of the rollouts that it continues from, and then its own.

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use gangway_transcript::LeftOut;
use memchr::memmem::Finder;

use super::content;
use super::line::Line;
use super::rollouts::Rollouts;
use crate::StoreError;
use crate::jsonl::{Jsonl, Span};
use crate::listing::Children;
use crate::pipeline::{self, Flow};
use crate::reading::Meter;

const ROLLED_BACK: &str = r#""thread_rolled_back""#;

pub(super) struct History {
    /// Oldest first, each with the offset at which the next takes over.
    pub files: Vec<(PathBuf, u64)>,
    pub len: u64,
    /// The first line of the thread's own file.
    pub header: Line,
    /// Only files that predate pagination record an undo as an event in the same file.
    may_roll_back: bool,
}

/// The byte ranges of the turns that were undone.
#[derive(Default)]
pub(super) struct Undone {
    prompts: Vec<u64>,
    /// In order.
    ranges: Vec<Range<u64>>,
}

impl Undone {
    pub fn contains(&self, offset: u64) -> bool {
        let next = self.ranges.partition_point(|range| range.end <= offset);
        self.ranges.get(next).is_some_and(|range| range.contains(&offset))
    }

    fn roll_back(&mut self, turns: usize, end: u64) {
        if let Some(start) = self.prompts.drain(self.prompts.len().saturating_sub(turns)..).next() {
            self.ranges.truncate(self.ranges.partition_point(|earlier| earlier.start < start));
            self.ranges.push(start..end);
        }
    }
}

impl History {
    pub fn of(path: &Path, home: &Path) -> Result<Self, StoreError> {
        let mut history = Self { files: Vec::new(), len: 0, header: Line::default(), may_roll_back: false };
        let (mut next, mut rollouts) = (Some((path.to_owned(), u64::MAX)), None);
        while let Some((path, end)) = next.take() {
            let mut file = Jsonl::open(&path)?;
            file.advance()?;
            let header = Line::parse(file.record()).unwrap_or_default();
            history.len += file.len().min(end);
            history.may_roll_back |= *header.payload.history_mode != "paginated";
            history.files.insert(0, (path.clone(), end));
            let base = &header.payload.history_base;
            if let Some(id) = base["thread_id"].as_str() {
                let found = rollouts
                    .get_or_insert_with(|| {
                        Rollouts::find(home, |folder, endings| {
                            Children::of(folder, endings).unwrap_or_default()
                        })
                    })
                    .with_id(id);
                let found = found.filter(|found| history.files.iter().all(|(seen, _)| seen != *found));
                let found = found.ok_or_else(|| StoreError::NoBase { path, base: id.into() })?;
                next = Some((found.clone(), base["end_byte_offset"].as_u64().unwrap_or(u64::MAX)));
            }
            if history.files.len() == 1 {
                history.header = header;
            }
        }
        Ok(history)
    }

    /// Visits lines on one thread, with no read-ahead, for callers that need only the first few.
    pub fn each_line(&self, mut visit: impl FnMut(&[u8]) -> ControlFlow<()>) -> Result<(), StoreError> {
        for (path, end) in &self.files {
            let mut file = Jsonl::open(path)?;
            while file.advance()?.is_some_and(|span| span.start < *end) {
                if visit(file.record()).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Visits every record, parsing on several threads. A span's start is an offset into all the files joined together.
    pub fn each_record<T: Send>(
        &self,
        parse: impl Fn(&[u8], u64) -> T + Sync,
        mut visit: impl FnMut(Span, T) -> Flow,
    ) -> Flow {
        let (mut before, mut flow) = (0, ControlFlow::Continue(()));
        for (path, end) in &self.files {
            let mut read = 0;
            let _ = pipeline::each_record(&mut Jsonl::open(path)?, &parse, |span, record| {
                if span.start >= *end {
                    return Ok(ControlFlow::Break(()));
                }
                read = span.start + span.len;
                flow = visit(Span { start: before + span.start, ..span }, record)?;
                Ok(flow)
            })?;
            if flow.is_break() {
                break;
            }
            before += read;
        }
        Ok(flow)
    }

    /// The first pass. Returns the turns that were undone, and those that Gangway's first release treated as undone.
    pub fn rolled_back(&self, meter: &mut Meter) -> Result<[Undone; 2], StoreError> {
        let mut undone = <[Undone; 2]>::default();
        meter.report(0)?;
        if !self.may_roll_back || !self.mentions_rollback(meter)? {
            return Ok(undone);
        }
        // Inside a JSON string the quotes would be escaped, so these markers do not match message text.
        let markers = [Finder::new(r#""user""#), Finder::new(ROLLED_BACK)];
        let parse = |record: &[u8], _| {
            markers.iter().any(|marker| marker.find(record).is_some()).then(|| Line::parse(record)).flatten()
        };
        let _ = self.each_record(parse, |span, line| {
            meter.report(span.start)?;
            let Some(line) = line else { return Ok(ControlFlow::Continue(())) };
            // The first release could not read a salvaged line.
            let [current, first_release] = &mut undone;
            if line.payload.kind == "thread_rolled_back" {
                let turns = line.payload.num_turns.as_u64().unwrap_or(0) as usize;
                current.roll_back(turns, span.start);
                if !span.is_salvaged {
                    first_release.roll_back(turns, span.start);
                }
            } else if line.is_message_from("user") {
                let input = content::input(line.payload, &mut LeftOut::default());
                if input.is_turn {
                    current.prompts.push(span.start);
                }
                if input.was_prompt && !span.is_salvaged {
                    first_release.prompts.push(span.start);
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(undone)
    }

    fn mentions_rollback(&self, meter: &mut Meter) -> Result<bool, StoreError> {
        let marker = Finder::new(ROLLED_BACK);
        let flow = self.each_record(
            |record, _| marker.find(record).map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(())),
            |span, flow| meter.report(span.start).map(|()| flow),
        );
        Ok(flow?.is_break())
    }
}
