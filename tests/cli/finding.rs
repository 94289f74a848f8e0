//! Naming, selecting and searching conversations.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{add_conversation, gangway};

pub const CART: &str = "3f2a9c1e-77aa-4000-8000-000000000001";
const BLOG: &str = "3f2a9c1e-7bbb-4000-8000-000000000002";
const API: &str = "90ffeedd-0000-4000-8000-000000000003";

#[cfg(test)]
pub fn three() -> TempDir {
    let home = tempfile::tempdir().unwrap();
    let text = |text: &str| json!({ "type": "text", "text": text });
    let call = json!({ "type": "toolCall", "id": "1", "name": "bash", "arguments": { "command": "grep \"a b\" cart.js" } });
    let long = format!("{}rounding{}", "很长的回答。".repeat(30), " and so on".repeat(30));
    for (id, time, cwd, prompt, answer) in [
        (
            CART,
            "2026-03-03T10:00:00Z",
            "/work/shop",
            "修复购物车的折扣计算 so that the discount is right at last",
            text(&long),
        ),
        (BLOG, "2026-03-02T23:30:00Z", "/work/shopping", "A discount on the blog", text("Done")),
        (API, "2026-03-01T10:00:00Z", "/work/shop/api", "Tidy up", call),
    ] {
        add_conversation(&home, id, time, cwd, prompt, answer).unwrap();
    }
    home
}

#[cfg(test)]
fn ids(home: &TempDir, arguments: &str) -> Vec<String> {
    let found: Value =
        serde_json::from_slice(&gangway(home, &format!("{arguments} --json")).unwrap().stdout).unwrap();
    found["sessions"].as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap().into()).collect()
}

#[test]
fn the_short_keys_of_a_listing_name_their_conversations() {
    let home = three();
    let text = |arguments: &str| String::from_utf8(gangway(&home, arguments).unwrap().stdout).unwrap();
    let first_words =
        |text: String| text.lines().skip(1).map(|it| it.split(' ').next().unwrap().into()).collect();
    let keys: Vec<String> = first_words(text("list"));
    assert_eq!(keys, ["pi:3f2a9c1e-77", "pi:3f2a9c1e-7b", "pi:90ffeedd"]);
    assert_eq!(first_words(text("list --limit 1")), keys[..1]);
    for (name, id) in [(&*keys[0], CART), (&keys[1], BLOG), ("9", API), ("pi:9", API), (API, API)] {
        assert!(text(&format!("show {name}")).contains(id), "{name}");
    }
    let ambiguous = gangway(&home, "show 3f2a").unwrap();
    assert_eq!(ambiguous.status.code(), Some(1));
    insta::assert_snapshot!(String::from_utf8(ambiguous.stderr).unwrap(), @r"
    error: `3f2a` fits 2 conversations. Name one of them:
      pi:3f2a9c1e-77  修复购物车的折扣计算 so that the discount is right at last
      pi:3f2a9c1e-7b  A discount on the blog
    ");
}

#[test]
fn flags_narrow_a_listing_and_a_search_alike() {
    let home = three();
    for (flags, expected) in [
        ("--in /work/shop", vec![CART, API]),
        ("--cwd /work/shop", vec![CART]),
        ("--since 2026-03-02", vec![CART, BLOG]),
        ("--until 2026-03-02", vec![BLOG, API]),
        ("--since 1h", vec![]),
        ("--status imported,new-turns", vec![]),
        ("--status ready --limit 2", vec![CART, BLOG]),
    ] {
        assert_eq!(ids(&home, &format!("list {flags}")), expected, "{flags}");
        assert_eq!(ids(&home, &format!("search i {flags}")), expected, "{flags}");
    }
}

#[test]
fn every_word_must_occur_somewhere_in_the_conversation() {
    let home = three();
    assert_eq!(ids(&home, "search discount"), [CART, BLOG]);
    assert_eq!(ids(&home, "search ROUNDING discount"), [CART]);
    assert_eq!(ids(&home, "search rounding\tdiscount"), [""; 0]);
    assert_eq!(ids(&home, "search cart.js"), [""; 0]);
    assert_eq!(ids(&home, "search --tools cart.js tidy"), [API]);
    assert_eq!(ids(&home, "search --tools grep\t\"a\tb\""), [API]);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let home = three();
    for arguments in ["list", "search discount", "show 9", "export 9 --to markdown"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_gangway"));
        command.env_clear().env("HOME", home.path()).args(arguments.split(' ')).stdin(Stdio::null());
        let ended = command.stdout(writer).output().unwrap();
        assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()), "{arguments}");
    }
}
