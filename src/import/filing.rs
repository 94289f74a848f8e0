//! Adds imported sessions to their Workspaces ("filing"), and refreshes updated ones in DSH's list.

use std::collections::{HashMap, HashSet};

use super::{Importer, Outcome, Report, plan};
use crate::error::{DSH_GONE, Error, Result};
use crate::library::Library;
use crate::registry::CHANGED_ELSEWHERE;
use crate::runtime::blocking;
use crate::state::{Batched, Import, Replacement, Stage, Standing};
use crate::wire::host::{ArchiveSession, AttachSession, ListWorkspaces, PublishSession, UnarchiveSession};

impl Importer {
    /// Files every waiting session. This runs after a whole batch, because DSH may rescan its store for each new id.
    ///
    /// Returns each session's Workspace, or why it has none.
    pub(super) async fn file(&self) -> Result<HashMap<String, Result<String>>> {
        let library = &self.library;
        self.publish_updates().await?;
        let mut filing = Filing::default();
        for batched in library.off_thread(|it| it.state.batched_as(Standing::ToRestore)).await? {
            let session_id = batched.session_id.clone();
            if let Err(error) = self.unarchive(batched, &filing).await {
                filing.note(&session_id, Err(error));
            }
        }
        let whole = library.off_thread(unfiled).await?;
        let replacements = library.off_thread(|it| it.state.waiting_replacements()).await?;
        if !(whole.is_empty() && replacements.is_empty()) {
            filing.folders.extend(self.host.call(ListWorkspaces {}).await?.into_iter().map(|it| it.path));
        }
        for import in whole {
            self.attach(&import.session_id, &import.cwd, &mut filing).await;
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
        self.attach(&session_id, &cwd, filing).await;
        if !filing.filed.get(&session_id).is_some_and(Result::is_ok) {
            return Ok(());
        }
        match self.registry().change(ArchiveSession { session_id: replaced_id.clone() }).await {
            Ok(()) => self.library.off_thread(move |it| it.state.finish_replacement(&replaced_id)).await?,
            Err(error) => error.log(format_args!("{replaced_id} is not archived yet")),
        }
        Ok(())
    }

    /// Takes a session out of the archive. An import is then filed again, as its Workspace may be gone.
    async fn unarchive(&self, batched: Batched, filing: &Filing) -> Result<()> {
        filing.check()?;
        self.registry().change(UnarchiveSession { session_id: batched.session_id.clone() }).await?;
        self.library
            .off_thread(move |library| {
                library.state.file_again(&batched.session_id)?;
                library.state.settle(&batched, Standing::Present)
            })
            .await
    }

    /// Adds a session to the Workspace of `cwd`, unless this filing already has a result for it.
    async fn attach(&self, session_id: &str, cwd: &str, filing: &mut Filing) {
        if filing.filed.contains_key(session_id) {
            return;
        }
        let (id, folder) = (|| session_id.to_owned(), || cwd.to_owned());
        let attach = async {
            filing.check()?;
            self.host.call(PublishSession { session_id: id() }).await?;
            let recorded = Some(folder());
            blocking(|| plan::folder(recorded)).await?;
            // Record the Workspace before creating it, so that an undo can remove it even after a crash.
            if filing.folders.insert(folder()) {
                let (id, folder) = (id(), folder());
                self.library.off_thread(move |it| it.state.note_made_workspace(&id, &folder)).await?;
            }
            let workspace_id =
                self.registry().change(AttachSession { session_id: id(), cwd: folder() }).await?;
            self.advance(vec![id()], Stage::Attached).await.map(|()| workspace_id)
        };
        let attached = attach.await;
        filing.note(session_id, attached);
    }
}

/// The imports that have a whole log and wait for their Workspace. One whose undo is still to come is among them.
fn unfiled(library: &Library) -> Result<Vec<Import>> {
    let undone: HashSet<_> =
        library.state.batched_as(Standing::Undone)?.into_iter().map(|it| it.session_id).collect();
    let mut imports = library.state.uncommitted_imports()?;
    imports.retain(|it| {
        it.has_whole_log() && !undone.contains(&it.session_id) && library.home.log(&it.session_id).is_some()
    });
    Ok(imports)
}

#[derive(Default)]
struct Filing {
    /// The folders that have a Workspace.
    folders: HashSet<String>,
    filed: HashMap<String, Result<String>>,
    /// Set once another process has changed the registry. Every later session then fails with this error.
    refusal: Option<Error>,
}

impl Filing {
    fn check(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    fn note(&mut self, session_id: &str, workspace_id: Result<String>) {
        if let Err(error) = &workspace_id {
            error.log(format_args!("{session_id} is not in its Workspace yet"));
            self.refusal = Some(error.clone()).filter(|it| it.code == CHANGED_ELSEWHERE);
        }
        self.filed.insert(session_id.into(), workspace_id);
    }
}
