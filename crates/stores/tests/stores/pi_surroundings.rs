//! What pi puts around a prompt, and the sessions outside its usual folders.

use gangway_stores::Hidden;
use gangway_transcript::Action;
use serde_json::json;

use crate::support::pi::{header, message, user};
use crate::support::{Home, SESSION, jsonl, tools, with};

#[test]
fn a_skill_and_attached_files_are_not_the_prompt() {
    let skill = "<skill name=\"knots\" location=\"/k/SKILL.md\">\nBowline\n</skill>";
    let prompts = [
        (format!("{skill}\n\nTie up"), "/skill:knots Tie up"),
        (skill.into(), "/skill:knots"),
        (
            "<file name=\"/a.md\">\nBowline\n</file>\n<file name=\"/b.png\"></file>\nTie up".into(),
            "Tie up @/a.md @/b.png",
        ),
    ];
    for (stored, typed) in prompts {
        let home = Home::with("pi", jsonl(&[header(), user("a", stored)]));
        assert_eq!(home.outline("pi"), [&format!("user: {typed}"), "1 System"]);
        assert_eq!(home.find("pi", SESSION).unwrap().title, typed);
    }
}

#[test]
fn powershell_is_a_shell() {
    let call = json!({"type": "toolCall", "id": "t", "name": "powershell", "arguments": {"command": "dir"}});
    let home = Home::with("pi", jsonl(&[header(), message("a", "assistant", json!({"content": [call]}))]));
    assert_eq!(tools(&home.read("pi").0).0, [Some(Action::shell("dir".into()))]);
}

#[test]
fn a_session_below_anothers_is_a_subagent() {
    let home = Home::with("pi", jsonl(&[header(), user("a", "one")]));
    let run = format!(".pi/agent/sessions/boat/{SESSION}/r1/run-0");
    home.write(
        &format!("{run}/session.jsonl"),
        jsonl(&[with(header(), json!({"id": "child"})), user("a", "scout")]),
    );
    home.write(&format!("{run}/events.jsonl"), "{}\n");
    let listing = home.list("pi");
    assert_eq!((listing.conversations.len(), listing.problems), (2, vec![]));
    assert_eq!(home.find("pi", "child").unwrap().hidden, Some(Hidden::Subagent));
}

#[test]
fn a_projects_own_settings_move_its_sessions() {
    let home = Home::new();
    let session = |id: &str, project| {
        jsonl(&[with(header(), json!({"id": id, "cwd": home.path(project)})), user("a", "one")])
    };
    home.write(".pi/agent/sessions/used/before.jsonl", session("before", "used"));
    home.write(".pi/agent/trust.json", json!({home.path("trusted").to_str().unwrap(): true}).to_string());
    for project in ["trusted", "used"] {
        home.write(&format!("{project}/.pi/settings.json"), r#"{"sessionDir": "logs"}"#);
        home.write(&format!("{project}/logs/{project}.jsonl"), session(project, project));
        assert!(home.find("pi", project).is_some());
    }
    assert_eq!(home.ids("pi").len(), 3);
}
