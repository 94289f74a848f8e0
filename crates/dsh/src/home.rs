//! Where DSH keeps things. Nothing here writes.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use gangway_transcript::Image;

use crate::{Attachment, Log, SavedRegistry};

#[derive(Debug, Clone)]
pub struct Home {
    path: PathBuf,
    sessions: PathBuf,
}

impl Home {
    pub fn new(path: PathBuf) -> Self {
        Self { sessions: path.join("sessions"), path }
    }

    /// For a profile that keeps its logs elsewhere.
    pub fn with_sessions(self, sessions: PathBuf) -> Self {
        Self { sessions, ..self }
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
        std::path::absolute(path).ok().map(Self::new)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn profile(&self, name: &str) -> PathBuf {
        self.path.join("profiles").join(name)
    }

    pub fn sessions(&self) -> PathBuf {
        self.sessions.clone()
    }

    /// Every session's folder, with or without a log.
    pub fn session_folders(&self) -> Vec<PathBuf> {
        children(&self.sessions).flat_map(|project| children(&project)).collect()
    }

    /// The folder names of the sessions that have a log. For every id that Gangway makes, the folder's name is the id.
    pub fn stored_sessions(&self) -> HashSet<String> {
        let logs = self.session_folders().into_iter().filter_map(|folder| Log::in_folder(&folder));
        logs.map(|log| log.folder_name().to_owned()).collect()
    }

    /// The log of one session, by its folder's name.
    pub fn log(&self, session_id: &str) -> Option<Log> {
        // An id that is a path, such as `../other`, must not lead out of the sessions folder.
        if Path::new(session_id).file_name().is_none_or(|name| name != session_id) {
            return None;
        }
        children(&self.sessions).find_map(|project| Log::in_folder(&project.join(session_id)))
    }

    /// Whether DSH's list has a title and a time for a session that is not open.
    pub fn has_cached_row(&self, log: &Log) -> bool {
        self.path.join(format!("storages/session_projcache/sessions/{}.json", log.folder_name())).exists()
    }

    /// Loads an image from DSH's local store of attachments, where each file is named by its hash.
    pub fn image(&self, Attachment(attachment): &Attachment) -> Option<Image> {
        let hash = attachment["attachmentId"].as_str()?.strip_prefix("sha256:");
        let hash = hash.filter(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        let bytes =
            fs::read(self.path.join("attachments/v1/objects").join(hash.get(..2)?).join(hash)).ok()?;
        Some(Image {
            media_type: attachment["mediaType"].as_str()?.into(),
            base64: BASE64_STANDARD.encode(bytes),
        })
    }

    pub fn saved_registry(&self) -> SavedRegistry {
        SavedRegistry::read(&self.path.join("storages/workspace.json"))
    }
}

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
