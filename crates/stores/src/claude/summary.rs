//! A session's row, from the two ends of its file, by the rules of Claude Code's own `/resume` picker.

use std::path::Path;

use gangway_transcript::json;
use serde::Deserialize;

use super::SUBAGENT_PREFIX;
use super::prompt::{self, Text};
use super::record::{Author, Record, SYNTHETIC_MODEL};
use crate::conversation::epoch_millis;
use crate::jsonl::{Jsonl, TAIL_WINDOWS};
use crate::{Conversation, Hidden, StoreError};

/// The picker looks for titles this far from each end, and Claude Code repeats them to keep them in reach.
const HEAD_WINDOW: u64 = 64 << 10;
const PROMPT_TITLE_CHARS: usize = 200;
const LONGEST_LABEL_LINE: usize = 8 << 10;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    uuid: Option<String>,
    timestamp: Option<String>,
    cwd: Option<String>,
    entrypoint: Option<String>,
    session_kind: Option<String>,
    nested_session: Option<bool>,
    is_sidechain: Option<bool>,
    is_compact_summary: Option<bool>,
    message: Option<Model>,
    custom_title: Option<String>,
    ai_title: Option<String>,
    last_prompt: Option<String>,
    summary: Option<String>,
    relocated_cwd: Option<String>,
}

#[derive(Deserialize)]
struct Model {
    model: Option<String>,
}

impl Line {
    fn is_message(&self) -> bool {
        matches!(self.kind.as_str(), "user" | "assistant")
    }

    fn time(&self) -> Option<i64> {
        epoch_millis(self.timestamp.as_deref()?)
    }
}

/// What unchained lines say of the session. The latest of each counts.
#[derive(Default)]
struct Labels {
    custom_title: Option<String>,
    ai_title: Option<String>,
    last_prompt: Option<String>,
    summary: Option<String>,
    relocated_cwd: Option<String>,
}

impl Labels {
    /// Spares parsing the bulk of a file once only labels are wanted.
    fn may_be_in(record: &[u8]) -> bool {
        record.len() <= LONGEST_LABEL_LINE && !record.starts_with(br#"{"parentUuid""#)
    }

    fn take_from(line: &mut Line) -> Self {
        Self {
            custom_title: line.custom_title.take(),
            ai_title: line.ai_title.take(),
            last_prompt: line.last_prompt.take(),
            summary: line.summary.take().filter(|_| line.kind == "summary"),
            relocated_cwd: line.relocated_cwd.take(),
        }
    }

    fn over(self, earlier: Self) -> Self {
        Self {
            custom_title: self.custom_title.or(earlier.custom_title),
            ai_title: self.ai_title.or(earlier.ai_title),
            last_prompt: self.last_prompt.or(earlier.last_prompt),
            summary: self.summary.or(earlier.summary),
            relocated_cwd: self.relocated_cwd.or(earlier.relocated_cwd),
        }
    }
}

#[derive(Default)]
struct Head {
    labels: Labels,
    first_chained: Option<Line>,
    has_message: bool,
    first_prompt: Option<String>,
    first_command: Option<String>,
}

impl Head {
    /// Goes past the window for the first message, which a pasted image can make any size.
    fn read(file: &mut Jsonl) -> Result<Self, StoreError> {
        let mut head = Self::default();
        while let Some(span) = file.advance()? {
            let record = file.record();
            if (head.first_prompt.is_none() || Labels::may_be_in(record))
                && let Ok(mut line) = json::from_slice::<Line>(record)
            {
                head.labels = Labels::take_from(&mut line).over(head.labels);
                head.has_message |= line.is_message();
                if head.first_prompt.is_none() && line.kind == "user" && line.is_compact_summary != Some(true)
                {
                    head.note_prompt(json::from_slice(record).unwrap_or_default());
                }
                if head.first_chained.is_none()
                    && line.uuid.is_some()
                    && (line.cwd.is_some() || line.is_message())
                {
                    head.first_chained = Some(line);
                }
            }
            if head.has_message && span.start + span.len >= HEAD_WINDOW {
                break;
            }
        }
        Ok(head)
    }

    fn note_prompt(&mut self, mut record: Record) {
        if record.author() != Author::Person {
            return;
        }
        for text in record.take_content().texts() {
            match prompt::classify(prompt::without_injected(text).unwrap_or(text)) {
                Text::Words(words) if !words.trim().is_empty() => {
                    _ = self.first_prompt.get_or_insert(one_line(words))
                }
                Text::ShellCommand(command) => {
                    _ = self.first_prompt.get_or_insert(one_line(&format!("! {command}")))
                }
                Text::SlashCommand(command) if self.first_command.is_none() => {
                    self.first_command = command.split_whitespace().next().map(str::to_owned);
                }
                _ => {}
            }
        }
    }
}

fn one_line(prompt: &str) -> String {
    let prompt = prompt.trim();
    match prompt.char_indices().nth(PROMPT_TITLE_CHARS) {
        Some((end, _)) => format!("{}…", prompt[..end].trim_end()),
        None => prompt.into(),
    }
    .replace('\n', " ")
}

#[derive(Default)]
struct Tail {
    labels: Labels,
    last_message: Option<Line>,
    model: Option<String>,
}

impl Tail {
    fn read(file: &mut Jsonl) -> Result<Self, StoreError> {
        let mut tail = Self::default();
        for window in TAIL_WINDOWS {
            for record in file.last_records(window)? {
                if tail.model.is_some() && !Labels::may_be_in(record) {
                    continue;
                }
                let Ok(mut line) = json::from_slice::<Line>(record) else { continue };
                tail.labels = tail.labels.over(Labels::take_from(&mut line));
                if line.is_message() {
                    let model = line.message.take().and_then(|message| message.model);
                    tail.model = tail.model.or(model.filter(|model| model != SYNTHETIC_MODEL));
                    tail.last_message.get_or_insert(line);
                }
            }
            if tail.model.is_some() || window >= file.len() {
                break;
            }
        }
        Ok(tail)
    }
}

pub(super) fn summarise(id: String, path: &Path) -> Result<Conversation, StoreError> {
    let mut file = Jsonl::open(path)?;
    let (head, mut tail) = (Head::read(&mut file)?, Tail::read(&mut file)?);
    let (first, last) = (head.first_chained.unwrap_or_default(), tail.last_message.unwrap_or_default());

    tail.labels.custom_title = tail.labels.custom_title.or_else(|| title_beside(path));
    let labels = tail.labels.over(head.labels);
    let name = labels.custom_title.clone().filter(|name| !name.is_empty());
    let titles = [
        labels.custom_title,
        labels.ai_title,
        labels.last_prompt,
        labels.summary,
        head.first_prompt,
        head.first_command,
    ];
    let title = titles.into_iter().flatten().find(|title| !title.is_empty());

    let is_nested = first.nested_session == Some(true) && last.nested_session == Some(true);
    let hidden = if id.contains(SUBAGENT_PREFIX) || first.is_sidechain == Some(true) || is_nested {
        Some(Hidden::Subagent)
    } else if title.is_none() || !head.has_message {
        Some(Hidden::Empty)
    } else if matches!(first.entrypoint.as_deref(), Some("sdk-cli" | "sdk-ts" | "sdk-py"))
        || matches!(first.session_kind.as_deref(), Some("daemon" | "daemon-worker"))
    {
        Some(Hidden::Headless)
    } else {
        None
    };
    Ok(Conversation {
        id,
        title: title.unwrap_or_default(),
        name,
        created_at: first.time(),
        updated_at: last.time().unwrap_or(file.modified_at()),
        cwd: labels.relocated_cwd.or(first.cwd),
        model: tail.model,
        hidden,
        ..Conversation::default()
    })
}

/// Most sessions have no such file, and a row is still right without it.
fn title_beside(transcript: &Path) -> Option<String> {
    let bytes = std::fs::read(transcript.with_extension("").join("custom-title.json")).ok()?;
    json::from_slice::<Line>(&bytes).ok()?.custom_title
}
