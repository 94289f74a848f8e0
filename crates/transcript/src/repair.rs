//! The one pass that makes any history acceptable to any model provider.

mod content;
mod ids;

use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow;

use crate::{Block, Body, Entry, LeftOut, Outcome, Reason, Sink, ToolResult};
pub use content::MAX_RESULT_BYTES;
use ids::{KeepPoints, UniqueIds};

/// The text of a result whose outcome is [`Outcome::Unknown`].
pub const UNKNOWN_OUTCOME: &str = "[Outcome unknown: no result was recorded for this call.]";

/// Passes entries on to a sink, so that:
///
/// - a response with calls is followed at once by one result for each, in call order, and whatever sat
///   between them comes after;
/// - entry ids are unique, and call ids are unique and match `^[a-zA-Z0-9_-]{1,64}$`;
/// - arguments are an object, nothing is empty, and a result's text fits [`MAX_RESULT_BYTES`];
/// - `kept_from` names an earlier entry that is not a result;
/// - times never run backwards.
///
/// It holds back only what follows a response until the last of its results, or the next response.
pub struct Repair<'a> {
    sink: &'a mut Sink<'a>,
    stopped: bool,
    left_out: LeftOut,
    time: Option<i64>,
    entry_ids: UniqueIds,
    call_ids: UniqueIds,
    keep_points: KeepPoints,
    /// Source ids of entries just dropped. A compaction that keeps from one of them keeps from the next entry instead.
    dropped: Vec<String>,
    open: Option<OpenResponse>,
}

/// A response that still lacks some of its results.
struct OpenResponse {
    id: String,
    /// Each call's repaired id, and its result once that has come.
    calls: Vec<(String, Option<Entry>)>,
    /// Positions in `calls` by the source's call id, which a source may use twice.
    unanswered: HashMap<String, VecDeque<usize>>,
    held_back: Vec<Entry>,
}

impl OpenResponse {
    fn answer(&mut self, source_call_id: &str) -> Option<usize> {
        let positions = self.unanswered.get_mut(source_call_id)?;
        let position = positions.pop_front();
        if positions.is_empty() {
            self.unanswered.remove(source_call_id);
        }
        position
    }
}

impl<'a> Repair<'a> {
    pub fn new(sink: &'a mut Sink<'_>) -> Self {
        Self {
            sink,
            stopped: false,
            left_out: LeftOut::default(),
            time: None,
            entry_ids: UniqueIds::default(),
            call_ids: UniqueIds::default(),
            keep_points: KeepPoints::default(),
            dropped: Vec::new(),
            open: None,
        }
    }

    /// Returns `Break` once the sink has, and never calls the sink after that.
    pub fn push(&mut self, mut entry: Entry) -> ControlFlow<()> {
        if self.stopped {
            return ControlFlow::Break(());
        }
        content::tidy(&mut entry.body, &mut self.left_out);
        match entry.body {
            _ if content::is_empty(&entry.body) => self.drop_entry(entry.id, Reason::EmptyMessage),
            Body::ToolResult(result) => self.push_result(entry.id, entry.time, result),
            Body::Assistant(_) => self.push_response(entry),
            _ => self.push_other(entry),
        }
        if self.stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Answers the calls that are still open, and returns what this pass left out.
    pub fn finish(mut self) -> LeftOut {
        self.close_response();
        self.left_out
    }

    fn push_response(&mut self, mut entry: Entry) {
        self.close_response();
        self.admit(&mut entry);
        let (mut calls, mut unanswered) = (Vec::new(), HashMap::<_, VecDeque<_>>::new());
        if let Body::Assistant(response) = &mut entry.body {
            for block in &mut response.blocks {
                let Block::ToolCall(call) = block else { continue };
                let id = self.call_ids.claim(&ids::legal_call_id(&call.id));
                let source_id = std::mem::replace(&mut call.id, id.clone());
                unanswered.entry(source_id).or_default().push_back(calls.len());
                calls.push((id, None));
            }
        }
        if !calls.is_empty() {
            self.open = Some(OpenResponse { id: entry.id.clone(), calls, unanswered, held_back: Vec::new() });
        }
        self.emit(entry);
    }

    fn push_result(&mut self, source_id: String, time: Option<i64>, mut result: ToolResult) {
        let answered = self.open.as_mut().and_then(|open| Some((open.answer(&result.call_id)?, open)));
        let Some((position, open)) = answered else {
            return self.drop_entry(source_id, Reason::OrphanResult);
        };
        content::fit_result(&mut result, &mut self.left_out);
        let (call_id, slot) = &mut open.calls[position];
        result.call_id.clone_from(call_id);
        let id = self.entry_ids.claim(&source_id);
        self.keep_points.set(&id, &open.id);
        *slot = Some(Entry { id, time, body: Body::ToolResult(result) });

        // A compaction that keeps from this result must keep from its response: providers reject a result
        // without its call.
        let (response_id, complete) = (open.id.clone(), open.unanswered.is_empty());
        self.set_keep_point(source_id, &response_id);
        if complete {
            self.close_response();
        }
    }

    fn push_other(&mut self, mut entry: Entry) {
        if let Body::Compaction(compaction) = &mut entry.body {
            compaction.kept_from = compaction.kept_from.take().and_then(|id| self.keep_point(id));
        }
        self.admit(&mut entry);
        match &mut self.open {
            Some(open) => open.held_back.push(entry),
            None => self.emit(entry),
        }
    }

    /// Gives the entry a unique id, and records that id for a compaction that keeps from the entry.
    fn admit(&mut self, entry: &mut Entry) {
        let id = self.entry_ids.claim(&entry.id);
        let source_id = std::mem::replace(&mut entry.id, id);
        self.set_keep_point(source_id, &entry.id);
    }

    fn set_keep_point(&mut self, source_id: String, point: &str) {
        for id in self.dropped.drain(..).chain([source_id]) {
            self.keep_points.set(&id, point);
        }
    }

    fn keep_point(&self, source_id: String) -> Option<String> {
        let other = self.keep_points.get(&source_id).map(Into::into);
        other.or_else(|| self.entry_ids.has(&source_id).then_some(source_id))
    }

    fn drop_entry(&mut self, source_id: String, reason: Reason) {
        self.left_out.count(reason);
        self.dropped.push(source_id);
    }

    fn close_response(&mut self) {
        let Some(open) = self.open.take() else { return };
        for (call_id, result) in open.calls {
            let result = result.unwrap_or_else(|| self.unknown_result(call_id, &open.id));
            self.emit(result);
        }
        for entry in open.held_back {
            self.emit(entry);
        }
    }

    fn unknown_result(&mut self, call_id: String, response_id: &str) -> Entry {
        let id = self.entry_ids.claim(&format!("unknown-{call_id}"));
        self.keep_points.set(&id, response_id);
        let blocks = vec![Block::Text(UNKNOWN_OUTCOME.into())];
        let result = ToolResult { call_id, blocks, outcome: Outcome::Unknown, detail: None };
        Entry { id, time: None, body: Body::ToolResult(result) }
    }

    fn emit(&mut self, mut entry: Entry) {
        self.time = self.time.max(entry.time);
        entry.time = self.time;
        self.stopped = self.stopped || (self.sink)(entry).is_break();
    }
}
