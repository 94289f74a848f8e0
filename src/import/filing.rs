//! Puts imported sessions into their Workspaces.
//!
//! DSH's Workspace registry is not safe across processes, so only the engine inside DSH Web does this. The
//! command line leaves its imports for it, and touches a file that it watches.

use std::sync::Arc;

use gangway_dsh::Home;
use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::{Outcome, Report};
use crate::error::{Error, Result};
use crate::library::Library;
use crate::paths;
use crate::rpc::Peer;
use crate::state::Stage;
use crate::wire::host::{AttachSession, PublishSession};

const SIGNAL_FILE: &str = "imported";

pub struct Filing {
    library: Arc<Library>,
    host: Peer,
}

impl Filing {
    /// Files what is waiting now, and whatever the command line imports from here on.
    pub fn start(library: Arc<Library>, host: Peer) -> Arc<Self> {
        let filing = Arc::new(Self { library, host });
        tokio::spawn(filing.clone().watch());
        filing
    }

    /// Tells a running DSH Web that imports are waiting.
    pub fn signal(home: &Home) -> Result<()> {
        let path = paths::data_folder(home).join(SIGNAL_FILE);
        std::fs::write(&path, "\n").map_err(Error::file("write", &path))
    }

    /// Files a finished batch. DSH rescans its whole store for each id that is new to it, so this comes last.
    pub async fn file_report(&self, report: &mut Report) {
        for mut imported in std::mem::take(&mut report.imported) {
            report.add(match self.file(&imported.session_id, &imported.cwd).await {
                Ok(workspace_id) => {
                    imported.workspace_id = Some(workspace_id);
                    Outcome::Imported(imported)
                }
                Err(error) => Outcome::failed(&imported.key, error),
            });
        }
    }

    async fn file(&self, session_id: &str, cwd: &str) -> Result<String> {
        self.host.call(PublishSession { session_id: session_id.into() }).await?;
        let workspace_id =
            self.host.call(AttachSession { session_id: session_id.into(), cwd: cwd.into() }).await?;
        self.library.state.advance(session_id, Stage::Attached)?;
        self.library.state.advance(session_id, Stage::Committed)?;
        Ok(workspace_id)
    }

    async fn watch(self: Arc<Self>) {
        let signalled = Arc::new(Notify::new());
        let signal = signalled.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if event.is_ok_and(|event| event.paths.iter().any(|path| path.ends_with(SIGNAL_FILE))) {
                signal.notify_one();
            }
        });
        let folder = paths::data_folder(&self.library.home);
        let _watcher = watcher
            .and_then(|mut watcher| watcher.watch(&folder, RecursiveMode::NonRecursive).map(|()| watcher))
            .inspect_err(|error| {
                tracing::warn!("imports from the command line wait for DSH's next start: {error}")
            });
        loop {
            for import in self.library.state.unfiled_imports().unwrap_or_default() {
                if let Err(error) = self.file(&import.session_id, &import.cwd).await {
                    tracing::warn!("{} is not in its Workspace yet: {}", import.session_id, error.code);
                }
            }
            signalled.notified().await;
        }
    }
}
