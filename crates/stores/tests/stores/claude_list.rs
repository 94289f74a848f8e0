use gangway_stores::{Conversation, Hidden};
use serde_json::{Value, json};

use crate::support::claude::{reply, user};
use crate::support::{Home, SESSION, jsonl, text, with};

#[track_caller]
fn check(records: &[Value], title: &str, hidden: Option<Hidden>) {
    let row = Home::with("claude", jsonl(records)).list("claude").conversations.remove(0);
    assert_eq!((&*row.title, row.hidden), (title, hidden));
}

fn at(record: Value, second: u8) -> Value {
    with(record, json!({"timestamp": format!("1970-01-01T00:00:0{second}Z")}))
}

#[test]
fn title_is_the_pickers() {
    let mut records = vec![user("a", "<command-name>/moor</command-name><command-args>aft</command-args>")];
    check(&records, "/moor aft", None);
    for (line, title) in [
        (user("a>b", "first\nprompt"), "first prompt"),
        (json!({"type": "summary", "summary": "old"}), "old"),
        (json!({"type": "last-prompt", "lastPrompt": "last"}), "last"),
        (json!({"type": "ai-title", "aiTitle": "made"}), "made"),
        (json!({"type": "custom-title", "customTitle": "mine"}), "mine"),
        (json!({"type": "ai-title", "aiTitle": "remade"}), "mine"),
        (json!({"type": "custom-title", "customTitle": ""}), "remade"),
    ] {
        records.push(line);
        check(&records, title, None);
    }
    check(&[user("a", "界".repeat(201))], &("界".repeat(200) + "…"), None);
    check(&[user("a", "<bash-input>ls</bash-input>")], "! ls", None);
}

#[test]
fn title_beside_the_transcript() {
    let home = Home::with("claude", jsonl(&[user("a", "one")]));
    home.write(&format!(".claude/projects/boat/{SESSION}/custom-title.json"), r#"{"customTitle":"mine"}"#);
    assert_eq!(home.find("claude", SESSION).unwrap().title, "mine");
}

#[test]
fn hidden_as_in_the_picker() {
    let two = |first, second| [with(user("a", "one"), first), with(user("a>b", "two"), second)];
    let (headless, terminal) = (json!({"entrypoint": "sdk-cli"}), json!({"entrypoint": "cli"}));
    let nested = json!({"nestedSession": true});
    check(&two(headless.clone(), terminal.clone()), "one", Some(Hidden::Headless));
    check(&two(terminal, headless), "one", None);
    check(&two(json!({"sessionKind": "daemon"}), json!({})), "one", Some(Hidden::Headless));
    check(&two(nested.clone(), nested.clone()), "one", Some(Hidden::Subagent));
    check(&two(nested, json!({})), "one", None);
    check(&[json!({"type": "mode"})], "", Some(Hidden::Empty));
    check(&[], "", Some(Hidden::Empty));
}

#[test]
fn large_lines_at_both_ends() {
    let image = json!({"type": "image", "source": {"media_type": "image/png", "data": "A".repeat(200_000)}});
    let records = [
        at(user("a", json!([image, text("look")])), 1),
        at(reply("a>b", "seen"), 2),
        json!({"type": "api-request-blob", "message": {"model": "other", "content": "x".repeat(200_000)}}),
        json!({"type": "relocated", "relocatedCwd": "/dock"}),
    ];
    let home = Home::with("claude", jsonl(&records));
    let expected = Conversation {
        name: None,
        hosted: None,
        cwd_hash: None,
        revision: home.find("claude", SESSION).unwrap().revision,
        source: "claude",
        id: SESSION.into(),
        title: "look".into(),
        cwd: Some("/dock".into()),
        created_at: Some(1000),
        updated_at: 2000,
        model: Some("m1".into()),
        hidden: None,
        path: home.path(&format!(".claude/projects/boat/{SESSION}.jsonl")),
    };
    assert_eq!(home.list("claude").conversations, [expected]);
}

#[test]
fn subagents_are_hidden_rows_and_strangers_are_ignored() {
    let home = Home::with("claude", jsonl(&[at(user("a", "one"), 1)]));
    let task = jsonl(&[at(user("a", "task"), 2)]);
    home.write(&format!(".claude/projects/boat/{SESSION}/subagents/agent-7.jsonl"), &task);
    home.write(".claude/projects/boat/notes.jsonl", &task);
    home.write(".claude/projects/boat/node_modules/subagents/agent-8.jsonl", &task);
    let id = format!("{SESSION}/agent-7");
    assert_eq!(home.ids("claude"), [&id, SESSION]);
    assert_eq!(home.find("claude", &id).unwrap().hidden, Some(Hidden::Subagent));
}

#[test]
fn one_id_in_several_folders() {
    let home = Home::with("claude", jsonl(&[at(user("a", "newer"), 2)]));
    home.write(&format!(".claude/projects/aft/{SESSION}.jsonl"), jsonl(&[at(user("a", "older"), 1)]));
    home.write(&format!(".claude/projects/bow/{SESSION}.jsonl"), "");
    let found = home.find("claude", SESSION).unwrap();
    assert_eq!(found.title, "newer");
    assert_eq!(home.list("claude").conversations, [found]);
}

#[test]
fn config_folder_is_moved() {
    let mut home = Home::new();
    home.write(&format!("moved/projects/boat/{SESSION}.jsonl"), jsonl(&[user("a", "one")]));
    home.environment = home.environment.clone().with("CLAUDE_CONFIG_DIR", home.path("moved"));
    assert_eq!(home.ids("claude"), [SESSION]);
}
