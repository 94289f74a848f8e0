//! The manual names every configuration key, command, flag, route and error code.
#![cfg(test)]

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

use crate::{gangway, home};

fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| read(entry.unwrap().path())).collect(),
        Err(_) if path.ends_with("tests.rs") => String::new(),
        Err(_) if path.extension().is_some_and(|it| ["rs", "js", "md"].contains(&it.to_str().unwrap())) => {
            let text = std::fs::read_to_string(path).unwrap();
            text.split("#[cfg(test)]\nmod tests").next().unwrap().into()
        }
        Err(_) => String::new(),
    }
}

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].into()).collect()
}

/// `least` guards against a pattern that no longer finds anything.
fn assert_documented(names: BTreeSet<String>, least: usize, page: &str, spelling: impl Fn(&str) -> String) {
    let text = read(page);
    let missing: Vec<_> =
        names.iter().filter(|name| !Regex::new(&spelling(name)).unwrap().is_match(&text)).collect();
    assert!(names.len() >= least && missing.is_empty(), "{page} lacks {missing:?}, of {}", names.len());
}

#[test]
fn every_configuration_key() {
    let source = read("src/config.rs");
    let fields = source.split_once("pub struct Config {").unwrap().1.split_once("\n}").unwrap().0;
    let mut keys = captures(r"pub ([a-z_]+):", fields);
    keys.remove("written");
    assert_documented(keys, 25, "docs/configuration.md", |key| {
        format!("(?i)\\| `{}` \\|", key.replace('_', ""))
    });
}

#[test]
fn every_command_and_flag() {
    let home = home("Hi").unwrap();
    let help = |words: &str| String::from_utf8(gangway(&home, words).unwrap().stdout).unwrap();
    let mut commands = captures(r"(?m)^  ([a-z]+)  ", &help("--help"));
    commands.remove("help");
    let helps: String = commands.iter().map(|command| help(&format!("{command} -h"))).collect();
    let mut flags = captures(r"(?m)^ +(?:-[a-z], )?(--[a-z-]+)", &helps);
    flags.remove("--help");
    assert_documented(commands, 11, "docs/command-line.md", |command| format!("`(gangway )?{command}[ `]"));
    assert_documented(flags, 20, "docs/command-line.md", |flag| format!("{flag}[^a-z-]"));
}

#[test]
fn every_route() {
    let routes = captures(r#""(?:GET|POST)" "([^"]+)""#, &read("src/routes.rs"));
    assert_documented(routes, 25, "docs/routes.md", |route| format!("{route}`"));
}

#[test]
fn every_error_code() {
    let sources = ["src", "plugin/host"].map(read).concat() + &read("crates");
    let mut codes = captures(
        r#"(?:Error::new\(|Self::new\(|failure\(|code: |error: )[\n ]*["']([A-Z_]{4,})["']"#,
        &sources,
    );
    // These two word the failures of all agents.
    let faults = ["crates/driver-kit/src/fault.rs", "crates/claude/src/failure.rs"].map(read).concat();
    codes.extend(captures(r#"\([\n ]*"([A-Z_]{4,})",[\n ]"#, &faults));
    // The page translates `/handover`'s successes by these.
    codes.retain(|code| !["HANDED_OVER", "STARTS_OVER"].contains(&&**code));
    assert_documented(codes, 60, "docs/troubleshooting.md", |code| format!("`([A-Z]+_)?{code}`"));
}
