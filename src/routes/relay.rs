//! `/api/relay/claude/import`: one Workspace's Claude sessions, for the scripts of an earlier plugin.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use subtle::ConstantTimeEq;

use super::http::{Refusal, Response};
use crate::agents::{Agent, With};
use crate::error::Result;
use crate::import::{Outcome, Report, Request};
use crate::library::{Filter, Library, Status};
use crate::paths;
use crate::runtime::blocking;
use crate::services::Services;
use crate::wire::engine::HttpRequest;
use crate::wire::host::ListWorkspaces;

const MAX_SELECTED: usize = 100;
const TOKEN_VARIABLE: &str = "RELAY_CLAUDE_IMPORT_TOKEN";
const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-real-ip", "x-client-ip", "true-client-ip", "cf-connecting-ip"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    action: Action,
    cwd: String,
    #[serde(default, deserialize_with = "not_null")]
    session_ids: Option<Vec<String>>,
}

/// Rejects an explicit null, which would otherwise be taken for "import all".
fn not_null<'de, D: serde::Deserializer<'de>>(list: D) -> Result<Option<Vec<String>>, D::Error> {
    Vec::deserialize(list).map(Some)
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Scan,
    Import,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RelayCandidate {
    id: String,
    title: String,
    cwd: String,
    updated_at: i64,
    status: Status,
}

#[derive(Default, Serialize)]
struct Tally {
    found: usize,
    imported: usize,
    existing: usize,
    failed: usize,
    failures: Vec<serde_json::Value>,
}

impl Services {
    pub(super) async fn relay(
        self: &Arc<Self>,
        request: &HttpRequest,
        response: &Response,
    ) -> Result<(), Refusal> {
        if !is_local(request) && !self.has_token(request) {
            return Err(Refusal::new(
                403,
                "forbidden",
                "Call from this machine, or send the import token as a Bearer token.",
            ));
        }
        let body: Body = request.json()?;
        if body.cwd.trim().is_empty() {
            return Err(Refusal::invalid("`cwd` is empty. Name a Workspace's folder."));
        }
        self.config.require_claude_imports()?;
        let cwd = blocking(move || Ok(paths::canonical_folder(&body.cwd))).await?;
        let workspace =
            self.host.call(ListWorkspaces {}).await?.into_iter().find(|it| Some(&it.path) == cwd.as_ref());
        let workspace = workspace.ok_or_else(|| {
            Refusal::new(404, "workspace_not_found", "No Workspace has this folder. Add one in DSH.")
        })?;
        let (library, path) = (self.library.clone(), workspace.path.clone());
        let (candidates, existing) = blocking(move || scan(&library, &path)).await?;
        if let Action::Scan = body.action {
            let count = |status| candidates.iter().filter(|it| it.status == status).count();
            let (found, recoverable, ready) =
                (candidates.len() + existing, count(Status::Recoverable), count(Status::Ready));
            response.json(&json!({
                "workspace": { "title": workspace.title, "path": workspace.path },
                "summary": { "found": found, "existing": existing, "recoverable": recoverable, "ready": ready },
                "candidates": candidates,
            }));
            return Ok(());
        }
        let (ids, existing) = match body.session_ids {
            Some(ids) => (validate_selection(ids, &candidates)?, 0),
            None => (candidates.into_iter().map(|it| it.id).collect(), existing),
        };
        self.relay_import(ids, existing, response).await;
        Ok(())
    }

    async fn relay_import(&self, ids: Vec<String>, existing: usize, response: &Response) {
        let start = || Tally { found: ids.len() + existing, existing, ..Tally::default() };
        let (lines, mut so_far) = (response.clone(), start());
        let keys = ids.iter().map(|id| format!("claude:{id}")).collect();
        response.start_lines();
        let report = self.importer.import(
            Request {
                keys,
                with: Some(With::Agent(Agent::CLAUDE)),
                spares_archive: true,
                ..Request::new_batch()
            },
            move |progress| {
                let Some(outcome) = progress.outcome else { return };
                so_far.add(outcome);
                let mut line = json!(so_far);
                (line["type"], line["completed"], line["total"]) =
                    ("progress".into(), progress.completed.into(), progress.total.into());
                lines.line(&line);
            },
        );
        response.line(&match report.await {
            Ok(Report { imported, updated, skipped, errors, .. }) => {
                let mut result = Tally {
                    imported: imported.len(),
                    existing: existing + updated.len() + skipped.len(),
                    ..start()
                };
                for failed in errors {
                    result.add(Outcome::Failed(failed));
                }
                json!({ "type": "complete", "result": result })
            }
            Err(error) => json!({ "type": "error", "error": "import_failed", "message": error.message }),
        });
    }

    fn has_token(&self, request: &HttpRequest) -> bool {
        let configured = self.config.claude_import_token.as_ref().map(|token| token.0.clone());
        let from_environment = self.library.environment.variables().find(|(name, _)| name == TOKEN_VARIABLE);
        let expected =
            configured.or(from_environment.map(|(_, value)| value)).filter(|token| !token.trim().is_empty());
        let given = request
            .header("authorization")
            .split_once(' ')
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        given.zip(expected).is_some_and(|((_, given), expected)| {
            given.trim().as_bytes().ct_eq(expected.trim().as_bytes()).into()
        })
    }
}

impl Tally {
    fn add(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Imported(_) => self.imported += 1,
            Outcome::Updated(_) | Outcome::Skipped(_) => self.existing += 1,
            Outcome::Failed(failed) => {
                self.failed += 1;
                self.failures.push(
                    json!({ "session": failed.key.trim_start_matches("claude:"), "message": failed.error.message }),
                );
            }
        }
    }
}

/// A proxy on the same host makes any caller look local, so a request with proxy headers does not count.
fn is_local(request: &HttpRequest) -> bool {
    let is_proxied =
        |name: &String| name.starts_with("x-forwarded-") || PROXY_HEADERS.contains(&name.as_str());
    let address = request.remote_address.parse::<IpAddr>();
    address.is_ok_and(|address| address.to_canonical().is_loopback())
        && !request.headers.keys().any(is_proxied)
}

/// The sessions that can be imported, and how many more are linked already.
fn scan(library: &Library, cwd: &str) -> Result<(Vec<RelayCandidate>, usize)> {
    let listing = library.list(&Filter {
        sources: vec!["claude".into()],
        cwd: Some(cwd.into()),
        ..Filter::default()
    })?;
    // No session has this id, so the lookup fails only if the store is unreadable, which an empty list would hide.
    library.find_if_present("claude:none")?;
    let (mut candidates, mut existing) = (Vec::new(), 0);
    for row in listing.sessions.into_iter().filter(|row| row.conversation.hidden.is_none()) {
        // A session that was imported for another agent, such as DSH's own, does not count as existing.
        let is_held_for_claude = row.held_for.as_deref() == Some(Agent::CLAUDE.name());
        let status = if is_held_for_claude { row.status } else { Status::Ready };
        match status {
            Status::Imported | Status::NewTurns => existing += 1,
            status => candidates.push(RelayCandidate {
                id: row.id,
                title: row.title,
                cwd: cwd.into(),
                updated_at: row.updated_at,
                status,
            }),
        }
    }
    Ok((candidates, existing))
}

fn validate_selection(ids: Vec<String>, candidates: &[RelayCandidate]) -> Result<Vec<String>, Refusal> {
    if ids.is_empty() || ids.len() > MAX_SELECTED {
        return Err(Refusal::invalid(format!(
            "`sessionIds` must have 1 to {MAX_SELECTED} ids. Leave it out to import all."
        )));
    }
    let mut offered: HashSet<_> = candidates.iter().map(|it| &it.id).collect();
    match ids.iter().position(|id| !offered.remove(id)) {
        Some(at) => Err(Refusal::invalid(format!(
            "`sessionIds[{at}]` is repeated, or is no candidate in this Workspace. Scan again."
        ))),
        None => Ok(ids),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_direct_loopback_caller_is_local() {
        let local = |address: &str, header: &str| {
            let (headers, (path, method, body)) =
                ([(header.into(), String::new())].into(), Default::default());
            is_local(&HttpRequest { remote_address: address.into(), headers, path, method, body })
        };
        assert!(["127.0.0.1", "::1", "::ffff:127.0.0.1"].iter().all(|address| local(address, "host")));
        assert!(!["192.0.2.7", "::ffff:192.0.2.7", ""].iter().any(|address| local(address, "host")));
        assert!(
            !["x-forwarded-for", "x-forwarded-proto", "forwarded", "via"]
                .iter()
                .any(|header| local("::1", header))
        );
    }
}
