use gangway_stores::Hidden;
use gangway_transcript::{Action, Detail, Outcome};
use serde_json::{Value, json};

use crate::support::codex::{context, event, header, item, line, reply, user};
use crate::support::{Home, SESSION, jsonl, said, tools, usages, with};

const OTHER: &str = "00000000-0000-4000-8000-000000000002";
const LATER: &str = "00000000-0000-4000-8000-000000000003";

fn home(lines: &[Value]) -> Home {
    Home::with("codex", jsonl(&[&[header(json!({}))], lines].concat()))
}

fn call(id: &str, name: &str, arguments: Value) -> Value {
    item("function_call", json!({"call_id": id, "name": name, "arguments": arguments.to_string()}))
}

fn custom(id: &str, name: &str, input: &str) -> Value {
    item("custom_tool_call", json!({"call_id": id, "name": name, "input": input}))
}

fn output(id: &str, output: impl Into<Value>) -> Value {
    item("function_call_output", json!({"call_id": id, "output": output.into()}))
}

fn tokens(total: u64, input: u64) -> Value {
    let last = json!({"input_tokens": input, "cached_input_tokens": 2, "output_tokens": 5});
    event(
        "token_count",
        json!({"info": {"total_token_usage": {"total_tokens": total}, "last_token_usage": last}}),
    )
}

fn edit(old: &str, new: &str) -> Action {
    Action::Edit { path: "a.js".into(), old: old.into(), new: new.into(), replace_all: false }
}

#[test]
fn a_response_is_whole_in_each_generations_order() {
    let [a, b] = ["a", "b"].map(|id| call(id, "look", json!({})));
    let (go, done, [x, y]) = (user("go"), reply("done"), [output("a", "x"), output("b", "y")]);
    let interleaved = [&go, &context(), &tokens(1, 10), &a, &x, &b, &y, &context(), &tokens(2, 20), &done]
        .map(Value::clone);
    let grouped =
        [&go, &a, &b, &tokens(1, 10), &x, &y, &tokens(1, 10), &done, &tokens(2, 20)].map(Value::clone);
    let state = json!({"record_type": "state"});
    let bare = [&go, &a, &x, &b, &y, &done].map(|line| line["payload"].clone());
    let bare = [
        &[json!({"id": SESSION, "timestamp": "2025-01-01T00:00:00Z"}), state.clone()],
        &bare[..5],
        &[state],
        &bare[5..],
    ];
    let bare = Home::with("codex", jsonl(&bare.concat()));
    for home in [&home(&interleaved), &home(&grouped), &bare] {
        assert_eq!(
            home.outline("codex"),
            ["user: go", "assistant: call a + call b", "result a: x", "result b: y", "assistant: done"]
        );
    }
    for lines in [&interleaved[..], &grouped] {
        assert_eq!(usages(&home(lines).read("codex").0), [Some([8, 5, 2]), Some([18, 5, 2])]);
    }
    assert_eq!(bare.find("codex", SESSION).unwrap().cwd, None);
}

#[test]
fn injected_context_is_never_the_persons_words() {
    let labelled = |text: &str, label: &str| {
        let labels = json!({"content_item_kinds": [label]});
        line(
            "response_item",
            with(
                user(text)["payload"].clone(),
                json!({"internal_chat_message_metadata_passthrough": labels}),
            ),
        )
    };
    let image = json!({"type": "input_image", "image_url": "data:image/png;base64,AA=="});
    let wrap = |text: &str| json!({"type": "input_text", "text": text});
    let home = home(&[
        item("message", json!({"role": "developer", "content": "rules"})),
        user("<environment_context>cwd</environment_context>"),
        labelled("a hook said so", "hooks.context"),
        user("# Context from my IDE setup:\n\n## Open tabs\n\n## My request for Codex:\nfix it\n"),
        labelled("<skill> is a tag that I typed", "user.text"),
        user("<user_shell_command>ls</user_shell_command>"),
        item(
            "message",
            json!({"role": "user", "content": [wrap("<image name=[Image #1]>"), image, wrap("</image>")]}),
        ),
        item("message", json!({"role": "user", "content": "a plain string"})),
    ]);
    assert_eq!(
        home.outline("codex"),
        [
            "user: fix it",
            "user: <skill> is a tag that I typed",
            "note: <user_shell_command>ls</user_shell_command>",
            "user: image/png",
            "user: a plain string",
            "4 System"
        ]
    );
    assert_eq!(home.find("codex", SESSION).unwrap().title, "fix it");
}

#[test]
fn undone_turns_are_left_out() {
    let undo = |turns| event("thread_rolled_back", json!({"num_turns": turns}));
    let injected = user("<turn_aborted>stopped</turn_aborted>");
    let home = home(&[
        user("1"),
        reply("a"),
        user("2"),
        reply("b"),
        user("3"),
        injected,
        undo(1),
        user("4"),
        undo(2),
        user("5"),
    ]);
    assert_eq!(home.outline("codex"), ["user: 1", "assistant: a", "user: 5", "5 AbandonedBranch"]);
}

#[test]
fn only_a_readable_summary_is_a_compaction() {
    let compacted = |message: &str| line("compacted", json!({"message": message, "replacement_history": []}));
    let marked = with(reply("gist"), json!({"metadata": {"compaction_output": true}}));
    let home = home(&[
        user("1"),
        reply("a"),
        compacted(""),
        user("2"),
        marked,
        compacted("Summary: gist"),
        reply("again"),
        compacted("Summary: again"),
    ]);
    let compaction = "compaction keeping nothing";
    assert_eq!(
        home.outline("codex"),
        ["user: 1", "assistant: a", "user: 2", compaction, compaction, "1 Private"]
    );
}

#[test]
fn a_thread_goes_on_from_a_compressed_base_and_its_newest_file_counts() {
    let base = jsonl(&[header(json!({"id": OTHER})), user("kept"), reply("a")]);
    let cut = json!({"history_mode": "paginated", "history_base": {"thread_id": OTHER, "end_byte_offset": base.len()}});
    let home = home(&[user("before the revert")]);
    let archived = format!(".codex/archived_sessions/rollout-2026-01-01T00-00-00-{OTHER}.jsonl.zst");
    home.write(&archived, zstd::encode_all((base + &jsonl(&[user("past the cut")])).as_bytes(), 0).unwrap());
    let current = format!(".codex/sessions/2026/01/03/rollout-2026-01-03T00-00-00-{SESSION}_{LATER}.jsonl");
    home.write(&current, jsonl(&[header(cut), user("own")]));
    assert_eq!(home.outline("codex"), ["user: kept", "assistant: a", "user: own"]);
    assert_eq!(home.find("codex", SESSION).unwrap().title, "kept");
    assert_eq!(home.find("codex", OTHER).unwrap().hidden, Some(Hidden::Archived));

    std::fs::remove_file(home.path(&archived)).unwrap();
    assert!(home.list("codex").problems[0].contains(&format!("the rollout {OTHER}, which is missing")));
}

#[test]
fn the_indexes_name_a_thread_and_choose_its_file() {
    let home = home(&[user("first file")]);
    home.write(
        &format!(".codex/sessions/2026/01/03/rollout-x-{SESSION}_{LATER}.jsonl"),
        jsonl(&[header(json!({})), user("later")]),
    );
    let title = || home.find("codex", SESSION).unwrap().title;
    assert_eq!(title(), "later");
    let database = rusqlite::Connection::open(home.path(".codex/state_4.sqlite")).unwrap();
    database.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE threads (id, rollout_path)").unwrap();
    database
        .execute(
            "INSERT INTO threads VALUES (?, ?)",
            [SESSION, &format!(r"\\?\C:\x\rollout-x-{SESSION}.jsonl")],
        )
        .unwrap();
    assert_eq!(title(), "first file");
    home.write(
        ".codex/session_index.jsonl",
        jsonl(&["Old", "Named"].map(|name| json!({"id": SESSION, "thread_name": name}))),
    );
    assert_eq!(title(), "Named");

    home.write(
        ".codex/state_10.sqlite",
        "not a database, and long enough to have a header that says so".repeat(9),
    );
    let listing = home.list("codex");
    assert_eq!((listing.conversations.len(), listing.problems.len()), (1, 1));
}

#[test]
fn a_subagent_is_hidden_and_lacks_its_copy_of_the_parent() {
    let own = json!({"source": {"subagent": "review"}, "subagent_history_start_ordinal": 2});
    let lines = [header(own), user("the parent's"), reply("its own")];
    let numbered: Vec<_> =
        lines.into_iter().enumerate().map(|(at, line)| with(line, json!({"ordinal": at}))).collect();
    let home = Home::with("codex", jsonl(&numbered));
    assert_eq!(home.find("codex", SESSION).unwrap().hidden, Some(Hidden::Subagent));
    assert_eq!(home.outline("codex"), ["assistant: its own", "1 System"]);
}

#[test]
fn a_copy_of_another_agents_session_shows_only_if_it_went_on_or_the_original_is_gone() {
    let hidden = |lines: &[Value], has_original| {
        let home = home(lines);
        let record = json!({"imported_thread_id": SESSION, "source_path": home.path("original")});
        home.write(".codex/external_agent_session_imports.json", json!({"records": [record]}).to_string());
        home.write(if has_original { "original" } else { "other" }, "");
        home.find("codex", SESSION).unwrap().hidden
    };
    let was_continued = [user("copied"), reply("copied"), context(), user("more")];
    assert_eq!(
        [hidden(&was_continued[..2], true), hidden(&was_continued[..2], false), hidden(&was_continued, true)],
        [Some(Hidden::Copy), None, None]
    );
}

#[test]
fn commands_and_patches_become_actions() {
    let patch = |body: &str| format!("*** Begin Patch\n{body}\n*** End Patch");
    let home = home(&[
        call("a", "shell", json!({"command": ["bash", "-lc", "ls x"], "workdir": "/dock"})),
        call("b", "shell", json!({"command": ["grep", "a b"]})),
        custom("c", "apply_patch", &patch("*** Update File: a.js\n@@ fn\n one\n-two\n+2")),
        custom("d", "apply_patch", &patch("*** Add File: n.md\n+hi\n*** Update File: a.js\n-x\n+y")),
        custom("e", "apply_patch", &patch("*** Delete File: a.js")),
        output("a", "Wall time: 1 s\nProcess exited with code 2\nOutput:\nno x\n"),
        output("b", json!({"output": "hit", "metadata": {"exit_code": 0}}).to_string()),
        output("c", "apply_patch verification failed: no such lines"),
        output("d", "Exit code: 0\nOutput:\nSuccess."),
    ]);
    let (actions, mut results) = tools(&home.read("codex").0);
    let in_dock = Action::Shell { command: "ls x".into(), description: None, folder: Some("/dock".into()) };
    assert_eq!(
        actions,
        [
            Some(in_dock),
            Some(Action::shell("grep 'a b'".into())),
            Some(edit("one\ntwo", "one\n2")),
            None,
            None
        ]
    );
    let Some((_, Some(Detail::Calls(parts)))) = results.pop() else { panic!("the patch has no parts") };
    let parts: Vec<_> = parts.into_iter().filter_map(|(call, _)| call.action).collect();
    assert_eq!(parts, [Action::Write { path: "n.md".into(), content: "hi\n".into() }, edit("x", "y")]);
    let exit = |code, output: &str| Some(Detail::Exit { code, output: output.into() });
    assert_eq!(
        results,
        [(Outcome::Failure, exit(2, "no x\n")), (Outcome::Success, exit(0, "hit")), (Outcome::Failure, None)]
    );
}

#[test]
fn a_script_keeps_what_it_ran() {
    let ran = |item: Value| event("item_completed", json!({"item": item}));
    let changes = json!({"a.js": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-x\n+y\n"}});
    let home = home(&[
        custom("a", "exec", "await tools.exec_command({cmd: 'ls'})"),
        ran(json!({"type": "CommandExecution", "command": ["/bin/zsh", "-lc", "ls"], "exit_code": 1})),
        ran(json!({"type": "FileChange", "changes": changes, "status": "completed"})),
        output("a", json!([{"type": "input_text", "text": "Script completed"}])),
    ]);
    let Some((_, Some(Detail::Calls(calls)))) = tools(&home.read("codex").0).1.pop() else {
        panic!("the script has no calls")
    };
    let calls: Vec<_> =
        calls.into_iter().map(|(call, result)| (call.action.unwrap(), result.outcome)).collect();
    assert_eq!(calls, [(Action::shell("ls".into()), Outcome::Failure), (edit("x", "y"), Outcome::Success)]);
}

#[test]
fn a_turn_ends_as_it_did() {
    let failed = event("task_complete", json!({"error": {"message": "quota"}}));
    let home =
        home(&[user("1"), call("a", "look", json!({})), event("turn_aborted", json!({})), user("2"), failed]);
    assert_eq!(
        home.outline("codex"),
        ["user: 1", "assistant: call a", "interrupted", "user: 2", "failed: quota"]
    );
}

const WARNING: &str =
    "Warning: apply_patch was requested via shell. Use the apply_patch tool instead of exec_command.";

/// Each entry's id without its time, and then those that were withdrawn.
fn numbers(lines: &[Value]) -> [String; 2] {
    let (entries, left_out) = home(lines).read("codex");
    let join =
        |ids: Vec<&String>| ids.iter().map(|id| id.split_once('-').unwrap().1).collect::<Vec<_>>().join(" ");
    [join(entries.iter().map(|entry| &entry.id).collect()), join(left_out.withdrawn.iter().collect())]
}

#[test]
fn a_warning_is_no_prompt_and_keeps_its_number() {
    let shell = call("a", "shell", json!({"command": "ls"}));
    let lines = [user("go"), shell, user(WARNING), output("a", "Exit code: 2\nOutput:\nno"), reply("done")];
    let entries = home(&lines).read("codex").0;
    assert_eq!(said(&entries), ["go", "done"]);
    assert_eq!(tools(&entries).1, [(Outcome::Failure, Some(Detail::Exit { code: 2, output: "no".into() }))]);
    assert_eq!(numbers(&lines), ["1 2 4 5", "3"]);
}

#[test]
fn an_undo_counts_only_the_persons_turns_and_moves_no_id() {
    let undo = event("thread_rolled_back", json!({"num_turns": 1}));
    let lines = [user("one"), reply("two"), user(WARNING), reply("three"), undo.clone(), user("again")];
    assert_eq!(home(&lines).outline("codex"), ["user: again", "4 AbandonedBranch"]);
    assert_eq!(numbers(&lines), ["3", "1 2"]);

    let wrapped = user("# Context from my IDE setup:\n\n## My request:\nthree");
    let lines = [user("one"), reply("two"), wrapped, context(), reply("four"), undo, user("again")];
    assert_eq!(said(&home(&lines).read("codex").0), ["one", "two", "again"]);
    assert_eq!(numbers(&lines), ["0+1 0+2 1", ""]);
}

#[test]
fn the_request_is_taken_out_of_each_wrapper() {
    let wrapped = [
        ("# Context from my IDE setup:\n\n## Active file: a.js\n\n## My request:\nRow\n", "Row", "0+1 1"),
        ("\n# Files mentioned by the user:\n\n## a.js: /a.js\n\n## My request for Codex:\nRow", "Row", "1 2"),
        ("<in-app-browser-context>\nurl\n</in-app-browser-context>\n## My request:\nRow", "Row", "1 2"),
        ("My notes\n## My request:\nRow", "My notes\n## My request:\nRow", "1 2"),
    ];
    for (stored, typed, ids) in wrapped {
        let lines = [user(stored), reply("done")];
        assert_eq!(said(&home(&lines).read("codex").0), [typed, "done"]);
        assert_eq!(home(&lines).find("codex", SESSION).unwrap().title, typed);
        assert_eq!(numbers(&lines)[0], ids);
    }
}

#[test]
fn only_a_run_of_exec_is_headless() {
    for (source, hidden) in [("exec", Some(Hidden::Headless)), ("vscode", None), ("cli", None)] {
        let home = Home::with("codex", jsonl(&[header(json!({"source": source})), user("go")]));
        assert_eq!(home.find("codex", SESSION).unwrap().hidden, hidden);
    }
}

#[test]
fn the_settings_move_the_database() {
    let home = home(&[user("go")]);
    std::fs::create_dir(home.path("state")).unwrap();
    let database = rusqlite::Connection::open(home.path("state/state_5.sqlite")).unwrap();
    database
        .execute_batch(&format!("CREATE TABLE threads AS SELECT '{SESSION}' AS id, 'Named' AS name"))
        .unwrap();
    let settings = [
        ("sqlite_home = \"~/state\" # moved", "Named"),
        ("notes = \"\"\"\n[x]\n\"\"\"\nsqlite_home='../state'", "Named"),
        ("[profiles.a]\nsqlite_home = \"~/state\"", "go"),
    ];
    for (toml, title) in settings {
        home.write(".codex/config.toml", toml);
        assert_eq!(home.find("codex", SESSION).unwrap().title, title);
    }
}
