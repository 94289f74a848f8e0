//! Parses a batch of records on other threads, while this one uses the batch before.

use std::ops::{ControlFlow, Range};

use gangway_transcript::{Reason, json};
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use crate::StoreError;
use crate::jsonl::{MAX_RECORD_BYTES, Span};

const BATCH_BYTES: usize = 1 << 20;
const BATCH_RECORDS: usize = 1024;
/// Less than this is parsed sooner than another thread wakes.
const SMALL_BYTES: usize = 128 << 10;

pub(crate) type Flow = Result<ControlFlow<()>, StoreError>;

/// A record that is `len` bytes long in its file, or why it is left out.
pub(crate) fn parse<T: DeserializeOwned>(record: &[u8], len: u64) -> Result<T, Reason> {
    match len > MAX_RECORD_BYTES {
        true => Err(Reason::OversizedRecord),
        false => json::from_slice(record).map_err(|_| Reason::MalformedRecord),
    }
}

#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    records: Vec<(Span, Range<usize>)>,
}

/// Records go in through [`Self::push`], and reach `consume` parsed and in order.
pub(crate) struct Pipeline<T, Parse, Consume> {
    filling: Batch,
    parsed: Vec<(Span, T)>,
    parse: Parse,
    consume: Consume,
}

impl<T: Send, Parse: Fn(&[u8], u64) -> T + Sync, Consume: FnMut(Span, T) -> Flow>
    Pipeline<T, Parse, Consume>
{
    pub fn new(parse: Parse, consume: Consume) -> Self {
        Self { filling: Batch::default(), parsed: Vec::new(), parse, consume }
    }

    /// After `Break` or an error, nothing more may be pushed, and `finish` does nothing.
    pub fn push(&mut self, span: Span, record: &[u8]) -> Flow {
        let Batch { bytes, records } = &mut self.filling;
        records.push((span, bytes.len()..bytes.len() + record.len()));
        bytes.extend_from_slice(record);
        if bytes.len() < BATCH_BYTES && records.len() < BATCH_RECORDS {
            Ok(ControlFlow::Continue(()))
        } else {
            self.turn()
        }
    }

    pub fn finish(mut self) -> Result<(), StoreError> {
        self.turn()?.is_continue().then(|| self.turn()).transpose().map(drop)
    }

    fn turn(&mut self) -> Flow {
        let Self { filling: Batch { bytes, records }, parsed, parse, consume } = self;
        let earlier = std::mem::take(parsed);
        let consume_earlier = || {
            for (span, record) in earlier {
                if consume(span, record)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            Ok(ControlFlow::Continue(()))
        };
        let parse = &*parse;
        let one = |(span, range): &(Span, Range<usize>)| (*span, parse(&bytes[range.clone()], span.len));
        let flow = match bytes.len() < SMALL_BYTES {
            true => {
                parsed.extend(records.iter().map(one));
                consume_earlier()
            }
            false => rayon::in_place_scope(|scope| {
                scope.spawn(|_| parsed.par_extend(records.par_iter().with_min_len(16).map(one)));
                consume_earlier()
            }),
        };
        bytes.clear();
        bytes.shrink_to(2 * BATCH_BYTES);
        records.clear();
        if !matches!(flow, Ok(ControlFlow::Continue(()))) {
            parsed.clear();
        }
        flow
    }
}
