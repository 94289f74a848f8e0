use std::collections::HashSet;
use std::ops::ControlFlow;

use gangway_transcript::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn repair(input: Vec<Entry>) -> (Vec<Entry>, LeftOut) {
    let mut output = Vec::new();
    let mut sink = |entry| {
        output.push(entry);
        ControlFlow::Continue(())
    };
    let mut repair = Repair::new(&mut sink);
    assert!(input.into_iter().all(|entry| repair.push(entry).is_continue()));
    let left_out = repair.finish();
    (output, left_out)
}

fn call(id: &str, arguments: Value) -> Block {
    Block::ToolCall(ToolCall { id: id.into(), name: "tool".into(), arguments, action: None })
}

fn result(call_id: &str, blocks: Vec<Block>) -> ToolResult {
    ToolResult { call_id: call_id.into(), blocks, outcome: Outcome::Success, detail: None }
}

/// `<id> <kind> <argument>...`, the notation of both the input and the expected output.
fn parse(line: &str) -> Entry {
    let words: Vec<_> = line.split(' ').collect();
    let body = match words[1..] {
        ["user"] => Body::User(vec![Block::Text("hello".into())]),
        ["blank"] => Body::User(vec![Block::Text(" \n".into())]),
        ["calls", ref ids @ ..] => Body::Assistant(Response {
            blocks: ids.iter().map(|id| call(id, json!({}))).collect(),
            ..Response::default()
        }),
        ["result", id] => Body::ToolResult(result(id, vec![Block::Text("done".into())])),
        ["unknown", id] => Body::ToolResult(ToolResult {
            outcome: Outcome::Unknown,
            ..result(id, vec![Block::Text(UNKNOWN_OUTCOME.into())])
        }),
        ["compaction", ref kept @ ..] => Body::Compaction(Compaction {
            summary: "so far".into(),
            kept_from: kept.first().map(|id| id.to_string()),
        }),
        _ => panic!("unknown notation: {line}"),
    };
    Entry { id: words[0].into(), time: None, body }
}

#[track_caller]
fn check(input: &[&str], expected: &[&str], left_out: &[(Reason, u64)]) {
    let entries = |lines: &[&str]| lines.iter().map(|line| parse(line)).collect::<Vec<_>>();
    let (output, counted) = repair(entries(input));
    assert_eq!((output, counted.iter().collect()), (entries(expected), left_out.to_vec()));
}

#[test]
fn results_out_of_order_with_a_prompt_between() {
    check(
        &["a calls x y", "ry result y", "u user", "rx result x"],
        &["a calls x y", "rx result x", "ry result y", "u user"],
        &[],
    );
}

#[test]
fn call_without_result() {
    check(
        &["a calls x", "u user", "b calls y"],
        &["a calls x", "unknown-x unknown x", "u user", "b calls y", "unknown-y unknown y"],
        &[],
    );
}

#[test]
fn result_without_call_or_given_twice() {
    check(
        &["q result x", "a calls x", "r result x", "s result x"],
        &["a calls x", "r result x"],
        &[(Reason::OrphanResult, 2)],
    );
}

#[test]
fn ids_used_twice() {
    check(
        &["a calls x x", "r result x", "r result x", "a calls x", "s result x"],
        &["a calls x x_2", "r result x", "r_2 result x_2", "a_2 calls x_3", "s result x_3"],
        &[],
    );
}

#[test]
fn call_ids_that_providers_refuse() {
    check(
        &["a calls fc|1 ", "r result ", "s result fc|1"],
        &["a calls fc_1 call", "s result fc_1", "r result call"],
        &[],
    );
}

#[test]
fn empty_response_does_not_part_a_call_from_its_result() {
    check(
        &["a calls x", "b calls", "r result x"],
        &["a calls x", "r result x"],
        &[(Reason::EmptyMessage, 1)],
    );
}

#[test]
fn compaction_keeps_from_a_result() {
    check(
        &["a calls x y", "r result x", "c compaction r", "s result y"],
        &["a calls x y", "r result x", "s result y", "c compaction a"],
        &[],
    );
}

#[test]
fn compaction_keeps_from_a_dropped_or_absent_entry() {
    check(
        &["b blank", "u user", "c compaction b", "e blank", "d compaction e", "f compaction nowhere"],
        &["u user", "c compaction u", "d compaction", "f compaction"],
        &[(Reason::EmptyMessage, 2)],
    );
}

#[test]
fn clock_runs_backwards() {
    let input = [None, Some(5), None, Some(3), Some(9)].map(|time| Entry { time, ..parse("u user") });
    let times: Vec<_> = repair(input.into()).0.iter().map(|entry| entry.time).collect();
    assert_eq!(times, [None, Some(5), Some(5), Some(5), Some(9)]);
}

#[test]
fn long_result_keeps_head_tail_and_images() {
    let image = Block::Image(Image { media_type: "image/png".into(), base64: "AAAA".into() });
    let long = "界".repeat(20_000);
    let blocks = vec![Block::Text(format!("head{long}")), image.clone(), Block::Text(format!("{long}tail"))];
    let detail = Some(Detail::Exit { code: 1, output: long });
    let body = Body::ToolResult(ToolResult { detail, ..result("x", blocks) });
    let (output, left_out) = repair(vec![parse("a calls x"), Entry { body, ..parse("r user") }]);

    let head = format!("head{}\n[… about 70072 bytes left out …]\n", "界".repeat(8321));
    let blocks = vec![Block::Text(head), image, Block::Text("界".repeat(8321) + "tail")];
    assert_eq!(output[1].body, Body::ToolResult(result("x", blocks)));
    assert_eq!(left_out.iter().collect::<Vec<_>>(), [(Reason::ShortenedResult, 1)]);
}

#[test]
fn sink_that_stops_is_not_called_again() {
    let mut received = 0;
    let mut sink = |_| {
        received += 1;
        ControlFlow::Break(())
    };
    let mut repair = Repair::new(&mut sink);
    assert!(repair.push(parse("a calls x")).is_break());
    assert!(repair.push(parse("u user")).is_break());
    repair.finish();
    assert_eq!(received, 1);
}

fn any_entry() -> impl Strategy<Value = Entry> {
    let ids = ["", "a", "a_2", "b", "é|", "unknown-a", &"x".repeat(64), &"x".repeat(70)].map(String::from);
    let id = || proptest::sample::select(ids.to_vec());
    let text = || proptest::sample::select(vec![String::new(), " ".into(), "word".into(), "😀".repeat(7000)]);
    let arguments = proptest::sample::select(vec![json!({"a": 1}), json!(null), json!("text"), json!([1])]);
    let block = prop_oneof![
        text().prop_map(Block::Text),
        text().prop_map(Block::Reasoning),
        (id(), arguments).prop_map(|(id, arguments)| call(&id, arguments)),
    ];
    let blocks = || vec(block.clone(), 0..4);
    let body = prop_oneof![
        1 => blocks().prop_map(Body::User),
        2 => blocks().prop_map(|blocks| Body::Assistant(Response { blocks, ..Response::default() })),
        5 => (id(), vec(text().prop_map(Block::Text), 0..5)).prop_map(|(id, texts)| Body::ToolResult(result(&id, texts))),
        1 => (text(), id()).prop_map(|(summary, id)| Body::Compaction(Compaction { summary, kept_from: Some(id) })),
        1 => blocks().prop_map(|blocks| Body::Note(Note { blocks, seen_by_model: true })),
        1 => Just(Body::Cutoff(Cutoff::Interrupted)),
    ];
    (id(), proptest::option::of(0..9_i64), body).prop_map(|(id, time, body)| Entry { id, time, body })
}

fn assert_legal(entries: &[Entry]) {
    let (mut entry_ids, mut call_ids, mut keepable) = (HashSet::new(), HashSet::new(), HashSet::new());
    let mut awaited = std::collections::VecDeque::new();
    assert!(entries.is_sorted_by_key(|entry| entry.time));
    for entry in entries {
        assert!(entry_ids.insert(&entry.id));
        if let Body::ToolResult(result) = &entry.body {
            assert_eq!(awaited.pop_front(), Some(&result.call_id));
            assert!(
                result.blocks.iter().filter_map(Block::as_text).map(str::len).sum::<usize>()
                    <= MAX_RESULT_BYTES
            );
        } else {
            assert!(awaited.is_empty());
            if let Body::Compaction(Compaction { kept_from: Some(id), .. }) = &entry.body {
                assert!(keepable.contains(id));
            }
            keepable.insert(&entry.id);
        }
        let (Body::User(blocks)
        | Body::Assistant(Response { blocks, .. })
        | Body::ToolResult(ToolResult { blocks, .. })
        | Body::Note(Note { blocks, .. })) = &entry.body
        else {
            continue;
        };
        assert!(!blocks.is_empty());
        for block in blocks {
            match block {
                Block::Text(text) | Block::Reasoning(text) => assert!(!text.trim().is_empty()),
                Block::ToolCall(call) => {
                    assert!(matches!(entry.body, Body::Assistant(_)) && call.arguments.is_object());
                    assert!((1..=64).contains(&call.id.len()) && call_ids.insert(&call.id));
                    assert!(call.id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)));
                    awaited.push_back(&call.id);
                }
                Block::Image(_) => {}
            }
        }
    }
    assert!(awaited.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_history_becomes_legal_and_every_loss_is_counted(input in vec(any_entry(), 0..30)) {
        let given = input.len();
        let (output, left_out) = repair(input);
        assert_legal(&output);

        let is_made_up = |entry: &&Entry| matches!(&entry.body, Body::ToolResult(r) if r.outcome == Outcome::Unknown);
        let dropped = left_out.iter().filter(|(reason, _)| matches!(reason, Reason::EmptyMessage | Reason::OrphanResult));
        let kept = output.len() - output.iter().filter(is_made_up).count();
        prop_assert_eq!(kept + dropped.map(|(_, count)| count as usize).sum::<usize>(), given);
        prop_assert_eq!(repair(output.clone()), (output, LeftOut::default()));
    }
}
