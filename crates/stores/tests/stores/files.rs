//! Hazards of the files themselves, tried on every store.

use std::ops::ControlFlow::{Break, Continue};

use gangway_stores::{Progress, StoreError, Stores};

use crate::support::{Home, SESSION, claude, codex, gemini, jsonl, pi};

const CLEAN: [&str; 4] = ["user: one", "assistant: two", "user: three", "assistant: four"];

pub fn clean_files() -> [(&'static str, String); 4] {
    let claude = [
        claude::user("a", "one"),
        claude::reply("a>b", "two"),
        claude::user("b>c", "three"),
        claude::reply("c>d", "four"),
    ];
    let pi = [
        pi::header(),
        pi::user("a", "one"),
        pi::reply("a>b", "two"),
        pi::user("b>c", "three"),
        pi::reply("c>d", "four"),
    ];
    let codex = [
        codex::header(serde_json::json!({})),
        codex::user("one"),
        codex::context(),
        codex::reply("two"),
        codex::user("three"),
        codex::context(),
        codex::reply("four"),
    ];
    let gemini = [
        gemini::header(),
        gemini::user("a", "one"),
        gemini::reply("b", "two"),
        gemini::user("c", "three"),
        gemini::reply("d", "four"),
    ];
    [("claude", jsonl(&claude)), ("codex", jsonl(&codex)), ("gemini", jsonl(&gemini)), ("pi", jsonl(&pi))]
}

#[track_caller]
fn check<B: AsRef<[u8]>>(change: impl Fn(String) -> B, expected: &[&str]) {
    for (source, clean) in clean_files() {
        let home = Home::with(source, change(clean));
        assert_eq!(home.outline(source), expected, "{source}");
        let row = home.find(source, SESSION).unwrap();
        assert_eq!(
            (&*row.title, row.cwd.as_deref(), row.model.as_deref()),
            ("one", Some("/boat"), Some("m1"))
        );
    }
}

#[test]
fn byte_order_mark_crlf_blank_lines_and_no_last_newline() {
    check(|file| format!("\u{feff}{}", file.replace('\n', "\r\n \r\n\n").trim_end()), &CLEAN);
}

#[test]
fn last_line_still_being_written() {
    check(|file| file + r#"{"type":"user","mess"#, &[&CLEAN[..], &["1 MalformedRecord"]].concat());
}

#[test]
fn unknown_record_types() {
    let novel = "\n{\"type\":\"novel\"}\n";
    check(|file| file.replacen('\n', novel, 1) + novel, &[&CLEAN[..], &["2 UnknownRecord"]].concat());
}

#[test]
fn damaged_text_keeps_its_record() {
    let damage = |file: String| {
        let bytes = file.replace("three", r"th\ud83d").replace("four", "fo~").into_bytes();
        bytes.into_iter().map(|byte| if byte == b'~' { 0xff } else { byte }).collect::<Vec<_>>()
    };
    check(damage, &["user: one", "assistant: two", "user: th\u{fffd}", "assistant: fo\u{fffd}"]);
}

#[test]
fn damaged_line_loses_only_itself() {
    let expected = ["user: one", "assistant: two", "assistant: four", "1 MalformedRecord"];
    check(|file| file.replace("three\"", ""), &expected);
    check(|file| file.replace("\"three\"", &("[".repeat(5000) + &"]".repeat(5000))), &expected);
}

#[test]
fn line_of_megabytes() {
    let long = "x".repeat(3 << 19);
    check(|file| file.replace("four", &long), &[CLEAN[0], CLEAN[1], CLEAN[2], &format!("assistant: {long}")]);
}

#[test]
fn oversized_record_loses_only_itself() {
    for (source, clean) in clean_files() {
        let home = Home::with(source, clean.replace("three", &"x".repeat(64 << 20)));
        assert_eq!(
            home.outline(source),
            ["user: one", "assistant: two", "assistant: four", "1 OversizedRecord"]
        );
    }
}

#[test]
fn entries_keep_their_ids_when_the_file_grows() {
    for (source, clean) in clean_files() {
        let (earlier, _) = clean.trim_end().rsplit_once('\n').unwrap();
        assert_eq!(
            Home::with(source, earlier).read(source).0,
            Home::with(source, &clean).read(source).0[..3]
        );
    }
}

#[test]
fn progress_cancelling_and_stopping() {
    for (source, clean) in clean_files() {
        let home = Home::with(source, clean);
        let (stores, row) = (Stores::new(&home.environment), home.find(source, SESSION).unwrap());
        let store = stores.get(source).unwrap();

        let mut reports = Vec::new();
        let mut record = |Progress { done, total }| {
            reports.push(2 * done / total);
            Continue(())
        };
        store.read(&row, &mut record, &mut |_| Continue(())).unwrap();
        reports.dedup();
        assert_eq!(reports, [0, 1, 2], "each pass reports, and so does the end");

        assert!(matches!(
            store.read(&row, &mut |_| Break(()), &mut |_| Continue(())),
            Err(StoreError::Cancelled)
        ));

        let mut received = 0;
        let mut stop = |_| {
            received += 1;
            Break(())
        };
        store.read(&row, &mut |_| Continue(()), &mut stop).unwrap();
        assert_eq!(received, 1);
    }
}

#[test]
fn absent_store_is_no_problem_but_an_unreadable_one_is() {
    let home = Home::new();
    for store in Stores::new(&home.environment).iter() {
        assert_eq!(store.list(), Default::default());
        let root = store.roots().remove(0);
        home.write(root.to_str().unwrap(), "a file where the folder should be");
        assert!(store.list().problems[0].starts_with(&format!("cannot read {}", root.display())));
        assert!(matches!(store.find(SESSION), Err(StoreError::Unreadable { .. })));
    }
}

#[test]
fn id_is_not_a_path() {
    for (source, clean) in clean_files() {
        let home = Home::with(source, clean);
        let absolute = home.find(source, SESSION).unwrap().path.with_extension("");
        for id in ["", &format!("../boat/{SESSION}"), absolute.to_str().unwrap()] {
            assert_eq!(home.find(source, id), None);
        }
    }
}

#[cfg(unix)]
#[test]
fn symlink_loop_gives_no_second_row() {
    for (source, clean) in clean_files() {
        let home = Home::with(source, clean);
        let project = home.find(source, SESSION).unwrap().path.with_file_name("");
        std::os::unix::fs::symlink(&project, project.join("loop")).unwrap();
        std::os::unix::fs::symlink(&project, project.join("../alias")).unwrap();
        let file = home.find(source, SESSION).unwrap().path;
        home.write(
            project.join("node_modules/a/b").join(file.file_name().unwrap()).to_str().unwrap(),
            "junk",
        );
        assert_eq!((home.ids(source), home.list(source).problems), (vec![SESSION.into()], vec![]));
    }
}

#[test]
fn a_row_is_cached_until_its_file_changes() {
    for (source, clean) in clean_files() {
        let home = Home::with(source, &clean);
        let first = Stores::new(&home.environment);
        let row = first.get(source).unwrap().list().conversations.remove(0);
        first.cache.set_message_count(&row, 4);
        let saved = first.cache.take_changes().unwrap();
        let listed_with = |cache: &[u8]| {
            let stores = Stores::new(&home.environment);
            stores.cache.restore(cache);
            let row = stores.get(source).unwrap().list().conversations.remove(0);
            (stores.cache.message_count(&row), row.title, stores.cache.take_changes().is_some())
        };
        assert_eq!(listed_with(&saved), (Some(4), "one".into(), false));
        assert_eq!(listed_with(&saved[..saved.len() / 2]), (None, "one".into(), true));
        std::fs::write(&row.path, clean.replace("\"one\"", "\"changed\"")).unwrap();
        assert_eq!(listed_with(&saved), (None, "changed".into(), true));
    }
}

#[test]
fn each_agents_own_variable_moves_its_store() {
    let moves = [
        ("claude", "CLAUDE_CONFIG_DIR", "/x/projects"),
        ("codex", "CODEX_HOME", "/x/sessions"),
        ("gemini", "GEMINI_CLI_HOME", "/x/.gemini/tmp"),
        ("opencode", "XDG_DATA_HOME", "/x/opencode"),
        ("pi", "PI_CODING_AGENT_DIR", "/x/sessions"),
    ];
    for (source, variable, root) in moves {
        let stores = Stores::new(&Home::new().environment.with(variable, "/x"));
        assert_eq!(stores.get(source).unwrap().roots()[0], std::path::Path::new(root));
    }
}

#[test]
fn an_odd_token_count_keeps_its_message() {
    let usage = r#""usage":{"input_tokens":12.0,"input":12.0,"output_tokens":"5","output":"5"},"tokens":{"input":12.0,"output":"5"}"#;
    for (source, clean) in clean_files().into_iter().filter(|(source, _)| *source != "codex") {
        let home = Home::with(source, clean.replace(r#""model":"m1""#, &format!(r#""model":"m1",{usage}"#)));
        assert_eq!(crate::support::usages(&home.read(source).0), [Some([12, 5, 0]); 2], "{source}");
    }
}

#[test]
fn a_renamed_file_is_found_by_the_id_in_its_header() {
    for (source, clean) in clean_files().into_iter().filter(|(source, _)| *source != "claude") {
        let home = Home::with(source, clean);
        let path = home.find(source, SESSION).unwrap().path;
        let name = if source == "codex" { "rollout-kept.jsonl" } else { "session-kept.jsonl" };
        std::fs::rename(&path, path.with_file_name(name)).unwrap();
        assert_eq!(home.outline(source), CLEAN);
    }
}

#[test]
fn a_record_of_countless_tiny_values_loses_only_itself() {
    let expected = ["user: one", "assistant: two", "assistant: four", "1 OversizedRecord"];
    check(|file| file.replace("\"three\"", &format!("[{}0]", "{},".repeat(110_000))), &expected);
    let quoted = r#"\"{[,"#.repeat(110_000);
    let last = format!("assistant: {}", quoted.replace('\\', ""));
    check(|file| file.replace("four", &quoted), &[CLEAN[0], CLEAN[1], CLEAN[2], &last]);
}

#[test]
fn nul_padding_loses_no_whole_record() {
    let nuls = "\0".repeat(70_000);
    check(|file| file.replace('\n', &format!("{nuls}\n")), &CLEAN);
    check(|file| file.replace('\n', &format!("\n{nuls}")), &CLEAN);
    check(|file| file.replace('\n', "\0"), &CLEAN);
    let torn = |file: String| file.replacen('\n', "\n{\"type\":\"us\0\0", 1);
    check(torn, &[&CLEAN[..], &["1 MalformedRecord"]].concat());
}

#[test]
fn a_salvaged_record_moves_no_id() {
    for (source, clean) in clean_files() {
        let line = clean.lines().find(|line| line.contains("two")).unwrap();
        let ids = |instead: &str| -> Vec<_> {
            Home::with(source, clean.replace(line, instead))
                .read(source)
                .0
                .into_iter()
                .map(|it| it.id)
                .collect()
        };
        let (unread, mut salvaged) = (ids("damaged"), ids(&format!("{line}\0\0")));
        let added = salvaged.remove(1);
        assert!(salvaged == unread && !unread.contains(&added), "{source}");
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_in_place_of_an_index_or_settings_is_skipped() {
    let title = format!(".claude/projects/boat/{SESSION}/custom-title.json");
    let pipes = [
        &*title,
        ".codex/config.toml",
        ".codex/session_index.jsonl",
        ".codex/external_agent_session_imports.json",
        ".gemini/projects.json",
        ".gemini/tmp/other/.project_root",
        ".pi/agent/settings.json",
        ".pi/agent/trust.json",
    ];
    for (source, clean) in clean_files() {
        let home = Home::with(source, clean);
        let pipes = pipes.map(|pipe| home.path(pipe));
        pipes.iter().for_each(|pipe| std::fs::create_dir_all(pipe.parent().unwrap()).unwrap());
        assert!(std::process::Command::new("mkfifo").args(pipes).status().unwrap().success());
        let listing = home.list(source);
        assert_eq!((listing.conversations.len(), listing.problems), (1, vec![]), "{source}");
    }
}

#[cfg(unix)]
#[test]
fn finding_again_sees_a_newer_file_in_a_folder_that_was_at_rest() {
    for (source, clean) in clean_files().into_iter().filter(|(source, _)| *source != "claude") {
        let home = Home::with(source, &clean);
        let (stores, old) = (Stores::new(&home.environment), home.find(source, SESSION).unwrap().path);
        for at_rest in [&*old, old.parent().unwrap()] {
            std::fs::File::open(at_rest).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        let found = || stores.get(source).unwrap().find(SESSION).unwrap().unwrap().path;
        assert!(found() == old && found() == old, "{source}");
        let name = old.file_name().unwrap().to_str().unwrap().replace(".jsonl", "_next.jsonl");
        std::fs::write(old.with_file_name(&name), clean.replace("2026", "2027")).unwrap();
        assert_eq!(found(), old.with_file_name(name), "{source}");
    }
}
