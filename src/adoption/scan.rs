//! One scan. It reads the logs' headers itself, since DSH's own list takes a second for 2,000 sessions.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use gangway_dsh::{Log, StoredHeader};
use serde::Serialize;
use ts_rs::TS;

use super::{Adoption, Memory, Scope, Trigger};
use crate::error::{Error, Result};
use crate::registry::{CHANGED_ELSEWHERE, Registry};
use crate::runtime::blocking;
use crate::wire::host::{AttachSession, ListWorkspaces, PublishSession};
use crate::{clock, paths};

const MAX_ERRORS: usize = 20;

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    trigger: Trigger,
    at: i64,
    attached_count: usize,
    /// Workspaces.
    created_count: usize,
    /// Sessions that have no Workspace, where this scan may not create one.
    deferred_count: usize,
    /// The folders of those that a sync could give one.
    missing_workspaces: BTreeMap<String, usize>,
    skip_counts: BTreeMap<Skip, usize>,
    error_count: usize,
    errors: Vec<ScanError>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
enum Skip {
    Subagent,
    MigrationRequired,
    FolderGone,
    UnfinishedImport,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct ScanError {
    session_id: String,
    code: String,
    message: String,
}

impl Summary {
    pub(super) fn new(trigger: Trigger) -> Self {
        Self {
            trigger,
            at: clock::now(),
            attached_count: 0,
            created_count: 0,
            deferred_count: 0,
            missing_workspaces: BTreeMap::new(),
            skip_counts: BTreeMap::new(),
            error_count: 0,
            errors: Vec::new(),
        }
    }

    pub(super) fn found_any(&self) -> bool {
        self.attached_count + self.deferred_count + self.error_count + self.skip_counts.len() > 0
    }

    fn skip(&mut self, reason: Skip) {
        *self.skip_counts.entry(reason).or_default() += 1;
    }

    fn fail(&mut self, session_id: &str, Error { code, message }: Error) {
        self.error_count += 1;
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(ScanError { session_id: session_id.into(), code, message });
        }
    }
}

/// A session in no Workspace.
struct Stray {
    header: StoredHeader,
    cwd: String,
    is_archived: bool,
    /// An import has already added the session to a Workspace once.
    is_import: bool,
}

#[derive(Default)]
struct Findings {
    folders: Vec<PathBuf>,
    /// Oldest first.
    strays: Vec<Stray>,
    /// Sessions that are in a Workspace, but whose title in DSH's list is missing or outdated.
    unlisted: Vec<String>,
}

impl Adoption {
    pub(super) async fn run(
        self: &std::sync::Arc<Self>,
        scope: Scope,
        trigger: Trigger,
        memory: &mut Memory,
    ) -> Result<Summary> {
        let workspaces = self.host.call(ListWorkspaces {}).await?;
        let mut folders: HashSet<_> = workspaces.iter().map(|workspace| workspace.path.clone()).collect();
        let members: HashSet<_> =
            workspaces.into_iter().flat_map(|workspace| workspace.session_ids).collect();
        memory.filed.extend(members.iter().cloned());
        let is_chosen = {
            let scope = scope.clone();
            move |cwd: &String| match &scope {
                Scope::All => trigger == Trigger::Manual,
                Scope::AllCreating(chosen) => chosen.contains(cwd),
                Scope::Active | Scope::Changed(_) => false,
            }
        };
        let registry = Registry::new(&self.host, &self.library.home);

        let (adoption, known) = (self.clone(), memory.known.clone());
        let (found, mut summary) = blocking(move || {
            let mut summary = Summary::new(trigger);
            Ok((adoption.inspect_logs(scope, &known, &members, &mut summary)?, summary))
        })
        .await?;
        memory.known.extend(found.folders);

        for Stray { header, cwd, is_archived, is_import } in found.strays {
            let is_new =
                header.created_at >= self.started_at && !is_import && !memory.filed.contains(&header.id);
            // A Workspace with nothing but archived sessions would look empty.
            let could_create = self.config.auto_create_workspaces && !is_archived;
            if !(folders.contains(&cwd) || (could_create && (is_new || is_chosen(&cwd)))) {
                summary.deferred_count += 1;
                if could_create {
                    *summary.missing_workspaces.entry(cwd).or_default() += 1;
                }
                continue;
            }
            let attach = async {
                self.host.call(PublishSession { session_id: header.id.clone() }).await?;
                registry.change(AttachSession { session_id: header.id.clone(), cwd: cwd.clone() }).await
            };
            match attach.await {
                Ok(_) => {
                    summary.attached_count += 1;
                    summary.created_count += usize::from(folders.insert(cwd));
                    memory.filed.insert(header.id);
                }
                Err(error) if error.code == CHANGED_ELSEWHERE => {
                    tracing::warn!("{}", error.message);
                    summary.fail(&header.id, error);
                    break;
                }
                Err(error) => summary.fail(&header.id, error),
            }
        }
        for session_id in found.unlisted {
            if let Err(error) = self.host.call(PublishSession { session_id: session_id.clone() }).await {
                summary.fail(&session_id, error);
            }
        }
        Ok(summary)
    }

    fn inspect_logs(
        &self,
        scope: Scope,
        known: &HashSet<PathBuf>,
        members: &HashSet<String>,
        summary: &mut Summary,
    ) -> Result<Findings> {
        let home = &self.library.home;
        let folders =
            if let Scope::Changed(folders) = &scope { folders.clone() } else { home.session_folders() };
        let mut logs: Vec<_> = folders.iter().filter_map(|folder| Log::in_folder(folder)).collect();
        if let Scope::Active = scope {
            let since = clock::now().saturating_sub_unsigned(self.config.active_window_ms);
            let is_active = |log: &&Log| {
                !known.contains(log.folder())
                    || log.modified().is_some_and(|time| clock::epoch_millis(time) >= since)
            };
            let active: HashSet<_> = logs
                .iter()
                .filter(is_active)
                .filter_map(|log| log.folder().parent().map(PathBuf::from))
                .collect();
            logs.retain(|log| log.folder().parent().is_some_and(|project| active.contains(project)));
        }
        // Read after listing the folders: an import is recorded before its log is created, so none is missed.
        let importing: HashSet<_> =
            self.library.state.uncommitted_imports()?.into_iter().map(|it| it.session_id).collect();
        // The importer refreshes these in DSH's list once it has written all of their turns.
        let updating: HashSet<_> =
            self.library.state.updates()?.into_iter().map(|it| it.session_id).collect();
        let archived = home.saved_registry().archived_sessions();
        let has_changed = matches!(scope, Scope::Changed(_));
        let mut found = Findings::default();
        for log in logs {
            found.folders.push(log.folder().into());
            let name = log.folder_name();
            let is_listed = || if has_changed { updating.contains(name) } else { home.has_cached_row(&log) };
            if members.contains(name) && (!log.is_current || is_listed()) {
                continue;
            }
            match log.is_current.then(|| log.header()) {
                None => summary.skip(Skip::MigrationRequired),
                Some(Err(cause)) => summary.fail(
                    name,
                    Error::new(
                        "FILE_FAILED",
                        format!(
                            "Cannot read {}: {cause}. Move it out of DSH's sessions folder.",
                            log.folder().display()
                        ),
                    ),
                ),
                Some(Ok(header)) if importing.contains(&header.id) && has_changed => {}
                Some(Ok(header)) if importing.contains(&header.id) => summary.skip(Skip::UnfinishedImport),
                Some(Ok(header)) if members.contains(&header.id) => found.unlisted.push(header.id),
                Some(Ok(header))
                    if header.origin.as_deref() == Some("subagent") && !self.config.include_subagents =>
                {
                    summary.skip(Skip::Subagent)
                }
                Some(Ok(header)) => match header.cwd.as_ref().and_then(paths::canonical_folder) {
                    Some(cwd) => found.strays.push(Stray {
                        is_archived: archived.contains(&header.id),
                        is_import: self.library.state.import_of_session(&header.id)?.is_some(),
                        header,
                        cwd,
                    }),
                    None => summary.skip(Skip::FolderGone),
                },
            }
        }
        found
            .strays
            .sort_by(|a, b| (a.header.created_at, &a.header.id).cmp(&(b.header.created_at, &b.header.id)));
        Ok(found)
    }
}
