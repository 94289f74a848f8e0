//! Adds imported sessions to their Workspaces ("filing"), and refreshes updated ones in DSH's list.

use std::collections::{HashMap, HashSet};

use super::{Importer, Outcome, Report};
use crate::error::{DSH_GONE, Error, Result};
use crate::registry::CHANGED_ELSEWHERE;
use crate::state::{Import, Replacement, Stage, Standing};
use crate::wire::host::{ArchiveSession, AttachSession, ListWorkspaces, PublishSession, UnarchiveSession};

impl Importer {
    /// Files every waiting session. This runs after a whole batch, because DSH may rescan its store for each new id.
    ///
    /// Returns each session's Workspace, or why it has none.
    pub(super) async fn file(&self) -> Result<HashMap<String, Result<String>>> {
        let library = &self.library;
        self.publish_updates().await?;
        let whole = library.off_thread(|library| {
            let is_whole = |it: &Import| it.has_whole_log() && library.home.log(&it.session_id).is_some();
            Ok(library.state.uncommitted_imports()?.into_iter().filter(is_whole).collect::<Vec<_>>())
        });
        let (whole, restored) =
            (whole.await?, library.off_thread(|it| it.state.batched_as(Standing::ToRestore)).await?);
        let mut filing = Filing { folders: HashSet::new(), filed: HashMap::new(), refusal: None };
        let replacements = library.off_thread(|it| it.state.waiting_replacements()).await?;
        if !(whole.is_empty() && restored.is_empty() && replacements.is_empty()) {
            filing.folders.extend(self.host.call(ListWorkspaces {}).await?.into_iter().map(|it| it.path));
        }
        for import in whole {
            self.attach(&import.session_id, &import.cwd, false, &mut filing).await;
        }
        for batched in restored {
            let id = batched.session_id.clone();
            let Some(import) = library.off_thread(move |it| it.state.import_of_session(&id)).await? else {
                continue;
            };
            if self.attach(&import.session_id, &import.cwd, true, &mut filing).await {
                library.off_thread(move |it| it.state.settle(&batched, Standing::Present)).await?;
            }
        }
        for replacement in replacements {
            self.replace(replacement, &mut filing).await?;
        }
        let filed = filing.filed;
        if !filed.is_empty() {
            let members = self.host.call(ListWorkspaces {}).await?.into_iter().flat_map(|it| it.session_ids);
            self.advance(members.filter(|id| filed.contains_key(id)).collect(), Stage::Committed).await?;
        }
        Ok(filed)
    }

    pub(super) async fn publish_updates(&self) -> Result<()> {
        let updates = self.library.off_thread(|it| it.state.updates()).await?;
        for update in updates.into_iter().filter(|it| it.is_written) {
            match self.host.call(PublishSession { session_id: update.session_id.clone() }).await {
                Ok(()) => {}
                Err(error) if error.code == DSH_GONE => return Err(error),
                Err(error) => error.log(format_args!("{} is listed with its old time", update.session_id)),
            }
            self.library.off_thread(move |it| it.state.remove_update(&update)).await?;
        }
        Ok(())
    }

    async fn advance(&self, session_ids: Vec<String>, stage: Stage) -> Result<()> {
        self.library.off_thread(move |library| library.state.advance(&session_ids, stage)).await
    }

    pub(super) async fn file_report(&self, report: &mut Report) {
        let filed = self.file().await;
        for mut imported in std::mem::take(&mut report.imported) {
            let own = filed
                .as_ref()
                .map_err(Error::clone)
                .and_then(|filed| filed.get(&imported.session_id).cloned().transpose());
            report.add(match own {
                Ok(workspace_id) => {
                    imported.workspace_id = workspace_id;
                    Outcome::Imported(imported)
                }
                Err(error) => Outcome::failed(&imported.key, error),
            });
        }
    }

    /// Archives the old session, but only once the new one is in a Workspace. Otherwise the next filing tries again.
    async fn replace(&self, replacement: Replacement, filing: &mut Filing) -> Result<()> {
        let Replacement { replaced_id, session_id, cwd } = replacement;
        let is_filed = match filing.filed.get(&session_id) {
            Some(filed) => filed.is_ok(),
            None => self.attach(&session_id, &cwd, false, filing).await,
        };
        // If the new session has itself been moved, its folder may be gone. The old one is then archived anyway.
        let next = gangway_dsh::successor_id(&session_id);
        if !is_filed && self.library.off_thread(move |it| Ok(it.home.log(&next).is_none())).await? {
            return Ok(());
        }
        match self.registry().change(ArchiveSession { session_id: replaced_id.clone() }).await {
            Ok(()) => self.library.off_thread(move |it| it.state.finish_replacement(&replaced_id)).await?,
            Err(error) => error.log(format_args!("{replaced_id} is not archived yet")),
        }
        Ok(())
    }

    /// Adds a session to the Workspace of `cwd`, and returns whether that worked.
    async fn attach(&self, session_id: &str, cwd: &str, unarchives: bool, filing: &mut Filing) -> bool {
        let (id, cwd) = (|| session_id.to_owned(), cwd.to_owned());
        let folder = cwd.clone();
        let attach = async {
            if let Some(refusal) = &filing.refusal {
                return Err(refusal.clone());
            }
            self.host.call(PublishSession { session_id: id() }).await?;
            if unarchives {
                self.registry().change(UnarchiveSession { session_id: id() }).await?;
            }
            // Record the Workspace before creating it, so that an undo can remove it even after a crash.
            if filing.folders.insert(cwd.clone()) {
                let id = id();
                self.library.off_thread(move |it| it.state.note_made_workspace(&id, &folder)).await?;
            }
            let workspace_id =
                self.registry().change(AttachSession { session_id: id(), cwd: cwd.clone() }).await?;
            self.advance(vec![id()], Stage::Attached).await.map(|()| workspace_id)
        };
        let attached = attach.await;
        if let Err(error) = &attached {
            error.log(format_args!("{session_id} is not in its Workspace yet"));
            filing.refusal = Some(error.clone()).filter(|it| it.code == CHANGED_ELSEWHERE);
        }
        let is_attached = attached.is_ok();
        filing.filed.insert(id(), attached);
        is_attached
    }
}

struct Filing {
    /// The folders that have a Workspace.
    folders: HashSet<String>,
    filed: HashMap<String, Result<String>>,
    /// Set once another process has changed the registry. Every later session then fails with this error.
    refusal: Option<Error>,
}
