//! A session's row. Its name can be on any line, so the whole file is scanned, but little is parsed.

use std::path::{Path, PathBuf};

use gangway_transcript::LeftOut;
use serde::Deserialize;

use super::message::Message;
use super::prompt;
use crate::conversation::{epoch_millis, not_blank, prompt_title};
use crate::jsonl::{Jsonl, TAIL_WINDOWS};
use crate::{Conversation, Hidden, StoreError, record};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    id: Option<String>,
    timestamp: Option<String>,
    cwd: Option<String>,
    name: Option<String>,
    model_id: Option<String>,
    message: Message,
}

impl Line {
    fn time(&self) -> Option<i64> {
        epoch_millis(self.timestamp.as_deref()?)
    }
}

/// `None` for a blank file.
pub(super) fn summarise(path: &Path) -> Result<Option<Conversation>, StoreError> {
    let mut file = Jsonl::open(path)?;
    if file.advance()?.is_none() {
        return Ok(None);
    }
    let mut header = record::parse::<Line>(file.record()).unwrap_or_default();
    let Some(id) = header.id.take().filter(|_| header.kind == "session") else {
        return Err(StoreError::NoHeader { path: path.into(), agent: "pi" });
    };
    let (title, has_message) = title(&mut file)?;
    let (updated_at, model) = last_time_and_model(&mut file)?;
    Ok(Some(Conversation {
        id,
        title: title.unwrap_or_default(),
        created_at: header.time(),
        updated_at: updated_at.or(header.time()).unwrap_or(file.modified_at()),
        cwd: header.cwd.filter(|cwd| !cwd.is_empty()),
        model: model.or(header.model_id),
        hidden: (!has_message).then_some(Hidden::Empty),
        ..Conversation::default()
    }))
}

/// The folder that a session ran in, from its header alone.
pub(super) fn folder(path: &Path) -> Option<PathBuf> {
    let mut file = Jsonl::open(path).ok()?;
    file.advance().ok()?;
    record::parse::<Line>(file.record()).ok()?.cwd.map(Into::into)
}

/// The session's latest name or else its first prompt, and whether it has any message.
fn title(file: &mut Jsonl) -> Result<(Option<String>, bool), StoreError> {
    let session_info = memchr::memmem::Finder::new(r#""session_info""#);
    let (mut name, mut first_prompt, mut has_message) = (None, None, false);
    while file.advance()?.is_some() {
        if first_prompt.is_some() && session_info.find(file.record()).is_none() {
            continue;
        }
        let Ok(line) = record::parse::<Line>(file.record()) else { continue };
        has_message |= matches!(line.message.role.as_str(), "user" | "assistant");
        if line.kind == "session_info" {
            name = line.name.as_deref().and_then(not_blank);
        } else if line.message.role == "user" && first_prompt.is_none() {
            let blocks = prompt::typed(line.message.content, &mut LeftOut::default());
            first_prompt = prompt_title(&blocks);
        }
    }
    Ok((name.or(first_prompt), has_message))
}

fn last_time_and_model(file: &mut Jsonl) -> Result<(Option<i64>, Option<String>), StoreError> {
    let (mut time, mut model) = (None, None);
    for window in TAIL_WINDOWS {
        for line in file.last_records(window)?.filter_map(|record| record::parse::<Line>(record).ok()) {
            time = time.or(line.time().filter(|_| line.kind == "message"));
            model = model.or(line.model_id).or(line.message.model);
            if time.is_some() && model.is_some() {
                return Ok((time, model));
            }
        }
        if window >= file.len() {
            break;
        }
    }
    Ok((time, model))
}
