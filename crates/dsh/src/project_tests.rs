use gangway_transcript::Compaction;

use super::*;
use crate::StoredEvent;

fn entry(id: &str, body: Body) -> Entry {
    Entry { id: id.into(), time: Some(2000), body }
}

fn user(text: &str) -> Entry {
    entry(text, Body::User(vec![Block::Text(text.into())]))
}

fn assistant(id: &str, block: Block) -> Entry {
    entry(id, Body::Assistant(Response { blocks: vec![block], ..Response::default() }))
}

fn answer(text: &str) -> Entry {
    assistant(text, Block::Text(text.into()))
}

fn tool(id: &str, outcome: Outcome) -> [Entry; 2] {
    let call = ToolCall { id: id.into(), name: "look".into(), arguments: json!({}), action: None };
    let result =
        ToolResult { call_id: id.into(), blocks: vec![Block::Text("seen".into())], outcome, detail: None };
    [assistant(id, Block::ToolCall(call)), entry("result", Body::ToolResult(result))]
}

fn compaction(summary: &str, kept_from: Option<&str>) -> Entry {
    entry(
        summary,
        Body::Compaction(Compaction { summary: summary.into(), kept_from: kept_from.map(Into::into) }),
    )
}

fn project(entries: &[Entry], log: Outline) -> Vec<Value> {
    project_within(None, entries, log)
}

fn project_within(budget: Option<u64>, entries: &[Entry], log: Outline) -> Vec<Value> {
    let plan = Plan {
        session_id: "session".into(),
        title: "A title".into(),
        provider: "pi".into(),
        started_at: 1000,
        now: 3000,
        selection: None,
        thread: None,
        budget,
    };
    let mut projector = Projector::new(plan, log.clone());
    for entry in entries {
        if !log.holds(entry_id("session", entry)) {
            projector.push(entry.clone(), &mut |_| None);
        }
    }
    projector.finish();
    projector.drain().map(|event| json!(event)).collect()
}

fn of_type<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == kind).map(|event| &event["data"]).collect()
}

#[test]
fn each_response_is_a_step_behind_the_system_head() {
    let [call, result] = tool("c", Outcome::Success);
    let events = project(&[user("go"), call, result, answer("done")], Outline::default());
    let types: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(
        types.join(" "),
        "turn/start step/start system/message user/message assistant/message tool/call tool/result step/end \
         step/start assistant/message step/end turn/end session/title"
    );
    assert_eq!(events[6]["sourceEventSeqs"], json!([5]));
}

#[test]
fn a_turn_that_ends_on_a_lost_result_was_stopped() {
    let [call, result] = tool("c", Outcome::Unknown);
    let events = project(&[user("go"), call, result], Outline::default());
    assert_eq!(of_type(&events, "tool/result")[0]["error"]["code"], "TOOL_OUTCOME_UNKNOWN");
    assert_eq!(of_type(&events, "turn/end")[0]["reason"]["kind"], "aborted");
}

#[test]
fn a_compaction_hides_the_earlier_summary_and_keeps_the_tail() {
    let entries = [
        user("u1"),
        answer("a1"),
        user("u2"),
        answer("a2"),
        compaction("s1", Some("u2")),
        compaction("s2", Some("a2")),
    ];
    let events = project(&entries, Outline::default());
    let hidden = |summary: &Value| -> Vec<_> {
        let texts = summary["shadowedSeqs"].as_array().unwrap().iter().map(|seq| {
            let data = &events[seq.as_u64().unwrap() as usize]["data"];
            data.get("message").unwrap_or(data)["content"][0]["text"].as_str().unwrap()
        });
        texts.collect()
    };
    let summaries = of_type(&events, "compaction/summary");
    assert_eq!([hidden(summaries[0]), hidden(summaries[1])], [["u1", "a1"], ["s1", "u2"]]);
    // Each message costs 4 tokens, plus 4 for its one block and 1 for the text.
    assert_eq!(summaries[0]["shadowedTokenCount"], 18);
}

/// The texts that the model gets after the log's last compaction.
fn after_compaction(events: &[Value]) -> Vec<String> {
    let summary = of_type(events, "compaction/summary").pop().unwrap();
    let kept = &events[summary["shadowedRange"]["end"].as_u64().unwrap() as usize + 1..];
    let messages = kept.iter().filter(|event| event["surfaceOp"] == "append").map(|event| &event["data"]);
    let last_blocks =
        messages.filter_map(|data| data.get("message").unwrap_or(data)["content"].as_array()?.last());
    let texts = [&summary["summary"][0]].into_iter().chain(last_blocks);
    texts.map(|block| block["text"].as_str().or(block["id"].as_str()).unwrap().into()).collect()
}

#[test]
fn a_history_past_the_budget_keeps_the_opening_request_and_whole_turns() {
    let entries: Vec<_> = (1..=9).flat_map(|n| [user(&format!("u{n}")), answer(&format!("a{n}"))]).collect();
    let project = |budget| project_within(Some(budget), &entries, Outline::default());
    assert!(of_type(&project(162), "compaction/summary").is_empty());
    let sent = after_compaction(&project(100));
    assert!(sent[0].ends_with("window.]\n\n[The opening request:]\nu1"), "{}", sent[0]);
    assert_eq!(sent[1..], ["u8", "a8", "u9", "a9"]);
}

#[test]
fn one_turn_past_the_budget_is_cut_between_steps() {
    let steps = (1..=9).flat_map(|n| tool(&format!("c{n}"), Outcome::Success));
    let entries: Vec<_> = [user("first"), answer("ok"), user("second")].into_iter().chain(steps).collect();
    let sent = after_compaction(&project_within(Some(110), &entries, Outline::default()));
    assert!(sent[0].ends_with("first\n\n[The latest request:]\nsecond"), "{}", sent[0]);
    assert_eq!(sent[1..], ["c8", "seen", "c9", "seen"]);
}

#[test]
fn times_never_run_backwards_or_pass_now() {
    let at = |time, entry| Entry { time: Some(time), ..entry };
    let events = project(
        &[at(5, user("u1")), at(2500, answer("a1")), at(1500, user("u2")), at(9999, answer("a2"))],
        Outline::default(),
    );
    let mut times: Vec<_> = events.iter().map(|event| event["time"].as_i64().unwrap()).collect();
    times.dedup();
    assert_eq!(times, [1000, 2500, 3000]);
}

#[test]
fn a_log_written_in_two_runs_equals_one_written_at_once() {
    let entries =
        [user("u1"), answer("a1"), user("u2"), answer("a2"), compaction("s", Some("u2")), user("u3")];
    let mut events = project(&entries[..2], Outline::default());
    let stored = events.iter().map(|event| {
        let id = &event["data"].get("message").unwrap_or(&event["data"])["id"];
        let (kind, time, op) = (&event["type"], &event["time"], &event["surfaceOp"]);
        let stored = json!({ "type": kind, "time": time, "surfaceOp": op, "messageId": id, "tokens": 9 });
        serde_json::from_value::<StoredEvent>(stored).unwrap()
    });
    let log = stored.collect();
    events.extend(project(&entries, log));
    assert_eq!(events, project(&entries, Outline::default()));
}

#[test]
fn a_title_is_one_line_of_sixty_code_points() {
    assert_eq!(shortened(" two\n\tlines "), "two lines");
    assert_eq!(shortened(&"🚢".repeat(60)), "🚢".repeat(60));
    assert_eq!(shortened(&"🚢".repeat(61)), "🚢".repeat(59) + "…");
}

#[test]
fn ids_are_the_ones_that_stored_sessions_have() {
    // Computed independently, with Python's uuid5.
    assert_eq!(crate::session_id("pi:abc", "dsh", 0), "session-b0b3a64a-5140-5b0f-bcbe-0b936fb43da6");
    assert_eq!(message_id("session", "record").to_string(), "2cb9da5f-e7e5-5fb8-988e-b6ddfad01b68");
}
