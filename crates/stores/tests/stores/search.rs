//! The prefilter may pass a file that lacks a text, and never one that has it.

use gangway_stores::{Needle, Stores};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::files::clean_files;
use crate::support::{Home, SESSION};

fn may_hold(source: &str, file: &str, text: &str) -> bool {
    let home = Home::with(source, file);
    let (stores, row) = (Stores::new(&home.environment), home.find(source, SESSION).unwrap());
    stores.get(source).unwrap().may_hold(&row, &Needle::new(text).unwrap()).unwrap()
}

#[test]
fn every_store_tells_a_text_that_it_lacks() {
    for (source, clean) in clean_files() {
        assert_eq!(
            ["THREE", "five", "thr.e"].map(|text| may_hold(source, &clean, text)),
            [true, false, false]
        );
    }
}

#[test]
fn a_command_is_found_as_it_was_typed() {
    let [(source, clean), ..] = clean_files();
    let file =
        clean.replace("three", "<command-name>/review</command-name><command-args>the parser</command-args>");
    assert_eq!(
        ["/review the parser", "/review the lexer"].map(|text| may_hold(source, &file, text)),
        [true, false]
    );
}

#[test]
fn a_text_across_two_chunks_is_found() {
    let [(source, clean), ..] = clean_files();
    let before = clean.find("three").unwrap();
    for shift in 0..60 {
        let padding = "x".repeat((64 << 10) + 40 - before - shift);
        assert!(may_hold(source, &clean.replace("three", &(padding + r"\u8239\u575e\u4e0a")), "船坞上"));
    }
}

#[test]
fn white_space_matches_any_run_of_it() {
    let [(source, clean), ..] = clean_files();
    for gap in [" ", "\r\n\t", "\u{3000}", "\u{b}\u{c}", &" \n".repeat(100_000)] {
        let said = format!("red{gap}pears");
        let file = clean.replace("three", serde_json::to_string(&said).unwrap().trim_matches('"'));
        assert!(may_hold(source, &file, "Red  pears"));
        assert_eq!(Needle::new("Red  pears").unwrap().find(&said), Some(0..said.len()));
    }
    assert!(!may_hold(source, &clean.replace("three", "red ripe pears"), "red pears"));
    assert_eq!(Needle::new(" red ").unwrap().find("bored\nred\n"), Some(5..10));
    assert!(Needle::new(&"船 ".repeat(Needle::MAX_CHARS / 2)).is_some());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_spelling_in_any_case_is_found(chars in prop::collection::vec(("[a-cA-C éÉжЖ船🚢\"\\\\/\n<.*]", any::<bool>()), 1..8)) {
        let spell = |(c, is_escaped): &(String, bool)| match is_escaped {
            true => c.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect(),
            false => serde_json::to_string(c).map(|quoted| quoted[1..quoted.len() - 1].to_owned()).unwrap(),
        };
        let text: String = chars.iter().map(|(c, _)| c.to_lowercase()).collect();
        prop_assume!(!text.trim().is_empty());
        let [(source, clean), ..] = clean_files();
        prop_assert!(may_hold(source, &clean.replace("three", &chars.iter().map(spell).collect::<String>()), &text));
    }
}
