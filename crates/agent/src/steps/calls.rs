//! Tracks each call from its announcement until the host takes its result.

use std::collections::{HashMap, HashSet, VecDeque};

use gangway_transcript::{Action, Block, Outcome, ToolCall, ToolResult, UNKNOWN_OUTCOME};

use crate::{CallResult, Nested};

#[derive(Debug, Clone, PartialEq)]
pub struct FinishedCall {
    pub action: Option<Action>,
    pub outcome: CallResult,
}

#[derive(Debug)]
struct OpenCall {
    /// The agent's id for the block that announced it.
    block_id: Option<String>,
    call: ToolCall,
    result: Option<CallResult>,
    is_shown: bool,
}

impl OpenCall {
    fn is_in(&self, block_ids: &[String]) -> bool {
        self.block_id.as_ref().is_some_and(|id| block_ids.contains(id))
    }
}

#[derive(Debug, Default)]
pub(super) struct Calls {
    open: HashMap<String, OpenCall>,
    /// Calls that had no result when their turn ended.
    outlived: HashMap<String, ToolCall>,
    /// Calls from `outlived` that have returned since.
    late: Vec<(ToolCall, CallResult)>,
    /// A background subagent outlives its turn, so its calls wait apart from the main conversation.
    nested: VecDeque<Nested>,
    /// Calls that an interrupt kept the host from ever showing. Nothing can be nested under them.
    never_shown: HashSet<String>,
}

impl Calls {
    /// False for a call that is open already.
    pub fn add(&mut self, block_id: Option<&str>, call: &ToolCall) -> bool {
        let is_new = !self.open.contains_key(&call.id);
        if is_new {
            self.open.insert(
                call.id.clone(),
                OpenCall {
                    block_id: block_id.map(Into::into),
                    call: call.clone(),
                    result: None,
                    is_shown: false,
                },
            );
        }
        is_new
    }

    pub fn finish(&mut self, result: CallResult) {
        let call_id = &result.result.call_id;
        let outlived = self.outlived.remove(call_id);
        match (self.open.get_mut(call_id), outlived) {
            (Some(open), _) => open.result = Some(result),
            (None, Some(call)) => self.late.push((call, result)),
            (None, None) => {}
        }
    }

    /// Gives every call that lacks a result an unknown outcome, so that its step can end.
    pub fn settle(&mut self) {
        for (id, open) in self.open.iter_mut().filter(|(_, open)| open.result.is_none()) {
            open.result = Some(unknown_outcome(id));
            self.outlived.insert(id.clone(), open.call.clone());
        }
    }

    /// Gives each retracted call an unknown outcome: the agent sends no result for it, and the host may
    /// already be waiting for one.
    pub fn retract(&mut self, block_ids: &[String]) {
        for (id, open) in self.open.iter_mut().filter(|(_, open)| open.is_in(block_ids)) {
            open.result.get_or_insert_with(|| unknown_outcome(id));
        }
    }

    pub fn remove_if_in(&mut self, call_id: &str, block_ids: &[String]) -> bool {
        self.open.get(call_id).is_some_and(|open| open.is_in(block_ids))
            && self.open.remove(call_id).is_some()
    }

    /// Opens each late call again under a new id, since its first card is closed.
    pub fn take_late(&mut self) -> Vec<ToolCall> {
        let reopen = |(mut call, mut result): (ToolCall, CallResult)| {
            call.id.push_str("-late");
            result.result.call_id.clone_from(&call.id);
            self.open.insert(
                call.id.clone(),
                OpenCall { block_id: None, call: call.clone(), result: Some(result), is_shown: false },
            );
            call
        };
        self.late.drain(..).map(reopen).collect()
    }

    pub fn show(&mut self, call_id: &str) {
        if let Some(open) = self.open.get_mut(call_id) {
            open.is_shown = true;
        }
    }

    pub fn is_shown(&self, call_id: &str) -> bool {
        self.open.get(call_id).is_none_or(|open| open.is_shown)
    }

    pub fn take(&mut self, call_id: &str) -> Option<FinishedCall> {
        if self.open.get(call_id).is_some_and(|open| open.result.is_none()) {
            return None;
        }
        Some(match self.open.remove(call_id) {
            Some(open) => FinishedCall { action: open.call.action, outcome: open.result? },
            None => FinishedCall { action: None, outcome: unknown_outcome(call_id) },
        })
    }

    pub fn nest(&mut self, nested: Nested) {
        if !self.never_shown.contains(nested.root()) {
            self.nested.push_back(nested);
        }
    }

    pub fn next_nested(&mut self) -> Option<Nested> {
        let at = self.nested.iter().position(|nested| self.is_shown(nested.root()))?;
        self.nested.remove(at)
    }

    pub fn abandon(&mut self) {
        for (id, open) in self.open.drain() {
            self.outlived.remove(&id);
            if !open.is_shown {
                self.never_shown.insert(id);
            }
        }
        self.nested.retain(|nested| !self.never_shown.contains(nested.root()));
    }
}

fn unknown_outcome(call_id: &str) -> CallResult {
    let blocks = vec![Block::Text(UNKNOWN_OUTCOME.into())];
    ToolResult { call_id: call_id.into(), blocks, outcome: Outcome::Unknown, detail: None }.into()
}
