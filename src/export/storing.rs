//! Gets an export into its agent's store whole, or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use gangway_stores::Conversation;
use gangway_stores::export::{Exported, Plan, Target};
use gangway_transcript::Reason;
use tempfile::NamedTempFile;

use super::converting::{Conversion, WaitForSetting};
use super::source::Source;
use crate::error::{Error, Result};
use crate::library::Library;
use crate::paths;

/// The draft's file name in Gangway's folder, where no agent sees it. The next export removes a draft left by a crash.
const DRAFT: &str = "export.part";
const BUFFER_BYTES: usize = 256 << 10;
const SYNC_EVERY: Duration = Duration::from_millis(50);

/// An export that is written, and has yet to be read back.
pub(super) struct Draft {
    agent: &'static str,
    pub id: String,
    pub exported: Exported,
    file: DraftFile,
}

enum DraftFile {
    InStore(PathBuf),
    /// For an agent that imports the file itself.
    Outside(NamedTempFile),
}

pub(super) fn target<'a>(library: &'a Library, agent: &str) -> Result<&'a dyn Target> {
    library.stores.get(agent).and_then(|store| store.target()).ok_or_else(|| {
        let known: Vec<_> =
            library.stores.iter().filter(|it| it.target().is_some()).map(|it| it.id).collect();
        Error::new(
            "INVALID_AGENT",
            format!("Gangway cannot export to `{agent}`. Name one of: {}.", known.join(", ")),
        )
    })
}

impl Draft {
    pub fn write(
        library: &Library,
        source: &Source,
        agent: &'static str,
        plan: &Plan,
        setting: impl WaitForSetting,
    ) -> Result<Self> {
        let (target, folder) = (target(library, agent)?, paths::create_data_folder(&library.home)?);
        let path = folder.join(DRAFT);
        let _ = fs::remove_file(&path);
        let draft = tempfile::Builder::new().prefix(DRAFT).rand_bytes(0).tempfile_in(&folder);
        let draft = draft.map_err(Error::file("create", &path))?;
        let convert = |out: &mut BufWriter<&File>| {
            let exported = Conversion { library, source, target, plan }.run(setting, out, &path)?;
            out.flush().map_err(Error::file("write", &path))?;
            Ok::<_, Error>(exported)
        };
        let (exported, synced) = write_durably(draft.as_file(), convert);
        let exported = exported?;
        synced.map_err(Error::file("write", &path))?;

        // The read-back runs on other threads, which cannot reuse the memory that the conversion has just freed.
        crate::allocator::release_unused();

        let root = library.store(agent)?.roots().into_iter().next().unwrap_or_default();
        let file = match target.place(plan).map_err(Error::file("write into", &root))? {
            Some(place) => {
                put(draft, &place).map_err(Error::file("write", &place))?;
                DraftFile::InStore(place)
            }
            None => DraftFile::Outside(draft),
        };
        Ok(Self { agent, id: target.session_id(plan.id), exported, file })
    }

    pub fn outside_file(&self) -> Option<&Path> {
        match &self.file {
            DraftFile::InStore(_) => None,
            DraftFile::Outside(file) => Some(file.path()),
        }
    }

    pub fn read_back(&self, library: &Library) -> Result<Conversation> {
        let stored = library.store(self.agent)?.find(&self.id)?;
        stored.filter(|stored| holds(library, stored, &self.exported)).ok_or_else(|| {
            let message = "The exported session did not read back whole. Check that the agent's settings in Gangway \
                           do not move its sessions elsewhere, and else report this.";
            Error::new("EXPORT_UNREADABLE", message)
        })
    }

    /// Removes the file that [`Self::write`] put into the store. Returns whether the agent still has the session.
    pub fn withdraw(&self, library: &Library) -> Result<bool> {
        if let DraftFile::InStore(path) = &self.file {
            fs::remove_file(path).map_err(Error::file("remove", path))?;
        }
        Ok(library.store(self.agent)?.find(&self.id)?.is_some())
    }
}

/// Whether an agent's stored session has all that was exported. A session that the person has not
/// continued must also be free of secrets.
pub(super) fn holds(library: &Library, stored: &Conversation, exported: &Exported) -> bool {
    let mut pieces = 0;
    let read = library.read(stored, &mut |_| ControlFlow::Continue(()), &mut |entry| {
        pieces += Exported::pieces_of(&entry.body);
        ControlFlow::Continue(())
    });
    read.is_ok_and(|left_out| {
        // A reader skips a prompt that looks like context injected by its agent, so those count as present.
        let is_whole = pieces + left_out.of(Reason::System) >= exported.pieces;
        is_whole && (left_out.of(Reason::RedactedSecret) == 0 || !stored.is_untouched_export())
    })
}

/// Syncs the file now and then while `write` runs, so that little is left to wait for at the end.
fn write_durably<T>(file: &File, write: impl FnOnce(&mut BufWriter<&File>) -> T) -> (T, io::Result<()>) {
    let (writing, ended) = mpsc::channel::<()>();
    let keep_syncing = move || {
        while ended.recv_timeout(SYNC_EVERY) == Err(RecvTimeoutError::Timeout) {
            file.sync_data()?;
        }
        file.sync_all()
    };
    std::thread::scope(|scope| {
        let syncing = scope.spawn(keep_syncing);
        let written = write(&mut BufWriter::with_capacity(BUFFER_BYTES, file));
        drop(writing);
        (written, syncing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Moves the draft into place atomically, and never overwrites a file.
fn put(draft: NamedTempFile, place: &Path) -> io::Result<()> {
    match draft.persist_noclobber(place) {
        Err(failed) if failed.error.kind() == io::ErrorKind::CrossesDevices => {
            let mut copy = NamedTempFile::new_in(place.parent().unwrap_or(place))?;
            io::copy(&mut failed.file.reopen()?, copy.as_file_mut())?;
            copy.as_file().sync_all()?;
            Ok(copy.persist_noclobber(place).map(drop)?)
        }
        result => Ok(result.map(drop)?),
    }
}
