//! Turns a session's messages into entries, up to where it was undone.

use std::collections::HashMap;
use std::ops::ControlFlow;

use gangway_transcript::{
    Block, Body, Compaction, Cutoff, Entry, Image, LeftOut, Note, Reason, Response, Sink, ToolResult, Usage,
    json,
};
use serde_json::Value;

use super::database::model_of;
use super::{Session, StoredMessage, tools, v1, v2};
use crate::reading::{Meter, Output, parse};
use crate::{Observer, StoreError};

const REPORT_EVERY_MESSAGES: u64 = 100;
const BLOB_HASH_CHARS: usize = 64;

pub(super) fn emit(
    session: &dyn Session,
    observer: &mut Observer,
    sink: &mut Sink,
) -> Result<LeftOut, StoreError> {
    let mut meter = Meter::new(observer, session.message_count(), REPORT_EVERY_MESSAGES);
    let mut reader = Reader {
        session,
        left_out: LeftOut::default(),
        tail_start: None,
        runs_command: false,
        is_cut_off: false,
    };
    let (mut output, mut positions, mut reported) = (Output::new(sink), HashMap::new(), Ok(()));
    let (revert, mut is_undone) = (session.revert(), false);
    session.each_message(&mut |mut stored| {
        let position = positions.len();
        positions.insert(stored.id.clone(), position);
        reported = meter.report(position as u64);
        let is_cut = revert["messageID"] == stored.id;
        let kept_parts = stored.parts.iter().position(|(id, _)| is_cut && revert["partID"] == *id);
        if is_undone || (is_cut && kept_parts.is_none()) {
            reader.left_out.count(Reason::AbandonedBranch);
        } else if reported.is_ok() {
            reader.left_out.add(Reason::AbandonedBranch, kept_parts.is_some().into());
            stored.parts.truncate(kept_parts.unwrap_or(usize::MAX));
            let (time, bodies) = reader.bodies(&stored);
            for (nth, mut body) in bodies.into_iter().enumerate() {
                if let Body::Compaction(Compaction { kept_from, .. }) = &mut body {
                    *kept_from =
                        kept_from.as_ref().and_then(|id| output.first_entry_from(*positions.get(id)?));
                }
                if let Body::Assistant(response) = &mut body {
                    response.last_record = Some(stored.id.clone());
                }
                output.push(position, Entry { id: format!("{}:{nth}", stored.id), time, body });
            }
        }
        is_undone |= is_cut;
        if reported.is_err() || output.flow().is_break() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;
    reported?;
    meter.finish();
    Ok(reader.left_out)
}

/// The reading state that 1.x and 2.x messages share.
pub(super) struct Reader<'a> {
    session: &'a dyn Session,
    pub left_out: LeftOut,
    /// The first message that the coming summary keeps.
    pub tail_start: Option<String>,
    /// The next message records a shell command that the person ran, not a model's response.
    pub runs_command: bool,
    /// The last entry was a cutoff: an interruption or a failure.
    pub is_cut_off: bool,
}

impl Reader<'_> {
    /// In the returned bodies, a compaction's `kept_from` is a message id. The caller turns it into an entry id.
    fn bodies(&mut self, stored: &StoredMessage) -> (Option<i64>, Vec<Body>) {
        let mut read = |bytes: &[u8]| parse::<Value>(bytes, bytes.len() as u64, &mut self.left_out);
        let Some(message) = read(&stored.data) else { return (None, Vec::new()) };
        let parts: Vec<_> = stored.parts.iter().filter_map(|(_, part)| read(part)).collect();
        let bodies = match &stored.kind {
            Some(kind) => v2::bodies(self, kind, &message, &parts),
            None => v1::bodies(self, &message, &parts),
        };
        self.is_cut_off = bodies.last().map_or(self.is_cut_off, |body| matches!(body, Body::Cutoff(_)));
        (message["time"]["created"].as_i64(), bodies)
    }

    pub fn skip(&mut self, reason: Reason) -> Vec<Body> {
        self.left_out.count(reason);
        Vec::new()
    }

    /// The response, the results of its calls, and its failure if it had one.
    pub fn response<'a>(&mut self, message: &Value, parts: impl Iterator<Item = &'a Value>) -> Vec<Body> {
        let (mut blocks, mut results) = (Vec::new(), Vec::new());
        for part in parts {
            let text = part["text"].as_str().unwrap_or_default();
            match part["type"].as_str().unwrap_or_default() {
                "text" => blocks.push(Block::Text(text.into())),
                "reasoning" if text.trim().is_empty() => self.left_out.count(Reason::Private),
                "reasoning" => blocks.push(Block::Reasoning(text.into())),
                "file" => blocks.extend(self.image(part)),
                "tool" => {
                    let call = tools::call(part);
                    results.extend(self.result(&call, &part["state"]).map(Body::ToolResult));
                    blocks.push(Block::ToolCall(call));
                }
                "step-start" | "step-finish" | "patch" | "snapshot" | "retry" => {}
                _ => self.left_out.count(Reason::UnknownBlock),
            }
        }
        let cutoff = cutoff(&message["error"]);
        let is_unfinished = message["time"]["completed"].is_null();
        let response = Response {
            blocks,
            model: model_of(message),
            usage: usage(message),
            last_record: None,
            is_unfinished,
        };
        let said = (cutoff.is_none() || !response.blocks.is_empty()).then_some(Body::Assistant(response));
        said.into_iter().chain(results).chain(cutoff.map(Body::Cutoff)).collect()
    }

    /// `None` for a call that was still running when OpenCode was killed.
    fn result(&mut self, call: &gangway_transcript::ToolCall, state: &Value) -> Option<ToolResult> {
        let failed = state["status"] == "error";
        if !failed && state["status"] != "completed" {
            return None;
        }
        let texts = [&state["output"], &state["error"], &state["error"]["message"]]
            .into_iter()
            .filter_map(Value::as_str);
        let mut blocks: Vec<_> = texts.map(|text| Block::Text(text.into())).collect();
        for part in [&state["content"], &state["attachments"]].into_iter().flat_map(list) {
            blocks.extend(
                part["text"].as_str().map(|text| Block::Text(text.into())).or_else(|| self.image(part)),
            );
        }
        Some(tools::result(call, blocks, failed, &state["metadata"]))
    }

    /// Converts a file part to an image. Any other kind of file is counted as left out.
    pub fn image(&mut self, file: &Value) -> Option<Block> {
        let url = file["url"].as_str().or(file["uri"].as_str()).unwrap_or_default();
        let image = Image::from_data_url(url).or_else(|| {
            let media_type = file["mime"].as_str().filter(|mime| mime.starts_with("image/"))?.into();
            let stored_apart = || self.session.blob(url.get(url.len().checked_sub(BLOB_HASH_CHARS)?..)?);
            Some(Image { media_type, base64: file["data"].as_str().map(Into::into).or_else(stored_apart)? })
        });
        self.left_out.add(Reason::UnknownBlock, image.is_none().into());
        image.map(Block::Image)
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

pub(super) fn note(text: String, seen_by_model: bool) -> Body {
    Body::Note(Note { blocks: vec![Block::Text(text)], seen_by_model })
}

pub(super) fn cutoff(error: &Value) -> Option<Cutoff> {
    if error["name"] == "MessageAbortedError" || error["type"] == "aborted" {
        return Some(Cutoff::Interrupted);
    }
    let message =
        [&error["data"]["message"], &error["message"], &error["name"]].into_iter().find_map(Value::as_str);
    error.is_object().then(|| Cutoff::Failed { message: message.unwrap_or_default().into() })
}

fn usage(message: &Value) -> Option<Usage> {
    let tokens = &message["tokens"];
    // 1.x included reasoning in the output count, until the release that added `total`.
    let is_apart = message["role"].is_null() || !tokens["total"].is_null();
    let count = |value: &Value| json::count(value).unwrap_or(0);
    let usage = Usage {
        input: count(&tokens["input"]),
        output: count(&tokens["output"]).saturating_add(if is_apart {
            count(&tokens["reasoning"])
        } else {
            0
        }),
        cache_read: count(&tokens["cache"]["read"]),
        cache_write: count(&tokens["cache"]["write"]),
    };
    (usage != Usage::default()).then_some(usage)
}
