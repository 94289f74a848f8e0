use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn feed(turns: &mut Turns, frames: impl IntoIterator<Item = Value>) {
    frames.into_iter().for_each(|frame| turns.feed(serde_json::from_value(frame).unwrap()));
}

fn stream(event: Value) -> Value {
    json!({ "type": "stream_event", "event": event })
}

fn block(uuid: &str, block: Value) -> Value {
    json!({ "type": "assistant", "uuid": uuid, "message": { "model": "m", "content": [block] } })
}

fn response(blocks: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let start = stream(json!({ "type": "message_start", "message": { "usage": { "input_tokens": 9 } } }));
    let end = stream(json!({ "type": "message_delta", "usage": { "output_tokens": 4 } }));
    [start].into_iter().chain(blocks).chain([end, stream(json!({ "type": "message_stop" }))]).collect()
}

fn says(text: &str) -> Vec<Value> {
    response([block(text, json!({ "type": "text", "text": text }))])
}

fn call(id: &str) -> Value {
    block(id, json!({ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": "ls" } }))
}

fn output(id: &str) -> Value {
    json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "tool_use_id": id, "content": "ok" }] } })
}

fn init() -> Value {
    json!({ "type": "system", "subtype": "init", "session_id": "s" })
}

fn lifecycle(prompt: &str, state: &str) -> Value {
    json!({ "type": "command_lifecycle", "command_uuid": prompt, "state": state })
}

fn done() -> Value {
    json!({ "type": "result" })
}

fn whole_turn(prompt: Option<&str>, answer: &str) -> Vec<Value> {
    let taken = prompt.map(|prompt| lifecycle(prompt, "started"));
    taken.into_iter().chain([init()]).chain(says(answer)).chain([done()]).collect()
}

fn prompted(turns: &mut Turns, prompt: &str) {
    turns.begin_step();
    turns.send(prompt);
    turns.await_answer(prompt.into());
}

/// The step's whole blocks, and `end` or a failure's code if it has ended.
fn step(turns: &mut Turns) -> Vec<String> {
    let mut seen = Vec::new();
    while let Some(event) = turns.next_event() {
        match event {
            Event::Block(Block::Text(text)) => seen.push(text),
            Event::Block(Block::ToolCall(call)) => seen.push(call.id),
            Event::StepEnd(failure) => {
                seen.push(failure.map_or("end", |failure| failure.code()).into());
                break;
            }
            _ => {}
        }
    }
    seen
}

#[test]
fn a_response_with_calls_ends_its_step_and_results_match_by_id() {
    let turns = &mut Turns::default();
    prompted(turns, "p");
    feed(turns, [lifecycle("p", "started"), init()]);
    feed(turns, response([call("a"), output("a"), call("b"), call("b")]));
    assert_eq!(step(turns), ["a", "b", "end"]);
    assert!(turns.is_mid_turn());
    assert_eq!(turns.take_result("b"), None);
    assert_eq!(turns.take_result("a").unwrap().result.outcome, Outcome::Success);

    feed(turns, [output("b")].into_iter().chain(says("done")));
    assert_eq!(step(turns), ["done"]);
    feed(turns, [done()]);
    assert_eq!(step(turns), ["end"]);
    assert_eq!(turns.position(), &Position { session_id: "s".into(), last_message: Some("done".into()) });
    assert!(turns.is_idle());
}

#[test]
fn usage_joins_the_start_and_the_end_of_a_response() {
    let turns = &mut Turns::default();
    feed(turns, response([]));
    let usage = Usage { input: 9, output: 4, ..Usage::default() };
    assert_eq!(turns.next_event(), Some(Event::ResponseEnd(Some(usage))));
}

#[test]
fn a_reply_never_runs_one_prompt_behind() {
    let turns = &mut Turns::default();
    feed(turns, whole_turn(None, "the task ended"));
    assert!(turns.has_backlog());
    prompted(turns, "p");
    assert_eq!(step(turns), ["the task ended"]);
    feed(turns, whole_turn(Some("p"), "the answer"));
    assert_eq!(step(turns), ["the answer", "end"]);
}

#[test]
fn a_steer_that_the_client_has_not_shown_is_answered_in_the_next_step() {
    let turns = &mut Turns::default();
    prompted(turns, "p");
    assert!(turns.send("steer"));
    feed(turns, [whole_turn(Some("p"), "first"), whole_turn(Some("steer"), "second")].concat());
    assert_eq!(step(turns), ["first", "end"]);
    assert!(!turns.send("steer"));
    prompted(turns, "steer");
    assert_eq!(step(turns), ["second", "end"]);
}

#[test]
fn a_prompt_that_stop_cancelled_can_be_sent_again() {
    let turns = &mut Turns::default();
    prompted(turns, "p");
    turns.send("steer");
    feed(turns, [lifecycle("p", "started"), lifecycle("steer", "cancelled")]);
    feed(turns, [json!({ "type": "result", "is_error": true, "terminal_reason": "aborted_streaming" })]);
    turns.abandon();
    assert!(turns.is_idle());
    assert_eq!([turns.send("p"), turns.send("steer")], [false, true]);
}

#[test]
fn an_open_question_holds_the_turn() {
    let turns = &mut Turns::default();
    prompted(turns, "p");
    turns.open_question();
    feed(turns, whole_turn(Some("p"), "started it"));
    assert_eq!(step(turns), ["started it"]);
    turns.close_question();
    assert_eq!(step(turns), ["end"]);
}

#[test]
fn an_api_error_is_a_failure_and_not_an_answer() {
    let turns = &mut Turns::default();
    prompted(turns, "p");
    let error =
        json!({ "type": "assistant", "error": "billing_error", "message": { "content": "Low credit" } });
    feed(turns, [lifecycle("p", "started"), error, json!({ "type": "result", "is_error": true })]);
    assert_eq!(step(turns), ["CLAUDE_BILLING"]);
}

#[test]
fn a_crash_settles_open_calls_and_then_fails_the_turn() {
    let turns = &mut Turns::default();
    prompted(turns, "p");
    feed(turns, [lifecycle("p", "started"), call("a")]);
    turns.close(Failure::Exited { detail: "signal 9".into() });
    assert_eq!(step(turns), ["a", "end"]);
    assert_eq!(turns.take_result("a").unwrap().result.outcome, Outcome::Unknown);
    assert_eq!(step(turns), ["CLAUDE_EXITED"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    /// What DSH's log needs of a turn: it ends, no step holds a call twice, and every call gets a result.
    #[test]
    fn any_order_of_frames_makes_a_valid_turn(picks in prop::collection::vec((0..12usize, any::<bool>()), 0..40)) {
        let mut frames = response([call("a"), call("b"), output("a"), output("b")]);
        frames.extend([init(), done(), lifecycle("p", "started"), lifecycle("p", "cancelled"), says("text").remove(1)]);
        let turns = &mut Turns::default();
        prompted(turns, "p");
        let (mut step_calls, mut all_calls) = (HashSet::new(), Vec::new());
        let mut take = |turns: &mut Turns| {
            while turns.is_mid_turn() && let Some(event) = turns.next_event() {
                match event {
                    Event::Block(Block::ToolCall(call)) => assert!(step_calls.insert(call.id)),
                    Event::StepEnd(_) => {
                        assert!(step_calls.is_empty() || turns.is_mid_turn());
                        all_calls.extend(step_calls.drain());
                    }
                    _ => {}
                }
            }
        };
        for (pick, client_keeps_up) in picks {
            feed(turns, [frames[pick].clone()]);
            if client_keeps_up {
                take(turns);
            }
        }
        turns.close(Failure::Exited { detail: String::new() });
        take(turns);
        prop_assert!(!turns.is_mid_turn());
        prop_assert!(all_calls.iter().all(|id| turns.take_result(id).is_some()));
    }
}
