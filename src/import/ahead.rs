//! Imports the next conversation of a batch while the current one is written, since DSH spends much of each write
//! waiting for the disk. A third at the same time gains nothing: DSH's one thread is then busy.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::plan::{Decision, StoredSessions, decide};
use super::{Dsh, Outcome, Request, write};
use crate::error::Result;
use crate::library::{Library, stop_if};

/// A larger file waits for its turn, in which it reports its progress.
const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// Imports `key` only if it is small and makes a new session, which depends on no other import of the batch.
pub fn import(
    library: &Library,
    dsh: &Dsh,
    request: &Request,
    key: &str,
    stored: &StoredSessions,
    is_cancelled: &AtomicBool,
) -> Option<Result<Outcome>> {
    let Decision::Write(job) = decide(library, request, key, stored).ok()? else { return None };
    let is_eligible = !job.has_log && job.conversation.revision.size() <= MAX_SOURCE_BYTES;
    let mut advance = |_| stop_if(is_cancelled.load(Relaxed));
    is_eligible.then(|| write::write(library, dsh, *job, request, &mut advance))
}
