use gangway_stores::Hidden;
use gangway_transcript::{Body, Detail, FileMatches, Hunk};
use serde_json::{Value, json};

use crate::support::pi::{header, line, message, reply, user};
use crate::support::{Home, SESSION, jsonl, text, with};

fn home(records: &[Value]) -> Home {
    Home::with("pi", jsonl(&[header()]) + &jsonl(records))
}

#[track_caller]
fn check(records: &[Value], expected: &[&str]) {
    assert_eq!(home(records).outline("pi"), expected);
}

fn compaction(link: &str, first_kept: &str) -> Value {
    line(link, "compaction", json!({"summary": "so far", "firstKeptEntryId": first_kept}))
}

#[test]
fn branch_ends_at_the_last_line_of_any_type() {
    check(
        &[user("a", "one"), reply("a>b", "two"), reply("a>c", "other"), line("b>d", "label", json!({}))],
        &["user: one", "assistant: two", "1 AbandonedBranch"],
    );
    check(&[user("a", "one"), user("b", "afresh")], &["user: afresh", "1 AbandonedBranch"]);
}

#[test]
fn compaction_keeps_from_a_line_without_text_or_from_itself() {
    let records = [
        user("a", "one"),
        line("a>m", "model_change", json!({})),
        user("m>b", "two"),
        compaction("b>k", "m"),
        compaction("k>l", "l"),
    ];
    check(
        &records,
        &["user: one", "user: two", "compaction keeping user: two", "compaction keeping nothing"],
    );
    let Body::Compaction(compaction) = home(&records).read("pi").0.remove(2).body else { panic!() };
    assert!(compaction.summary.ends_with("following summary:\n\n<summary>\nso far\n</summary>"));
}

#[test]
fn version_1_reads_the_same_after_pi_upgrades_it() {
    let upgraded = [
        line("m", "model_change", json!({})),
        user("m>a", "one"),
        user("a>b", "two"),
        compaction("b>k", "b"),
    ];
    let mut original = upgraded.clone();
    for record in &mut original {
        record
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["id", "parentId", "firstKeptEntryId"].contains(&&**key));
    }
    original[3]["firstKeptEntryIndex"] = json!(3);
    check(&original, &["user: one", "user: two", "compaction keeping user: two"]);
    assert_eq!(home(&original).read("pi"), home(&upgraded).read("pi"));
}

#[test]
fn failed_and_aborted_responses() {
    check(
        &[
            message("a", "assistant", json!({"content": [], "stopReason": "error", "errorMessage": "400"})),
            message("a>b", "assistant", json!({"content": [text("hal")], "stopReason": "aborted"})),
        ],
        &["failed: 400", "assistant: hal", "interrupted"],
    );
}

#[test]
fn blocks_of_every_kind() {
    let content = json!([
        {"type": "thinking", "thinking": "hm"},
        {"type": "thinking", "thinking": "hidden", "redacted": true},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "novel"},
    ]);
    check(
        &[message("a", "assistant", json!({"content": content}))],
        &["assistant: (hm) + image/png", "1 Private", "1 UnknownBlock"],
    );
}

#[test]
fn text_that_the_person_did_not_write() {
    check(
        &[
            message("a", "system", json!({"content": "rules"})),
            line("a>b", "custom_message", json!({"content": "shown", "display": true})),
            line("b>c", "custom_message", json!({"content": "injected", "display": false})),
            message("c>d", "hookMessage", json!({"content": [text("hooked")], "display": true})),
            message("d>e", "bashExecution", json!({"command": "ls", "output": "no", "exitCode": 2})),
            message(
                "e>f",
                "bashExecution",
                json!({"command": "env", "output": "", "excludeFromContext": true}),
            ),
            line("f>g", "branch_summary", json!({"summary": "tried"})),
        ],
        &[
            "note: shown",
            "note: hooked",
            "note: Ran `ls`\n```\nno\n```\n\nCommand exited with code 2",
            "unseen: Ran `env`\n(no output)",
            "note: The following is a summary of a branch that this conversation came back from:\n\n<summary>\ntried</summary>",
            "2 System",
        ],
    );
}

#[test]
fn latest_context_edit_on_the_branch_decides_what_the_model_sees() {
    let edit = |link, target, replacement| {
        line(link, "context_edit", json!({"targetId": target, "replacement": replacement}))
    };
    check(
        &[
            user("a", "private"),
            reply("a>b", "long"),
            edit("b>c", "a", json!(null)),
            edit("c>d", "b", json!(null)),
            edit("d>e", "b", json!({"content": "short"})),
            edit("e>x", "b", json!({"content": "abandoned"})),
            user("e>f", "next"),
        ],
        &["unseen: private", "assistant: short", "user: next", "1 AbandonedBranch"],
    );
}

#[track_caller]
fn check_tool(name: &str, arguments: Value, output: &str, fields: Value, expected: Option<Detail>) {
    let call = json!({"type": "toolCall", "id": "x", "name": name, "arguments": arguments});
    let result = with(json!({"toolCallId": "x", "content": [text(output)]}), fields);
    let records =
        [message("a", "assistant", json!({"content": [call]})), message("a>b", "toolResult", result)];
    let Body::ToolResult(result) = home(&records).read("pi").0.remove(1).body else { panic!() };
    assert_eq!(result.detail, expected);
}

#[test]
fn exit_status_only_of_a_command_that_ran_and_failed() {
    let bash = |output, failed, expected| {
        check_tool("bash", json!({"command": "x"}), output, json!({"isError": failed}), expected)
    };
    bash("no\n\nCommand exited with code 2", true, Some(Detail::Exit { code: 2, output: "no".into() }));
    bash("no\n\nCommand exited with code 2", false, None);
    bash("Command aborted", true, None);
}

#[test]
fn read_without_its_notice() {
    for (notice, total_lines) in [
        ("", 4),
        ("\n\n[5 more lines in file. Use offset=5 to continue.]", 9),
        ("\n\n[Showing lines 3-4 of 70. Use offset=5 to continue.]", 70),
    ] {
        let expected = Detail::File { text: "c\nd".into(), first_line: 3, total_lines };
        check_tool(
            "read",
            json!({"path": "a", "offset": 3}),
            &format!("c\nd{notice}"),
            json!({}),
            Some(expected),
        );
    }
}

#[test]
fn one_replacement_is_an_edit_and_several_are_not() {
    let one = json!({"oldText": "b", "newText": "B"});
    let edit = |arguments, expected| {
        let details = json!({"details": {"diff": "    ...\n  9 a\n-10 b\n+10   B\n    ..."}});
        check_tool("edit", with(arguments, json!({"path": "a"})), "ok", details, expected);
    };
    let diff = Some(Detail::Diff(vec![Hunk { old: "a\nb".into(), new: "a\n  B".into() }]));
    edit(one.clone(), diff.clone());
    edit(json!({"edits": [one]}), diff);
    edit(json!({"edits": [one, one]}), None);
}

#[test]
fn searches() {
    let search =
        |name, output, expected| check_tool(name, json!({"pattern": "x"}), output, json!({}), expected);
    let files = vec![FileMatches { path: "a".into(), lines: vec![(2, " x".into())] }];
    search("grep", "a:2:  x\n\n[1 matches limit reached]", Some(Detail::Matches { files, truncated: true }));
    search("grep", "a-1- before\na:2: x", None);
    search("find", "a\nb", Some(Detail::Paths { paths: vec!["a".into(), "b".into()], truncated: false }));
    search(
        "find",
        "No files found matching pattern",
        Some(Detail::Paths { paths: vec![], truncated: false }),
    );
}

#[test]
fn row_has_the_last_name_on_any_branch_and_the_last_messages_time() {
    let named =
        |link, name| line(link, "session_info", json!({"name": name, "timestamp": "1970-01-01T00:00:09Z"}));
    let said = with(reply("a>b", "two"), json!({"timestamp": "1970-01-01T00:00:02Z"}));
    let row = |records: &[Value]| {
        let row = home(records).find("pi", SESSION).unwrap();
        (row.title, row.updated_at, row.hidden)
    };
    assert_eq!(row(&[user("a", "one"), named("a>n", "mine"), said]), ("mine".into(), 2000, None));
    assert_eq!(row(&[user("a", "one"), named("a>n", "mine"), named("n>o", "")]), ("one".into(), 1000, None));
    assert_eq!(row(&[]), (String::new(), 1000, Some(Hidden::Empty)));
}

#[test]
fn file_without_a_header_is_reported_and_loses_only_itself() {
    let home = home(&[user("a", "one")]);
    home.write(".pi/agent/sessions/boat/other.jsonl", jsonl(&[user("a", "one")]));
    assert_eq!(home.ids("pi"), [SESSION]);
    assert!(home.list("pi").problems[0].contains("other.jsonl lacks the header"));
    assert_eq!(home.find("pi", "other"), None);
}

#[test]
fn each_override_beats_the_one_before() {
    let mut home = home(&[]);
    for folder in ["agent/sessions/boat", "setting", "variable"] {
        home.write(&format!("{folder}/s.jsonl"), jsonl(&[with(header(), json!({"id": folder}))]));
    }
    home.environment = home.environment.clone().with("PI_CODING_AGENT_DIR", "~/agent");
    assert_eq!(home.ids("pi"), ["agent/sessions/boat"]);
    home.write("agent/settings.json", r#"{"sessionDir": "kept-in-each-project"}"#);
    assert!(home.list("pi").problems[0].contains("PI_CODING_AGENT_SESSION_DIR"));
    home.write("agent/settings.json", "\u{feff}{\"sessionDir\": \"~/setting\"}");
    assert_eq!(home.ids("pi"), ["setting"]);
    home.environment = home.environment.clone().with("PI_CODING_AGENT_SESSION_DIR", home.path("variable"));
    assert_eq!(home.ids("pi"), ["variable"]);
}
