use std::collections::BTreeSet;

use gangway_transcript::{Redactor, Secrets};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

fn redactor(variables: &[(&str, &str)]) -> Redactor {
    let mut secrets = Secrets::new(vec!["DB_PASSWORD".into()]);
    secrets.list("PIN");
    secrets.learn(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    Redactor::new(&secrets)
}

fn redacted(variables: &[(&str, &str)], text: &str) -> String {
    let mut text = text.to_owned();
    redactor(variables).text(&mut text);
    text.replace("REDACTED_ENV:", "")
}

#[test]
fn a_name_is_sensitive_by_whole_segments_in_any_case() {
    let hides = |name| redacted(&[(name, "value")], "value") != "value";
    assert!(
        ["TOKEN", "my_secret", "A_Api_Key_2", "AWS_ACCESS_KEY_ID", "app.passwd", "X_CREDENTIALS"]
            .into_iter()
            .all(hides)
    );
    assert!(!["MAX_TOKENS", "SECRETARY", "API_KEYS", "KEY", "DB_PASSWORD"].into_iter().any(hides));
}

#[test]
fn short_values_and_booleans_count_only_when_listed() {
    let variables =
        [("A_TOKEN", "abc"), ("B_TOKEN", "True"), ("C_TOKEN", ""), ("D_TOKEN", "密码三"), ("PIN", "7")];
    assert_eq!(redacted(&variables, "abc True 密码三 7"), "abc True 密码三 [PIN]");
}

#[test]
fn values_that_overlap_leave_nothing_and_the_first_name_stands_for_a_value() {
    let variables =
        [("Z_TOKEN", "ab-cd"), ("A_TOKEN", "ab-cd"), ("LONG_TOKEN", "cd-efgh"), ("INNER_TOKEN", "d-efg")];
    assert_eq!(redacted(&variables, "ab-cd-efgh ab-cd"), "[A_TOKEN][LONG_TOKEN] [A_TOKEN]");
    assert_eq!(redacted(&[("TOKEN", "x-x-x")], "x-x-x-x x-x-xx-x-x"), "[TOKEN] [TOKEN][TOKEN]");
}

#[test]
fn a_marker_is_never_redacted_again() {
    let mut text = "TOKEN".to_owned();
    let redactor = redactor(&[("MY_TOKEN", "TOKEN")]);
    assert_eq!([redactor.text(&mut text), redactor.text(&mut text)], [true, false]);
    assert_eq!(text, "[REDACTED_ENV:MY_TOKEN]");
}

#[test]
fn json_is_redacted_at_any_depth() {
    let redactor = redactor(&[("TOKEN", "s\"3\ncret")]);
    let mut value = json!({ "a": [{ "s\"3\ncret": "x s\"3\ncret" }], "code": 1 });
    assert!(redactor.json(&mut value));
    assert_eq!(value, json!({ "a": [{ "[REDACTED_ENV:TOKEN]": "x [REDACTED_ENV:TOKEN]" }], "code": 1 }));
    assert!(!redactor.json(&mut value));
}

#[test]
fn a_stream_holds_back_only_what_may_start_a_secret() {
    let (redactor, mut out) = (redactor(&[("TOKEN", "secret")]), Vec::new());
    redactor.stream().push(b"\xff prompt> sec", &mut out);
    assert_eq!(out, b"\xff prompt> ");
}

#[test]
fn a_short_plain_value_matches_only_as_a_whole_word() {
    let variables = [("A_TOKEN", "test"), ("B_TOKEN", "3f9a"), ("C_TOKEN", "123456")];
    let ordinary = "pytest tests test_cart latest2 testé détest Test e03f9a1 0123456 http-ptest a[mtest";
    assert_eq!(redacted(&variables, ordinary), ordinary);
    let befores = [
        "",
        "=",
        "\"",
        ":",
        "/",
        "密码是",
        "：",
        "🔑",
        "\n",
        r"\n",
        r"\\t",
        r"\u5bc6",
        r"\x00",
        r"\033[1m",
        "%3A",
        "\x1b[01;31m\x1b[K",
        "\x1b[38;2;255;255;255m",
        "\x1b(B",
        r"\u001b[32m",
        "^[[0m",
        "mysql -p",
    ];
    for before in befores {
        for after in ["", ".", "@db", "吗", "\x1b[0m", r"\n"] {
            assert_eq!(
                redacted(&variables, &format!("{before}test{after}")),
                format!("{before}[A_TOKEN]{after}")
            );
        }
    }
}

#[test]
fn any_other_value_matches_inside_a_word_too() {
    for value in ["hunter2", "XkQpZrTw", "abcdefghijklmnop", "p@ss", "密码三四", "sk-made-up"] {
        assert_eq!(redacted(&[("TOKEN", value)], &format!("x{value}x")), "x[TOKEN]x");
    }
}

#[test]
fn the_variables_of_an_ordinary_word_are_noted_where_it_is_replaced() {
    let redactor =
        redactor(&[("A_TOKEN", "root"), ("PGPASSWORD", "root"), ("B_TOKEN", "test"), ("C_TOKEN", "s3-cret")]);
    let mut noted = BTreeSet::new();
    redactor.text_noting_words(&mut "root pytest s3-cret".into(), &mut noted);
    assert_eq!(Vec::from_iter(noted), ["A_TOKEN", "PGPASSWORD"]);
}

#[test]
fn a_binary_payload_is_never_rewritten() {
    let long = "Zm9vYmFyMTIzNDU2Nzg5MGFiY2RlZg";
    let redactor = redactor(&[("A_TOKEN", "test"), ("B_TOKEN", long)]);
    let data = format!("AAAA+test/{long}AAAA==");
    let payloads = [
        json!({ "type": "image", "file": { "base64": data, "type": "image/png", "originalSize": 9 } }),
        json!({ "type": "pdf", "file": { "filePath": "/a.pdf", "base64": data } }),
        json!({ "outputs": [{ "image": { "image_data": data, "media_type": "image/png" } }] }),
        json!([{ "type": "document", "source": { "type": "base64", "data": data } }]),
        json!([{ "type": "image", "data": data, "mimeType": "image/png" }, { "type": "audio", "data": data }]),
        json!({ "type": "resource", "resource": { "uri": "file:///a", "blob": data } }),
        json!({ "attachments": [{ "mime": "application/pdf", "url": format!("data:application/pdf;base64,{data}") }] }),
        json!({ "inlineData": { "mimeType": "application/pdf", "data": data } }),
        json!({ "screenshot": format!("iVBORw0KGgo{data}") }),
    ];
    for payload in payloads {
        let mut value = json!({ "payload": payload, "text": long });
        assert!(redactor.json(&mut value));
        assert_eq!(value, json!({ "payload": payload, "text": "[REDACTED_ENV:B_TOKEN]" }));
    }
    let texts = [
        json!({ "data": long }),
        json!({ "base64": long }),
        json!({ "blob": long }),
        json!({ "mimeType": "text/plain", "data": long }),
        json!({ "type": "image", "data": format!("key: {long}") }),
        json!({ "type": "image", "data": "AAAA", "caption": long }),
        json!(format!("data:image/png;base64,AAAA and {long}")),
    ];
    for mut text in texts {
        assert!(redactor.json(&mut text), "{text}");
    }
}

/// Short words, short values that are not plain, and long ones, all likely to occur and to overlap.
fn values() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(prop_oneof!["[ab]{4,5}", "[ab]{2}[ 密-][ab]{1,2}", "(ab){7,9}-?[ab]{2}"], 1..5)
}

fn named(values: &[String]) -> Vec<(&str, &str)> {
    ["1_TOKEN", "2_TOKEN", "3_TOKEN", "4_TOKEN"].into_iter().zip(values.iter().map(String::as_str)).collect()
}

fn text_of(values: &[String], pieces: &[(Index, String)]) -> String {
    let piece = |(index, filler): &(Index, String)| {
        values.get(index.index(2 * values.len())).unwrap_or(filler).clone()
    };
    pieces.iter().map(piece).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_chunking_redacts_the_same(
        values in values(),
        pieces in prop::collection::vec((any::<Index>(), r"[ab]{1,3}| {1,70}|密|é|_|-|-p|\\n|\\|%3A|\x1b\[[01;]{0,4}m|\x1b\(B"), 0..24),
        sizes in prop::collection::vec(1..9_usize, 1..6),
    ) {
        let (redactor, text) = (redactor(&named(&values)), text_of(&values, &pieces));
        let mut whole = text.clone();
        redactor.text(&mut whole);

        let (mut stream, mut streamed, mut bytes) = (redactor.stream(), Vec::new(), text.bytes());
        let (mut held, mut settled, mut characters) = (String::new(), String::new(), text.chars());
        for size in sizes.into_iter().cycle().take(text.len()) {
            stream.push(&bytes.by_ref().take(size).collect::<Vec<_>>(), &mut streamed);
            let mut piece = held + &characters.by_ref().take(size).collect::<String>();
            held = redactor.settle(&mut piece);
            settled += &piece;
        }
        stream.flush(&mut streamed);
        redactor.text(&mut held);
        prop_assert_eq!(&String::from_utf8(streamed).unwrap(), &whole);
        prop_assert_eq!(settled + &held, whole);
    }

    #[test]
    fn exactly_the_bytes_of_matches_are_replaced(
        values in values(),
        pieces in prop::collection::vec((any::<Index>(), "[ab]{1,3}| |密|-"), 0..24),
    ) {
        let text = text_of(&values, &pieces);
        let mut is_secret = vec![false; text.len()];
        for (value, (start, _)) in values.iter().flat_map(|value| text.char_indices().map(move |at| (value, at))) {
            let Some(after) = text[start..].strip_prefix(value.as_str()) else { continue };
            let is_word = value.len() < 16 && value.chars().all(|it| it.is_ascii_alphabetic());
            if !is_word || !(text[..start].ends_with(['a', 'b']) || after.starts_with(['a', 'b'])) {
                is_secret[start..start + value.len()].fill(true);
            }
        }
        let rest: String = text.char_indices().filter(|(at, _)| !is_secret[*at]).map(|(_, it)| it).collect();
        let variables = named(&values);
        let left = variables.iter().fold(redacted(&variables, &text), |text, (name, _)| text.replace(&format!("[{name}]"), ""));
        prop_assert_eq!(left, rest);
    }
}

#[test]
fn a_title_that_was_cut_inside_a_secret_loses_the_rest_of_it() {
    let mut secrets = Secrets::default();
    secrets.learn([("API_KEY".into(), "sk-made-up".into())]);
    let redacted = |title: &str| {
        let mut title = title.to_owned();
        Redactor::new(&secrets).title(&mut title);
        title
    };
    assert_eq!(
        ["use sk-made…", "use the tools…", "use sk-made"].map(redacted),
        ["use …", "use the tools…", "use sk-made"]
    );
}

#[test]
fn a_value_is_also_found_as_json_spells_it() {
    let (mut secrets, key) = (Secrets::default(), "line \"one\"\nline two");
    secrets.learn([("PRIVATE_KEY".into(), key.into())]);
    let mut text = serde_json::json!({ "key": key }).to_string();
    Redactor::new(&secrets).text(&mut text);
    assert_eq!(text, r#"{"key":"[REDACTED_ENV:PRIVATE_KEY]"}"#);
}
