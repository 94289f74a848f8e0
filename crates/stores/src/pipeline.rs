//! Parses records on other threads, while this one reads the later ones and uses the earlier.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::sync::mpsc::{Receiver, Sender, channel};

use gangway_transcript::Reason;
use serde::de::DeserializeOwned;

use crate::jsonl::{MAX_RECORD_BYTES, Span};
use crate::{StoreError, record};

const BATCH_BYTES: usize = 256 << 10;
const BATCH_RECORDS: usize = 512;
const MAX_THREADS: usize = 4;
const MAX_BYTES_IN_FLIGHT: usize = 2 << 20;

pub(crate) type Flow = Result<ControlFlow<()>, StoreError>;

/// A record that is `len` bytes long in its file, or why it is left out.
pub(crate) fn parse<T: DeserializeOwned>(record: &[u8], len: u64) -> Result<T, Reason> {
    if len > MAX_RECORD_BYTES { Err(Reason::OversizedRecord) } else { record::parse(record) }
}

/// The same for a first pass, whose `T` skips the bulk of a record.
pub(crate) fn skim<T: DeserializeOwned>(record: &[u8], len: u64) -> Result<T, Reason> {
    if len > MAX_RECORD_BYTES { Err(Reason::OversizedRecord) } else { record::skim(record) }
}

#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    records: Vec<(Span, Range<usize>)>,
}

impl Batch {
    fn with_room() -> Self {
        Self { bytes: Vec::with_capacity(2 * BATCH_BYTES), records: Vec::new() }
    }

    fn parse<T>(&self, parse: impl Fn(&[u8], u64) -> T) -> Vec<(Span, T)> {
        self.records
            .iter()
            .map(|(span, range)| (*span, parse(&self.bytes[range.clone()], span.len)))
            .collect()
    }
}

type Worker<T> = (Sender<Batch>, Receiver<Vec<(Span, T)>>);

/// Each record that `produce` pushes reaches `consume` parsed, in order, until that returns `Break`.
///
/// A small file starts no thread. They are not rayon's, because the caller may be one of those, and waits.
pub(crate) fn run<T: Send>(
    produce: impl FnOnce(&mut dyn FnMut(Span, &[u8]) -> Flow) -> Result<(), StoreError>,
    parse: impl Fn(&[u8], u64) -> T + Sync,
    mut consume: impl FnMut(Span, T) -> ControlFlow<()>,
) -> Result<(), StoreError> {
    let mut flow = ControlFlow::Continue(());
    let mut deliver = |records: Vec<(Span, T)>| {
        if flow.is_continue() {
            flow = records.into_iter().try_for_each(|(span, record)| consume(span, record));
        }
        flow
    };
    std::thread::scope(|scope| {
        let start = || {
            let ((work, batches), (done, results), parse) = (channel::<Batch>(), channel(), &parse);
            scope.spawn(move || batches.into_iter().try_for_each(|batch| done.send(batch.parse(parse)).ok()));
            (work, results)
        };
        let (mut workers, mut batch, mut sent) = (Vec::<Worker<T>>::new(), Batch::default(), 0);
        // Each batch that is out: its worker, and its size.
        let mut in_flight = VecDeque::<(usize, usize)>::new();
        produce(&mut |span, record| {
            batch.records.push((span, batch.bytes.len()..batch.bytes.len() + record.len()));
            batch.bytes.extend_from_slice(record);
            if batch.bytes.len() < BATCH_BYTES && batch.records.len() < BATCH_RECORDS {
                return Ok(ControlFlow::Continue(()));
            }
            let worker = sent % rayon::current_num_threads().min(MAX_THREADS);
            workers.extend((worker == workers.len()).then(start));
            in_flight.push_back((worker, batch.bytes.len().max(BATCH_BYTES)));
            sent += 1;
            // A worker is gone only if it panicked, and the scope then passes that on.
            let _ = workers[worker].0.send(std::mem::replace(&mut batch, Batch::with_room()));
            let mut flow = ControlFlow::Continue(());
            while in_flight.iter().map(|(_, bytes)| bytes).sum::<usize>() > MAX_BYTES_IN_FLIGHT {
                flow = deliver(
                    in_flight
                        .pop_front()
                        .and_then(|(worker, _)| workers[worker].1.recv().ok())
                        .unwrap_or_default(),
                );
            }
            Ok(flow)
        })?;
        let last = batch.parse(&parse);
        let earlier = in_flight.into_iter().filter_map(|(worker, _)| workers[worker].1.recv().ok());
        let _ = earlier.chain([last]).try_for_each(deliver);
        Ok(())
    })
}
