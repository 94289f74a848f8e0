//! Puts imported sessions into their Workspaces, and lists updated ones afresh.

use std::collections::HashMap;

use super::{Importer, Outcome, Report};
use crate::error::{Error, Result};
use crate::state::{Import, Stage};
use crate::wire::host::{AttachSession, ListWorkspaces, PublishSession};

impl Importer {
    /// Files all that waits. DSH may rescan its whole store for an id that is new to it, so this follows a batch.
    ///
    /// Returns each session's Workspace, or why it has none.
    pub(super) async fn file(&self) -> Result<HashMap<String, Result<String>>> {
        let library = &self.library;
        self.publish_updates().await?;
        let whole = library.off_thread(|library| {
            let is_whole =
                |it: &Import| it.stage >= Stage::Hydrated && library.home.log(&it.session_id).is_some();
            Ok(library.state.uncommitted_imports()?.into_iter().filter(is_whole).collect::<Vec<_>>())
        });
        let mut filed = HashMap::new();
        for import in whole.await? {
            filed.insert(import.session_id.clone(), self.attach(&import).await);
        }
        if !filed.is_empty() {
            let members = self.host.call(ListWorkspaces {}).await?.into_iter().flat_map(|it| it.session_ids);
            self.advance(members.filter(|id| filed.contains_key(id)).collect(), Stage::Committed).await?;
        }
        Ok(filed)
    }

    pub(super) async fn publish_updates(&self) -> Result<()> {
        let updates = self.library.off_thread(|it| it.state.updates()).await?;
        for update in updates.into_iter().filter(|it| it.is_written) {
            if let Err(error) = self.host.call(PublishSession { session_id: update.session_id.clone() }).await
            {
                tracing::warn!("{} is listed with its old time: {}", update.session_id, error.code);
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

    async fn attach(&self, Import { session_id, cwd, .. }: &Import) -> Result<String> {
        let attach = async {
            self.host.call(PublishSession { session_id: session_id.clone() }).await?;
            let workspace_id =
                self.host.call(AttachSession { session_id: session_id.clone(), cwd: cwd.clone() }).await?;
            self.advance(vec![session_id.clone()], Stage::Attached).await.map(|()| workspace_id)
        };
        attach
            .await
            .inspect_err(|error| tracing::warn!("{session_id} is not in its Workspace yet: {}", error.code))
    }
}
