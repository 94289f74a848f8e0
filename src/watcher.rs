//! A file watcher that reports only changes.

use std::path::PathBuf;

use notify::{Event, RecommendedWatcher};

/// A changed path, or `None` if the operating system has dropped some events.
pub type Change = Option<PathBuf>;

/// `report` runs on the watcher's own thread.
pub fn new(mut report: impl FnMut(Change) + Send + 'static) -> notify::Result<RecommendedWatcher> {
    notify::recommended_watcher(move |event: notify::Result<Event>| match event {
        // Reading a file is an event too.
        Ok(event) if event.kind.is_access() => {}
        Ok(event) if !event.need_rescan() => event.paths.into_iter().map(Some).for_each(&mut report),
        _ => report(None),
    })
}
