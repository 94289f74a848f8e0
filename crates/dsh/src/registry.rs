//! DSH's registry of Workspaces, as last saved. Each DSH reads the file once, and overwrites it at every change.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::SystemTime;

use serde::Deserialize;
use ts_rs::TS;

/// Empty if the file is missing or unreadable.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct SavedRegistry {
    global: Global,
    tables: Tables,
    #[serde(skip)]
    pub saved_at: Option<SystemTime>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Global {
    workspace_ids: Vec<String>,
    archived_session_ids: Vec<String>,
    pinned_session_ids: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Tables {
    workspaces: HashMap<String, SavedWorkspace>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SavedWorkspace {
    pub path: String,
    pub session_ids: Vec<String>,
    updated_at: String,
}

/// Two registries are the same if these are.
#[derive(Debug, PartialEq, Eq, Deserialize, TS)]
pub struct RegistryVersion {
    /// In their order, each as its id and the time of its last change.
    workspaces: Vec<(String, String)>,
    archived: Vec<String>,
    pinned: Vec<String>,
}

impl SavedRegistry {
    pub(crate) fn read(path: &Path) -> Self {
        match serde_json::from_slice(&std::fs::read(path).unwrap_or_default()) {
            Ok(saved) => Self { saved_at: path.metadata().and_then(|it| it.modified()).ok(), ..saved },
            Err(_) => Self::default(),
        }
    }

    pub fn workspaces(&self) -> impl Iterator<Item = &SavedWorkspace> {
        self.tables.workspaces.values()
    }

    pub fn archived_sessions(&self) -> HashSet<String> {
        self.global.archived_session_ids.iter().cloned().collect()
    }

    pub fn version(self) -> RegistryVersion {
        let Global { workspace_ids, archived_session_ids: archived, pinned_session_ids: pinned } =
            self.global;
        let changed_at =
            |id: &String| self.tables.workspaces.get(id).map(|it| it.updated_at.clone()).unwrap_or_default();
        RegistryVersion {
            workspaces: workspace_ids.iter().map(|id| (id.clone(), changed_at(id))).collect(),
            archived,
            pinned,
        }
    }
}
