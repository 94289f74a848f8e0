//! The second pass: turns the live messages into entries, with each call and each result once.

use gangway_transcript::{Block, Body, Compaction, Cutoff, Entry, LeftOut, Note, Reason, Response, ToolCall};
use serde_json::Value;

use super::message::{self, Message, Role, is_response, parts};
use super::replay::Step;
use super::tools;
use crate::StoreError;
use crate::reading::{Output, Records};

const CANCELLED: &str = "Request cancelled.";
/// The placeholder for an old result that Gemini CLI no longer sends to its model.
const MASKED: &str = "<tool_output_masked>";

pub(super) fn emit(steps: &[Step], records: &mut Records, mut output: Output) -> Result<(), StoreError> {
    let (mut reader, spans) = (Reader::default(), steps.iter().map(|step| (step.span, step.update)));
    records.load_amended(spans, |position, mut message: Message, update, left_out| {
        if let Some(update) = update {
            apply(update, &mut message);
        }
        let kept_from = steps[position].kept_from.and_then(|step| output.first_entry_from(step));
        for (nth, body) in reader.bodies(&message, kept_from, left_out).into_iter().enumerate() {
            output.push(position, Entry { id: format!("{}:{nth}", message.id), time: message.time(), body });
        }
        output.flow()
    })
}

fn apply(update: Message, message: &mut Message) {
    if !update.content.is_null() {
        message.content = update.content;
    }
    for changed in parts(&update.tool_calls).iter().filter(|call| !call["result"].is_null()) {
        let mut calls = message.tool_calls.as_array_mut().into_iter().flatten();
        if let Some(call) = calls.find(|call| call.is_object() && call["id"] == changed["id"])
            && (call["result"].is_null() || !changed["result"].to_string().contains(MASKED))
        {
            call["result"] = changed["result"].clone();
        }
    }
}

#[derive(Default)]
struct Reader {
    /// The latest response's calls that lack a result.
    unanswered: Vec<ToolCall>,
    /// The model owes an answer.
    is_open: bool,
}

impl Reader {
    fn bodies(&mut self, message: &Message, kept_from: Option<String>, left_out: &mut LeftOut) -> Vec<Body> {
        let note =
            |seen_by_model| Body::Note(Note { blocks: vec![Block::Text(message.text())], seen_by_model });
        let body = match message.role() {
            Role::Reply => return self.response(message, left_out),
            Role::Results => return self.results(parts(&message.content), false),
            Role::Prompt => {
                self.is_open = true;
                let briefing = message
                    .briefing()
                    .map(|text| Note { blocks: vec![Block::Text(text.into())], seen_by_model: true });
                return briefing
                    .map(Body::Note)
                    .into_iter()
                    .chain([Body::User(message.typed(left_out))])
                    .collect();
            }
            Role::Snapshot => Body::Compaction(Compaction { summary: message.text(), kept_from }),
            Role::Command => note(true),
            Role::Notice if message.text().trim().is_empty() => return Vec::new(),
            Role::Notice if self.is_open && (message.kind == "error" || message.text() == CANCELLED) => {
                self.is_open = false;
                let failed = (message.kind == "error").then(|| Cutoff::Failed { message: message.text() });
                Body::Cutoff(failed.unwrap_or(Cutoff::Interrupted))
            }
            Role::Notice => note(false),
            role @ (Role::Injected | Role::Unknown) => {
                if message.kind == "user" {
                    left_out.withdrawn.insert(format!("{}:0", message.id));
                }
                left_out.count(if role == Role::Injected { Reason::System } else { Reason::UnknownRecord });
                return Vec::new();
            }
        };
        vec![body]
    }

    /// On resuming, Gemini CLI copies thoughts and calls into the content. Those copies are used only if the message's
    /// own `thoughts` or `toolCalls` are empty.
    fn response(&mut self, message: &Message, left_out: &mut LeftOut) -> Vec<Body> {
        let (thoughts, recorded) = (parts(&message.thoughts), parts(&message.tool_calls));
        let mut blocks: Vec<_> = thoughts.iter().map(thought).collect();
        self.unanswered = recorded.iter().map(tools::call).collect();
        for part in parts(&message.content) {
            match (part.get("functionCall"), message::block(part)) {
                (Some(call), _) if recorded.is_empty() => self.unanswered.push(tools::call(call)),
                (Some(_), _) => {}
                (_, Ok(Block::Reasoning(_))) if !thoughts.is_empty() => {}
                (_, Ok(block)) => blocks.push(block),
                (_, Err(reason)) => left_out.count(reason),
            }
        }
        blocks.extend(self.unanswered.iter().cloned().map(Block::ToolCall));
        self.is_open = !self.unanswered.is_empty();
        let response = Response {
            blocks,
            model: message.model.clone(),
            usage: message.usage(),
            last_record: Some(message.id.clone()),
            is_unfinished: false,
        };
        let mut bodies = vec![Body::Assistant(response)];
        for call in recorded {
            let (result, failed) =
                (parts(&call["result"]), call["status"] == "error" || call["status"] == "cancelled");
            // With parallel calls, each call's `result` may hold the responses to all of them.
            let is_own = |part: &Value| part["functionResponse"]["id"] == call["id"];
            let own = &result[result.iter().position(is_own).unwrap_or(0)..];
            let len = own.iter().skip(1).take_while(|part| !is_response(part)).count() + 1;
            bodies.extend(self.results(&own[..len.min(own.len())], failed));
        }
        bodies
    }

    /// Each `functionResponse` part is one result, and the parts that follow it are its images.
    fn results(&mut self, parts: &[Value], failed: bool) -> Vec<Body> {
        let result = |parts: &[Value]| {
            let response = parts[0].get("functionResponse")?;
            let is_call = |call: &ToolCall| {
                response["id"].as_str().map_or(response["name"] == call.name, |id| id == call.id)
            };
            let call = self.unanswered.remove(self.unanswered.iter().position(is_call)?);
            Some(Body::ToolResult(tools::result(call, response, &parts[1..], failed)))
        };
        parts.chunk_by(|_, next| !is_response(next)).filter_map(result).collect()
    }
}

fn thought(thought: &Value) -> Block {
    let description = thought["description"].as_str().unwrap_or_default();
    Block::Reasoning(match thought["subject"].as_str().filter(|subject| !subject.is_empty()) {
        Some(subject) => format!("**{subject}** {description}"),
        None => description.into(),
    })
}
