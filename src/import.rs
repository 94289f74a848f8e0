//! The one import service, behind the dialog, the routes and the command line.
//!
//! It blocks, so it runs off the engine's thread. It leaves each session whole on disk; [`Importer`] then puts
//! it into its Workspace, which only DSH Web may do.

mod ahead;
mod convert;
mod earlier;
mod filing;
mod fit;
mod hand_over;
mod importer;
mod measure;
mod parts;
mod plan;
mod relocate;
mod report;
mod restore;
mod shredded;
pub mod undo;
mod write;

use std::collections::HashSet;
use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::runtime::Handle;
use uuid::Uuid;

use crate::agents::{Agent, With};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::library::{Library, TurnScope};
use crate::paths;
use crate::rpc::{Method, Peer};
use convert::Advance;
pub use importer::{Activity, Importer};
use plan::{Decision, StoredSessions};
pub use report::{Imported, Outcome, Progress, Report, SkipReason, Skipped};
pub use shredded::advice as shredded_advice;

const LOCK: &str = "import.lock";

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub keys: Vec<String>,
    /// The agent that continues. By default that of an earlier import, else Claude Code for its own conversations, else
    /// DSH's agent.
    pub with: Option<With>,
    /// The session to update, in place of the one that holds the conversation.
    pub session_id: Option<String>,
    /// In place of the recorded folder.
    pub cwd: Option<String>,
    /// Folders that have moved, each with where it is now.
    pub moves: Vec<(PathBuf, PathBuf)>,
    /// Only this many of the latest turns.
    pub last: Option<u32>,
    pub copy: bool,
    pub dry_run: bool,
    pub scope: TurnScope,
    /// The batch id to undo by. Set only if a person asked for the import.
    pub batch: Option<String>,
    /// Leaves sessions that the person archived in the archive. Set when the keys were not picked one by one.
    pub spares_archive: bool,
    /// Archives the session that `relay-dsh-plugin-claude` has for a conversation.
    pub archives_earlier: bool,
    pub is_cancelled: Arc<AtomicBool>,
}

impl Request {
    /// An empty request with a new batch id, for an import that a person asked for.
    pub fn new_batch() -> Self {
        Self { batch: Some(Self::batch_id()), ..Self::default() }
    }

    fn for_session(session_id: &str) -> Self {
        Self { session_id: Some(session_id.into()), ..Self::default() }
    }

    pub fn batch_id() -> String {
        format!("{:08x}", Uuid::new_v4().as_fields().0)
    }

    /// Where a recorded folder is now. If several moves contain it, the most specific one applies.
    fn moved(&self, folder: &str) -> String {
        let inside =
            self.moves.iter().filter_map(|(old, new)| Some((new, Path::new(folder).strip_prefix(old).ok()?)));
        let closest = inside.min_by_key(|(_, rest)| rest.components().count());
        closest.map_or_else(|| folder.into(), |(new, rest)| new.join(rest).to_string_lossy().into())
    }

    /// Whether `folder` is under the old path of a move, and not already under a new path.
    pub fn moves_away(&self, folder: &str) -> bool {
        let (olds, news): (Vec<_>, Vec<_>) = self.moves.iter().map(|(old, new)| (old, new)).unzip();
        let depth_in = |places: Vec<&PathBuf>| {
            let holding = places.into_iter().filter(|place| Path::new(folder).starts_with(place));
            holding.map(|place| place.components().count()).max()
        };
        depth_in(olds) > depth_in(news)
    }

    fn agent_for(&self, key: &str) -> Option<Agent> {
        match self.with? {
            With::Own => Agent::of_key(key),
            With::Agent(agent) => Some(agent),
        }
    }
}

/// A DSH that writes logs, with the profile's configuration.
#[derive(Clone)]
pub struct Dsh {
    pub host: Peer,
    pub config: Arc<Config>,
    pub runtime: Handle,
}

impl Dsh {
    fn call<M: Method>(&self, params: M) -> Result<M::Reply> {
        self.runtime.block_on(self.host.call(params))
    }
}

/// The file lock that serialises imports across processes.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Whether [`Self::acquire`] would have to wait.
    pub fn is_taken(library: &Library) -> bool {
        File::open(paths::data_folder(&library.home).join(LOCK))
            .is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub fn acquire(library: &Library) -> Result<Self> {
        Ok(Self { _file: paths::lock(&library.home, LOCK)? })
    }
}

/// `connect` is called only when a log must be read or written. `Break` from `observe` cancels what has not
/// been written yet.
pub fn run(
    library: &Library,
    _lock: &Lock,
    request: &Request,
    connect: &mut dyn FnMut() -> Result<Dsh>,
    observe: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Report {
    let mut seen = HashSet::new();
    let keys: Vec<_> = request.keys.iter().map(String::as_str).filter(|key| seen.insert(*key)).collect();
    let (stored, whereabouts) = (&StoredSessions::read(library), restore::Whereabouts::read(library));
    let (mut report, total, is_cancelled) = (Report::default(), keys.len(), &AtomicBool::new(false));
    let relayed = library.relayed_sessions().unwrap_or_default();
    if request.copy {
        // Planning a copy needs the profile's `redactIgnore`, which connecting loads. A failure is reported later, by
        // each key that connects.
        let _ = connect();
    }
    let mut observe = |progress| observe(progress).map_break(|()| is_cancelled.store(true, Relaxed));
    std::thread::scope(|scope| {
        let (mut has_written, mut upcoming) = (false, None);
        for (completed, key) in keys.iter().copied().enumerate() {
            let progress = |completed, fraction, outcome| Progress {
                completed,
                total,
                key: key.into(),
                fraction,
                outcome,
            };
            let mut advance = |fraction| observe(progress(completed, fraction, None));
            let should_run = !is_cancelled.load(Relaxed) && advance(0.0).is_continue();
            let begun = upcoming.take();
            // A batch that has written nothing yet may not need a DSH at all.
            if let Some(&next) = keys.get(completed + 1).filter(|_| should_run && has_written)
                && let Ok(dsh) = connect()
            {
                let import_next = move || ahead::import(library, &dsh, request, next, stored, is_cancelled);
                upcoming = Some(scope.spawn(import_next));
            }
            let panicked = |_| Some(Err(Error::internal("an import panicked")));
            let outcome = begun
                .and_then(|thread| thread.join().unwrap_or_else(panicked))
                .or_else(|| should_run.then(|| import(library, request, key, stored, connect, &mut advance)));
            has_written |= matches!(outcome, Some(Ok(Outcome::Imported(_))));
            let earlier = relayed.get(key);
            let outcome =
                outcome.map(|it| follow_up(library, request, key, it?, &whereabouts, earlier, connect));
            let outcome = match outcome {
                Some(Ok(outcome)) => shredded::note(library, outcome, connect),
                Some(Err(error)) if error.code != "CANCELLED" => Outcome::failed(key, error),
                _ => Outcome::skipped(key, SkipReason::Cancelled, None),
            };
            let _ = observe(progress(completed + 1, 0.0, Some(outcome.clone())));
            report.add(outcome);
        }
    });
    let has_sessions = |batch: &String| library.state.batch(batch).is_ok_and(|sessions| !sessions.is_empty());
    Report { batch: request.batch.clone().filter(has_sessions), ..report }
}

fn import(
    library: &Library,
    request: &Request,
    key: &str,
    stored: &StoredSessions,
    connect: &mut dyn FnMut() -> Result<Dsh>,
    advance: &mut Advance,
) -> Result<Outcome> {
    match plan::decide(library, request, key, stored)? {
        Decision::Skip { session_id } => {
            Ok(Outcome::skipped(key, SkipReason::AlreadyImported, Some(session_id)))
        }
        Decision::HandOver(link, agent) => {
            hand_over::run(library, &connect()?, link, agent, request, advance)
        }
        Decision::Write(job) => write::write(library, &connect()?, *job, request, advance),
    }
}

/// Does what else the request asks for the key's session, whether or not anything was written.
fn follow_up(
    library: &Library,
    request: &Request,
    key: &str,
    outcome: Outcome,
    whereabouts: &restore::Whereabouts,
    earlier: Option<&String>,
    connect: &mut dyn FnMut() -> Result<Dsh>,
) -> Result<Outcome> {
    let outcome = with_other_threads(library, request, key, outcome, connect)?;
    let outcome = whereabouts.restore(library, request, key, outcome)?;
    if whereabouts.stays_archived(request, &outcome) {
        return Ok(outcome);
    }
    let outcome = relocate::run(library, request, key, outcome, connect)?;
    earlier::note(library, request, earlier, outcome)
}

/// A key names a whole conversation, so importing it also imports the new turns of its session's other threads.
fn with_other_threads(
    library: &Library,
    request: &Request,
    key: &str,
    mut outcome: Outcome,
    connect: &mut dyn FnMut() -> Result<Dsh>,
) -> Result<Outcome> {
    let Outcome::Skipped(Skipped { reason: SkipReason::AlreadyImported, session_id: Some(id), .. }) =
        &outcome
    else {
        return Ok(outcome);
    };
    for link in library.state.links_of_session(id)?.iter().filter(|link| link.key() != key) {
        if library.is_behind_thread(link)? {
            let request = Request { dry_run: request.dry_run, ..Request::for_session(&link.session_id) };
            if let Some(Outcome::Updated(updated)) = update(library, &connect()?, &link.key(), &request)? {
                outcome = Outcome::Updated(Imported { key: key.into(), ..updated });
            }
        }
    }
    Ok(outcome)
}

/// Appends a conversation's new turns to the request's session. It never creates a session, so it needs no [`Lock`].
fn update(library: &Library, dsh: &Dsh, key: &str, request: &Request) -> Result<Option<Outcome>> {
    match plan::decide(library, request, key, &StoredSessions::on_demand(library))? {
        Decision::Write(job)
            if job.is_update() && request.session_id.as_ref() == Some(&job.import.session_id) =>
        {
            write::write(library, dsh, *job, request, &mut |_| ControlFlow::Continue(())).map(Some)
        }
        _ => Ok(None),
    }
}
