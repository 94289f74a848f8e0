//! The calls that subagents make.

use std::collections::HashMap;

use gangway_agent::Nested;
use gangway_transcript::{Action, Block, LeftOut};

use crate::frame::Message;

struct NestedCall {
    /// The call of the main conversation that this one descends from.
    root: String,
    action: Option<Action>,
}

/// Each call that lacks its result, or may have calls of its own, by id.
#[derive(Default)]
pub(super) struct Subagents(HashMap<String, NestedCall>);

impl Subagents {
    pub fn feed(&mut self, parent: String, mut frame: Message) -> Vec<Nested> {
        let root = self.0.get(&parent).map_or(&parent, |call| &call.root).clone();
        let (mut nested, left_out) = (Vec::new(), &mut LeftOut::default());
        let content = &mut frame.message.content;
        let action_of = |id: &str| self.0.get(id)?.action.as_ref();
        let mut results = content.take_results(frame.tool_use_result.as_ref(), action_of, left_out);
        let (server_calls, server_results) = content.take_server_calls();
        results.extend(server_results);
        let blocks = frame.message.content.into_blocks(left_out);
        for call in blocks.iter().filter_map(Block::as_call).cloned().chain(server_calls) {
            self.0.insert(call.id.clone(), NestedCall { root: root.clone(), action: call.action.clone() });
            let call = super::as_host_knows_it(call);
            nested.push(Nested::Call { root: root.clone(), parent: parent.clone(), call });
        }
        for result in results {
            let Some(action) = self.0.get(&result.call_id).map(|call| call.action.clone()) else { continue };
            if !matches!(action, Some(Action::Subagent { .. })) {
                self.0.remove(&result.call_id);
            }
            nested.push(Nested::Result { root: root.clone(), action, result });
        }
        nested
    }
}
