use gangway_transcript::Usage;
use gangway_transcript::{Action, Detail, Outcome};

use super::*;

fn feed(translator: &mut Translator, method: &str, params: Value) -> Vec<Output> {
    translator.feed(method, &params).unwrap()
}

fn usage(total: u64) -> Value {
    json!({ "tokenUsage": { "total": total, "last": { "inputTokens": 100, "cachedInputTokens": 40, "outputTokens": 5 } } })
}

fn results(outputs: Vec<Output>) -> Vec<ToolResult> {
    outputs
        .into_iter()
        .filter_map(|it| if let Output::Result(it) = it { Some(it.result) } else { None })
        .collect()
}

#[test]
fn a_command_that_outlasts_its_response_frees_the_step_and_gets_a_second_card() {
    let translator = &mut Translator::default();
    let mut item = json!({ "type": "commandExecution", "id": "c", "command": "/bin/bash -lc 'npm start'" });
    feed(translator, "item/started", json!({ "item": item }));
    feed(translator, "item/commandExecution/outputDelta", json!({ "itemId": "c", "delta": "Listening" }));
    let outputs = feed(translator, "thread/tokenUsage/updated", usage(1));
    assert_eq!(outputs[0], Output::Usage(Usage { input: 60, output: 5, cache_read: 40, cache_write: 0 }));
    assert_eq!(results(outputs), [ToolResult::text("c", "Listening\n[It is still running.]", true)]);
    assert_eq!(feed(translator, "thread/tokenUsage/updated", usage(1)), []);

    (item["exitCode"], item["aggregatedOutput"], item["status"]) = (1.into(), "Bye".into(), "failed".into());
    let [ended] = results(feed(translator, "item/completed", json!({ "item": item }))).try_into().unwrap();
    assert_eq!(
        (&*ended.call_id, ended.detail),
        ("c-ended", Some(Detail::Exit { code: 1, output: "Bye".into() }))
    );
    assert!(translator.background().is_empty());
}

#[test]
fn a_patch_gets_a_card_for_each_file_and_hunk_even_without_a_start() {
    let changes = json!([
        { "path": "a", "kind": { "type": "update" }, "diff": "@@ -1 +1 @@\n-one\n+two\n@@ -9 +9 @@\n-x\n+y\n" },
        { "path": "b", "kind": { "type": "add" }, "diff": "new\n" },
        { "path": "c", "kind": { "type": "delete" }, "diff": "old\n" },
    ]);
    let item = json!({ "type": "fileChange", "id": "p", "changes": changes, "status": "declined" });
    let calls = cards::calls(&item).unwrap();
    assert!(matches!(
        calls.iter().map(|call| call.action.as_ref()).collect::<Vec<_>>()[..],
        [Some(Action::Edit { .. }), Some(Action::Edit { .. }), Some(Action::Write { .. }), None]
    ));
    let results = results(feed(&mut Translator::default(), "item/completed", json!({ "item": item })));
    assert_eq!(results.iter().map(|it| &*it.call_id).collect::<Vec<_>>(), ["p", "p-1", "p-2", "p-3"]);
    assert!(results.iter().all(|it| it.outcome == Outcome::Failure));
}

#[test]
fn what_is_not_known_is_reported_and_no_shape_panics() {
    let translator = &mut Translator::default();
    assert_eq!(translator.feed("hologram/started", &json!({})), None);
    assert_eq!(translator.feed("item/completed", &json!({ "item": { "type": "hologram" } })), None);
    for method in ["item/started", "item/completed", "turn/plan/updated", "thread/tokenUsage/updated"] {
        for params in [
            json!(null),
            json!([1]),
            json!({ "item": { "type": "fileChange", "changes": [7] }, "plan": [7] }),
        ] {
            translator.feed(method, &params);
        }
    }
}

#[test]
fn a_failure_is_named_by_its_kind_or_its_status() {
    let of = |info| fault(&json!({ "message": "m", "codexErrorInfo": info }));
    assert_eq!(of(json!("usageLimitExceeded")), Fault::PlanLimit("m".into()));
    assert_eq!(
        of(json!({ "httpConnectionFailed": { "httpStatusCode": 401 } })),
        Fault::SignedOut("m".into())
    );
    assert_eq!(of(json!({ "responseStreamDisconnected": {} })), Fault::Overloaded("m".into()));
    assert_eq!(of(json!("other")), Fault::Turn("m".into()));
}
