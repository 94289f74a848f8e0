//! `/session-import/*`: what the dialog and scripts call.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use ts_rs::TS;

use super::Routes;
use super::http::{Refusal, Response};
use crate::error::{Error, Result, blocking};
use crate::import::{self, Dsh, Lock, Progress, Report};
use crate::library::{Filter, Problem, Row};
use crate::paths;
use crate::state::Agent;
use crate::wire::host::{ListWorkspaces, Workspace};

#[derive(Serialize, TS)]
pub struct SourcesReply {
    sources: Vec<Source>,
}

#[derive(Serialize, TS)]
struct Source {
    id: &'static str,
    title: &'static str,
    available: bool,
    roots: Vec<String>,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ScanBody {
    adapter_ids: Option<Vec<String>>,
}

#[derive(Serialize, TS)]
pub struct ScanReply {
    candidates: Vec<Candidate>,
    problems: Vec<Problem>,
}

#[derive(Serialize, TS)]
struct Candidate {
    #[serde(flatten)]
    row: Row,
    workspace: Landing,
}

/// Where a conversation would land.
#[derive(Clone, Serialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
enum Landing {
    Existing {
        workspace_id: String,
        title: String,
        cwd: String,
    },
    New {
        title: String,
        cwd: String,
    },
    /// Its folder is gone, or was never recorded.
    Missing,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct ImportBody {
    selections: Vec<String>,
    workspace: Option<Target>,
    with: Option<Agent>,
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

#[derive(Serialize, TS)]
#[serde(tag = "type", rename_all = "lowercase")]
enum ImportLine {
    Progress(Progress),
    Complete { result: Report },
    Error { error: &'static str, message: String },
}

#[cfg(test)]
pub fn declare(file: &mut crate::wire::declarations::File) {
    file.method::<(), SourcesReply, ()>("/session-import/sources");
    file.method::<ScanBody, ScanReply, ()>("/session-import/scan");
    file.method::<ImportBody, Report, ImportLine>("/session-import/import");
}

impl Routes {
    pub(super) fn sources(&self) -> SourcesReply {
        let sources = self.library.stores.iter().map(|store| {
            let roots = store.roots();
            Source {
                id: store.id(),
                title: store.title(),
                available: roots.iter().any(|root| root.exists()),
                roots: roots.iter().map(|root| root.display().to_string()).collect(),
            }
        });
        SourcesReply { sources: sources.collect() }
    }

    pub(super) async fn scan(&self, body: ScanBody) -> Result<ScanReply> {
        let (library, workspaces) = (self.library.clone(), self.host.call(ListWorkspaces {}).await?);
        blocking(move || {
            let listing = library
                .list(&Filter { sources: body.adapter_ids.unwrap_or_default(), ..Filter::default() })?;
            let mut landings = HashMap::new();
            let candidates = listing.sessions.into_iter().map(|row| {
                let known = landings
                    .entry(row.cwd.clone())
                    .or_insert_with(|| landing(row.cwd.as_deref(), &workspaces));
                Candidate { workspace: known.clone(), row }
            });
            Ok(ScanReply { candidates: candidates.collect(), problems: listing.problems })
        })
        .await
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
        let request = import::Request { keys: body.selections, agent: body.with, cwd, ..Default::default() };
        if !streams {
            response.json(&self.run_import(request, drop).await?);
            return Ok(());
        }
        response.start_lines();
        let lines = response.clone();
        response.line(&match self
            .run_import(request, move |progress| lines.line(&ImportLine::Progress(progress)))
            .await
        {
            Ok(result) => ImportLine::Complete { result },
            Err(error) => ImportLine::Error { error: "import_failed", message: error.message },
        });
        Ok(())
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

    /// A caller that hangs up cancels what is not written yet. What is written is still filed.
    async fn run_import(
        self: &Arc<Self>,
        request: import::Request,
        tell: impl Fn(Progress) + Send + 'static,
    ) -> Result<Report> {
        let (caller, result) = oneshot::channel();
        let (routes, library) = (self.clone(), self.library.clone());
        let dsh = Dsh { host: self.host.clone(), config: self.config.clone(), runtime: Handle::current() };
        tokio::task::spawn_blocking(move || {
            let report = Lock::acquire(&library).map(|lock| {
                let mut report =
                    import::run(&library, &lock, &request, &mut || Ok(dsh.clone()), &mut |progress| {
                        tell(progress);
                        if caller.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                    });
                dsh.runtime.block_on(routes.filing.file_report(&mut report));
                report
            });
            let _ = caller.send(report);
        });
        result.await.map_err(|_| Error::internal("an import panicked"))?
    }
}

fn landing(cwd: Option<&str>, workspaces: &[Workspace]) -> Landing {
    let Some(cwd) = cwd.and_then(paths::canonical_folder) else { return Landing::Missing };
    match workspaces.iter().find(|workspace| paths::same_folder(&workspace.path, &cwd)) {
        Some(Workspace { id, title, .. }) => {
            Landing::Existing { workspace_id: id.clone(), title: title.clone(), cwd }
        }
        None => {
            let name = std::path::Path::new(&cwd).file_name().and_then(|name| name.to_str());
            Landing::New { title: name.unwrap_or(&cwd).into(), cwd }
        }
    }
}
