//! How the command line sends a request to the engine inside DSH Web: it creates a file, which the engine removes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gangway_dsh::Home;
use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::error::{Error, Result};
use crate::runtime::blocking;
use crate::{paths, watcher};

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
        let (home, changed) = (home.clone(), Arc::new(Notify::new()));
        let change = changed.clone();
        let (folder, _watcher) = blocking(move || {
            let folder = folder(&home)?;
            let mut watcher =
                watcher::new(move |_| change.notify_one()).map_err(Error::file("watch", &folder))?;
            watcher.watch(&folder, RecursiveMode::NonRecursive).map_err(Error::file("watch", &folder))?;
            Ok((folder, watcher))
        })
        .await?;
        loop {
            let folder = folder.clone();
            for signal in blocking(move || Ok(Self::take_all(&folder))).await? {
                handle(signal);
            }
            changed.notified().await;
        }
    }

    /// Of several engines, only the one that removes a signal's file gets the signal.
    fn take_all(folder: &Path) -> Vec<Self> {
        let signal = |path: PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.strip_prefix("release-").map_or(Self::Imported, |id| Self::Release { session_id: id.into() })
        };
        gangway_dsh::children(folder).filter(|path| std::fs::remove_file(path).is_ok()).map(signal).collect()
    }
}

fn folder(home: &Home) -> Result<PathBuf> {
    let folder = paths::data_folder(home).join("signals");
    std::fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
    Ok(folder)
}
