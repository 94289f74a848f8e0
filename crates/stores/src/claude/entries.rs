//! The second pass: turns the live lines into entries.

use std::collections::HashMap;
use std::ops::ControlFlow;

use gangway_transcript::{Action, Block, Body, Compaction, Cutoff, Entry, LeftOut, Note, Reason};

use super::branch::Step;
use super::prompt::{self, Text};
use super::record::{Author, Record};
use super::response;
use crate::StoreError;
use crate::reading::{Output, Records};

pub(super) fn emit(steps: &[Step], records: &mut Records, mut output: Output) -> Result<(), StoreError> {
    let (mut reader, mut position, mut lines) = (Reader::default(), 0, Vec::new());
    records.load_all(steps.iter().flat_map(Step::spans).copied(), |line, left_out| {
        lines.push(line);
        if lines.len() < steps[position].spans().len() {
            return ControlFlow::Continue(());
        }
        let mut lines = lines.drain(..).flatten();
        let entries = match &steps[position] {
            Step::Response(_) => reader.response(lines, left_out),
            Step::Input(_) => lines.next().map(|line| reader.input(line, left_out)).unwrap_or_default(),
            Step::Summary { kept_from, .. } => {
                let kept_from = kept_from.and_then(|step| output.first_entry_from(step));
                lines.next().map(|line| summary(line, kept_from)).unwrap_or_default()
            }
        };
        for entry in entries {
            output.push(position, entry);
        }
        position += 1;
        output.flow()
    })
}

fn summary(mut line: Record, kept_from: Option<String>) -> Vec<Entry> {
    let summary = line.take_content().texts().collect::<Vec<_>>().join("\n");
    entries_of(&line, vec![Body::Compaction(Compaction { summary, kept_from })])
}

/// The state that earlier lines leave for reading later ones.
#[derive(Default)]
struct Reader {
    /// The latest response's calls, by id.
    actions: HashMap<String, Action>,
    /// A hidden line right after a slash command is what the command expanded to.
    after_slash_command: bool,
}

impl Reader {
    fn response(&mut self, lines: impl Iterator<Item = Record>, left_out: &mut LeftOut) -> Vec<Entry> {
        let entries = response::entries(lines, left_out);
        self.after_slash_command = false;
        self.actions.clear();
        for entry in &entries {
            let Body::Assistant(response) = &entry.body else { continue };
            let calls = response.blocks.iter().filter_map(Block::as_call);
            self.actions.extend(calls.filter_map(|call| Some((call.id.clone(), call.action.clone()?))));
        }
        entries
    }

    fn input(&mut self, mut line: Record, left_out: &mut LeftOut) -> Vec<Entry> {
        let mut content = line.take_content();
        // A command's structured output only repeats its text, and is the bulk of most files.
        let is_needed = self.actions.values().any(|action| !matches!(action, Action::Shell { .. }));
        let structured = line
            .tool_use_result
            .take()
            .filter(|_| is_needed)
            .and_then(|raw| crate::record::parse(raw.get().as_bytes()).ok());
        let results = content.take_results(structured.as_ref(), |id| self.actions.get(id), left_out);
        let mut bodies: Vec<_> = results.into_iter().map(Body::ToolResult).collect();

        let is_expansion = std::mem::take(&mut self.after_slash_command);
        let author = match line.author() {
            Author::Harness if is_expansion => Author::Other,
            Author::Harness => {
                left_out.count(Reason::System);
                return entries_of(&line, bodies);
            }
            author => author,
        };
        for block in content.into_blocks(left_out) {
            let Block::Text(text) = block else {
                append(&mut bodies, author, block);
                continue;
            };
            let rest = prompt::without_injected(&text).inspect(|_| left_out.count(Reason::System));
            let (author, text) = match prompt::classify(rest.unwrap_or(&text)) {
                Text::Words("") if rest.is_some() => continue,
                Text::Words(words) => (author, words.into()),
                Text::SlashCommand(command) => {
                    self.after_slash_command = true;
                    (author, command)
                }
                Text::ShellCommand(command) => (author, format!("!{command}")),
                Text::Output(output) => (Author::Other, output),
                Text::Notification(notification) => (Author::Other, notification.into()),
                Text::Interrupt => {
                    bodies.push(Body::Cutoff(Cutoff::Interrupted));
                    continue;
                }
            };
            append(&mut bodies, author, Block::Text(text));
        }
        entries_of(&line, bodies)
    }
}

/// Adds a block to the last body if that has the same author, and else starts a new one.
fn append(bodies: &mut Vec<Body>, author: Author, block: Block) {
    match (bodies.last_mut(), author == Author::Person) {
        (Some(Body::User(blocks)), true) | (Some(Body::Note(Note { blocks, .. })), false) => {
            blocks.push(block)
        }
        (_, true) => bodies.push(Body::User(vec![block])),
        (_, false) => bodies.push(Body::Note(Note { blocks: vec![block], seen_by_model: true })),
    }
}

fn entries_of(line: &Record, bodies: Vec<Body>) -> Vec<Entry> {
    let id = |nth| if nth == 0 { line.uuid.clone() } else { format!("{}:{nth}", line.uuid) };
    bodies.into_iter().enumerate().map(|(nth, body)| Entry { id: id(nth), time: line.time(), body }).collect()
}
