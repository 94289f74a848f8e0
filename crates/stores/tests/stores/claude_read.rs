use gangway_transcript::{Body, Detail};
use serde_json::{Value, json};

use crate::support::claude::{block, line, reply, user};
use crate::support::{Home, jsonl, said, text, with};

#[track_caller]
fn check(records: &[Value], expected: &[&str]) {
    assert_eq!(Home::with("claude", jsonl(records)).outline("claude"), expected);
}

fn call(link: &str, response: &str, id: &str) -> Value {
    block(link, response, json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "ls"}}))
}

fn result(link: &str, id: &str) -> Value {
    user(link, json!([{"type": "tool_result", "tool_use_id": id, "content": "ok"}]))
}

fn meta(link: &str, words: &str) -> Value {
    with(user(link, words), json!({"isMeta": true}))
}

fn boundary(id: &str, logical_parent: &str, preserved: &[&str]) -> Value {
    let metadata = json!({"preservedMessages": {"uuids": preserved}});
    line(
        id,
        "system",
        json!({"subtype": "compact_boundary", "logicalParentUuid": logical_parent, "compactMetadata": metadata}),
    )
}

fn summary(link: &str) -> Value {
    with(user(link, "so far"), json!({"isCompactSummary": true}))
}

#[test]
fn rewound_turn() {
    check(
        &[
            user("a", "one"),
            reply("a>b", "two"),
            user("b>c", "no"),
            call("c>d", "m", "x"),
            result("d>e", "x"),
            user("b>f", "yes"),
        ],
        &["user: one", "assistant: two", "user: yes", "3 AbandonedBranch"],
    );
}

#[test]
fn split_response_with_parallel_results_off_the_chain() {
    check(
        &[
            user("a", "go"),
            block("a>b", "m", json!({"type": "thinking", "thinking": "hm"})),
            call("b>c", "m", "x"),
            result("c>rx", "x"),
            call("rx>d", "m", "y"),
            call("d>e", "m", "z"),
            result("e>rz", "z"),
            result("d>ry", "y"),
            reply("ry>f", "done"),
        ],
        &[
            "user: go",
            "assistant: (hm) + call x + call y + call z",
            "result x: ok",
            "result z: ok",
            "result y: ok",
            "assistant: done",
        ],
    );
}

#[test]
fn response_takes_its_usage_and_branch_point_from_its_last_line() {
    let counted = |mut line: Value, tokens| {
        line["message"]["usage"] = json!({"output_tokens": tokens});
        line
    };
    let failed =
        json!([{"type": "tool_result", "tool_use_id": "x", "content": "Exit code 4", "is_error": true}]);
    let records =
        [counted(block("a", "m", text("so")), 1), counted(call("a>b", "m", "x"), 40), user("b>c", failed)];
    let (entries, _) = Home::with("claude", jsonl(&records)).read("claude");
    let (Body::Assistant(response), Body::ToolResult(result)) = (&entries[0].body, &entries[1].body) else {
        panic!()
    };
    assert_eq!(
        (&*entries[0].id, response.last_record.as_deref(), response.usage.unwrap().output),
        ("a", Some("b"), 40)
    );
    assert_eq!(result.detail, Some(Detail::Exit { code: 4, output: String::new() }));
}

#[test]
fn gateway_reuses_a_response_id() {
    check(
        &[
            user("a", "one"),
            block("a>b", "m", text("two")),
            user("b>c", "three"),
            block("c>d", "m", text("four")),
        ],
        &["user: one", "assistant: two", "user: three", "assistant: four"],
    );
}

#[test]
fn compacted_twice_and_in_mid_turn() {
    check(
        &[
            user("a", "go"),
            call("a>b", "m", "x"),
            result("b>c", "x"),
            boundary("k", "c", &["b", "c"]),
            summary("k>s"),
            reply("s>d", "done"),
            boundary("l", "d", &[]),
            summary("l>t"),
            user("t>e", "more"),
        ],
        &[
            "user: go",
            "assistant: call x",
            "result x: ok",
            "compaction keeping assistant: call x",
            "assistant: done",
            "compaction keeping nothing",
            "user: more",
        ],
    );
}

#[test]
fn boundary_names_a_line_that_was_never_written() {
    check(
        &[user("a", "one"), boundary("k", "gone", &["gone"]), summary("k>s")],
        &["user: one", "compaction keeping nothing"],
    );
}

#[test]
fn prompt_after_a_compaction_follows_a_preserved_message() {
    let segment = json!({"compactMetadata": {"preservedSegment": {"headUuid": "b", "tailUuid": "b"}}});
    check(
        &[
            user("a", "one"),
            reply("a>b", "two"),
            with(boundary("k", "b", &[]), segment),
            summary("k>s"),
            user("b>c", "three"),
        ],
        &["user: one", "assistant: two", "compaction keeping assistant: two", "user: three"],
    );
}

#[test]
fn input_that_arrives_while_a_tool_runs() {
    let queued = |link, prompt, mode| {
        line(
            link,
            "attachment",
            json!({"attachment": {"type": "queued_command", "prompt": prompt, "commandMode": mode}}),
        )
    };
    check(
        &[
            call("a", "m", "x"),
            result("a>b", "x"),
            queued("b>c", "also this", "prompt"),
            queued("c>d", "finished", "task-notification"),
        ],
        &["assistant: call x", "result x: ok", "user: also this", "note: finished"],
    );
}

#[test]
fn interrupts_errors_and_replies_that_no_model_wrote() {
    let synthetic = |link, words| {
        line(link, "assistant", json!({"message": {"model": "<synthetic>", "content": [text(words)]}}))
    };
    check(
        &[
            user("a", "go"),
            user("a>b", json!([text("[Request interrupted by user]")])),
            synthetic("b>c", "Nothing to say."),
            with(synthetic("c>d", "API Error: 529"), json!({"isApiErrorMessage": true})),
        ],
        &["user: go", "interrupted", "failed: API Error: 529", "1 System"],
    );
}

#[test]
fn commands_read_as_typed() {
    let local = |link, content| line(link, "system", json!({"subtype": "local_command", "content": content}));
    check(
        &[
            user(
                "a",
                "<command-message>moor</command-message>\n<command-name>/moor</command-name>\n<command-args>aft</command-args>",
            ),
            meta("a>b", "Moor the boat: aft"),
            user("b>c", "<bash-input>ls <x></bash-input>"),
            user("c>d", "<bash-stdout>a\tb</bash-stdout><bash-stderr>oh</bash-stderr>"),
            local("d>e", "<command-name>/cost</command-name><command-args></command-args>"),
            local("e>f", "<local-command-stdout>\u{1b}[2m免费\u{1b}[22m</local-command-stdout>"),
        ],
        &[
            "user: /moor aft",
            "note: Moor the boat: aft",
            "user: !ls <x>",
            "note: a\tb\noh",
            "user: /cost",
            "note: 免费",
        ],
    );
}

#[test]
fn injected_context_is_not_the_persons_words() {
    let image = json!({"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}});
    check(
        &[
            user("a", json!([text("<ide_opened_file>a.rs</ide_opened_file>"), text("<b>look</b>"), image])),
            line("a>b", "attachment", json!({"attachment": {"type": "date"}})),
            meta("b>c", "for the model"),
            user("c>d", "<system-reminder>x</system-reminder>\nmine\n<system-reminder>y</system-reminder>"),
            user("d>e", "<task-notification>done</task-notification>"),
            with(meta("e>f", "from next door"), json!({"origin": {"kind": "peer"}})),
            user("f>g", "what is <bash-input>x</bash-input>?"),
        ],
        &[
            "user: <b>look</b> + image/png",
            "user: mine",
            "note: <task-notification>done</task-notification>",
            "note: from next door",
            "user: what is <bash-input>x</bash-input>?",
            "4 System",
        ],
    );
}

#[test]
fn chain_runs_through_progress_and_unknown_lines() {
    let bare = |link, kind| line(link, kind, json!({}));
    check(
        &[
            user("a", "one"),
            bare("a>n", "novel"),
            bare("n>p", "progress"),
            bare("p>q", "progress"),
            user("q>b", "no"),
            user("q>c", "yes"),
            bare("b>r", "progress"),
        ],
        &["user: one", "user: yes", "1 AbandonedBranch", "1 UnknownRecord"],
    );
}

#[test]
fn subagent_lines_in_the_main_file() {
    let side = |line| with(line, json!({"isSidechain": true}));
    check(
        &[user("a", "one"), reply("a>b", "two"), side(user("s", "task"))],
        &["user: one", "assistant: two", "1 System"],
    );
    check(&[side(user("s", "task")), side(reply("s>t", "done"))], &["user: task", "assistant: done"]);
}

#[test]
fn repeated_line_and_cycle() {
    check(&[user("a", "one"), reply("a>b", "two"), user("a", "one")], &["user: one", "assistant: two"]);
    check(&[user("b>a", "one"), reply("a>b", "two")], &["user: one", "assistant: two"]);
}

#[test]
fn a_server_side_call_keeps_its_place_and_the_response_its_id() {
    let advice = json!({"type": "advisor_tool_result", "tool_use_id": "s1", "content": {"text": "Reef."}});
    let records = [
        user("a", "go"),
        block("a>b", "r", text("Asking.")),
        block("b>c", "r", json!({"type": "server_tool_use", "id": "s1", "name": "advisor", "input": {}})),
        block("c>d", "r", advice),
        block("d>e", "r", text("Reefing.")),
    ];
    check(&records, &["user: go", "assistant: Asking. + call s1", "result s1: Reef.", "assistant: Reefing."]);
    let ids = |len| -> Vec<_> {
        Home::with("claude", jsonl(&records[..len])).read("claude").0.into_iter().map(|it| it.id).collect()
    };
    assert_eq!(ids(5), ["a", "b:0", "b:1", "b"]);
    assert_eq!(ids(3), ["a", "b:0"]);
}

#[test]
fn a_tool_reference_and_the_words_of_a_rejection_are_kept() {
    let result = |content: Value, is_error| {
        let result =
            json!({"type": "tool_result", "tool_use_id": "t", "content": content, "is_error": is_error});
        [user("a", "go"), call("a>b", "r", "t"), user("b>c", json!([result]))]
    };
    let reference = result(json!([{"type": "tool_reference", "tool_name": "Sail"}]), false);
    check(&reference, &["user: go", "assistant: call t", "result t: [Tool: Sail]"]);

    let rejection = json!(
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse oars"
    );
    let spoken = |is_error| {
        said(&Home::with("claude", jsonl(&result(rejection.clone(), is_error))).read("claude").0).join("|")
    };
    assert_eq!([spoken(true), spoken(false)], ["go|Use oars", "go"]);
}
