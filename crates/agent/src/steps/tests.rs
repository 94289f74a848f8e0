use gangway_transcript::{Outcome, ToolCall, ToolResult, Usage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn text(text: &str) -> Output {
    Output::Block { id: None, block: Block::Text(text.into()) }
}

fn call(id: &str) -> Output {
    let call = ToolCall { id: id.into(), name: "shell".into(), arguments: ().into(), action: None };
    Output::Block { id: Some(format!("block {id}")), block: Block::ToolCall(call) }
}

fn result(id: &str) -> Output {
    Output::Result(
        ToolResult { call_id: id.into(), blocks: Vec::new(), outcome: Outcome::Success, detail: None }.into(),
    )
}

fn taken(id: &str) -> Output {
    Output::PromptTaken(id.into())
}

fn failure(code: &str) -> Option<Failure> {
    Some(Failure { code: code.into(), message: format!("told {code}") })
}

const DONE: Output = Output::TurnEnd(None);

/// A queue in which the prompt `p` has been sent and shown.
fn prompted() -> Steps {
    let mut steps = Steps::default();
    steps.send("p");
    steps.show("p");
    steps
}

/// Pushes the outputs, then reads as far as the step goes.
fn step(steps: &mut Steps, outputs: impl IntoIterator<Item = Output>) -> Vec<String> {
    outputs.into_iter().for_each(|output| steps.push(output));
    let mut seen = Vec::new();
    while let Some(part) = steps.next(false) {
        seen.push(match &part {
            StepPart::Output(Output::Block { block: Block::ToolCall(call), .. }) => call.id.clone(),
            StepPart::Output(Output::Block { block: Block::Text(text), .. } | Output::Notice(text)) => {
                text.clone()
            }
            StepPart::Output(Output::Usage(_)) => "usage".into(),
            StepPart::Output(other) => format!("{other:?}"),
            StepPart::End(StepEnd::Continues) => "continues".into(),
            StepPart::End(StepEnd::TurnEnded(failure)) => {
                failure.as_ref().map_or("end", |it| &it.code).into()
            }
        });
        if matches!(part, StepPart::End(_)) {
            break;
        }
    }
    seen
}

fn outcome(steps: &mut Steps, call_id: &str) -> Option<Outcome> {
    steps.take_result(call_id).map(|finished| finished.outcome.result.outcome)
}

#[test]
fn a_group_of_calls_ends_its_step_and_results_match_by_id() {
    let steps = &mut prompted();
    let response = [taken("p"), call("a"), result("a"), call("b"), call("b"), Output::CallsComplete];
    assert_eq!(step(steps, response), ["a", "b", "continues"]);
    assert_eq!([outcome(steps, "b"), outcome(steps, "a")], [None, Some(Outcome::Success)]);
    assert_eq!(step(steps, [result("b"), text("done"), Output::CallsComplete]), ["done"]);
    assert_eq!(step(steps, [DONE]), ["end"]);
    assert!(!steps.is_working() && !steps.has_backlog());
}

#[test]
fn usage_that_follows_the_tools_holds_no_step_back() {
    let steps = &mut prompted();
    assert_eq!(step(steps, [taken("p"), call("a"), Output::CallsComplete]), ["a", "continues"]);
    assert_eq!(
        step(steps, [result("a"), Output::Usage(Usage::default()), text("ok"), DONE]),
        ["usage", "ok", "end"]
    );
}

#[test]
fn calls_that_come_one_at_a_time_get_a_step_each() {
    let steps = &mut prompted();
    let first = [taken("p"), Output::Usage(Usage::default()), call("a"), Output::CallsComplete];
    assert_eq!(step(steps, first), ["usage", "a", "continues"]);
    assert_eq!(step(steps, [result("a"), call("b"), Output::CallsComplete]), ["b", "continues"]);
}

#[test]
fn a_call_that_ends_after_its_turn_opens_the_next_one() {
    let steps = &mut prompted();
    assert_eq!(step(steps, [taken("p"), call("slow"), DONE]), ["slow", "continues"]);
    assert_eq!(outcome(steps, "slow"), Some(Outcome::Unknown));
    assert_eq!(step(steps, []), ["end"]);
    steps.push(result("slow"));
    assert!(!steps.has_backlog());
    steps.begin_turn();
    assert_eq!(step(steps, []), ["slow-late", "continues"]);
    assert_eq!(outcome(steps, "slow-late"), Some(Outcome::Success));
}

#[test]
fn a_reply_never_runs_one_prompt_behind() {
    let steps = &mut prompted();
    assert_eq!(step(steps, [Output::TurnStart, text("the task ended"), DONE]), ["the task ended"]);
    assert_eq!(step(steps, [taken("p"), text("the answer"), DONE]), ["the answer", "end"]);
}

#[test]
fn the_answer_to_a_steer_waits_until_the_steer_is_shown() {
    let steps = &mut prompted();
    steps.send("steer");
    let turn = [taken("p"), text("first"), taken("steer"), text("second"), DONE];
    assert_eq!(step(steps, turn), ["first", "continues"]);
    steps.show("steer");
    assert_eq!(step(steps, []), ["second", "end"]);
}

#[test]
fn a_failure_that_the_turn_outlasts_is_still_told() {
    let steps = &mut prompted();
    let turns = [Output::TurnEnd(failure("LIMIT")), taken("p"), text("the answer"), DONE];
    assert_eq!(step(steps, turns), ["told LIMIT", "the answer", "end"]);
}

#[test]
fn only_a_prompt_that_was_not_taken_can_be_sent_again_after_an_interrupt() {
    let steps = &mut prompted();
    steps.send("steer");
    steps.push(taken("p"));
    steps.abandon();
    assert_eq!([steps.was_sent("p"), steps.was_sent("steer"), steps.is_working()], [true, false, false]);
}

#[test]
fn a_retracted_call_neither_ends_its_step_nor_keeps_the_host_waiting() {
    let steps = &mut prompted();
    let retract = |id: &str| Output::Retract(vec![format!("block {id}")]);
    let response =
        [taken("p"), call("a"), retract("a"), Output::CallsComplete, call("b"), Output::CallsComplete];
    assert_eq!(step(steps, response), ["a", r#"Retract(["block a"])"#, "b", "continues"]);
    steps.push(retract("b"));
    assert_eq!(outcome(steps, "b"), Some(Outcome::Unknown));
}

#[test]
fn no_position_is_given_while_a_prompt_lies_after_it() {
    let (steps, position) = (&mut Steps::default(), Position { thread_id: "t".into(), last_message: None });
    steps.open(position.clone(), vec!["held".into()]);
    assert_eq!((step(steps, []), steps.position()), (vec!["end".to_owned()], None));
    step(steps, [Output::TurnStart, Output::Moved(position.clone()), DONE]);
    assert_eq!(steps.position(), Some(&position));
}

#[test]
fn an_open_request_holds_the_turn() {
    let steps = &mut prompted();
    [taken("p"), DONE].into_iter().for_each(|output| steps.push(output));
    assert_eq!(steps.next(true), None);
    assert_eq!(step(steps, []), ["end"]);
}

#[test]
fn a_crash_settles_open_calls_and_then_fails_the_turn() {
    let steps = &mut prompted();
    assert_eq!(step(steps, [taken("p"), call("a")]), ["a"]);
    steps.close(failure("EXITED"), false);
    assert_eq!(step(steps, []), ["continues"]);
    assert_eq!(outcome(steps, "a"), Some(Outcome::Unknown));
    assert_eq!(step(steps, []), ["EXITED"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    /// What a host's log needs of a turn: it ends, no step holds a call twice, and every call gets a result.
    #[test]
    fn any_order_of_output_makes_a_valid_turn(picks in prop::collection::vec((0..9usize, any::<bool>()), 0..40)) {
        let outputs =
            [call("a"), call("b"), result("a"), result("b"), Output::CallsComplete, Output::TurnStart, DONE, taken("p"), text("text")];
        let steps = &mut prompted();
        let (mut step_calls, mut all_calls, mut has_ended) = (HashSet::new(), Vec::new(), false);
        let mut read = |steps: &mut Steps| {
            while !has_ended && let Some(part) = steps.next(false) {
                match part {
                    StepPart::Output(Output::Block { block: Block::ToolCall(call), .. }) => assert!(step_calls.insert(call.id)),
                    StepPart::End(end) => {
                        has_ended = end != StepEnd::Continues;
                        assert!(step_calls.is_empty() || !has_ended);
                        all_calls.extend(step_calls.drain());
                    }
                    StepPart::Output(_) => {}
                }
            }
        };
        for (pick, host_keeps_up) in picks {
            steps.push(outputs[pick].clone());
            if host_keeps_up {
                read(steps);
            }
        }
        steps.close(failure("EXITED"), false);
        read(steps);
        prop_assert!(has_ended);
        prop_assert!(all_calls.iter().all(|id| steps.take_result(id).is_some()));
    }
}
