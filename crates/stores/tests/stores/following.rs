//! What following a conversation needs of its store.

use std::ops::ControlFlow;

use gangway_stores::Stores;
use gangway_transcript::Body;
use serde_json::{Value, json};

use crate::support::claude::{block, line, reply, user};
use crate::support::{Home, SESSION, codex, jsonl, text, with};

/// The ids of the entries after `b`, and whether `b` was abandoned.
fn after_b(later: &[Value]) -> (Option<Vec<String>>, bool) {
    let home =
        Home::with("claude", jsonl(&[&[user("a", "one"), block("a>b", "m", text("two"))], later].concat()));
    let (stores, row, mut ids) =
        (Stores::new(&home.environment), home.find("claude", SESSION).unwrap(), Vec::new());
    let store = stores.get("claude").unwrap();
    let read = store.read_after(&row, "b", &mut |entry| {
        ids.push(entry.id);
        ControlFlow::Continue(())
    });
    (read.unwrap().map(|_| ids), store.has_abandoned(&row, "b").unwrap())
}

#[test]
fn the_end_is_read_by_itself_only_where_it_plainly_goes_on() {
    let ids = |ids: &[&str]| Some(ids.iter().map(|id| (*id).to_owned()).collect());
    assert_eq!(after_b(&[]), (ids(&[]), false));
    assert_eq!(
        after_b(&[user("b>c", "no"), user("b>d", "yes"), reply("d>e", "done")]),
        (ids(&["d", "e"]), false)
    );
    let long = "word ".repeat(40_000);
    assert_eq!(after_b(&[user("b>c", long.as_str()), reply("c>d", &long)]), (ids(&["c", "d"]), false));

    assert_eq!(after_b(&[reply("a>c", "rewound")]), (None, true));
    assert_eq!(after_b(&[block("b>c", "m", text("the same response"))]), (None, false));
    let boundary = line("c", "system", json!({"subtype": "compact_boundary", "logicalParentUuid": "b"}));
    assert_eq!(
        after_b(&[boundary, with(user("c>d", "so far"), json!({"isCompactSummary": true}))]),
        (None, false)
    );
}

fn unfinished(source: &str, records: &[Value]) -> Vec<bool> {
    let (entries, _) = Home::with(source, jsonl(records)).read(source);
    let of = |body| if let Body::Assistant(response) = body { Some(response.is_unfinished) } else { None };
    entries.into_iter().filter_map(|entry| of(entry.body)).collect()
}

#[test]
fn a_response_tells_whether_its_turn_goes_on() {
    let thinking = json!({"type": "thinking", "thinking": "hm"});
    for (block, stop_reason, expected) in [
        (text("done"), json!("end_turn"), false),
        (text("I will look"), json!("tool_use"), true),
        (text("streaming"), Value::Null, true),
        (thinking, json!("end_turn"), true),
    ] {
        let message = json!({"id": "m", "content": [block], "stop_reason": stop_reason});
        let records = [user("a", "go"), line("a>b", "assistant", json!({"message": message}))];
        assert_eq!(unfinished("claude", &records), [expected], "{message}");
    }

    let [started, complete] = ["task_started", "task_complete"].map(|kind| codex::event(kind, json!({})));
    let turn = [started, codex::user("go"), codex::reply("words")];
    let records = [&[codex::header(json!({}))][..], &turn, &[complete], &turn].concat();
    assert_eq!(unfinished("codex", &records), [false, true]);
}
