//! Undoes a batch of imports. DSH cannot delete sessions, so they are archived.
//!
//! Any process can request an undo. Only DSH Web may write its registry, so the engine there carries the undo out, and
//! finishes it after a crash.

use std::collections::HashSet;

use gangway_dsh::{Log, first_id};
use serde::Serialize;
use ts_rs::TS;

use super::{Importer, Lock};
use crate::error::{DSH_GONE, Error, Result};
use crate::library::Library;
use crate::registry::CHANGED_ELSEWHERE;
use crate::state::{Batched, Standing};
use crate::wire::host::{ArchiveSession, DeleteWorkspace, ListWorkspaces, UnarchiveSession};

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct UndoReport {
    pub batch: String,
    /// DSH Web has yet to carry it out. The lists then say what it will do.
    pub pending: bool,
    pub archived: Vec<UndoneSession>,
    /// Those that were continued in DSH, or are at work.
    pub kept: Vec<UndoneSession>,
    /// By their folders.
    pub removed_workspaces: Vec<String>,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct UndoneSession {
    pub session_id: String,
    pub key: Option<String>,
    pub title: String,
}

/// Marks the named batch, or else the latest, for DSH Web to undo. Waits for a running import, which may still add to it.
pub fn ask(library: &Library, name: Option<String>, dry_run: bool) -> Result<String> {
    if dry_run {
        return batch_named(library, name);
    }
    let (_lock, batch) = (Lock::acquire(library)?, batch_named(library, name)?);
    library.state.ask_to_undo(&batch).map(|()| batch)
}

fn batch_named(library: &Library, name: Option<String>) -> Result<String> {
    let missing = |message| Error::new("NOTHING_TO_UNDO", message);
    match name {
        Some(name) if library.state.batch(&name)?.is_empty() => Err(missing(format!(
            "No session is from the batch {name}. Take its id from the import's report."
        ))),
        Some(name) => Ok(name),
        None => {
            library.state.latest_batch()?.ok_or_else(|| missing("There is no import left to undo.".into()))
        }
    }
}

/// What undoing the batch has done or, where that is still to come, will do.
pub fn report(library: &Library, batch: String) -> Result<UndoReport> {
    let (sessions, registry) = (library.state.batch(&batch)?, library.home.saved_registry());
    let pending = sessions.iter().any(|it| it.standing == Standing::ToUndo);
    let (mut archived, mut kept) = (Vec::new(), Vec::new());
    for Batched { session_id, standing, .. } in &sessions {
        let Some(row) = library.sessions.find(session_id)? else { continue };
        let stays = *standing == Standing::Kept
            || (*standing != Standing::Undone && is_continued(library, session_id));
        let key = library.state.import_of_session(session_id)?.map(|import| import.key);
        let session =
            UndoneSession { session_id: session_id.clone(), key, title: library.redacted(&row.title) };
        if stays {
            kept.push(session);
        } else {
            archived.push(session);
        }
    }
    let gone = archived.iter().map(|it| it.session_id.clone()).collect();
    let is_settled = sessions.iter().all(|it| matches!(it.standing, Standing::Undone | Standing::Kept));
    let is_removed = |folder: &String| match registry.workspaces().find(|it| it.path == *folder) {
        Some(workspace) => !is_settled && has_nothing_but(library, &workspace.session_ids, &gone),
        None => is_settled,
    };
    let removed_workspaces =
        sessions.iter().filter_map(|it| it.made_workspace.clone()).filter(is_removed).collect();
    Ok(UndoReport { batch, pending, archived, kept, removed_workspaces })
}

fn is_continued(library: &Library, session_id: &str) -> bool {
    library.home.log(session_id).is_some_and(|log| log.outline().was_continued)
}

/// Whether every member is in `gone` or blank. DSH's page creates a blank session in any Workspace that it shows.
fn has_nothing_but(library: &Library, members: &[String], gone: &HashSet<String>) -> bool {
    let is_blank = |log: Log| log.messages().next().is_none();
    members.iter().all(|id| gone.contains(id) || library.home.log(id).is_none_or(is_blank))
}

impl Importer {
    /// Does what any process has asked to be undone.
    pub(super) async fn undo_waiting(&self) -> Result<()> {
        let waiting = self.library.off_thread(|it| it.state.batched_as(Standing::ToUndo)).await?;
        let mut gone = HashSet::new();
        for session_id in waiting.iter().map(|it| it.session_id.clone()) {
            let id = session_id.clone();
            if self.library.off_thread(move |library| Ok(is_continued(library, &id))).await? {
                continue;
            }
            match self.registry().change(ArchiveSession { session_id: session_id.clone() }).await {
                Ok(()) => _ = gone.insert(session_id),
                Err(error) if error.code == CHANGED_ELSEWHERE || error.code == DSH_GONE => {
                    return Err(error);
                }
                // The session is running a turn, or has no log, so it is kept.
                Err(_) => {}
            }
        }
        for session_id in gone.clone() {
            let replaced = self.library.off_thread(move |it| it.state.replaced_by(&session_id)).await?;
            // Unarchive another plugin's session that the import replaced. A moved session's original stays archived.
            for it in replaced.into_iter().filter(|it| first_id(&it.replaced_id) != first_id(&it.session_id))
            {
                self.registry().change(UnarchiveSession { session_id: it.replaced_id.clone() }).await?;
                self.library
                    .off_thread(move |library| library.state.finish_replacement(&it.replaced_id))
                    .await?;
            }
        }
        let made: HashSet<_> = waiting.iter().filter_map(|it| it.made_workspace.clone()).collect();
        if !made.is_empty() {
            let mut workspaces = self.host.call(ListWorkspaces {}).await?;
            let gone = gone.clone();
            let emptied = self.library.off_thread(move |library| {
                workspaces
                    .retain(|it| made.contains(&it.path) && has_nothing_but(library, &it.session_ids, &gone));
                Ok(workspaces)
            });
            for workspace in emptied.await? {
                self.registry().change(DeleteWorkspace { workspace_id: workspace.id }).await?;
            }
        }
        // Recorded last, so that after a crash the steps above run again. They are idempotent.
        let settled =
            move |it: &Batched| if gone.contains(&it.session_id) { Standing::Undone } else { Standing::Kept };
        self.library
            .off_thread(move |library| {
                waiting.iter().try_for_each(|it| library.state.settle(it, settled(it)))
            })
            .await
    }
}
