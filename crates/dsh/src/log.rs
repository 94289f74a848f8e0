//! A session's log on disk, which is only ever read here.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Deserialize;
use serde_json::Value;

use crate::ReplayState;
use crate::home::children;

const CURRENT: [&str; 2] = ["session.v4.jsonl.zstd", "session.v4.jsonl"];
const MAX_HEADER_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone)]
pub struct Log {
    path: PathBuf,
    /// False if DSH has yet to migrate it.
    pub is_current: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredHeader {
    pub id: String,
    pub created_at: i64,
    pub cwd: Option<String>,
    pub origin: Option<String>,
}

impl Log {
    pub fn in_folder(folder: &Path) -> Option<Self> {
        let is_log = |file: &PathBuf| {
            let name = file.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            name.starts_with("session.") && (name.ends_with(".jsonl.zstd") || name.ends_with(".jsonl"))
        };
        match CURRENT.into_iter().map(|name| folder.join(name)).find(|path| path.is_file()) {
            Some(path) => Some(Self { path, is_current: true }),
            None => children(folder).find(is_log).map(|path| Self { path, is_current: false }),
        }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn folder_name(&self) -> &str {
        self.folder().file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn modified(&self) -> Option<SystemTime> {
        self.path.metadata().and_then(|file| file.modified()).ok()
    }

    pub fn header(&self) -> io::Result<StoredHeader> {
        let mut line = Vec::new();
        self.open()?.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)?;
        serde_json::from_slice(&line)
            .map_err(|_| io::Error::other("its first line is not a session's header"))
    }

    /// The Claude session that the log last named, as far as it can be read.
    pub fn last_replay_state(&self) -> Option<ReplayState> {
        let lines =
            self.open().ok()?.lines().map_while(Result::ok).filter(|line| line.contains("claudeSessionId"));
        let state = |line: String| {
            let event: Value = serde_json::from_str(&line).ok()?;
            ReplayState::deserialize(&event["data"]["message"]["source"]["replayState"]["response"]).ok()
        };
        lines.filter_map(state).last()
    }

    fn open(&self) -> io::Result<Box<dyn BufRead>> {
        let file = File::open(&self.path)?;
        Ok(match self.path.extension().is_some_and(|extension| extension == "zstd") {
            true => Box::new(BufReader::new(zstd::Decoder::new(file)?)),
            false => Box::new(BufReader::new(file)),
        })
    }
}
