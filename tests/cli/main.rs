//! The commands that need no DSH, through the real executable.

mod finding;
mod manual;
#[cfg(unix)]
mod terminal;

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A home with one pi conversation, `pi:one`.
fn home(prompt: &str) -> std::io::Result<TempDir> {
    let home = tempfile::tempdir()?;
    let answer = json!({ "type": "text", "text": "Hello." });
    add_conversation(&home, "one", "2026-03-01T10:00:00.000Z", "/shop", prompt, answer)?;
    Ok(home)
}

/// A prompt and an answer of one block, as pi stores them, and a line that was never finished.
fn add_conversation(
    home: &TempDir,
    id: &str,
    timestamp: &str,
    cwd: &str,
    prompt: &str,
    answer: Value,
) -> std::io::Result<()> {
    let folder = home.path().join(".pi/agent/sessions/--shop--");
    let message = |id, parent: Value, role, content| json!({ "type": "message", "id": id, "parentId": parent, "timestamp": timestamp, "message": { "role": role, "content": [content] } });
    let records = [
        json!({ "type": "session", "version": 3, "id": id, "timestamp": timestamp, "cwd": cwd }),
        message("a", Value::Null, "user", json!({ "type": "text", "text": prompt })),
        message("b", "a".into(), "assistant", answer),
    ];
    fs::create_dir_all(&folder)?;
    fs::write(
        folder.join(format!("start_{id}.jsonl")),
        records.map(|record| format!("{record}\n")).concat() + "{torn",
    )
}

fn gangway(home: &TempDir, arguments: &str) -> std::io::Result<Output> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gangway"));
    command.env_clear().env("HOME", home.path()).env("TZ", "UTC").args(arguments.split(' ')).output()
}

#[test]
fn list_and_show_print_the_promised_json_and_leave_no_file() {
    let home = home("Hi").unwrap();
    let json =
        |arguments| serde_json::from_slice::<Value>(&gangway(&home, arguments).unwrap().stdout).unwrap();
    let row = json!({
        "key": "pi:one", "source": "pi", "id": "one", "title": "Hi", "cwd": "/shop",
        "updatedAt": 1_772_359_200_000_i64, "status": "ready",
    });
    assert_eq!(json("list --json --cwd /shop/"), json!({ "sessions": [row], "problems": [] }));
    assert_eq!(json("list --json --source claude")["sessions"], json!([]));
    let entry = |kind, text| json!({ "kind": kind, "blocks": [{ "type": "text", "text": text }] });
    assert_eq!(
        json("show pi:one --json"),
        json!({
            "key": "pi:one", "source": "pi", "id": "one", "title": "Hi", "cwd": "/shop",
            "entries": [entry("user", "Hi"), entry("assistant", "Hello.")], "leftOut": { "malformed-record": 1 },
        })
    );
    assert!(!home.path().join(".dsh").exists());
}

#[test]
fn a_conversations_text_cannot_steer_the_terminal() {
    let home = home("清单\u{1b}[2J\u{202e}x").unwrap();
    let text = |arguments| String::from_utf8(gangway(&home, arguments).unwrap().stdout).unwrap();
    insta::assert_snapshot!(text("list") + &text("show pi:one"), @r"
    KEY     UPDATED           MSGS  STATUS  TITLE       FOLDER
    pi:one  2026-03-01 10:00  -     ready   清单�[2J�x  /shop
    清单�[2J�x
    pi:one in /shop

    USER
      清单�[2J�x

    ASSISTANT
      Hello.

    Left out: malformed record 1
    ");
}

#[test]
fn search_and_counts_print_the_promised_json() {
    let home = home("Mind the 清单").unwrap();
    let json =
        |arguments| serde_json::from_slice::<Value>(&gangway(&home, arguments).unwrap().stdout).unwrap();
    let found = json("search MIND --json");
    let snippet = json!({ "snippet": "Mind the 清单", "parts": ["", "Mind", " the 清单"] });
    assert_eq!(
        [&found["sessions"][0]["key"], &found["sessions"][0]["matches"]],
        [&json!("pi:one"), &json!([snippet])]
    );
    assert_eq!(json("search role --json"), json!({ "sessions": [], "problems": [] }));
    assert_eq!(json("list --count --json")["sessions"][0]["messageCount"], 2);
}

fn with_secrets(home: &TempDir, arguments: &str) -> std::io::Result<Value> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gangway"));
    let secrets = [("DB_PASSWORD", "postgres"), ("JWT_SECRET", "secret"), ("OPENAI_KEY", "sk-made-up-key")];
    command
        .env_clear()
        .envs(secrets)
        .env("TOKEN_TTL", "3600")
        .env("HOME", home.path())
        .env("PATH", home.path());
    Ok(serde_json::from_slice(&command.args(arguments.split(' ')).arg("--json").output()?.stdout)?)
}

#[test]
fn search_finds_a_word_once_the_profile_exempts_its_variable() {
    let home = home("Start postgres with sk-made-up-key").unwrap();
    assert_eq!(with_secrets(&home, "search postgres").unwrap()["sessions"], json!([]));
    let profile = home.path().join(".dsh/profiles/web");
    fs::create_dir_all(&profile).unwrap();
    fs::write(
        profile.join("cordis.patch.yml"),
        "- id: gangway\n  config:\n    redactIgnore: [DB_PASSWORD]\n",
    )
    .unwrap();
    assert_eq!(
        with_secrets(&home, "search postgres").unwrap()["sessions"][0]["matches"][0]["snippet"],
        "Start postgres with [REDACTED_ENV:OPENAI_KEY]"
    );
}

#[test]
fn the_doctor_names_the_secret_variables_and_tells_no_value() {
    let report = with_secrets(&home("Hi").unwrap(), "doctor").unwrap();
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| check["name"] == "secrets");
    let lines: Vec<_> = checks.map(|check| format!("{} {}", check["status"], check["message"])).collect();
    insta::assert_snapshot!(lines.join("\n"), @r#"
    "ok" "These variables count as secret: DB_PASSWORD, JWT_SECRET, OPENAI_KEY"
    "warning" "The value of DB_PASSWORD looks like an ordinary word, and is replaced wherever it stands in tool output and imports. If it is no secret, add DB_PASSWORD to `redactIgnore`."
    "warning" "The value of JWT_SECRET looks like an ordinary word, and is replaced wherever it stands in tool output and imports. If it is no secret, add JWT_SECRET to `redactIgnore`."
    "#);
    assert!(!["postgres", "sk-made-up-key"].iter().any(|value| report.to_string().contains(value)));
}

#[test]
fn completions_offer_only_the_public_commands() {
    let script =
        String::from_utf8(gangway(&home("Hi").unwrap(), "completions fish").unwrap().stdout).unwrap();
    assert_eq!(["doctor", "dry-run", "rasterise"].map(|word| script.contains(word)), [true, true, false]);
}

#[test]
fn each_commands_help_has_examples_that_it_accepts() {
    let home = home("Hi").unwrap();
    let help = |words: &str| String::from_utf8(gangway(&home, words).unwrap().stdout).unwrap();
    let overview = help("--help");
    let listed = overview.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands: Vec<_> = listed.filter(|it| it.starts_with(char::is_alphabetic) && *it != "help").collect();
    assert_eq!(commands.len(), 11);
    for command in commands {
        let text = help(&format!("{command} --help"));
        let (usage, examples) = text.split_once("Examples:\n").unwrap();
        assert!(examples.starts_with(&format!("  gangway {command}")));
        assert!(
            examples
                .split_whitespace()
                .filter(|word| word.starts_with("--"))
                .all(|flag| usage.contains(flag))
        );
    }
}

#[test]
fn a_failure_exits_with_one_and_wrong_usage_with_two() {
    let home = home("Hi").unwrap();
    let status = |arguments| gangway(&home, arguments).unwrap().status.code().unwrap();
    assert_eq!(["show pi:other", "show pi:../one", "import pi:one", "install"].map(status), [1; 4]);
    let wrong = [
        "import",
        "import pi:one --all",
        "import pi:one --last 0",
        "list --source nope",
        "install --profile ../x",
        "show",
        "resume",
        "export --to pi",
        "export pi:one --to pi -o file",
        "export pi:one --to markdown --json",
        "import pi:one --since 7d",
        "list --since soon",
    ];
    assert_eq!(wrong.map(status), [2; 12]);
}

/// It needs a font on this machine, as the end-to-end tests' browser does.
#[test]
fn the_text_of_a_drawing_is_drawn_whatever_font_it_asks_for() {
    let home = home("").unwrap();
    let draw = |inner: &str| {
        let path = home.path().join("drawing.svg");
        fs::write(
            &path,
            format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="60" height="20">{inner}</svg>"#),
        )
        .unwrap();
        gangway(&home, &format!("rasterise {}", path.display())).unwrap().stdout
    };
    let blank = draw("");
    for family in ["", "sans-serif", "serif", "monospace", "cursive", "system-ui", "No Such Font"] {
        let attribute = if family.is_empty() { String::new() } else { format!(r#"font-family="{family}""#) };
        let drawn = draw(&format!(r#"<text y="15" {attribute}>Sales</text>"#));
        assert!(drawn.starts_with(b"\x89PNG") && drawn != blank, "{family}");
    }
}
