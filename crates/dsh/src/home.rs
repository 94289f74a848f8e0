//! Where DSH keeps things. Nothing here writes.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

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

    /// The sessions that have a log, by folder name. That is the id itself for every id Gangway makes.
    pub fn stored_sessions(&self) -> HashSet<String> {
        children(&self.sessions())
            .flat_map(|project| children(&project))
            .filter(|session| children(session).any(|file| is_log(&file)))
            .filter_map(|session| Some(session.file_name()?.to_str()?.to_owned()))
            .collect()
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_log(file: &Path) -> bool {
    let name = file.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.starts_with("session.") && (name.ends_with(".jsonl.zstd") || name.ends_with(".jsonl"))
}
