//! Reads and parses the later parts of a file on other threads, while this one uses the earlier parts.
//!
//! Each thread reads its own part, so the bytes are parsed while they are still in that core's cache.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use crossbeam_channel::{Sender, bounded, unbounded};
use gangway_transcript::Reason;
use serde::de::DeserializeOwned;

use crate::jsonl::{Jsonl, MAX_RECORD_BYTES, Span};
use crate::{StoreError, record};

const PART_BYTES: u64 = 500_000;
/// A parsed record can be far larger than a tiny line, so a part is limited in records too.
const PART_RECORDS: usize = 2048;
const MAX_THREADS: usize = 4;
const MAX_BYTES_IN_FLIGHT: u64 = 8 * PART_BYTES;

pub(crate) type Flow = Result<ControlFlow<()>, StoreError>;

/// Parses a record that is `len` bytes long in its file, or says why it is left out.
pub(crate) fn parse<T: DeserializeOwned>(record: &[u8], len: u64) -> Result<T, Reason> {
    if len > MAX_RECORD_BYTES { Err(Reason::OversizedRecord) } else { record::parse(record) }
}

/// As [`parse`], for a first pass, whose `T` skips most of a record.
pub(crate) fn skim<T: DeserializeOwned>(record: &[u8], len: u64) -> Result<T, Reason> {
    if len > MAX_RECORD_BYTES { Err(Reason::OversizedRecord) } else { record::skim(record) }
}

/// Gives `consume` each record from the file's position on, parsed and in order, until it returns `Break`.
pub(crate) fn each_record<T: Send>(
    file: &mut Jsonl,
    parse: impl Fn(&[u8], u64) -> T + Sync,
    mut consume: impl FnMut(Span, T) -> Flow,
) -> Flow {
    let next = |file: &mut Jsonl| {
        Ok::<_, StoreError>(file.advance()?.map(|span| (span, parse(file.record(), span.len))))
    };
    let mut finish = |parsed: Vec<(Span, T)>, rest: &mut Jsonl| {
        for record in parsed.into_iter().map(Ok).chain(std::iter::from_fn(|| next(rest).transpose())) {
            let (span, record) = record?;
            if consume(span, record)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    };
    if file.is_compressed() || file.unread().end <= file.unread().start + PART_BYTES {
        return finish(Vec::new(), file);
    }
    let begin = |start| {
        let mut part = file.part(start..start + PART_BYTES)?;
        let parsed = std::iter::from_fn(|| next(&mut part).transpose()).take(PART_RECORDS);
        Ok((parsed.collect::<Result<_, _>>()?, part))
    };
    let starts = file.unread().step_by(PART_BYTES as usize).map(|start| (start, PART_BYTES));
    in_order(starts, begin, |(parsed, mut rest)| finish(parsed, &mut rest))
}

/// As [`each_record`], for the records at `spans`, which a first pass has found.
pub(crate) fn each_at<T: Send>(
    file: &Jsonl,
    mut spans: impl Iterator<Item = Span>,
    parse: impl Fn(&[u8], u64) -> T + Sync,
    mut consume: impl FnMut(Span, T) -> Flow,
) -> Flow {
    let parts = std::iter::from_fn(|| {
        let (mut part, mut bytes) = (Vec::new(), 0);
        while bytes < PART_BYTES
            && part.len() < PART_RECORDS
            && let Some(span) = spans.next()
        {
            part.push(span);
            bytes += span.len;
        }
        (!part.is_empty()).then_some((part, bytes.max(PART_BYTES)))
    });
    let load = |part: Vec<Span>| {
        let mut file = file.reader()?;
        part.into_iter().map(|span| Ok((span, parse(file.load(span)?, span.len)))).collect()
    };
    in_order(parts, load, |parsed: Vec<_>| {
        for (span, record) in parsed {
            if consume(span, record)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    })
}

/// Runs `work` on each part, which comes with its size in bytes, and gives `consume` the results in order.
///
/// The calling thread also works on parts while it waits, so threads never outnumber cores. The helper threads are not
/// from rayon's pool, because the caller may itself be running in that pool.
fn in_order<Part: Send, Done: Send>(
    parts: impl Iterator<Item = (Part, u64)>,
    work: impl Fn(Part) -> Result<Done, StoreError> + Sync,
    mut consume: impl FnMut(Done) -> Flow,
) -> Flow {
    let mut parts = parts.peekable();
    // A failed send is ignored: nobody waits for the result once `consume` has stopped.
    let run = |(part, result): (Part, Sender<_>)| _ = result.send(work(part));
    std::thread::scope(|scope| {
        let ((queue, queued), mut in_flight) = (unbounded(), VecDeque::new());
        let mut helpers = 1..rayon::current_num_threads().min(MAX_THREADS);
        loop {
            while in_flight.iter().map(|(_, bytes)| bytes).sum::<u64>() < MAX_BYTES_IN_FLIGHT
                && let Some((part, bytes)) = parts.next()
            {
                let (done, result) = bounded(1);
                _ = queue.send((part, done));
                in_flight.push_back((result, bytes));
                if parts.peek().is_some() && helpers.next().is_some() {
                    let queued = queued.clone();
                    scope.spawn(move || queued.into_iter().for_each(run));
                }
            }
            let Some((result, _)) = in_flight.pop_front() else { return Ok(ControlFlow::Continue(())) };
            while result.is_empty()
                && let Ok(job) = queued.try_recv()
            {
                run(job);
            }
            // A result is missing only if its thread panicked, and the scope then passes that on.
            let Ok(done) = result.recv() else { return Ok(ControlFlow::Break(())) };
            if consume(done?)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Found = Vec<(u64, bool, Vec<u8>)>;

    fn file_of(bytes: &[u8]) -> tempfile::NamedTempFile {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        file
    }

    fn line_by_line(mut file: Jsonl) -> Found {
        let next = || file.advance().unwrap().map(|it| (it.start, it.is_salvaged, file.record().to_vec()));
        std::iter::from_fn(next).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn parts_of_any_size_give_each_record_once(text in "[ab \n\\x00]{0,60}", size in 1..12_u64) {
            let file = file_of(text.as_bytes());
            let whole = Jsonl::open(file.path()).unwrap();
            let parts = whole.unread().step_by(size as usize).map(|start| whole.part(start..start + size).unwrap());
            prop_assert_eq!(parts.flat_map(line_by_line).collect::<Found>(), line_by_line(whole));
        }
    }

    #[test]
    fn both_passes_keep_the_order_of_tiny_and_huge_records() {
        let tiny = |numbers: std::ops::Range<u32>| numbers.map(|it| format!("{it}\n")).collect::<String>();
        let huge = "x".repeat(3 * PART_BYTES as usize);
        let file = file_of(format!("{}{huge}\n{}", tiny(0..100_000), tiny(100_000..110_000)).as_bytes());
        let (open, copy) = (|| Jsonl::open(file.path()).unwrap(), |record: &[u8], _| record.to_vec());
        let (mut spans, mut scanned, mut loaded) = (Vec::new(), Found::new(), Found::new());
        let keep = |found: &mut Found, span: Span, record| {
            found.push((span.start, span.is_salvaged, record));
            Ok(ControlFlow::Continue(()))
        };

        let scan = each_record(&mut open(), copy, |span, record| {
            spans.push(span);
            keep(&mut scanned, span, record)
        });
        let load = each_at(&open(), spans.into_iter(), copy, |span, record| keep(&mut loaded, span, record));

        assert!(scan.unwrap().is_continue() && load.unwrap().is_continue());
        assert_eq!(scanned.len(), 110_001);
        assert!(scanned == line_by_line(open()) && loaded == scanned);
    }
}
