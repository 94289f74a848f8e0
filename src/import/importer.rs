//! Imports inside DSH Web, which alone may change the Workspaces: that registry is not safe across processes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use ts_rs::TS;

use super::undo::{self, UndoReport};
use super::{Dsh, Lock, Outcome, Progress, Report, Request};
use crate::agents::{Agent, With};
use crate::clock;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::library::{Library, TurnScope, stop_if};
use crate::registry::Registry;
use crate::rpc::Peer;
use crate::runtime::blocking;

pub struct Importer {
    pub(super) library: Arc<Library>,
    pub(super) host: Peer,
    config: Arc<Config>,
    /// One import or filing at a time, in the order in which they came.
    turn: Arc<tokio::sync::Mutex<()>>,
    activity: Mutex<Activity>,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    in_flight: Option<Progress>,
    last_import: Option<LastImport>,
}

impl Activity {
    pub fn is_importing(&self) -> bool {
        self.in_flight.is_some()
    }
}

#[derive(Debug, Clone, Serialize, TS)]
struct LastImport {
    at: i64,
    imported: usize,
    updated: usize,
    skipped: usize,
    errors: usize,
}

impl Importer {
    pub fn new(library: Arc<Library>, config: Arc<Config>, host: Peer) -> Arc<Self> {
        Arc::new(Self { library, host, config, turn: Arc::default(), activity: Mutex::default() })
    }

    pub fn activity(&self) -> Activity {
        self.activity.lock().clone()
    }

    /// If the caller disconnects, sessions not yet written are cancelled. Those already written are still filed.
    pub async fn import(
        self: &Arc<Self>,
        request: Request,
        mut tell: impl FnMut(Progress) + Send + 'static,
    ) -> Result<Report> {
        let turn = self.turn.clone().lock_owned().await;
        let ((caller, result), importer) = (oneshot::channel(), self.clone());
        let dsh = self.dsh();
        tokio::task::spawn_blocking(move || {
            let (library, activity) = (&importer.library, &importer.activity);
            let report = Lock::acquire(library).map(|lock| {
                let mut report =
                    super::run(library, &lock, &request, &mut || Ok(dsh.clone()), &mut |progress| {
                        activity.lock().in_flight = Some(Progress { outcome: None, ..progress.clone() });
                        tell(progress);
                        stop_if(caller.is_closed() || request.is_cancelled.load(Relaxed))
                    });
                dsh.runtime.block_on(importer.file_report(&mut report));
                *activity.lock() = Activity { in_flight: None, last_import: Some(LastImport::of(&report)) };
                report
            });
            drop(turn);
            let _ = caller.send(report);
        });
        result.await.map_err(|_| Error::internal("an import panicked"))?
    }

    /// Adds a conversation's new turns to a session, without waiting for a running batch. `None` if the conversation is
    /// unchanged, or is not that session's.
    pub async fn update(&self, session_id: &str, key: &str, scope: TurnScope) -> Result<Option<Outcome>> {
        let (dsh, key) = (self.dsh(), key.to_owned());
        let request = Request { scope, ..Request::for_session(session_id) };
        let outcome =
            self.library.off_thread(move |library| super::update(library, &dsh, &key, &request)).await?;
        self.publish_updates().await.map(|()| outcome)
    }

    /// Compacts an open session to fit DSH's agent, before that agent takes over. The session must be under a hold.
    pub async fn fit_budget(&self, session_id: &str) -> Result<()> {
        let (dsh, session_id) = (self.dsh(), session_id.to_owned());
        blocking(move || super::fit::run(&dsh, &session_id)).await
    }

    fn dsh(&self) -> Dsh {
        Dsh { host: self.host.clone(), config: self.config.clone(), runtime: Handle::current() }
    }

    pub(super) fn registry(&self) -> Registry {
        Registry::new(&self.host, &self.library.home)
    }

    /// Undoes `batch`, or by default the latest batch.
    pub async fn undo(self: &Arc<Self>, batch: Option<String>, dry_run: bool) -> Result<UndoReport> {
        let importer = self.clone();
        // A task of its own, so that a caller who hangs up does not cut it short.
        let undoing = tokio::spawn(async move {
            let (_turn, library) = (importer.turn.lock().await, &importer.library);
            let batch = library.off_thread(move |library| undo::ask(library, batch, dry_run)).await?;
            if !dry_run {
                importer.file().await?;
                importer.undo_waiting().await?;
            }
            library.off_thread(move |library| undo::report(library, batch)).await
        });
        undoing.await.map_err(|_| Error::internal("an undo panicked"))?
    }

    /// Files what the command line has imported, and archives what it has undone.
    pub async fn file_waiting(&self) {
        let _turn = self.turn.lock().await;
        if let Err(error) = self.file().await {
            error.log("imports wait to be filed");
        }
        if let Err(error) = self.undo_waiting().await {
            error.log("an undo is not finished");
        }
    }

    /// Runs at startup, to complete the logs that a crash left half-written.
    pub async fn resume(self: Arc<Self>) {
        for (key, agent) in self.library.off_thread(unfinished).await.unwrap_or_default() {
            let request =
                Request { keys: vec![key.clone()], with: Some(With::Agent(agent)), ..Request::default() };
            let failure = match self.import(request, drop).await {
                Ok(mut report) => report.errors.pop().map(|it| it.error),
                Err(error) => Some(error),
            };
            if let Some(error) = failure {
                error.log(format_args!("the import of {key} is still unfinished"));
            }
        }
        self.file_waiting().await;
    }
}

/// The imports with a half-written log. One that is undone or has no log is invisible, so it waits to be requested again.
fn unfinished(library: &Library) -> Result<Vec<(String, Agent)>> {
    let imports = library.state.uncommitted_imports()?.into_iter();
    let begun = imports
        .filter(|it| !it.has_whole_log() && !it.is_undone && library.home.log(&it.session_id).is_some());
    let mut work: Vec<_> = begun.map(|import| (import.key, import.agent)).collect();
    // Skip imports whose source is gone: retrying one with a named agent would start a hand-over.
    work.retain(|(key, _)| library.find(key).is_ok());
    Ok(work)
}

impl LastImport {
    fn of(report: &Report) -> Self {
        let Report { imported, updated, skipped, errors, .. } = report;
        Self {
            at: clock::now(),
            imported: imported.len(),
            updated: updated.len(),
            skipped: skipped.len(),
            errors: errors.len(),
        }
    }
}
