//! A session's log on disk, which is only ever read here.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gangway_transcript::json;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::home::children;
use crate::{Outline, ReplayState, StoredEvent, StoredMessage};

const CURRENT: [&str; 2] = ["session.v4.jsonl.zstd", "session.v4.jsonl"];
const MAX_HEADER_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone)]
pub struct Log {
    path: PathBuf,
    /// False if the log is in an older format, which DSH has yet to migrate.
    pub is_current: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredHeader {
    pub id: String,
    pub created_at: i64,
    pub cwd: Option<String>,
    pub origin: Option<String>,
    pub agent_preset: Option<String>,
}

/// What a log tells of the threads and the import behind it.
#[derive(Debug, Default)]
pub struct LogDigest {
    /// The latest replay state of each agent.
    pub replay_states: Vec<ReplayState>,
    pub imported_messages: HashSet<Uuid>,
    pub last_imported_at: i64,
    pub last_turn_ended_at: i64,
}

#[derive(Deserialize)]
struct DigestedEvent {
    r#type: String,
    time: i64,
    data: DigestedData,
}

/// A prompt's fields are directly in the event's data. Any other message is under `message`.
#[derive(Deserialize)]
struct DigestedData {
    message: Option<DigestedMessage>,
    id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DigestedMessage {
    id: Option<String>,
    source: Value,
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

    pub fn path(&self) -> &Path {
        &self.path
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

    /// Whether a DSH has the session open.
    pub fn is_locked(&self) -> bool {
        File::open(self.folder().join("session.lock")).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// Whether the session's working folder is gone. An empty folder that is newer than the log counts as
    /// gone, because DSH recreates a missing one when a page shows its Workspace.
    pub fn has_lost(&self, folder: &Path) -> bool {
        let born = |path: &Path| path.metadata().and_then(|it| it.created()).ok();
        let is_younger = || born(folder).zip(born(self.folder())).is_some_and(|(folder, log)| folder > log);
        !folder.is_dir() || (children(folder).next().is_none() && is_younger())
    }

    pub fn header(&self) -> io::Result<StoredHeader> {
        let mut line = Vec::new();
        self.open()?.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)?;
        serde_json::from_slice(&line)
            .map_err(|_| io::Error::other("its first line is not a session's header"))
    }

    /// Reads the whole log, as far as it can be read.
    pub fn digest(&self) -> LogDigest {
        let mut digest = LogDigest::default();
        for line in self.lines() {
            let Ok(DigestedEvent { r#type, time, data }) = json::from_slice(&line) else { continue };
            let DigestedMessage { id, source } =
                data.message.unwrap_or(DigestedMessage { id: data.id, source: Value::Null });
            if r#type == "turn/end" {
                digest.last_turn_ended_at = time;
            }
            if let Some(id) = id.filter(|id| crate::is_imported(id)) {
                digest.imported_messages.extend(id.parse::<Uuid>());
                digest.last_imported_at = time;
            }
            if let Ok(state) = ReplayState::deserialize(&source["replayState"]["response"]) {
                digest.replay_states.retain(|earlier| earlier.agent != state.agent);
                digest.replay_states.push(state);
            }
        }
        digest
    }

    /// An outline that is enough to compare the log with its source, but not to append to it.
    pub fn outline(&self) -> Outline {
        self.events().map(|event| StoredEvent::of(&event)).collect()
    }

    pub fn messages(&self) -> impl Iterator<Item = StoredMessage> {
        self.events().filter_map(StoredMessage::of)
    }

    /// The events, as far as the log can be read: DSH may still be writing its end.
    fn events(&self) -> impl Iterator<Item = Value> {
        self.lines().skip(1).filter_map(|line| json::from_slice(&line).ok())
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = Vec<u8>> {
        self.open().into_iter().flat_map(|log| log.split(b'\n').map_while(Result::ok))
    }

    fn open(&self) -> io::Result<Box<dyn BufRead>> {
        let file = File::open(&self.path)?;
        Ok(match self.path.extension().is_some_and(|extension| extension == "zstd") {
            true => Box::new(BufReader::new(zstd::Decoder::new(file)?)),
            false => Box::new(BufReader::new(file)),
        })
    }
}
