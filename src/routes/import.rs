//! Importing, and what the importer is doing.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::http::{Refusal, Response};
use crate::agents::With;
use crate::config::Config;
use crate::import::undo::UndoReport;
use crate::import::{Activity, Progress, Report, Request};
use crate::services::{LastScan, Services};
use crate::wire::host::ListWorkspaces;

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct ImportBody {
    selections: Vec<String>,
    workspace: Option<Target>,
    #[ts(as = "Option<String>", optional)]
    with: Option<With>,
    copy: Option<bool>,
    #[serde(rename = "archiveEarlier")]
    archive_earlier: Option<bool>,
    /// A name of the caller's choice, with which it can cancel this import.
    ticket: Option<String>,
    /// The batch id from an earlier report, to add this import to that batch.
    batch: Option<String>,
}

#[derive(Deserialize, TS)]
#[serde(
    untagged,
    expecting = r#"expected "auto", {"kind": "existing", "workspaceId"} or {"kind": "new", "cwd"}"#
)]
enum Target {
    Auto(Auto),
    Chosen(Chosen),
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "lowercase")]
enum Auto {
    Auto,
}

#[derive(Deserialize, TS)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Chosen {
    Existing { workspace_id: String },
    New { cwd: String },
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct UndoBody {
    batch: Option<String>,
    dry_run: Option<bool>,
}

#[derive(Serialize, TS)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ImportLine {
    Progress(Box<Progress>),
    Complete { result: Report },
    Error { error: &'static str, code: String, message: String },
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StatusReply {
    #[ts(type = "object")]
    config: Config,
    #[serde(flatten)]
    activity: Activity,
    last_scan: Option<LastScan>,
}

impl Services {
    pub(super) fn import_status(&self) -> StatusReply {
        let last_scan = self.last_scan.lock().clone();
        StatusReply { config: Config::clone(&self.config), activity: self.importer.activity(), last_scan }
    }

    pub(super) async fn import(
        self: &Arc<Self>,
        body: ImportBody,
        streams: bool,
        response: &Response,
    ) -> Result<(), Refusal> {
        if body.selections.is_empty() {
            return Err(Refusal::invalid("`selections` is empty. Name at least one key from a scan."));
        }
        let cwd = self.folder_of(body.workspace).await?;
        let request = Request {
            keys: body.selections,
            with: body.with,
            cwd,
            copy: body.copy == Some(true),
            archives_earlier: body.archive_earlier == Some(true),
            batch: Some(body.batch.unwrap_or_else(Request::batch_id)),
            is_cancelled: self.tickets.flag(body.ticket),
            ..Default::default()
        };
        if !streams {
            response.json(&self.importer.import(request, drop).await?);
            return Ok(());
        }
        response.start_lines();
        let lines = response.clone();
        let on_progress = move |progress: Progress| lines.line(&ImportLine::Progress(progress.into()));
        response.line(&match self.importer.import(request, on_progress).await {
            Ok(result) => ImportLine::Complete { result },
            Err(error) => {
                ImportLine::Error { error: "import_failed", code: error.code, message: error.message }
            }
        });
        Ok(())
    }

    pub(super) async fn undo(&self, body: UndoBody) -> Result<UndoReport, Refusal> {
        Ok(self.importer.undo(body.batch, body.dry_run == Some(true)).await?)
    }

    async fn folder_of(&self, target: Option<Target>) -> Result<Option<String>, Refusal> {
        match target {
            None | Some(Target::Auto(Auto::Auto)) => Ok(None),
            Some(Target::Chosen(Chosen::New { cwd })) => Ok(Some(cwd)),
            Some(Target::Chosen(Chosen::Existing { workspace_id })) => {
                let workspaces = self.host.call(ListWorkspaces {}).await?;
                let found = workspaces.into_iter().find(|workspace| workspace.id == workspace_id);
                let missing =
                    || Refusal::new(404, "workspace_not_found", "There is no such Workspace. Scan again.");
                Ok(Some(found.ok_or_else(missing)?.path))
            }
        }
    }
}
