//! What pi's events show, as neutral output. It does no I/O.

use std::collections::{HashMap, HashSet};

use gangway_agent::{Delta, Nested, Output};
use gangway_driver_kit::{CallIds, Fault, text};
use gangway_stores::mapping::{pi as mapping, pi_message};
use gangway_transcript::{Block, LeftOut, Outcome, ToolCall, ToolResult};
use serde::Deserialize;
use serde_json::Value;

/// The prefix of the host's tools' names in pi.
pub(crate) const HOST_TOOL: &str = "dsh_";
/// The prefixes of known events that show nothing.
const SILENT_PREFIXES: &str = "agent_ auto_retry_ bash_ compaction_ entry_ extension_ui_ message_ queue_ response session_ summarization_ \
                       thinking_ tool_execution_ turn_";

#[derive(Default)]
pub(crate) struct Translator {
    host_tools: HashSet<String>,
    ids: CallIds,
    /// The open calls, by pi's id.
    calls: HashMap<String, ToolCall>,
    has_streamed: bool,
    /// The fault of the latest response. pi may still retry it.
    pub fault: Option<Fault>,
}

impl Translator {
    pub fn new(host_tools: impl Iterator<Item = String>) -> Self {
        Self { host_tools: host_tools.collect(), ..Self::default() }
    }

    /// Converts one of pi's calls, and tells whether the tool is one of the host's.
    pub fn call(&mut self, own_id: &str, name: &str, arguments: Value) -> (ToolCall, bool) {
        let id = self.ids.of(own_id);
        match name.strip_prefix(HOST_TOOL).filter(|name| self.host_tools.contains(*name)) {
            Some(name) => (ToolCall { id, name: name.into(), arguments, action: None }, true),
            None => (mapping::call(id, name.into(), arguments), false),
        }
    }

    /// `None` for an event that is not known.
    pub fn feed(&mut self, kind: &str, mut event: Value) -> Option<Vec<Output>> {
        let notice = |words: &str| vec![Output::Notice(words.into())];
        Some(match kind {
            "message_update" => {
                let update = &event["assistantMessageEvent"];
                let delta = match text(&update["type"]) {
                    "text_delta" => Delta::Text(text(&update["delta"]).into()),
                    "thinking_delta" => Delta::Reasoning(text(&update["delta"]).into()),
                    _ => return Some(Vec::new()),
                };
                self.has_streamed = true;
                vec![Output::Delta(delta)]
            }
            "message_end" if event["message"]["role"] == "assistant" => {
                self.response(event["message"].take())
            }
            "tool_execution_start" if event["parentToolCallId"].is_string() => {
                let (own_id, parent) = (text(&event["toolCallId"]), text(&event["parentToolCallId"]));
                let (call, _) = self.call(own_id, text(&event["toolName"]), event["args"].clone());
                self.calls.insert(own_id.into(), call.clone());
                vec![Output::Nested(Nested::Call {
                    root: self.root_of(parent),
                    parent: self.ids.of(parent),
                    call,
                })]
            }
            "tool_execution_end" => Vec::from_iter(self.result(event)),
            "compaction_end" if event["result"].is_object() => {
                let size = event["result"]["estimatedTokensAfter"].as_u64().map(Output::context_size);
                notice("pi compacted the conversation.").into_iter().chain(size).collect()
            }
            "compaction_end" if event["reason"] != "manual" => {
                event["errorMessage"].as_str().map(notice).unwrap_or_default()
            }
            "extension_ui_request" if event["method"] == "notify" => notice(text(&event["message"])),
            "extension_error" => notice(&format!("An extension of pi failed: {}", text(&event["error"]))),
            _ if SILENT_PREFIXES.split_whitespace().any(|start| kind.starts_with(start)) => Vec::new(),
            _ => return None,
        })
    }

    /// A response is exactly one step, and ends before any of its calls runs.
    fn response(&mut self, mut message: Value) -> Vec<Output> {
        let stop = text(&message["stopReason"]).to_owned();
        self.fault = (stop == "error").then(|| fault(text(&message["errorMessage"])));
        let (has_streamed, mut outputs) = (std::mem::take(&mut self.has_streamed), Vec::new());
        for block in pi_message::blocks(message["content"].take(), &mut LeftOut::default()) {
            match block {
                Block::ToolCall(_) if stop == "error" || stop == "aborted" => {}
                Block::ToolCall(own) => {
                    let (call, _) = self.call(&own.id, &own.name, own.arguments);
                    self.calls.insert(own.id, call.clone());
                    outputs.push(Output::block(Block::ToolCall(call)));
                }
                Block::Text(_) | Block::Reasoning(_) if has_streamed => {}
                other => outputs.push(Output::block(other)),
            }
        }
        let usage = pi_message::Tokens::deserialize(&message["usage"]).ok().filter(|_| self.fault.is_none());
        outputs.extend(usage.map(|tokens| Output::Usage(tokens.into())));
        if stop == "length" {
            outputs.push(Output::Notice("The reply was cut off at the model's limit.".into()));
        }
        if stop != "error" {
            outputs.push(Output::EndBlock);
        }
        outputs.push(Output::CallsComplete);
        outputs
    }

    fn result(&mut self, mut event: Value) -> Option<Output> {
        let own_id = text(&event["toolCallId"]).to_owned();
        let ToolCall { id: call_id, action, .. } = self.calls.remove(&own_id)?;
        self.ids.close(&own_id);
        let blocks = pi_message::blocks(
            event.pointer_mut("/result/content").map(Value::take).unwrap_or_default(),
            &mut LeftOut::default(),
        );
        let outcome = Outcome::of(event["isError"] != true);
        let detail =
            action.as_ref().and_then(|it| mapping::detail(it, outcome, &blocks, &event["result"]["details"]));
        let result = ToolResult { call_id, blocks, outcome, detail };
        Some(match event["parentToolCallId"].as_str() {
            Some(parent) => Output::Nested(Nested::Result { root: self.root_of(parent), action, result }),
            None => Output::Result(result.into()),
        })
    }

    /// The card of the top-level call that `own_id` descends from. A nested call's id is its parent's, a
    /// slash and a number.
    fn root_of(&self, own_id: &str) -> String {
        let is_ancestor =
            |id: &str| own_id.strip_prefix(id).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let root = self.calls.iter().filter(|(id, _)| is_ancestor(id)).min_by_key(|(id, _)| id.len());
        root.map(|(_, call)| call.id.clone()).unwrap_or_default()
    }
}

/// pi passes on the provider's words, which mostly start with the HTTP status.
pub(crate) fn fault(message: &str) -> Fault {
    let status = message.split(|it: char| !it.is_ascii_digit()).next().and_then(|digits| digits.parse().ok());
    let lowercase = message.to_lowercase();
    match message.lines().next().unwrap_or_default().to_owned() {
        line if lowercase.contains("no api key") || lowercase.contains("no model") => Fault::SignedOut(line),
        _ if lowercase.contains("usage limit") => Fault::PlanLimit(message.into()),
        _ if lowercase.contains("connection error") => Fault::Overloaded(message.into()),
        _ => Fault::of_status(status, message.into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn respond(translator: &mut Translator, stop: &str) -> Vec<ToolCall> {
        let content =
            json!([{ "type": "toolCall", "id": "call_0", "name": "bash", "arguments": { "command": "ls" } }]);
        let message = json!({ "role": "assistant", "content": content, "stopReason": stop, "errorMessage": "429: slow down" });
        let outputs = translator.feed("message_end", json!({ "message": message })).unwrap().into_iter();
        outputs
            .filter_map(|it| {
                if let Output::Block { block: Block::ToolCall(call), .. } = it { Some(call) } else { None }
            })
            .collect()
    }

    #[test]
    fn a_provider_that_repeats_an_id_gets_a_card_for_each_call() {
        let translator = &mut Translator::default();
        let first = respond(translator, "toolUse").remove(0);
        let end = json!({ "toolCallId": "call_0", "result": { "content": "a.txt" } });
        let result = Output::Result(ToolResult::text(&first.id, "a.txt", true).into());
        assert_eq!(translator.feed("tool_execution_end", end), Some(vec![result]));
        assert_ne!(respond(translator, "toolUse")[0].id, first.id);
    }

    #[test]
    fn a_failed_response_has_no_cards_and_a_good_one_clears_its_fault() {
        let translator = &mut Translator::default();
        assert_eq!(respond(translator, "error"), []);
        assert_eq!(translator.fault, Some(Fault::RateLimited("429: slow down".into())));
        respond(translator, "toolUse");
        assert_eq!((translator.fault.take(), translator.feed("hologram", json!(7))), (None, None));
    }

    #[test]
    fn a_call_inside_a_call_is_nested_under_the_outermost() {
        let translator = &mut Translator::default();
        let root = respond(translator, "toolUse").remove(0).id;
        for (id, parent) in [("call_0/1", "call_0"), ("call_0/1/1", "call_0/1")] {
            let start = json!({ "toolCallId": id, "parentToolCallId": parent, "toolName": "read" });
            let outputs = translator.feed("tool_execution_start", start).unwrap();
            assert!(matches!(&outputs[..], [Output::Nested(nested)] if nested.root() == root));
        }
    }
}
