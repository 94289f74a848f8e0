//! Sessions in JSON files: one for each session, message and part.

use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::database::model_of;
use super::{Session, StoredMessage, title};
use crate::conversation::not_blank;
use crate::jsonl::{MAX_RECORD_BYTES, read_value, trim};
use crate::listing::{Children, Survey, file_name};
use crate::{Conversation, Hidden, StoreError};

const JSON: &[&str] = &[".json"];
/// In the earliest layout each project has a store of its own, with its sessions in a folder of this name.
const EARLIEST: &str = "info";

/// The session files that the survey wants, and whose id passes `is_current`.
pub(super) fn sessions(data: &Path, survey: &mut Survey, is_current: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut folders = survey.children(&data.join("storage/session"), &[]).folders;
    let projects = survey.children(&data.join("project"), &[]).folders;
    folders.extend(projects.iter().map(|project| project.join("storage/session").join(EARLIEST)));
    let mut files: Vec<_> = folders
        .iter()
        .flat_map(|folder| survey.named_children(folder, JSON, survey.only.unwrap_or_default()).files)
        .collect();
    // OpenCode's migration leaves copies in the earliest layout, so keep only the first file for each id.
    let mut seen = std::collections::HashSet::new();
    files.retain(|path| {
        survey.wants(id_of(path)) && is_current(id_of(path)) && seen.insert(id_of(path).to_owned())
    });
    files
}

fn id_of(path: &Path) -> &str {
    file_name(path).trim_end_matches(".json")
}

/// The folder of a session's messages, and the one that has a folder of parts for each.
fn folders(session: &Path) -> (PathBuf, PathBuf) {
    let (id, up) = (id_of(session), |levels| session.ancestors().nth(levels).unwrap_or(session));
    match file_name(up(1)) {
        EARLIEST => (up(2).join("message").join(id), up(2).join("part").join(id)),
        _ => (up(3).join("message").join(id), up(3).join("part")),
    }
}

pub(super) fn summarise(path: &Path) -> Result<Option<Conversation>, StoreError> {
    let session = read_value(path);
    if !session["id"].is_string() {
        return Err(StoreError::NoHeader { path: path.into(), agent: "OpenCode" });
    }
    let mut messages = Children::of(&folders(path).0, JSON)?.files;
    messages.sort_by_cached_key(|path| (path.metadata().and_then(|file| file.modified()).ok(), path.clone()));
    let latest: Vec<_> = messages.iter().rev().take(4).map(|path| read_value(path)).collect();
    let hidden = [
        (session["parentID"].is_string(), Hidden::Subagent),
        (messages.is_empty(), Hidden::Empty),
        (session["time"]["archived"].as_i64().is_some_and(|time| time > 0), Hidden::Archived),
    ];
    let cwd = [&session["directory"]]
        .into_iter()
        .chain(latest.iter().map(|it| &it["path"]["cwd"]))
        .find_map(Value::as_str);
    let mut title = session["title"].as_str().and_then(not_blank).unwrap_or_default();
    if title::is_placeholder(&title) {
        title = title::first_prompt(&FileSession::open(path)?).unwrap_or(title);
    }
    Ok(Some(Conversation {
        id: id_of(path).into(),
        title,
        cwd: cwd.map(Into::into),
        created_at: session["time"]["created"].as_i64(),
        updated_at: session["time"]["updated"].as_i64().unwrap_or(0),
        model: latest.iter().find_map(model_of),
        hidden: hidden.into_iter().find_map(|(applies, reason)| applies.then_some(reason)),
        ..Conversation::default()
    }))
}

pub(super) struct FileSession {
    revert: Value,
    /// In order.
    messages: Vec<PathBuf>,
    parts: PathBuf,
}

impl FileSession {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let (messages, parts) = folders(path);
        let mut messages = Children::of(&messages, JSON)?.files;
        // Ids wrap around, so they only break ties.
        messages.sort_by_cached_key(|path| (read_value(path)["time"]["created"].as_i64(), path.clone()));
        Ok(Self { revert: read_value(path)["revert"].clone(), messages, parts })
    }
}

impl Session for FileSession {
    fn revert(&self) -> &Value {
        &self.revert
    }

    fn message_count(&self) -> u64 {
        self.messages.len() as u64
    }

    fn each_message(
        &self,
        visit: &mut dyn FnMut(StoredMessage) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        for path in &self.messages {
            let mut parts = Children::of(&self.parts.join(id_of(path)), JSON)?.files;
            parts.sort();
            let parts =
                parts.iter().map(|path| Ok((id_of(path).into(), record(path)?))).collect::<Result<_, _>>()?;
            if visit(StoredMessage { id: id_of(path).into(), kind: None, data: record(path)?, parts })
                .is_break()
            {
                break;
            }
        }
        Ok(())
    }
}

/// Reads one file. An oversized one is read only far enough for the parser to reject it as oversized.
fn record(path: &Path) -> Result<Vec<u8>, StoreError> {
    let mut bytes = Vec::new();
    let read =
        crate::file::open(path).and_then(|file| file.take(MAX_RECORD_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(StoreError::unreadable(path))?;
    Ok(if bytes.len() as u64 > MAX_RECORD_BYTES { bytes } else { trim(&bytes).into() })
}
