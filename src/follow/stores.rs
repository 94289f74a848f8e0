//! Watches whole stores, for `follow: all` and `autoImport`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gangway_stores::Revision;
use notify::RecursiveMode;

use super::watch::{self, Batch, Folders};
use super::{Cause, Follower};
use crate::config::{AutoImport, Follow};
use crate::error::Result;
use crate::import::Request;
use crate::library::{Filter, Library, Row, Status, TurnScope};
use crate::paths;
use crate::wire::host::ListWorkspaces;

/// How long changes are batched. Each batch lists the store again, which must not happen for every
/// line an agent writes.
const GATHERING: Duration = Duration::from_secs(1);

struct Roots {
    folders: Folders,
    /// Each store's id and root, with the folder that is watched: the root, or its nearest ancestor that exists.
    roots: Vec<(&'static str, PathBuf, Option<PathBuf>)>,
    /// The revision at which each conversation was last tried. No revision is tried twice, even after a failure.
    tried: HashMap<String, Revision>,
}

impl Follower {
    pub(super) async fn watch_stores(self: Arc<Self>) {
        if let Err(error) = self.sweep_forever().await {
            error.log("`follow: all` and `autoImport` have stopped");
        }
    }

    async fn sweep_forever(self: &Arc<Self>) -> Result<()> {
        let imports = self.config.auto_import != AutoImport::Off && self.config.import_enabled;
        let since = self.library.off_thread(move |library| library.state.auto_import_since(imports)).await?;
        let follows = self.config.follow == Follow::All;
        if !follows && !imports {
            return Ok(());
        }
        let (folders, mut changes) = watch::channel();
        let mut roots = Roots { folders, roots: Vec::new(), tried: HashMap::new() };
        let mut batch = Batch { is_incomplete: true, ..Batch::default() };
        loop {
            let due;
            (roots, due) = (self.library)
                .off_thread(move |library| {
                    let due = roots.due(library, &batch, follows, since);
                    Ok((roots, due))
                })
                .await?;
            if let Err(error) = async { self.act_on(due?).await }.await {
                error.log("some conversations wait for their next change");
            }
            let first = changes.first().await;
            batch = changes.gather(first, GATHERING).await;
        }
    }

    async fn act_on(self: &Arc<Self>, mut rows: Vec<Row>) -> Result<()> {
        for Row { key, session_id, .. } in rows.extract_if(.., |row| row.session_id.is_some()) {
            self.start_check(key, Cause::Source { session_id: session_id.unwrap_or_default() });
        }
        if self.config.auto_import == AutoImport::Workspaces && !rows.is_empty() {
            let workspaces = self.host.call(ListWorkspaces {}).await?;
            rows.retain(|row| workspaces.iter().any(|workspace| Some(&workspace.path) == row.cwd.as_ref()));
        }
        if rows.is_empty() {
            return Ok(());
        }
        let keys = rows.into_iter().rev().map(|row| row.key).collect();
        let request = Request { keys, scope: TurnScope::WholeOutsideTurns, ..Request::default() };
        for failed in self.importer.import(request, drop).await?.errors {
            failed.error.log(format_args!("{} was not imported", failed.key));
        }
        Ok(())
    }
}

impl Roots {
    /// The imports that are behind their source, and the conversations that are to be imported, with their real folders.
    fn due(
        &mut self,
        library: &Library,
        batch: &Batch,
        follows: bool,
        since: Option<i64>,
    ) -> Result<Vec<Row>> {
        let sources = self.changed_sources(library, batch);
        if sources.is_empty() {
            return Ok(Vec::new());
        }
        // A key that was ever imported is not imported again: if its session is gone, the person removed it.
        let imported: HashSet<_> = library.state.imports()?.into_iter().map(|import| import.key).collect();
        let mut rows = library.list(&Filter { sources, ..Filter::default() })?.sessions;
        rows.retain_mut(|row| {
            let is_due = match row.status {
                Status::NewTurns => follows && library.state.is_linked(&row.key).is_ok_and(|it| !it),
                Status::Ready if since.is_some_and(|since| row.updated_at >= since) => {
                    row.cwd = row.cwd.as_ref().and_then(paths::canonical_folder);
                    row.cwd.is_some() && row.earlier_session_id.is_none() && !imported.contains(&row.key)
                }
                _ => false,
            };
            let revision = row.conversation.revision;
            is_due && self.tried.insert(row.key.clone(), revision) != Some(revision)
        });
        Ok(rows)
    }

    fn changed_sources(&mut self, library: &Library, batch: &Batch) -> Vec<String> {
        if self.roots.is_empty() {
            let stores = library.stores.iter();
            self.roots =
                stores.flat_map(|it| it.roots().into_iter().map(|root| (it.id, root, None))).collect();
        }
        let mut sources = HashSet::new();
        for (source, root, watched) in &mut self.roots {
            // Even reading a SQLite database writes to its `-shm` file.
            let is_news =
                |path: &PathBuf| path.starts_with(&*root) && !path.to_string_lossy().ends_with("-shm");
            let mut has_changed = batch.is_incomplete || batch.paths.iter().any(is_news);
            while let Some(nearest) = nearest_existing(root).filter(|it| Some(*it) != watched.as_deref()) {
                let mode =
                    if nearest == root { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
                self.folders.watch(nearest, mode);
                (*watched, has_changed) = (Some(nearest.into()), true);
            }
            if has_changed {
                sources.insert(*source);
            }
        }
        sources.into_iter().map(Into::into).collect()
    }
}

fn nearest_existing(path: &Path) -> Option<&Path> {
    path.ancestors().find(|it| it.exists())
}
