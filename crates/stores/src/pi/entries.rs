//! The second pass: turns the live lines into entries, as pi's model saw them.

use std::collections::HashMap;

use gangway_transcript::{
    Action, Block, Body, Compaction, Cutoff, Entry, LeftOut, Note, Outcome, Reason, Response, ToolResult,
};
use serde::Deserialize;
use serde_json::Value;

use super::branch::Step;
use super::message::{self, Message};
use super::{SUMMARY_START, prompt, tools};
use crate::StoreError;
use crate::conversation::epoch_millis;
use crate::reading::{Output, Records};

/// What pi puts before a branch's summary when it sends that to its model.
const BRANCH_SUMMARY_START: &str =
    "The following is a summary of a branch that this conversation came back from:";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    #[serde(rename = "type")]
    kind: String,
    id: Option<String>,
    timestamp: Option<String>,
    message: Message,
    summary: String,
    // A `custom_message` has these two in place of a message.
    content: Value,
    display: Option<bool>,
}

/// Changes a message for the model alone. Without a replacement, the model no longer sees it.
#[derive(Deserialize)]
struct ContextEdit {
    replacement: Option<Replacement>,
}

#[derive(Deserialize)]
struct Replacement {
    content: Value,
}

pub(super) fn emit(steps: &[Step], records: &mut Records, mut output: Output) -> Result<(), StoreError> {
    let (mut actions, spans) = (HashMap::new(), steps.iter().map(|step| (step.span, step.edit)));
    records.load_amended(spans, |position, mut record: Record, edit: Option<ContextEdit>, left_out| {
        let (step, time) = (&steps[position], record.timestamp.as_deref().and_then(epoch_millis));
        let is_hidden = edit.as_ref().is_some_and(|edit| edit.replacement.is_none());
        if let Some(replacement) = edit.and_then(|edit| edit.replacement) {
            left_out.count(Reason::AbandonedBranch);
            if record.kind == "custom_message" {
                record.content = replacement.content;
            } else {
                record.message.content = replacement.content;
            }
            record.message.details = Value::Null;
        }
        let kept_from = step.kept_from.and_then(|step| output.first_entry_from(step));
        let mut bodies = bodies(record, kept_from, &mut actions, left_out);
        if is_hidden {
            bodies = bodies.into_iter().filter_map(|body| unseen(body, left_out)).collect();
        }

        for (nth, body) in bodies.into_iter().enumerate() {
            // Not pi's own id: version 1 has none, and gets random ones when pi next opens the file.
            let id = format!("{}-{}-{nth}", time.unwrap_or(0), step.number);
            let id = if step.span.is_salvaged { format!("{id}+") } else { id };
            output.push(position, Entry { id, time, body });
        }
        output.flow()
    })
}

/// `actions` holds the latest response's calls, by id.
fn bodies(
    record: Record,
    kept_from: Option<String>,
    actions: &mut HashMap<String, Action>,
    left_out: &mut LeftOut,
) -> Vec<Body> {
    let Record { kind, id, message, summary, content, display, .. } = record;
    let note = |text, seen_by_model| Ok(Body::Note(Note { blocks: vec![Block::Text(text)], seen_by_model }));
    let body = match (kind.as_str(), message.role.as_str()) {
        ("compaction" | "branch_summary", _) if summary.trim().is_empty() => Err(Reason::EmptyMessage),
        ("compaction", _) => {
            let summary = format!("{SUMMARY_START}{summary}\n</summary>");
            Ok(Body::Compaction(Compaction { summary, kept_from }))
        }
        ("branch_summary", _) => {
            note(format!("{BRANCH_SUMMARY_START}\n\n<summary>\n{summary}</summary>"), true)
        }
        ("custom_message", _) => from_extension(content, display, left_out),
        (_, "custom" | "hookMessage") => from_extension(message.content, message.display, left_out),
        (_, "user") => Ok(Body::User(prompt::typed(message.content, left_out))),
        (_, "assistant") => return response(message, id, actions, left_out),
        (_, "toolResult") => Ok(Body::ToolResult(result(message, actions, left_out))),
        (_, "bashExecution") => note(message.shell_report(), message.exclude_from_context != Some(true)),
        (_, "system") => Err(Reason::System),
        _ => Err(Reason::UnknownRecord),
    };
    body.map_err(|reason| left_out.count(reason)).into_iter().collect()
}

/// A message that pi does not display is injected context.
fn from_extension(content: Value, display: Option<bool>, left_out: &mut LeftOut) -> Result<Body, Reason> {
    if display == Some(false) {
        return Err(Reason::System);
    }
    Ok(Body::Note(Note { blocks: message::blocks(content, left_out), seen_by_model: true }))
}

fn response(
    message: Message,
    last_record: Option<String>,
    actions: &mut HashMap<String, Action>,
    left_out: &mut LeftOut,
) -> Vec<Body> {
    let mut blocks = message::blocks(message.content, left_out);
    for block in &mut blocks {
        tools::draw_powershell(block);
    }
    actions.clear();
    let calls = blocks.iter().filter_map(Block::as_call);
    actions.extend(calls.filter_map(|call| Some((call.id.clone(), call.action.clone()?))));
    let cutoff = match message.stop_reason.as_deref() {
        Some("aborted") => Some(Cutoff::Interrupted),
        Some("error") => Some(Cutoff::Failed { message: message.error_message.unwrap_or_default() }),
        _ => None,
    };
    let response = Response {
        blocks,
        model: message.model,
        usage: message.usage.map(Into::into),
        last_record,
        is_unfinished: false,
    };
    let said = (cutoff.is_none() || !response.blocks.is_empty()).then_some(Body::Assistant(response));
    said.into_iter().chain(cutoff.map(Body::Cutoff)).collect()
}

fn result(message: Message, actions: &HashMap<String, Action>, left_out: &mut LeftOut) -> ToolResult {
    let call_id = message.tool_call_id.unwrap_or_default();
    let blocks = message::blocks(message.content, left_out);
    let outcome = Outcome::of(message.is_error != Some(true));
    let detail =
        actions.get(&call_id).and_then(|action| tools::detail(action, outcome, &blocks, &message.details));
    ToolResult { call_id, blocks, outcome, detail }
}

/// Turns a message that was hidden from the model into a note for the person. pi hides each attempt that it retries.
fn unseen(body: Body, left_out: &mut LeftOut) -> Option<Body> {
    let mut blocks = match body {
        Body::User(blocks)
        | Body::Assistant(Response { blocks, .. })
        | Body::ToolResult(ToolResult { blocks, .. })
        | Body::Note(Note { blocks, .. }) => blocks,
        Body::Compaction(_) => return Some(body),
        Body::Cutoff(_) => Vec::new(),
    };
    let stored = blocks.len();
    blocks.retain(|block| matches!(block, Block::Text(_) | Block::Image(_)));
    if blocks.is_empty() || blocks.len() < stored {
        left_out.count(Reason::AbandonedBranch);
    }
    (!blocks.is_empty()).then_some(Body::Note(Note { blocks, seen_by_model: false }))
}
