use gangway_stores::{Hidden, folder_hash};
use gangway_transcript::{Action, Detail, FileMatches, Outcome};
use serde_json::{Value, json};

use crate::support::gemini::{header, reply, user};
use crate::support::{Home, SESSION, jsonl, said, tools, usages, with};

fn home(lines: &[Value]) -> Home {
    Home::with("gemini", jsonl(&[&[header()], lines].concat()))
}

fn response(id: &str, output: &str) -> Value {
    json!({"functionResponse": {"id": id, "name": "look", "response": {"output": output}}})
}

fn turn(n: u32, ids: &str) -> [Value; 2] {
    [user(&format!("{ids}u{n}"), &format!("u{n}")), reply(&format!("{ids}a{n}"), &format!("a{n}"))]
}

/// What a compression appends before it removes the earlier turns.
fn snapshot(ids: &str, kept: &[u32]) -> Vec<Value> {
    let opening = [
        user(&format!("{ids}s"), "<state_snapshot>gist</state_snapshot>"),
        reply(&format!("{ids}g"), "Got it. Thanks for the additional context!"),
    ];
    opening.into_iter().chain(kept.iter().flat_map(|n| turn(*n, ids))).collect()
}

fn remove(lines: &[Value]) -> Vec<Value> {
    vec![json!({"$patch": {"removeIds": lines.iter().map(|line| &line["id"]).collect::<Vec<_>>()}})]
}

#[test]
fn a_log_is_replayed() {
    let home = home(&[
        user("a", "one"),
        reply("b", "draft"),
        reply("b", "two"),
        user("c", "rewound"),
        json!({"$rewindTo": "c"}),
        user("d", "failed"),
        json!({"$patch": {"removeIds": ["d"]}}),
        json!({"id": "e", "type": "error", "content": "quota"}),
        reply("g", "last"),
        user("f", "old"),
        json!({"$patch": {"id": "f", "content": "three"}}),
        json!({"$patch": {"updates": [{"id": "g", "content": [{"text": "four"}]}], "orderIds": ["g"]}}),
        json!({"$set": {"summary": "Named"}}),
    ]);
    assert_eq!(
        home.outline("gemini"),
        [
            "user: one",
            "assistant: two",
            "unseen: quota",
            "user: three",
            "assistant: four",
            "2 AbandonedBranch"
        ]
    );
    assert_eq!(home.find("gemini", SESSION).unwrap().title, "Named");
}

#[test]
fn a_rewind_to_an_unknown_message_drops_everything() {
    assert_eq!(
        home(&[user("a", "one"), json!({"$rewindTo": "x"}), user("b", "two")]).outline("gemini"),
        ["user: two", "1 AbandonedBranch"]
    );
}

#[test]
fn compression_keeps_the_originals_and_drops_their_copies() {
    let (before, first) = ([turn(1, ""), turn(2, ""), turn(3, "")].concat(), snapshot("x", &[2, 3]));
    let said = |turns: &[u32]| {
        turns.iter().flat_map(|n| [format!("user: u{n}"), format!("assistant: a{n}")]).collect::<Vec<_>>()
    };
    let keeping = |n| vec![format!("compaction keeping user: u{n}")];

    let by_patch = [before.clone(), first.clone(), remove(&before)].concat();
    let by_list = [before.clone(), vec![json!({"$set": {"messages": first}})]].concat();
    let with_same_ids = [before.clone(), vec![json!({"$set": {"messages": snapshot("", &[2, 3])}})]].concat();
    for lines in [&by_patch, &by_list, &with_same_ids] {
        assert_eq!(home(lines).outline("gemini"), [said(&[1, 2, 3]), keeping(2)].concat());
    }

    let listed = [first, turn(4, "").into()].concat();
    let twice = [by_patch.clone(), turn(4, "").into(), snapshot("y", &[4]), remove(&listed)].concat();
    assert_eq!(
        home(&twice).outline("gemini"),
        [said(&[1, 2, 3]), keeping(2), said(&[4]), keeping(4)].concat()
    );

    let rewound = [by_patch, vec![json!({"$rewindTo": "xu3"})], turn(5, "").into()].concat();
    assert_eq!(
        home(&rewound).outline("gemini"),
        [said(&[1, 2]), keeping(2), said(&[5]), vec!["2 AbandonedBranch".into()]].concat()
    );
}

#[test]
fn resuming_doubles_nothing() {
    let both = json!([response("a", "x"), {"inlineData": {"mimeType": "image/png", "data": "AA=="}}, response("b", "y")]);
    let calls = ["a", "b"].map(|id| json!({"id": id, "name": "look", "status": "success", "result": both}));
    let tokens = json!({"input": 12, "cached": 2, "output": 4, "thoughts": 1});
    let recorded = json!({"toolCalls": calls, "thoughts": [{"subject": "Plan", "description": "look"}], "tokens": tokens});
    let copied = json!([{"text": "**Plan** look", "thought": true}, {"text": "hm"}, {"functionCall": {"id": "a"}}, {"functionCall": {"id": "b"}}]);
    let (context, results) =
        (user("c", "<session_context>today"), |id: &str| json!({"id": id, "type": "user", "content": both}));
    let list = json!([context, user("u", "go"), {"id": "g", "type": "gemini", "content": copied}, results("g_response"), results("r")]);
    let home = home(&[
        user("u", "go"),
        with(reply("g", "hm"), recorded),
        results("r"),
        json!({"$patch": {"updates": [{"id": "g", "content": copied, "toolCalls": [{"id": "b", "result": [response("b", "<tool_output_masked>")]}]}]}}),
        json!({"$set": {"messages": [context]}}),
        json!({"$set": {"messages": list}}),
    ]);
    let expected = [
        "user: go",
        "assistant: (**Plan** look) + hm + call a + call b",
        "result a: x + image/png",
        "result b: y",
        "1 System",
    ];
    assert_eq!(home.outline("gemini"), expected);
    assert_eq!(usages(&home.read("gemini").0), [Some([10, 5, 2])]);
}

#[test]
fn only_what_was_typed_is_the_persons() {
    let expanded =
        json!([{"text": "see @a"}, {"text": "\n--- Content from referenced files ---"}, {"text": "body"}]);
    let home = home(&[
        json!({"id": "a", "type": "user", "content": expanded}),
        json!({"id": "b", "type": "info", "content": "Request cancelled."}),
        reply("c", "[The previous response was interrupted before it completed.]"),
        json!({"id": "d", "type": "user", "content": "the whole prompt file", "displayContent": "/review"}),
        user("e", "I ran the following shell command: ls"),
        json!({"id": "f", "type": "user", "content": [{"text": "go"}, {"text": "<hook_context>x</hook_context>"}]}),
    ]);
    let expected = [
        "user: see @a",
        "interrupted",
        "user: /review",
        "note: I ran the following shell command: ls",
        "user: go",
        "4 System",
    ];
    assert_eq!(home.outline("gemini"), expected);
}

#[test]
fn a_document_reads_like_a_log_and_its_folder_is_found_by_hash() {
    let fields =
        json!({"projectHash": folder_hash("/船"), "version": 1, "messages": turn(1, ""), "summary": "Named"});
    let document = format!("\u{feff}{:#}", with(header(), fields)).replace('\n', "\r\n");
    let (home, path) = (Home::new(), format!(".gemini/tmp/{}/chats/session-x.json", folder_hash("/船")));
    home.write(&path, &document);
    assert_eq!(home.outline("gemini"), ["user: u1", "assistant: a1"]);
    assert_eq!(home.find("gemini", SESSION).unwrap().cwd, None);
    home.write(".gemini/projects.json", json!({"projects": {"/船": "project"}}).to_string());
    let row = home.find("gemini", SESSION).unwrap();
    assert_eq!((&*row.title, row.cwd.as_deref(), row.model.as_deref()), ("Named", Some("/船"), Some("m1")));

    home.write(&path, &document[..document.rfind("a1").unwrap()]);
    assert_eq!(home.outline("gemini"), ["user: u1", "1 MalformedRecord"]);
}

#[test]
fn of_several_files_the_latest_with_messages_counts() {
    let at = |second: u32, line| with(line, json!({"timestamp": format!("2026-01-02T03:04:{second}Z")}));
    let home = home(&[at(10, user("a", "one")), at(20, user("b", "two"))]);
    home.write(
        ".gemini/tmp/old/chats/session-a-00000000.json",
        with(header(), json!({"messages": [at(10, user("a", "one"))]})).to_string(),
    );
    home.write(
        ".gemini/tmp/boat/chats/session-z-00000000.jsonl",
        jsonl(&[header(), at(30, user("c", "<session_context>"))]),
    );
    home.write(
        ".gemini/tmp/boat/chats/parent/child.jsonl",
        jsonl(&[json!({"sessionId": "child", "kind": "subagent"}), user("a", "task")]),
    );
    assert_eq!(home.outline("gemini"), ["user: one", "user: two"]);
    assert_eq!(home.list("gemini").conversations.len(), 2);
    assert_eq!(home.find("gemini", "child").unwrap().hidden, Some(Hidden::Subagent));
}

#[test]
fn results_give_their_structure() {
    let call = |name: &str, args: Value, output: &str| json!({"id": name, "name": name, "args": args, "result": [response(name, output)]});
    let calls = [
        call(
            "run_shell_command",
            json!({"command": "ls"}),
            "<untrusted_context>\nOutput: a\nError: b\nExit Code: 2\nProcess Group PGID: 9\n</untrusted_context>",
        ),
        call(
            "read_file",
            json!({"file_path": "a", "start_line": 3, "end_line": 4}),
            "Status: Showing lines 3-4 of 9 total lines.\n--- FILE CONTENT (truncated) ---\nc\nd",
        ),
        call(
            "grep_search",
            json!({"pattern": "c"}),
            "Found 1 match for pattern \"c\":\n---\nFile: a\nL3: c\n---",
        ),
    ];
    let (actions, results) =
        tools(&home(&[with(reply("a", ""), json!({"toolCalls": calls}))]).read("gemini").0);
    assert_eq!(actions[1], Some(Action::Read { path: "a".into(), offset: Some(3), limit: Some(2) }));
    let files = vec![FileMatches { path: "a".into(), lines: vec![(3, "c".into())] }];
    let expected = [
        (Outcome::Failure, Some(Detail::Exit { code: 2, output: "a\nError: b".into() })),
        (Outcome::Success, Some(Detail::File { text: "c\nd".into(), first_line: 3, total_lines: 9 })),
        (Outcome::Success, Some(Detail::Matches { files, truncated: false })),
    ];
    assert_eq!(results, expected);
}

#[test]
fn editor_context_and_a_loop_warning_are_no_prompts() {
    let editor = "Here is the user's editor context as a JSON object. This is for your information only.\n{}";
    let warning =
        with(user("w", "System: Potential loop detected. Details: x"), json!({"displayContent": "go"}));
    let home = home(&[user("e", editor), user("u", "go"), warning, reply("a", "done")]);
    assert_eq!(home.outline("gemini"), ["user: go", "assistant: done", "2 System"]);
    assert_eq!(home.find("gemini", SESSION).unwrap().title, "go");
    assert!(home.read("gemini").1.withdrawn.iter().eq(["e:0", "w:0"]));
}

#[test]
fn the_words_that_rejected_a_plan_were_said() {
    let result = response("p", "Plan rejected. User feedback: Use oars\n\nThe plan is stored at: /p.md");
    let calls = json!({"toolCalls": [{"id": "p", "name": "exit_plan_mode", "result": [result]}]});
    let home = home(&[user("u", "go"), with(reply("a", "Here"), calls)]);
    assert_eq!(said(&home.read("gemini").0), ["go", "Here", "Use oars"]);
}

#[test]
fn thousands_of_rewinds_each_take_back_their_own_turn() {
    let rewound = |n| [&turn(n, "k")[..], &turn(n, "x"), &[json!({"$rewindTo": format!("xu{n}")})]].concat();
    let (entries, left_out) = home(&(0..2000).flat_map(rewound).collect::<Vec<_>>()).read("gemini");
    assert_eq!((entries.len(), left_out.iter().map(|(_, count)| count).sum()), (4000, 4000u64));
    assert!(entries.iter().all(|entry| entry.id.starts_with('k')));
}
