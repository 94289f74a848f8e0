//! The lines of one response as entries.
//!
//! After a server-side tool call, the API continues the same response. In a transcript, a result must come after the
//! response that made the call, so the response is split into pieces at such results.

use std::collections::HashSet;

use gangway_claude_message::ResponsePart;
use gangway_transcript::{Block, Body, Cutoff, Entry, LeftOut, Reason, Response, ToolResult};

use super::record::{Record, SYNTHETIC_MODEL};

pub(super) fn entries(lines: impl Iterator<Item = Record>, left_out: &mut LeftOut) -> Vec<Entry> {
    let mut lines = lines.peekable();
    let Some(first) = lines.peek() else { return Vec::new() };
    let (id, time, failed) = (first.uuid.clone(), first.time(), first.is_api_error_message == Some(true));
    let (mut response, mut parts) = (Response::default(), Vec::new());
    for line in lines {
        let message = line.message.unwrap_or_default();
        response.is_unfinished = message.is_unfinished();
        parts.extend(message.content.into_response_parts(left_out));
        response.model = message.model.or(response.model);
        // Earlier lines hold a provisional output count.
        response.usage = message.usage.map(Into::into).or(response.usage);
        response.last_record = Some(line.uuid);
    }
    // Reasoning has a line of its own, with the whole response's stop reason, so more lines are still to come.
    response.is_unfinished |= matches!(parts.last(), Some(ResponsePart::Block(Block::Reasoning(_))));

    if failed {
        let texts = parts.iter().filter_map(|part| match part {
            ResponsePart::Block(block) => block.as_text(),
            _ => None,
        });
        let message = texts.collect::<Vec<_>>().join("\n");
        return vec![Entry { id, time, body: Body::Cutoff(Cutoff::Failed { message }) }];
    }
    if response.model.as_deref() == Some(SYNTHETIC_MODEL) {
        left_out.count(Reason::System);
        return Vec::new();
    }
    let mut pieces = Pieces { id, time, model: response.model.clone(), ..Pieces::default() };
    for part in parts {
        pieces.push(part);
    }
    pieces.finish(response, left_out)
}

#[derive(Default)]
struct Pieces {
    id: String,
    time: Option<i64>,
    model: Option<String>,
    done: Vec<Entry>,
    blocks: Vec<Block>,
    /// Calls that Claude Code runs itself, moved here from earlier pieces because their results follow the last piece.
    carried: Vec<Block>,
    server_calls: Vec<Block>,
    unanswered: HashSet<String>,
    results: Vec<ToolResult>,
}

impl Pieces {
    fn push(&mut self, part: ResponsePart) {
        if !self.results.is_empty() && self.unanswered.is_empty() {
            self.carried.extend(self.blocks.extract_if(.., |block| block.as_call().is_some()));
            let response = Response { model: self.model.clone(), is_unfinished: true, ..Response::default() };
            self.cut(self.piece_id(), response);
        }
        match part {
            ResponsePart::Block(block) => self.blocks.push(block),
            ResponsePart::ServerCall(call) => {
                self.unanswered.insert(call.id.clone());
                self.server_calls.push(Block::ToolCall(call));
            }
            ResponsePart::ServerResult(result) if self.unanswered.remove(&result.call_id) => {
                self.results.push(result)
            }
            // The call for this result was at the end of the previous response.
            ResponsePart::ServerResult(result) => self.add(self.piece_id(), Body::ToolResult(result)),
        }
    }

    /// The last piece has the response's own id, under which earlier releases imported all of its text.
    fn finish(mut self, response: Response, left_out: &mut LeftOut) -> Vec<Entry> {
        self.blocks.splice(..0, std::mem::take(&mut self.carried));
        let may_continue =
            !self.server_calls.is_empty() && self.blocks.iter().all(|it| it.as_call().is_none());
        if may_continue {
            left_out.withdrawn.insert(self.id.clone());
        }
        self.cut(if may_continue { self.piece_id() } else { self.id.clone() }, response);
        self.done
    }

    fn cut(&mut self, id: String, response: Response) {
        let mut blocks = std::mem::take(&mut self.blocks);
        blocks.append(&mut self.server_calls);
        self.add(id, Body::Assistant(Response { blocks, ..response }));
        for result in std::mem::take(&mut self.results) {
            self.add(self.piece_id(), Body::ToolResult(result));
        }
    }

    fn add(&mut self, id: String, body: Body) {
        self.done.push(Entry { id, time: self.time, body });
    }

    fn piece_id(&self) -> String {
        format!("{}:{}", self.id, self.done.len())
    }
}
