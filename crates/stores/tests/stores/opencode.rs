use std::ops::ControlFlow::{Break, Continue};

use gangway_stores::{Hidden, Needle, StoreError, Stores};
use gangway_transcript::{Action, Detail, Hunk, Outcome};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::support::{Home, SESSION, said, text, tools, usages, with};

const DATA: &str = ".local/share/opencode";

fn database(home: &Home) -> Connection {
    std::fs::create_dir_all(home.path(DATA)).unwrap();
    let database = Connection::open(home.path(DATA).join("opencode.db")).unwrap();
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF").unwrap();
    database
}

/// Ids fall as time rises, as they do when they wrap around.
fn id(at: usize) -> String {
    format!("msg_{}", 99 - at)
}

/// Each message has its parts under `parts`.
pub fn first_generation(home: &Home, messages: &[Value]) -> Connection {
    let database = database(home);
    let schema = "CREATE TABLE session (id, parent_id, directory, title, revert, time_created, time_updated);
        CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data)";
    database.execute_batch(schema).unwrap();
    database
        .execute("INSERT INTO session VALUES (?, NULL, '/boat', 'First', NULL, 1, 50)", [SESSION])
        .unwrap();
    for (at, message) in messages.iter().enumerate() {
        database
            .execute(
                "INSERT INTO message VALUES (?, ?, ?, ?)",
                params![id(at), SESSION, at, message.to_string()],
            )
            .unwrap();
        for (nth, part) in message["parts"].as_array().unwrap().iter().enumerate() {
            database
                .execute(
                    "INSERT INTO part VALUES (?, ?, ?)",
                    [format!("prt_{nth}"), id(at), part.to_string()],
                )
                .unwrap();
        }
    }
    database
}

fn second_generation(home: &Home, messages: &[(&str, Value)]) -> Connection {
    let database = database(home);
    let schema = "CREATE TABLE session_v2 (id, directory, title, model, revert, time_updated, time_archived);
        CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
        CREATE TABLE session_part (message_id, ordinal, data); CREATE TABLE blob (hash, data)";
    database.execute_batch(schema).unwrap();
    database
        .execute(
            r#"INSERT INTO session_v2 VALUES (?, '/boat', 'Second', '{"id":"m2"}', NULL, 1, NULL)"#,
            [SESSION],
        )
        .unwrap();
    for (at, (kind, data)) in messages.iter().enumerate() {
        let values = params![id(at), SESSION, kind, at, data.to_string()];
        database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, 0, ?)", values).unwrap();
    }
    database
}

fn files(home: &Home, [sessions, messages, parts]: [&str; 3], list: &[Value]) {
    let write = |path: String, value: &Value| {
        home.write(&format!("{DATA}/{path}.json"), format!("\u{feff}{value:#}\r\n"))
    };
    write(
        format!("{sessions}/{SESSION}"),
        &json!({"id": SESSION, "title": "Files", "directory": "/boat", "time": {"updated": 900}}),
    );
    for (at, message) in list.iter().enumerate() {
        write(
            format!("{messages}/{SESSION}/{}", id(at)),
            &with(message.clone(), json!({"time": {"created": at}})),
        );
        for (nth, part) in message["parts"].as_array().unwrap().iter().enumerate() {
            write(format!("{parts}/{}/prt_{nth}", id(at)), part);
        }
    }
}

fn user(parts: Value) -> Value {
    json!({"role": "user", "summary": {"diffs": []}, "parts": parts})
}

fn assistant(parts: Value) -> Value {
    json!({"role": "assistant", "modelID": "m1", "parts": parts})
}

fn tool(name: &str, status: &str, input: Value, state: Value) -> Value {
    json!({"type": "tool", "tool": name, "callID": name, "state": with(json!({"status": status, "input": input}), state)})
}

#[test]
fn the_first_generation_reads_the_same_from_its_tables_and_from_both_layouts_of_files() {
    let synthetic = |words| with(text(words), json!({"synthetic": true}));
    let image = json!({"type": "file", "mime": "image/png", "url": "data:image/png;base64,AA=="});
    let typed_command = tool("bash", "completed", json!({"command": "ls"}), json!({"output": "a"}));
    let messages = [
        user(json!([text("one"), synthetic("file body"), image])),
        with(
            assistant(json!([{"type": "step-start"}, tool("look", "running", json!({}), json!({}))])),
            json!({"error": {"name": "MessageAbortedError"}}),
        ),
        user(json!([synthetic("The following tool was executed by the user")])),
        assistant(json!([typed_command])),
        user(json!([text("two")])),
        user(json!([{"type": "compaction", "tail_start_id": id(4)}])),
        with(assistant(json!([text("gi")])), json!({"summary": true})),
        with(assistant(json!([text("gist")])), json!({"summary": true, "finish": "stop"})),
        with(
            assistant(json!([{"type": "novel"}])),
            json!({"error": {"name": "APIError", "data": {"message": "quota"}}}),
        ),
    ];
    let homes = [Home::new(), Home::new(), Home::new()];
    first_generation(&homes[0], &messages);
    files(&homes[1], ["storage/session/global", "storage/message", "storage/part"], &messages);
    let earliest = ["info".into(), "message".into(), format!("part/{SESSION}")]
        .map(|it| format!("project/boat/storage/session/{it}"));
    files(&homes[2], earliest.each_ref().map(String::as_str), &messages);
    let expected = [
        "user: one + image/png",
        "assistant: call look",
        "interrupted",
        "note: The following tool was executed by the user\n\nls\n\na",
        "user: two",
        "compaction keeping user: two",
        "failed: quota",
        "3 System",
        "1 UnknownBlock",
    ];
    for home in homes {
        assert_eq!(home.outline("opencode"), expected);
        let (stores, row) = (Stores::new(&home.environment), home.find("opencode", SESSION).unwrap());
        assert_eq!((row.cwd.as_deref(), row.model.as_deref()), (Some("/boat"), Some("m1")));
        let store = stores.get("opencode").unwrap();
        assert_eq!(
            ["TWO", "three"].map(|text| store.may_hold(&row, &Needle::new(text).unwrap()).unwrap()),
            [true, false]
        );
        assert!(matches!(
            store.read(&row, &mut |_| Break(()), &mut |_| Continue(())),
            Err(StoreError::Cancelled)
        ));
    }
}

#[test]
fn the_second_generation_has_split_parts_and_stored_images() {
    let (home, hash) = (Home::new(), "ab".repeat(32));
    let tokens = json!({"input": 10, "output": 4, "reasoning": 1, "cache": {"read": 2}});
    let database = second_generation(
        &home,
        &[
            (
                "user",
                json!({"text": "one", "files": [{"mime": "image/png", "uri": format!("media:{hash}")}, {"mime": "application/pdf", "data": "AA=="}]}),
            ),
            ("assistant", json!({"content": [], "tokens": tokens})),
            ("idle", json!({"outcome": "interrupted"})),
            ("shell", json!({"command": "ls"})),
            ("synthetic", json!({"text": "ran ls"})),
            ("synthetic", json!({"text": "go on"})),
            ("compaction", json!({"status": "failed"})),
            ("compaction", json!({"status": "completed", "summary": "gist", "metadata": {"keepID": id(1)}})),
            ("novel", json!({})),
        ],
    );
    database.execute("INSERT INTO blob VALUES (?, x'00')", [hash]).unwrap();
    for (ordinal, words) in [(1, "b"), (0, "a")] {
        database
            .execute(
                "INSERT INTO session_part VALUES (?, ?, ?)",
                params![id(1), ordinal, text(words).to_string()],
            )
            .unwrap();
    }
    let expected = [
        "user: one + image/png",
        "assistant: a + b",
        "interrupted",
        "note: ran ls",
        "compaction keeping assistant: a + b",
        "2 System",
        "1 UnknownRecord",
        "1 UnknownBlock",
    ];
    assert_eq!(home.outline("opencode"), expected);
    assert_eq!(usages(&home.read("opencode").0), [Some([10, 5, 2])]);
}

#[test]
fn the_newest_generation_stands_for_an_id() {
    let (home, messages) = (Home::new(), [user(json!([text("one")]))]);
    let titles = || home.list("opencode").conversations.into_iter().map(|row| row.title).collect::<Vec<_>>();
    files(&home, ["storage/session/global", "storage/message", "storage/part"], &messages);
    assert_eq!(titles(), ["Files"]);
    first_generation(&home, &messages);
    assert_eq!(titles(), ["First"]);
    second_generation(&home, &[("user", json!({"text": "two"}))]);
    assert_eq!((titles(), home.outline("opencode")), (vec!["Second".into()], vec!["user: two".into()]));
}

#[test]
fn an_undo_that_waits_cuts_the_session() {
    let home = Home::new();
    let database = first_generation(
        &home,
        &[user(json!([text("one")])), assistant(json!([text("a"), text("b")])), user(json!([text("two")]))],
    );
    let cut_at = |revert: Value| {
        database.execute("UPDATE session SET revert = ?", [revert.to_string()]).unwrap();
        home.outline("opencode")
    };
    assert_eq!(cut_at(json!({"messageID": id(1)})), ["user: one", "2 AbandonedBranch"]);
    assert_eq!(
        cut_at(json!({"messageID": id(1), "partID": "prt_1"})),
        ["user: one", "assistant: a", "2 AbandonedBranch"]
    );
}

#[test]
fn a_database_is_read_in_place_whether_or_not_it_is_in_use() {
    let home = Home::new();
    let names = || home.path(DATA).read_dir().unwrap().map(|it| it.unwrap().file_name()).collect::<Vec<_>>();
    let writer = first_generation(&home, &[user(json!([text("one")]))]);
    writer.execute_batch("BEGIN IMMEDIATE; UPDATE session SET parent_id = 'parent'").unwrap();
    assert_eq!(home.find("opencode", SESSION).unwrap().hidden, None);
    writer.execute_batch("COMMIT").unwrap();
    assert_eq!(home.find("opencode", SESSION).unwrap().hidden, Some(Hidden::Subagent));
    drop(writer);
    assert_eq!((home.outline("opencode"), names()), (vec!["user: one".into()], vec!["opencode.db".into()]));

    let mut moved = Home::new();
    moved.environment = moved.environment.clone().with("OPENCODE_DB", home.path(DATA).join("opencode.db"));
    assert_eq!(moved.ids("opencode"), [SESSION]);
    home.write(&format!("{DATA}/opencode.db"), "not a database".repeat(99));
    assert!(home.list("opencode").problems[0].starts_with("cannot read the database"));
}

#[test]
fn what_a_crash_left_in_the_log_is_read_without_rebuilding_the_index() {
    let (home, crashed) = (Home::new(), Home::new());
    let _writer = first_generation(&home, &[user(json!([text("one")]))]);
    let [main, log, index] = ["db", "db-wal", "db-shm"].map(|end| format!("{DATA}/opencode.{end}"));
    crashed.write(&index, "stale");
    for file in [main, log] {
        std::fs::copy(home.path(&file), crashed.path(&file)).unwrap();
    }
    assert_eq!(crashed.outline("opencode"), ["user: one"]);
    assert_eq!(std::fs::read(crashed.path(&index)).unwrap(), b"stale");
    std::fs::remove_file(crashed.path(&index)).unwrap();
    assert_eq!(crashed.outline("opencode"), ["user: one"]);
}

#[test]
fn a_damaged_part_loses_only_itself() {
    let home = Home::new();
    let database = first_generation(&home, &[user(json!([text("one"), text("two"), text("three")]))]);
    let damage = r#"UPDATE part SET data = replace(replace(data, 'one', 'on\ud83d'), 'two"', '')"#;
    database.execute(damage, []).unwrap();
    assert_eq!(home.outline("opencode"), ["user: on\u{fffd} + three", "1 MalformedRecord"]);
}

#[test]
fn results_give_their_structure() {
    let home = Home::new();
    let read = "<path>a</path>\n<type>file</type>\n<content>\n3: c\n4: d\n\n(Showing lines 3-4 of 9. Use offset=5 to continue.)\n</content>";
    let diff = "Index: a\n--- a\n+++ a\n@@ -1,2 +1,2 @@\n b\n-c\n+d\n";
    let parts = json!([
        tool("bash", "completed", json!({"command": "ls"}), json!({"output": "no", "metadata": {"exit": 2}})),
        tool("read", "completed", json!({"filePath": "a"}), json!({"output": read})),
        tool(
            "edit",
            "completed",
            json!({"filePath": "a", "oldString": "c", "newString": "d"}),
            json!({"metadata": {"diff": diff}})
        ),
        tool("write", "error", json!({}), json!({"error": "denied"})),
    ]);
    first_generation(&home, &[assistant(parts)]);
    let expected = [
        (Outcome::Failure, Some(Detail::Exit { code: 2, output: "no".into() })),
        (Outcome::Success, Some(Detail::File { text: "c\nd".into(), first_line: 3, total_lines: 9 })),
        (Outcome::Success, Some(Detail::Diff(vec![Hunk { old: "b\nc".into(), new: "b\nd".into() }]))),
        (Outcome::Failure, None),
    ];
    assert_eq!(tools(&home.read("opencode").0).1, expected);
}

#[test]
fn a_placeholder_title_gives_way_to_the_first_prompt() {
    let home = Home::new();
    let context = json!({"type": "text", "text": "Rules", "synthetic": true});
    let database = first_generation(&home, &[user(json!([context, text("one")]))]);
    let titles = [
        ("New session - 2026-01-02T03:04:05.000Z", "one"),
        ("New session - 2026-01-02T03:04:05.000Z (fork #1)", "one"),
        ("New session - ideas", "New session - ideas"),
    ];
    for (stored, title) in titles {
        database.execute("UPDATE session SET title = ?", [stored]).unwrap();
        assert_eq!(home.find("opencode", SESSION).unwrap().title, title);
    }
}

#[test]
fn a_patch_is_drawn_and_the_words_of_a_rejection_were_said() {
    let patch = |files: &str| {
        let input = json!({"patchText": format!("*** Begin Patch\n{files}*** End Patch")});
        assistant(json!([tool("apply_patch", "completed", input, json!({"output": "ok"}))]))
    };
    let error =
        "The user rejected permission to use this specific tool call with the following feedback: Use oars";
    let rejected =
        assistant(json!([tool("bash", "error", json!({"command": "ls"}), json!({"error": error}))]));
    let (home, file) = (Home::new(), "*** Add File: a\n+x\n");
    first_generation(&home, &[patch(file), patch(&file.repeat(2)), rejected]);
    let entries = home.read("opencode").0;
    let (actions, results) = tools(&entries);
    assert_eq!(actions[0], Some(Action::Write { path: "a".into(), content: "x\n".into() }));
    assert!(matches!(&results[1].1, Some(Detail::Calls(calls)) if calls.len() == 2));
    assert_eq!(said(&entries), ["Use oars"]);
}
