use serde_json::{Value, json};

use super::*;

const PROMPT: &str = "0a0a0a0a-0000-4000-8000-000000000000";

fn stream(event: Value) -> Value {
    json!({ "type": "stream_event", "event": event })
}

fn start() -> Value {
    stream(json!({ "type": "message_start", "message": { "usage": { "input_tokens": 9 } } }))
}

fn block(uuid: &str, block: Value) -> Value {
    json!({ "type": "assistant", "uuid": uuid, "message": { "model": "m", "content": [block] } })
}

fn text(uuid: &str) -> Value {
    block(uuid, json!({ "type": "text", "text": uuid }))
}

fn lifecycle(uuid: &str, state: &str) -> Value {
    json!({ "type": "command_lifecycle", "command_uuid": uuid, "state": state })
}

/// Each event in a few words. Positions are left out.
fn told(translator: &mut Translator, frames: impl IntoIterator<Item = Value>) -> Vec<String> {
    let events = frames.into_iter().flat_map(|frame| translator.feed(serde_json::from_value(frame).unwrap()));
    let words = |event| match event {
        Event::Output(Output::Moved(_)) => None,
        Event::Output(Output::Block { block: Block::Text(text), .. }) => Some(text),
        Event::Output(Output::Block { block: Block::ToolCall(call), .. }) => {
            Some(format!("call {}", call.name))
        }
        Event::Output(Output::Result(it)) => Some(format!("{:?} {:?}", it.result.outcome, it.result.blocks)),
        Event::Output(Output::Usage(usage)) => Some(format!("usage {} {}", usage.input, usage.output)),
        Event::Output(Output::TurnEnd(Some(failure))) => Some(format!("{}: {failure}", failure.code)),
        Event::Output(other) => Some(format!("{other:?}")),
        _ => Some("another event".into()),
    };
    events.filter_map(words).collect()
}

#[test]
fn usage_joins_the_start_and_the_end_of_a_response() {
    let end = stream(json!({ "type": "message_delta", "usage": { "output_tokens": 4 } }));
    let frames = [start(), end, stream(json!({ "type": "message_stop" }))];
    assert_eq!(told(&mut Translator::default(), frames), ["usage 9 4", "CallsComplete"]);
}

#[test]
fn a_call_that_did_not_stream_is_complete_at_once() {
    let call = block("a", json!({ "type": "tool_use", "id": "a", "name": "mcp__dsh__ledger", "input": {} }));
    assert_eq!(told(&mut Translator::default(), [call]), ["call ledger", "CallsComplete"]);
}

#[test]
fn a_broken_stream_is_abandoned_only_once_something_replaces_it() {
    let broken =
        json!({ "type": "stream_event", "event": { "type": "message_stop" }, "abandoned_blocks": {} });
    let translator = &mut Translator::default();
    assert_eq!(told(translator, [start(), broken]), ["usage 9 0", "CallsComplete"]);
    assert_eq!(told(translator, [text("whole")])[..2], ["AbandonBlock", "whole"]);
}

#[test]
fn a_message_that_supersedes_others_retracts_them() {
    let mut frame = text("new");
    frame["supersedes"] = json!(["old"]);
    assert_eq!(told(&mut Translator::default(), [frame])[..2], [r#"Retract(["old"])"#, "new"]);
}

#[test]
fn a_prompt_that_was_cancelled_is_sent_again_under_another_uuid() {
    let translator = &mut Translator::default();
    assert_eq!(translator.expect(PROMPT), PROMPT);
    told(translator, [lifecycle(PROMPT, "cancelled")]);
    assert!(!translator.is_working());
    let again = translator.expect(PROMPT);
    assert!(again != PROMPT && prompt_aliases(&again).any(|alias| alias.to_string() == PROMPT));
    assert_eq!(told(translator, [lifecycle(&again, "started")]), [format!("PromptTaken({PROMPT:?})")]);
}

#[test]
fn an_api_error_is_a_failure_and_not_an_answer() {
    for (kind, status, expected) in [
        ("billing_error", 400, "CLAUDE_BILLING"),
        ("authentication_failed", 401, "CLAUDE_SIGNED_OUT"),
        ("authentication_failed", 403, "CLAUDE_FORBIDDEN"),
    ] {
        let error = json!({ "type": "assistant", "error": kind, "api_error_status": status, "message": { "content": "The reason" } });
        let [end] = told(&mut Translator::default(), [error, json!({ "type": "result", "is_error": true })])
            .try_into()
            .unwrap();
        assert!(end.starts_with(expected) && end.contains("The reason"), "{end}");
    }
}
