//! The engine streams every turn on one thread, so whatever waits for a disk or a lock runs elsewhere.

use std::cell::Cell;

use crate::error::{Error, Result};

thread_local! {
    static STREAMS_TURNS: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread as the one that streams turns.
pub fn forbid_blocking() {
    STREAMS_TURNS.set(true);
}

/// Called wherever `state.db` or a store is accessed, so that the end-to-end tests, which run a debug build, find a
/// caller that forgot [`blocking`].
pub fn assert_may_block() {
    debug_assert!(!STREAMS_TURNS.get(), "blocking work on the thread that streams turns");
}

/// Like [`blocking`], but `work` gets a function that says whether the caller has dropped this future.
pub async fn cancellable<T: Send + 'static>(
    work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> Result<T> + Send + 'static,
) -> Result<T> {
    // Dropping this future drops the receiver, which closes the sender.
    let (sender, _receiver) = tokio::sync::oneshot::channel::<()>();
    blocking(move || work(&|| sender.is_closed())).await
}

/// Runs blocking work off the engine's one thread. A panic in it becomes an error.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (done, result) = tokio::sync::oneshot::channel();
    // Boxed, or the executable would hold a copy of tokio's task code for every caller.
    tokio::task::spawn_blocking(Box::new(move || _ = done.send(work())) as Box<dyn FnOnce() + Send>);
    result.await.map_err(|_| Error::internal("a task panicked"))?
}
