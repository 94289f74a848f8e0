//! Compares a source, as the current reader gives it, with a log that an earlier release imported.

use gangway_transcript::Response;
use serde_json::json;

use super::*;

const SESSION: &str = "session";

/// An id that starts with `u` is a prompt's. Returns the new ids, and whether the source counts as rewound.
fn compare(logged: &[&str], read: &[&str], withdrawn: &[&str]) -> (Vec<String>, bool) {
    let event = |id: &&str| {
        let kind = if id.starts_with('u') { "user" } else { "model" };
        let event =
            json!({"type": "message", "time": 0, "messageId": message_id(SESSION, id), "sourceKind": kind});
        serde_json::from_value(event).ok()
    };
    let (log, source) = (logged.iter().filter_map(event).collect(), Conversation::default());
    let pair = Pair {
        source: &source,
        session_id: SESSION,
        log: &log,
        link: None,
        is_origin: true,
        scope: TurnScope::Everything,
    };
    let entry = |id: &&str| {
        let body =
            if id.starts_with('u') { Body::User(Vec::new()) } else { Body::Assistant(Response::default()) };
        Entry { id: id.to_string(), time: None, body }
    };
    let mut walk = Walk::new(pair, None);
    let taken = walk.take(|sink| {
        let _ = read.iter().map(entry).try_for_each(sink);
        let mut left_out = LeftOut::default();
        left_out.withdrawn.extend(withdrawn.iter().map(|id| id.to_string()));
        Ok(left_out)
    });
    assert!(taken.is_ok());
    let is_rewound = walk.lacks_imports();
    let mut new: Vec<_> = walk.finish().new.into_keys().collect();
    new.sort();
    (new, is_rewound)
}

#[test]
fn what_was_missed_in_the_middle_is_not_added_at_the_end() {
    let logged = ["u1", "u2", "a2"];
    assert_eq!(compare(&logged, &["u1", "a1", "u2", "a2"], &[]), (vec![], false));
    assert_eq!(compare(&logged, &["u1", "a1", "u2", "a2", "u3"], &[]), (vec!["u3".into()], false));
}

#[test]
fn a_followed_response_may_grow_after_it_was_taken_in() {
    let prompt = json!({"type": "message", "time": 0, "messageId": Uuid::new_v4(), "sourceKind": "user"});
    let (log, source) = (serde_json::from_value(prompt).into_iter().collect(), Conversation::default());
    let link = ThreadLink { synced_at: 20, ..ThreadLink::new(SESSION, "gemini", "thread".into()) };
    let scope = TurnScope::OutsideTurns;
    let pair =
        Pair { source: &source, session_id: SESSION, log: &log, link: Some(&link), is_origin: false, scope };
    let mut walk = Walk::new(pair, None);
    for (id, time) in [("withdrawn", 10), ("calls", 20), ("answer", 30)] {
        let _ =
            walk.push(&Entry { id: id.into(), time: Some(time), body: Body::Assistant(Response::default()) });
    }
    assert_eq!(
        walk.finish().new.into_keys().collect::<HashSet<_>>(),
        ["calls".into(), "answer".into()].into()
    );
}

#[test]
fn a_withdrawn_message_is_no_rewind() {
    let (logged, read) = (["u1", "u-warning", "a1"], ["u1", "a1", "u2"]);
    assert_eq!(compare(&logged, &read, &["u-warning"]), (vec!["u2".into()], false));
    assert!(compare(&logged, &read, &[]).1);
}

#[test]
fn a_response_may_grow_behind_a_queued_prompt() {
    let rest = format!("a1\0{}", 1);
    assert_eq!(compare(&["u1", "a1", "u2"], &["u1", "a1", &rest, "u2"], &[]), (vec![rest], false));
}
