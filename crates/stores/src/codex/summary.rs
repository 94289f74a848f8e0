//! A thread's row, from the two ends of its file.

use std::ops::ControlFlow;
use std::path::Path;

use gangway_transcript::LeftOut;

use super::history::History;
use super::line::{Line, string};
use super::{content, rollouts};
use crate::conversation::{not_blank, prompt_title};
use crate::jsonl::{Jsonl, TAIL_WINDOWS};
use crate::listing::file_name;
use crate::{Conversation, Hidden, StoreError, record};

/// `None` for a blank file.
pub(super) fn summarise(path: &Path, home: &Path) -> Result<Option<Conversation>, StoreError> {
    let mut file = Jsonl::open(path)?;
    if file.advance()?.is_none() {
        return Ok(None);
    }
    let history = History::of(path, home)?;
    let header = &history.header;
    if header.kind != "session_meta" && header.id.is_none() {
        return Err(StoreError::NoHeader { path: path.into(), agent: "Codex" });
    }
    let (prompt, has_message) = first_prompt(&history)?;
    let tail = Tail::read(&mut file)?;
    let hidden = [
        (
            header.payload.source.get("subagent").or(header.payload.source.get("internal")).is_some(),
            Hidden::Subagent,
        ),
        (!has_message, Hidden::Empty),
        (rollouts::is_archived(path), Hidden::Archived),
        (*header.payload.source == "exec", Hidden::Headless),
    ];
    let id = header.payload.id.as_str().or(header.id.as_deref()).unwrap_or(rollouts::ids(file_name(path)).0);
    Ok(Some(Conversation {
        id: id.into(),
        title: tail.name.or(prompt).unwrap_or_default(),
        cwd: header.payload.cwd.as_str().filter(|cwd| !cwd.is_empty()).map(Into::into),
        created_at: header.time(),
        updated_at: tail.time.or(header.time()).unwrap_or(file.modified_at()),
        model: tail.model,
        hidden: hidden.into_iter().find_map(|(applies, reason)| applies.then_some(reason)),
        ..Conversation::default()
    }))
}

/// The first prompt's text, and whether the thread has any message.
fn first_prompt(history: &History) -> Result<(Option<String>, bool), StoreError> {
    let (mut prompt, mut has_message) = (None, false);
    history.each_line(|record| {
        let line = Line::parse(record).unwrap_or_default();
        let is_answer = line.is_message_from("assistant");
        if line.is_message_from("user") {
            let input = content::input(line.payload, &mut LeftOut::default());
            has_message |= input.is_turn;
            prompt = prompt_title(&input.typed);
        }
        has_message |= is_answer;
        if prompt.is_some() || is_answer { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok((prompt, has_message))
}

#[derive(Default)]
struct Tail {
    time: Option<i64>,
    model: Option<String>,
    name: Option<String>,
}

impl Tail {
    fn read(file: &mut Jsonl) -> Result<Self, StoreError> {
        let mut tail = Self::default();
        if file.is_compressed() {
            while file.advance()?.is_some() {
                tail = Self::of(file.record()).over(tail);
            }
            return Ok(tail);
        }
        for window in TAIL_WINDOWS {
            for record in file.last_records(window)? {
                let is_wanted = |key| record::mentions(record, key);
                if tail.time.is_none() || [r#""model""#, r#""thread_name""#].into_iter().any(is_wanted) {
                    tail = tail.over(Self::of(record));
                }
                if tail.time.is_some() && tail.model.is_some() {
                    return Ok(tail);
                }
            }
            if window >= file.len() {
                break;
            }
        }
        Ok(tail)
    }

    fn of(record: &[u8]) -> Self {
        let mut line = Line::parse(record).unwrap_or_default();
        Self {
            time: line.time().filter(|_| line.kind == "response_item" && line.payload.role != "developer"),
            model: not_blank(&string(line.payload.model.take()))
                .filter(|_| line.kind != "session_meta" && line.kind != "event_msg"),
            name: not_blank(&string(line.payload.thread_name.take())),
        }
    }

    fn over(self, earlier: Self) -> Self {
        Self {
            time: self.time.or(earlier.time),
            model: self.model.or(earlier.model),
            name: self.name.or(earlier.name),
        }
    }
}
