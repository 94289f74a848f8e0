//! Which conversations there are, and where each would land.

use std::collections::HashMap;
use std::sync::Arc;

use gangway_stores::Store;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::http::Refusal;
use crate::agents::Agent;
use crate::library::{DSH, Filter, Problem, Row};
use crate::runtime::blocking;
use crate::services::{LastScan, Services};
use crate::wire::host::{ListWorkspaces, Workspace};
use crate::{clock, paths};

#[derive(Serialize, TS)]
pub struct SourcesReply {
    sources: Vec<Source>,
    /// It is apart from the others, since it has nothing to import.
    dsh: Source,
    /// Those that can continue an import, besides DSH's own.
    agents: Vec<LiveAgent>,
}

#[derive(Serialize, TS)]
struct LiveAgent {
    id: &'static str,
    title: &'static str,
}

#[derive(Serialize, TS)]
struct Source {
    id: &'static str,
    title: &'static str,
    available: bool,
    roots: Vec<String>,
}

impl Source {
    fn of(store: &Store) -> Self {
        let roots = store.roots();
        Self {
            id: store.id,
            title: store.title,
            available: roots.iter().any(|root| root.exists()),
            roots: roots.iter().map(|root| root.display().to_string()).collect(),
        }
    }
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ScanBody {
    adapter_ids: Option<Vec<String>>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ScanReply {
    candidates: Vec<Candidate>,
    problems: Vec<Problem>,
    /// On all pages.
    total: usize,
    next_cursor: Option<String>,
    stranded: Vec<Stranded>,
}

/// A DSH session whose Claude session is gone. Importing its key with an agent hands it over.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct Stranded {
    key: String,
    session_id: String,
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

impl Services {
    pub(super) async fn sources(&self) -> Result<SourcesReply, Refusal> {
        let mut agents = Vec::new();
        for driver in self.live.agents().iter().filter(|driver| Agent::named(driver.info().source).is_some())
        {
            let agent = driver.info();
            agents.extend(
                driver.is_offered().await.then_some(LiveAgent { id: agent.source, title: agent.name }),
            );
        }
        let reply = self.library.off_thread(move |library| {
            let sources = library.stores.iter().map(Source::of).collect();
            Ok(SourcesReply { sources, dsh: Source::of(&library.sessions), agents })
        });
        Ok(reply.await?)
    }

    pub(super) async fn scan(self: &Arc<Self>, body: ScanBody) -> Result<ScanReply, Refusal> {
        // A cursor is the last row's place in the order, so a conversation that moves shifts no other.
        let place = |cursor: String| {
            cursor.split_once(':').and_then(|(time, key)| Some((time.parse::<i64>().ok()?, key.to_owned())))
        };
        let after = body.cursor.map(|cursor| {
            place(cursor).ok_or_else(|| Refusal::invalid("`cursor` is not one that a scan gave."))
        });
        let (after, services, workspaces) =
            (after.transpose()?, self.clone(), self.host.call(ListWorkspaces {}).await?);
        let sources = body.adapter_ids.filter(|ids| !ids.is_empty());
        let filter =
            Filter { sources: sources.unwrap_or_else(|| self.library.agents_sources()), ..Filter::default() };
        let reply = blocking(move || {
            let mut listing = services.library.list(&filter)?;
            if !filter.sources.iter().any(|source| source == DSH) {
                listing.sessions.retain(|row| !row.has_nothing_to_import());
            }
            let (total, problems) = (listing.sessions.len(), listing.problems);
            *services.last_scan.lock() =
                Some(LastScan { at: clock::now(), candidates: total, problems: problems.len() });
            let is_later = |row: &Row| {
                after.as_ref().is_none_or(|(time, key)| (*time, &row.key) > (row.updated_at, key))
            };
            let (mut rows, mut landings) = (listing.sessions.into_iter().filter(is_later), HashMap::new());
            let candidate = |row: Row| {
                let cwd = row.session_cwd.as_ref().or(row.cwd.as_ref());
                let known = landings.entry(cwd.cloned()).or_insert_with(|| landing(cwd, &workspaces));
                Candidate { workspace: known.clone(), row }
            };
            let candidates: Vec<_> =
                rows.by_ref().take(services.config.max_candidates.get()).map(candidate).collect();
            let next_cursor = rows
                .next()
                .and(candidates.last())
                .map(|last| format!("{}:{}", last.row.updated_at, last.row.key));
            let links = if after.is_none() { services.library.stranded_links()? } else { Vec::new() };
            let stranded = links
                .into_iter()
                .map(|link| Stranded { key: link.key(), session_id: link.session_id })
                .collect();
            Ok(ScanReply { candidates, problems, total, next_cursor, stranded })
        });
        Ok(reply.await?)
    }
}

fn landing(cwd: Option<&String>, workspaces: &[Workspace]) -> Landing {
    let Some(cwd) = cwd.and_then(paths::canonical_folder) else { return Landing::Missing };
    match workspaces.iter().find(|workspace| workspace.path == cwd) {
        Some(Workspace { id, title, .. }) => {
            Landing::Existing { workspace_id: id.clone(), title: title.clone(), cwd }
        }
        None => {
            let name = std::path::Path::new(&cwd).file_name().and_then(|name| name.to_str());
            Landing::New { title: name.unwrap_or(&cwd).into(), cwd }
        }
    }
}
