use gangway_transcript::{Redactor, Secrets};
use proptest::prelude::*;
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
fn the_longer_value_goes_first_and_the_first_name_stands_for_a_value() {
    let variables = [("Z_TOKEN", "abcd"), ("A_TOKEN", "abcd"), ("LONG_TOKEN", "cdefgh")];
    assert_eq!(redacted(&variables, "abcdefgh abcd"), "ab[LONG_TOKEN] [A_TOKEN]");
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

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_chunking_of_a_stream_redacts_the_same(
        mut values in prop::collection::vec("[ab]{4,7}", 3),
        chunks in prop::collection::vec("[ab]{0,6}", 0..20),
    ) {
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        let variables: Vec<_> = ["1_TOKEN", "2_TOKEN", "3_TOKEN"].into_iter().zip(values.iter().map(String::as_str)).collect();
        let one_by_one = (variables.iter())
            .fold(chunks.concat(), |text, (name, value)| text.replace(value, &format!("[REDACTED_ENV:{name}]")));
        let (redactor, mut out) = (redactor(&variables), Vec::new());
        let mut stream = redactor.stream();
        chunks.iter().for_each(|chunk| stream.push(chunk.as_bytes(), &mut out));
        stream.flush(&mut out);
        prop_assert_eq!(String::from_utf8(out).unwrap(), one_by_one);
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
