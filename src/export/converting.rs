//! Converts a conversation to the target's format in one pass. One thread reads it while another writes.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};

use gangway_stores::export::{Export, Exported, Plan, Target};
use gangway_transcript::{Entry, LeftOut};

use super::source::Source;
use crate::error::{Error, Result};
use crate::library::Library;

/// Entries cross between the threads in batches, since waking a thread costs more than writing one entry.
const BATCH_BYTES: usize = 256 << 10;
const WAITING_BATCHES: usize = 8;

/// Waits for [`Plan::setting`]. The agent can take a while to tell it, and the source is being read meanwhile.
pub(super) trait WaitForSetting: FnOnce() -> io::Result<Option<String>> + Send {}
impl<T: FnOnce() -> io::Result<Option<String>> + Send> WaitForSetting for T {}

pub(super) struct Conversion<'a> {
    pub library: &'a Library,
    pub source: &'a Source,
    pub target: &'a dyn Target,
    pub plan: &'a Plan,
}

impl Conversion<'_> {
    /// `path` is only used to name `out` in errors.
    pub fn run(
        &self,
        setting: impl WaitForSetting,
        out: &mut (dyn Write + Send),
        path: &Path,
    ) -> Result<Exported> {
        let (queue, batches) = sync_channel::<Vec<Entry>>(WAITING_BATCHES);
        let write = move || {
            let plan = Plan { setting: setting()?, ..self.plan.clone() };
            let mut export = Export::new(self.target, &plan, out)?;
            batches.into_iter().flatten().try_for_each(|entry| export.push(entry))?;
            export.finish()
        };
        let (left_out, written) = std::thread::scope(|scope| {
            let writer = scope.spawn(write);
            (self.read(queue), writer.join())
        });
        let written = written.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let (left_out, mut exported) = (left_out?, written.map_err(Error::file("write", path))?);
        if exported.pieces == 0 {
            return Err(Error::new("EMPTY_CONVERSATION", "It has no message to export. Send one first."));
        }
        exported.left_out.merge(&left_out);
        Ok(exported)
    }

    /// Stops early if the writer has failed, which closes the queue.
    fn read(&self, queue: SyncSender<Vec<Entry>>) -> Result<LeftOut> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let mut gather = |mut entry: Entry| {
            bytes += size_of::<Entry>() + entry.body.content_bytes();
            batch.push(entry);
            if bytes < BATCH_BYTES {
                return ControlFlow::Continue(());
            }
            bytes = 0;
            queue.send(std::mem::take(&mut batch)).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        };
        let left_out =
            self.library.read(&self.source.conversation, &mut |_| ControlFlow::Continue(()), &mut gather)?;
        let _ = queue.send(batch);
        Ok(left_out)
    }
}
