//! Lists the conversations, and the Workspace that each would be imported into.

use std::collections::HashMap;
use std::sync::Arc;

use gangway_stores::{Hidden, Store};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::http::{Refusal, Response};
use crate::agents::Agent;
use crate::error::Result;
use crate::library::{DSH, Filter, Problem, Row};
use crate::runtime::cancellable;
use crate::services::{LastScan, Services};
use crate::wire::host::{ListWorkspaces, Workspace};
use crate::{clock, paths};

#[derive(Serialize, TS)]
pub struct SourcesReply {
    sources: Vec<Source>,
    /// DSH's own store. It is not among `sources`, since it has nothing to import.
    dsh: Source,
    /// The agents that can continue an import, besides DSH's own.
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
    /// Adds DSH's own sessions, as naming `dsh` does.
    with_dsh: Option<bool>,
    with_hidden: Option<bool>,
}

#[derive(Serialize, TS)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ScanLine {
    Page { candidates: Vec<Candidate>, total: usize },
    Complete { problems: Vec<Problem>, stranded: Vec<Stranded> },
    Error { error: String, message: String },
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ScanReply {
    candidates: Vec<Candidate>,
    problems: Vec<Problem>,
    /// The number of candidates on all pages together.
    total: usize,
    next_cursor: Option<String>,
    stranded: Vec<Stranded>,
}

/// A DSH session whose Claude session is gone. Importing its key with an agent hands it over.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Stranded {
    key: String,
    session_id: String,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    #[serde(flatten)]
    row: Row,
    workspace: Landing,
    /// The conversation is listed only with `withHidden`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    is_unlisted: bool,
}

/// The Workspace that a conversation would be imported into.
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
    /// The conversation's folder is gone, or was never recorded.
    Missing,
}

impl Services {
    pub(super) async fn sources(&self) -> Result<SourcesReply, Refusal> {
        let mut agents = Vec::new();
        for driver in self.live.agents().iter().filter(|driver| Agent::named(driver.info().source).is_some())
        {
            let agent = driver.info();
            if driver.is_offered().await {
                agents.push(LiveAgent { id: agent.source, title: agent.name });
            }
        }
        let reply = self.library.off_thread(move |library| {
            let sources = library.stores.iter().map(Source::of).collect();
            Ok(SourcesReply { sources, dsh: Source::of(&library.sessions), agents })
        });
        Ok(reply.await?)
    }

    /// Replies with one page or, if `streams`, with every page of a single listing.
    pub(super) async fn scan(
        self: &Arc<Self>,
        body: ScanBody,
        streams: bool,
        response: &Response,
    ) -> Result<(), Refusal> {
        let after = body.cursor.as_deref().map(|cursor| {
            parse_cursor(cursor).ok_or_else(|| Refusal::invalid("`cursor` is not one that a scan gave."))
        });
        let after = after.transpose()?;
        let workspaces = self.host.call(ListWorkspaces {}).await?;
        let named = body.adapter_ids.filter(|ids| !ids.is_empty());
        let mut sources = named.unwrap_or_else(|| self.library.agents_sources());
        if body.with_dsh == Some(true) {
            sources.push(DSH.into());
        }
        let filter = Filter { sources, with_hidden: body.with_hidden == Some(true), ..Filter::default() };
        let (services, response) = (self.clone(), response.clone());
        let replied = cancellable(move |is_cancelled| {
            let (rows, problems) = services.list_for_scan(&filter)?;
            let (total, page_size) = (rows.len(), services.config.max_candidates.get());
            let is_later = |row: &Row| {
                after.as_ref().is_none_or(|(time, key)| (*time, &row.key) > (row.updated_at, key))
            };
            let (mut rows, mut landings) = (rows.into_iter().filter(is_later).peekable(), HashMap::new());
            let mut candidate = |row: Row| {
                let cwd = row.folder();
                let is_empty = |cwd: &String| gangway_dsh::children(cwd.as_ref()).next().is_none();
                let (known, is_empty) = landings
                    .entry(cwd.cloned())
                    .or_insert_with(|| (landing(cwd, &workspaces), cwd.is_some_and(is_empty)));
                let log = row
                    .session_id
                    .as_ref()
                    .filter(|_| *is_empty)
                    .and_then(|id| services.library.home.log(id));
                let is_lost = log.zip(cwd).is_some_and(|(log, cwd)| log.has_lost(cwd.as_ref()));
                let workspace = if is_lost { Landing::Missing } else { known.clone() };
                Candidate { workspace, is_unlisted: !row.is_listed(), row }
            };
            let stranded = || if after.is_none() { services.stranded_sessions() } else { Ok(Vec::new()) };
            if !streams {
                let candidates: Vec<_> = rows.by_ref().take(page_size).map(candidate).collect();
                let next_cursor = rows.next().and(candidates.last()).map(|last| cursor_of(&last.row));
                response.json(&ScanReply { candidates, problems, total, next_cursor, stranded: stranded()? });
                return Ok(());
            }
            response.start_lines();
            while rows.peek().is_some() && !is_cancelled() {
                let candidates = rows.by_ref().take(page_size).map(&mut candidate).collect();
                response.line(&ScanLine::Page { candidates, total });
            }
            response.line(&match stranded() {
                Ok(stranded) => ScanLine::Complete { problems, stranded },
                Err(error) => ScanLine::Error { error: error.code, message: error.message },
            });
            Ok(())
        });
        Ok(replied.await?)
    }

    fn list_for_scan(&self, filter: &Filter) -> Result<(Vec<Row>, Vec<Problem>)> {
        let mut listing = self.library.list(filter)?;
        let with_dsh = filter.sources.iter().any(|source| source == DSH);
        listing
            .sessions
            .retain(|row| row.hidden != Some(Hidden::Alias) && (with_dsh || !row.has_nothing_to_import()));
        let candidates = listing.sessions.iter().filter(|row| row.is_listed()).count();
        *self.last_scan.lock() =
            Some(LastScan { at: clock::now(), candidates, problems: listing.problems.len() });
        Ok((listing.sessions, listing.problems))
    }

    fn stranded_sessions(&self) -> Result<Vec<Stranded>> {
        let links = self.library.stranded_links()?.into_iter();
        Ok(links.map(|link| Stranded { key: link.key(), session_id: link.session_id }).collect())
    }
}

/// A cursor is the last row's sort key, not an offset, so a conversation that is updated between pages shifts no other.
fn cursor_of(row: &Row) -> String {
    format!("{}:{}", row.updated_at, row.key)
}

fn parse_cursor(cursor: &str) -> Option<(i64, String)> {
    let (time, key) = cursor.split_once(':')?;
    Some((time.parse().ok()?, key.to_owned()))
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
