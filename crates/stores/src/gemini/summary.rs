//! A session's row. Its title can be on any line, so the whole log is scanned, but little is parsed.

use std::path::Path;

use gangway_transcript::LeftOut;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::layout::Layout;
use super::log::{self, Line};
use super::message::{Message, Role};
use crate::conversation::{epoch_millis, not_blank, prompt_title};
use crate::jsonl::{Jsonl, MAX_RECORD_BYTES, Span, TAIL_WINDOWS};
use crate::{Conversation, Hidden, StoreError, record};

#[derive(Default)]
struct Facts {
    header: Value,
    summary: Option<String>,
    prompt: Option<String>,
    has_message: bool,
    time: Option<i64>,
    model: Option<String>,
}

/// `None` for a blank file.
pub(super) fn summarise(path: &Path) -> Result<Option<Conversation>, StoreError> {
    let (mut file, mut facts) = (Jsonl::open(path)?, Facts::default());
    if file.advance()?.is_none() {
        return Ok(None);
    }
    match log::document(path)? {
        Some(document) => facts.of_document(&document, &mut file)?,
        None => facts.of_log(&mut file)?,
    }
    let text = |key: &str| facts.header[key].as_str();
    let id =
        text("sessionId").ok_or_else(|| StoreError::NoHeader { path: path.into(), agent: "Gemini CLI" })?;
    let is_subagent = text("kind") == Some("subagent");
    // A subagent's summary is its result.
    let summary = facts.summary.as_deref().or(text("summary")).filter(|_| !is_subagent).and_then(not_blank);
    Ok(Some(Conversation {
        id: id.into(),
        title: summary.or(facts.prompt).unwrap_or_default(),
        cwd_hash: text("projectHash").map(Into::into),
        created_at: text("startTime").and_then(epoch_millis),
        updated_at: facts.time.or(text("lastUpdated").and_then(epoch_millis)).unwrap_or(file.modified_at()),
        model: facts.model,
        hidden: is_subagent.then_some(Hidden::Subagent).or((!facts.has_message).then_some(Hidden::Empty)),
        ..Conversation::default()
    }))
}

impl Facts {
    fn of_document(&mut self, document: &Layout, file: &mut Jsonl) -> Result<(), StoreError> {
        let fits = |span: &&Span| span.len <= MAX_RECORD_BYTES;
        let mut header = Map::new();
        for (key, span) in document.fields.iter().filter(|(_, span)| fits(&span)) {
            header.insert(key.clone(), record::parse(file.load(*span)?).unwrap_or_default());
        }
        self.header = header.into();
        for span in document.items.iter().filter(fits) {
            if self.note_first(&record::parse(file.load(*span)?).unwrap_or_default()) {
                break;
            }
        }
        for span in document.items.iter().rev().filter(fits) {
            if self.note_last(file.load(*span)?) {
                break;
            }
        }
        Ok(())
    }

    fn of_log(&mut self, file: &mut Jsonl) -> Result<(), StoreError> {
        self.header = record::parse(file.record()).unwrap_or_default();
        let marker = Finder::new(r#""summary""#);
        while file.advance()?.is_some() {
            if self.prompt.is_none() {
                let line: Value = record::parse(file.record()).unwrap_or_default();
                let messages = line["$set"]["messages"].as_array().into_iter().flatten().chain([&line]);
                for message in messages.filter_map(|it| Message::deserialize(it).ok()) {
                    if self.note_first(&message) {
                        break;
                    }
                }
            }
            if marker.find(file.record()).is_some() {
                let set = record::parse::<Line>(file.record()).ok().and_then(|line| line.set);
                self.summary = set.and_then(|set| set.summary).or(self.summary.take());
            }
        }
        for window in TAIL_WINDOWS {
            if file.last_records(window)?.any(|record| self.note_last(record)) || window >= file.len() {
                break;
            }
        }
        Ok(())
    }

    /// Called on messages from the first onward. Returns true once the first prompt is found.
    fn note_first(&mut self, message: &Message) -> bool {
        let role = message.role();
        self.has_message |= matches!(role, Role::Prompt | Role::Reply);
        if role == Role::Prompt {
            let typed = message.typed(&mut LeftOut::default());
            self.prompt = prompt_title(&typed);
        }
        self.prompt.is_some()
    }

    /// Called on records from the last backward. Returns true once the time and the model are found.
    fn note_last(&mut self, record: &[u8]) -> bool {
        if self.time.is_some() && !record::mentions(record, r#""model""#) {
            return false;
        }
        let message = record::parse::<Message>(record).unwrap_or_default();
        if matches!(message.role(), Role::Prompt | Role::Reply) {
            self.time = self.time.or(message.time());
            self.model = self.model.take().or(message.model);
        }
        self.time.is_some() && self.model.is_some()
    }
}
