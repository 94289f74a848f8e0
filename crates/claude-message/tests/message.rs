use gangway_claude_message::{ApiUsage, Content, tool_call};
use gangway_transcript::*;
use serde_json::{Value, json};

fn action(name: &str, input: Value) -> Option<Action> {
    tool_call("t".into(), name.into(), input).action
}

/// The detail of one call's result, given the result's other fields and the structured output.
#[track_caller]
fn check(name: &str, input: Value, mut result: Value, output: Value, expected: Option<Detail>) {
    let action = action(name, input);
    assert!(action.is_some());
    (result["type"], result["tool_use_id"]) = (json!("tool_result"), json!("t"));
    let results = Content::from(json!([result])).take_results(
        Some(&output),
        |_| action.as_ref(),
        &mut LeftOut::default(),
    );
    assert_eq!(results[0].detail, expected);
}

#[test]
fn calls_have_an_action_only_in_the_known_shape() {
    let (path, query) = (|| "a.rs".to_owned(), "tides".to_owned());
    let todos = vec![Todo { content: "moor".into(), status: TodoStatus::InProgress }];
    let cases = [
        ("Bash", json!({"command": "ls"}), Some(Action::shell("ls".into()))),
        (
            "Read",
            json!({"file_path": "a.rs", "offset": 0}),
            Some(Action::Read { path: path(), offset: Some(1), limit: None }),
        ),
        ("Read", json!({"file_path": "a.PNG"}), Some(Action::ReadImage { path: "a.PNG".into() })),
        (
            "Edit",
            json!({"file_path": "a.rs", "old_string": "x", "new_string": "", "replace_all": true}),
            Some(Action::Edit { path: path(), old: "x".into(), new: String::new(), replace_all: true }),
        ),
        (
            "Grep",
            json!({"pattern": "x", "glob": "a.rs"}),
            Some(Action::Grep { pattern: "x".into(), path: None, include: Some(path()) }),
        ),
        ("WebSearch", json!({"query": query}), Some(Action::WebSearch { query })),
        (
            "TodoWrite",
            json!({"todos": [{"content": "moor", "status": "in_progress"}]}),
            Some(Action::Todos(todos)),
        ),
        (
            "Task",
            json!({"description": "d", "prompt": "p"}),
            Some(Action::Subagent { description: "d".into(), prompt: "p".into() }),
        ),
        ("TodoWrite", json!({"todos": [{"content": "moor", "status": "later"}]}), None),
        ("Write", json!({"file_path": "a.rs"}), None),
        ("Bash", json!("ls"), None),
        ("mcp__x__Bash", json!({"command": "ls"}), None),
    ];
    for (name, input, expected) in cases {
        assert_eq!(action(name, input), expected);
    }
}

#[test]
fn exit_status_only_of_a_command_that_ran_and_failed() {
    let bash = |text, failed, expected| {
        check(
            "Bash",
            json!({"command": "x"}),
            json!({"content": text, "is_error": failed}),
            json!({}),
            expected,
        );
    };
    bash("Exit code 2\nno\nway", true, Some(Detail::Exit { code: 2, output: "no\nway".into() }));
    bash("Exit code 3", true, Some(Detail::Exit { code: 3, output: String::new() }));
    bash("Exit code 2", false, None);
    bash("Exit code 137\n[Request interrupted by user for tool use]", true, None);
    bash("Denied", true, None);
}

#[test]
fn read_of_part_of_a_file() {
    let read = |output, expected| check("Read", json!({"file_path": "a"}), json!({}), output, expected);
    let file = Detail::File { text: "b".into(), first_line: 2, total_lines: 9 };
    read(json!({"file": {"content": "b", "startLine": 2, "totalLines": 9}}), Some(file));
    read(json!({"type": "pdf", "file": {"base64": "AAAA"}}), None);
}

#[test]
fn patch_becomes_hunks() {
    let write = |patch, expected| {
        check(
            "Write",
            json!({"file_path": "a", "content": ""}),
            json!({}),
            json!({"structuredPatch": patch}),
            expected,
        );
    };
    let hunk = Hunk { old: "a\nb".into(), new: "a\n界".into() };
    write(
        json!([{"lines": [" a", "-b", "\\ No newline at end of file", "+界"]}]),
        Some(Detail::Diff(vec![hunk])),
    );
    write(json!([]), None);
}

#[test]
fn search_output_in_each_mode() {
    let grep =
        |output, expected| check("Grep", json!({"pattern": "x", "path": "one"}), json!({}), output, expected);
    let matches = |path: &str, lines: &[(u64, &str)], truncated| {
        let lines = lines.iter().map(|(number, text)| (*number, text.to_string())).collect();
        Some(Detail::Matches { files: vec![FileMatches { path: path.into(), lines }], truncated })
    };
    grep(
        json!({"mode": "content", "content": "C:\\a:1:x:2:y\nC:\\a:7:x", "appliedLimit": 2}),
        matches("C:\\a", &[(1, "x:2:y"), (7, "x")], true),
    );
    grep(json!({"mode": "content", "content": "4:x"}), matches("one", &[(4, "x")], false));
    grep(json!({"mode": "content", "content": "a:1:x\na-2-context"}), None);
    grep(json!({"mode": "count", "content": "a:1", "filenames": []}), None);
    grep(
        json!({"mode": "files_with_matches", "filenames": ["a"]}),
        Some(Detail::Paths { paths: vec!["a".into()], truncated: false }),
    );
}

#[test]
fn web_results() {
    let output =
        json!({"results": ["commentary", {"content": [{"title": "T", "url": "https://example.com"}]}]});
    let links = vec![Link { url: "https://example.com".into(), title: "T".into() }];
    check("WebSearch", json!({"query": "q"}), json!({}), output, Some(Detail::Links(links)));
    check(
        "WebFetch",
        json!({"url": "u"}),
        json!({}),
        json!({"code": 404}),
        Some(Detail::Fetched { status: 404 }),
    );
}

#[test]
fn structured_output_beside_two_results_describes_neither() {
    let action = action("WebFetch", json!({"url": "u"}));
    let result = |id| json!({"type": "tool_result", "tool_use_id": id});
    let mut content = Content::from(json!([result("a"), {"type": "text", "text": "also"}, result("b")]));
    let results =
        content.take_results(Some(&json!({"code": 200})), |_| action.as_ref(), &mut LeftOut::default());
    assert_eq!(
        results.iter().map(|r| (&*r.call_id, &r.detail)).collect::<Vec<_>>(),
        [("a", &None), ("b", &None)]
    );
    assert_eq!(content, Content::from(json!("also")));
}

#[test]
fn unreadable_block_loses_only_itself() {
    let content = Content::from(json!([
        {"type": "thinking", "thinking": "", "signature": "s"},
        {"type": "redacted_thinking", "data": "d"},
        {"type": "image", "source": {"type": "url", "url": "u"}},
        {"type": "text", "text": 7},
        null,
        {"type": "thinking", "thinking": "hm"},
    ]));
    let mut left_out = LeftOut::default();
    assert_eq!(content.into_blocks(&mut left_out), [Block::Reasoning("hm".into())]);
    assert_eq!(left_out.iter().collect::<Vec<_>>(), [(Reason::Private, 2), (Reason::UnknownBlock, 3)]);
}

#[test]
fn usage_with_nulls_and_gaps() {
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": null, "cache_creation_input_tokens": 5});
    let usage: ApiUsage = serde_json::from_value(usage).unwrap();
    assert_eq!(Usage::from(usage), Usage { input: 3, output: 0, cache_read: 0, cache_write: 5 });
}
