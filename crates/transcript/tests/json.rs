use gangway_transcript::json::{self, Error};
use serde_json::{Value, json};

#[track_caller]
fn check(input: &[u8], expected: Value) {
    assert_eq!(json::from_slice::<Value>(input), Ok(expected));
}

#[test]
fn text_cut_inside_an_emoji() {
    check(br#""a\ud83d""#, json!("a\u{fffd}"));
    check(br#""\ude00a""#, json!("\u{fffd}a"));
    check(br#""\uD83D\n\ud83d\ud83d\ude00""#, json!("\u{fffd}\n\u{fffd}😀"));
    check(br#"{"\ud83d":1}"#, json!({"\u{fffd}": 1}));
}

#[test]
fn escaped_backslash_starts_no_escape() {
    check(br#"["\\ud83d","\ud83d"]"#, json!(["\\ud83d", "\u{fffd}"]));
}

#[test]
fn invalid_utf8() {
    check(b"\"a\xffb\xe4\xb8\"", json!("a\u{fffd}b\u{fffd}"));
}

#[test]
fn torn_record() {
    for torn in [&br#"{"a":"b"#[..], br#""\"#, br#""\ud8"#, b"\"\\\xe4\xb8\xad\\u\xe4\xb8\xad\xe4\xb8\xad"] {
        assert!(json::from_slice::<Value>(torn).is_err());
    }
}

#[test]
fn deep_nesting() {
    let nested = |depth| json::from_slice::<Value>(("[".repeat(depth) + &"]".repeat(depth)).as_bytes());
    assert!(nested(127).is_ok());
    assert!(matches!(nested(128), Err(Error::Syntax { .. })));
    assert!(matches!(nested(100_000), Err(Error::Syntax { .. })));
}

#[test]
fn error_does_not_quote_the_record() {
    let error = json::from_slice::<u64>(br#""private""#).unwrap_err();
    assert_eq!(error.to_string(), "the JSON has an unexpected shape at column 9");
}
