//! How the command line sends a request to the engine inside DSH Web: it creates a file, which the engine removes.

use std::path::PathBuf;
use std::sync::Arc;

use gangway_dsh::Home;
use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::error::{Error, Result};
use crate::paths;

#[derive(Debug, PartialEq, Eq)]
pub enum Signal {
    /// Imports are waiting to be added to their Workspaces, or to be undone.
    Imported,
    /// End this session's idle agent.
    Release { session_id: String },
}

impl Signal {
    /// Returns the signal's file, which an engine removes on receiving it.
    pub fn send(&self, home: &Home) -> Result<PathBuf> {
        let folder = folder(home)?;
        let path = folder.join(match self {
            Self::Imported => "imported".into(),
            Self::Release { session_id } => format!("release-{session_id}"),
        });
        std::fs::write(&path, "").map_err(Error::file("write", &path))?;
        Ok(path)
    }

    /// Never returns, unless the folder cannot be watched.
    pub async fn receive(home: &Home, mut handle: impl FnMut(Self)) -> Result<()> {
        let (folder, changed) = (folder(home)?, Arc::new(Notify::new()));
        let change = changed.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Reading the folder is an event too.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                change.notify_one();
            }
        });
        let mut watcher = watcher.map_err(Error::file("watch", &folder))?;
        watcher.watch(&folder, RecursiveMode::NonRecursive).map_err(Error::file("watch", &folder))?;
        loop {
            for path in gangway_dsh::children(&folder).filter(|path| std::fs::remove_file(path).is_ok()) {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                handle(
                    name.strip_prefix("release-")
                        .map_or(Self::Imported, |id| Self::Release { session_id: id.into() }),
                );
            }
            changed.notified().await;
        }
    }
}

fn folder(home: &Home) -> Result<PathBuf> {
    let folder = paths::data_folder(home).join("signals");
    std::fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
    Ok(folder)
}
