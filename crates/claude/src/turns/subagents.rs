//! The calls that subagents make. A background subagent outlives its turn, so these have a queue of their own.

use std::collections::{HashMap, VecDeque};

use gangway_transcript::{Action, Block, LeftOut, ToolCall, ToolResult};

use crate::frame::Message;

#[derive(Debug, PartialEq)]
pub enum Nested {
    /// `root` is the call of the main conversation that this one descends from.
    Call {
        root: String,
        parent: String,
        call: ToolCall,
    },
    Result {
        action: Option<Action>,
        result: ToolResult,
    },
}

#[derive(Debug, Default)]
pub(super) struct Subagents {
    /// Each with its root.
    queue: VecDeque<(String, Nested)>,
    /// Each call that lacks its result, or may have calls of its own, with its root.
    calls: HashMap<String, (String, Option<Action>)>,
}

impl Subagents {
    pub fn feed(&mut self, parent: String, mut frame: Message) {
        let root = self.calls.get(&parent).map_or(&parent, |(root, _)| root).clone();
        let (content, left_out) = (&mut frame.message.content, &mut LeftOut::default());
        let action_of = |id: &str| self.calls.get(id)?.1.as_ref();
        for result in content.take_results(frame.tool_use_result.as_ref(), action_of, left_out) {
            let Some((_, action)) = self.calls.get(&result.call_id).cloned() else { continue };
            if !matches!(action, Some(Action::Subagent { .. })) {
                self.calls.remove(&result.call_id);
            }
            self.queue.push_back((root.clone(), Nested::Result { action, result }));
        }
        for block in frame.message.content.into_blocks(left_out) {
            let Block::ToolCall(call) = block else { continue };
            self.calls.insert(call.id.clone(), (root.clone(), call.action.clone()));
            self.queue
                .push_back((root.clone(), Nested::Call { root: root.clone(), parent: parent.clone(), call }));
        }
    }

    pub fn next(&mut self, is_shown: impl Fn(&str) -> bool) -> Option<Nested> {
        let at = self.queue.iter().position(|(root, _)| is_shown(root))?;
        self.queue.remove(at).map(|(_, nested)| nested)
    }

    pub fn forget(&mut self, is_dropped: impl Fn(&str) -> bool) {
        self.queue.retain(|(root, _)| !is_dropped(root));
        self.calls.retain(|_, (root, _)| !is_dropped(root));
    }
}
