//! Where DSH keeps things. Nothing here writes.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Log;

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    /// `$DSH_HOME`, else `~/.dsh`, as DSH resolves it.
    pub fn from_env() -> Option<Self> {
        let path = match std::env::var_os("DSH_HOME").filter(|value| !value.is_empty()) {
            Some(value) => PathBuf::from(value),
            None => PathBuf::from("~/.dsh"),
        };
        let path = match path.strip_prefix("~") {
            Ok(rest) => std::env::home_dir()?.join(rest),
            Err(_) => path,
        };
        std::path::absolute(path).ok().map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn profile(&self, name: &str) -> PathBuf {
        self.0.join("profiles").join(name)
    }

    pub fn sessions(&self) -> PathBuf {
        self.0.join("sessions")
    }

    /// Every session's folder, with or without a log.
    pub fn session_folders(&self) -> Vec<PathBuf> {
        children(&self.sessions()).flat_map(|project| children(&project)).collect()
    }

    /// The sessions that have a log, by folder name. That is the id itself for every id Gangway makes.
    pub fn stored_sessions(&self) -> HashSet<String> {
        let logs = self.session_folders().into_iter().filter_map(|folder| Log::in_folder(&folder));
        logs.map(|log| log.folder_name().to_owned()).collect()
    }

    /// The log of one session, by its folder's name.
    pub fn log(&self, session_id: &str) -> Option<Log> {
        let is_name = Path::new(session_id).file_name().is_some_and(|name| name == session_id);
        children(&self.sessions())
            .filter(|_| is_name)
            .find_map(|project| Log::in_folder(&project.join(session_id)))
    }

    /// Whether DSH's list has a title and a time for a session that is not open.
    pub fn has_cached_row(&self, log: &Log) -> bool {
        self.0.join(format!("storages/session_projcache/sessions/{}.json", log.folder_name())).exists()
    }

    /// The folders of the Workspaces, as last saved.
    pub fn workspace_folders(&self) -> Vec<String> {
        let saved = self.saved_workspaces();
        let workspaces = saved["tables"]["workspaces"].as_object().into_iter().flatten();
        workspaces.filter_map(|(_, workspace)| workspace["path"].as_str().map(Into::into)).collect()
    }

    /// As last saved.
    pub fn archived_sessions(&self) -> HashSet<String> {
        serde_json::from_value(self.saved_workspaces()["global"]["archivedSessionIds"].clone())
            .unwrap_or_default()
    }

    fn saved_workspaces(&self) -> serde_json::Value {
        serde_json::from_slice(&fs::read(self.0.join("storages/workspace.json")).unwrap_or_default())
            .unwrap_or_default()
    }
}

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
