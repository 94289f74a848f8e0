//! A session's row, from the two ends of its file, by the rules of Claude Code's own `/resume` picker.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;

use gangway_transcript::json;
use serde::Deserialize;

use super::index::Index;
use super::prompt::{self, Text};
use super::record::{Author, Record, SYNTHETIC_MODEL};
use super::{SUBAGENT_PREFIX, session_of};
use crate::conversation::epoch_millis;
use crate::jsonl::{Jsonl, TAIL_WINDOWS};
use crate::reading::Records;
use crate::{Conversation, Hidden, StoreError, file, record};

/// The picker looks for titles this far from each end, and Claude Code repeats them to keep them in reach.
const HEAD_WINDOW: u64 = 64 << 10;
const PROMPT_TITLE_CHARS: usize = 200;
const LONGEST_LABEL_LINE: usize = 8 << 10;
/// Commands whose arguments say nothing of a conversation's topic, and so make no title.
const SETTING_COMMANDS: [&str; 4] = ["/model", "/effort", "/permissions", "/config"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    uuid: Option<String>,
    session_id: Option<String>,
    leaf_uuid: Option<String>,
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

/// Tells a session's lines from those that other sessions wrote into its file.
#[derive(Default)]
struct Ownership<'a> {
    session: &'a str,
    has_other_line: bool,
    /// The uuids in other sessions' separate trees. Finding them reads the whole file, so this is set only for a file
    /// that mixes sessions.
    unrelated: Option<HashSet<String>>,
}

impl Ownership<'_> {
    fn admits(&mut self, line: &Line) -> bool {
        let is_own = line.session_id.as_deref().is_none_or(|id| id == self.session);
        self.has_other_line |= !is_own;
        let Some(unrelated) = &self.unrelated else { return true };
        line.uuid.as_ref().map_or(is_own, |uuid| !unrelated.contains(uuid))
    }

    fn find_unrelated(&mut self, path: &Path) -> Result<(), StoreError> {
        let observer = &mut |_| ControlFlow::Continue(());
        let index = Index::build(&mut Records::open(path, observer)?, self.session)?;
        // A renamed file has no line with its new id, so all of its lines count as its own.
        self.unrelated =
            index.has_own_message.then(|| index.unrelated_nodes().into_values().map(Into::into).collect());
        Ok(())
    }
}

/// Titles and other metadata, from lines outside the message chain. The latest value of each wins.
#[derive(Default)]
struct Labels {
    custom_title: Option<String>,
    ai_title: Option<String>,
    last_prompt: Option<String>,
    /// In file order, each with the uuid of the last line that it summarises.
    summaries: Vec<(String, Option<String>)>,
    relocated_cwd: Option<String>,
}

impl Labels {
    /// A quick check that avoids parsing most of a file once only labels are wanted.
    fn may_be_in(record: &[u8]) -> bool {
        record.len() <= LONGEST_LABEL_LINE && !record.starts_with(br#"{"parentUuid""#)
    }

    fn take_from(line: &mut Line) -> Self {
        let summary = line.summary.take().filter(|_| line.kind == "summary");
        Self {
            custom_title: line.custom_title.take(),
            ai_title: line.ai_title.take(),
            last_prompt: line.last_prompt.take(),
            summaries: summary.map(|text| (text, line.leaf_uuid.take())).into_iter().collect(),
            relocated_cwd: line.relocated_cwd.take(),
        }
    }

    fn over(self, mut earlier: Self) -> Self {
        earlier.summaries.extend(self.summaries);
        Self {
            custom_title: self.custom_title.or(earlier.custom_title),
            ai_title: self.ai_title.or(earlier.ai_title),
            last_prompt: self.last_prompt.or(earlier.last_prompt),
            summaries: earlier.summaries,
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
    /// The first slash command whose arguments can serve as a title.
    first_request: Option<String>,
    first_command: Option<String>,
}

impl Head {
    /// Reads past [`HEAD_WINDOW`] if needed to reach the first message, which a pasted image can make any size.
    fn read(file: &mut Jsonl, ownership: &mut Ownership) -> Result<Self, StoreError> {
        let mut head = Self::default();
        while let Some(span) = file.advance()? {
            let record = file.record();
            if (head.first_prompt.is_none() || Labels::may_be_in(record))
                && let Ok(mut line) = json::from_slice::<Line>(record)
                && ownership.admits(&line)
            {
                head.labels = Labels::take_from(&mut line).over(head.labels);
                head.has_message |= line.is_message();
                if head.first_prompt.is_none() && line.kind == "user" && line.is_compact_summary != Some(true)
                {
                    head.note_prompt(record::parse(record).unwrap_or_default());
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
                Text::SlashCommand(command) => {
                    let name = command.split_whitespace().next().unwrap_or_default();
                    if name != command && !SETTING_COMMANDS.contains(&name) {
                        self.first_request.get_or_insert(one_line(&command));
                    }
                    self.first_command.get_or_insert(one_line(&command));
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
    fn read(file: &mut Jsonl, ownership: &mut Ownership) -> Result<Self, StoreError> {
        let mut tail = Self::default();
        for window in TAIL_WINDOWS {
            for record in file.last_records(window)? {
                let may_name_model = || tail.model.is_none() && record::mentions(record, r#""model""#);
                if tail.last_message.is_some() && !may_name_model() && !Labels::may_be_in(record) {
                    continue;
                }
                let Ok(mut line) = json::from_slice::<Line>(record) else { continue };
                if !ownership.admits(&line) {
                    continue;
                }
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
    let mut ownership = Ownership { session: session_of(&id), ..Ownership::default() };
    let (mut head, mut tail) =
        (Head::read(&mut file, &mut ownership)?, Tail::read(&mut file, &mut ownership)?);
    if ownership.has_other_line {
        ownership.find_unrelated(path)?;
        file.skip_to(0)?;
        (head, tail) = (Head::read(&mut file, &mut ownership)?, Tail::read(&mut file, &mut ownership)?);
    }
    let (first, last) = (head.first_chained.unwrap_or_default(), tail.last_message.unwrap_or_default());

    tail.labels.custom_title = tail.labels.custom_title.or_else(|| title_beside(path));
    let labels = tail.labels.over(head.labels);
    let name = labels.custom_title.clone().filter(|name| !name.is_empty());
    let first_of = |titles: [Option<String>; 3]| titles.into_iter().flatten().find(|title| !title.is_empty());
    let labelled = match first_of([labels.custom_title, labels.ai_title, labels.last_prompt]) {
        None => own_summary(labels.summaries, &mut file, &mut ownership)?.filter(|title| !title.is_empty()),
        title => title,
    };
    let title = labelled.or(first_of([head.first_prompt, head.first_request, head.first_command]));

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

/// Claude Code writes summaries of earlier sessions into a later one's file. Only those of this file's lines count.
fn own_summary(
    summaries: Vec<(String, Option<String>)>,
    file: &mut Jsonl,
    ownership: &mut Ownership,
) -> Result<Option<String>, StoreError> {
    let mut elsewhere: HashSet<_> = summaries.iter().filter_map(|(_, leaf)| leaf.clone()).collect();
    file.skip_to(0)?;
    while !elsewhere.is_empty() && file.advance()?.is_some() {
        let line = json::from_slice::<Line>(file.record()).ok().filter(|line| ownership.admits(line));
        if let Some(uuid) = line.and_then(|line| line.uuid) {
            elsewhere.remove(&uuid);
        }
    }
    let is_here = |leaf: &Option<String>| leaf.as_ref().is_none_or(|leaf| !elsewhere.contains(leaf));
    Ok(summaries.into_iter().rfind(|(_, leaf)| is_here(leaf)).map(|(text, _)| text))
}

/// The title in `custom-title.json`. Errors are ignored: most sessions have no such file.
fn title_beside(transcript: &Path) -> Option<String> {
    let bytes = file::read_small(&transcript.with_extension("").join("custom-title.json"));
    json::from_slice::<Line>(&bytes).ok()?.custom_title
}
