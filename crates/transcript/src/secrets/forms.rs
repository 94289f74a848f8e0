//! How shells, JSON and URLs spell a value.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Every spelling of `value`, without the surrounding quotes.
pub fn of(value: &str) -> BTreeSet<String> {
    let mut forms = BTreeSet::from([value.to_owned()]);
    if value.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it)) {
        return forms;
    }
    let json = in_json(value);
    forms.extend([
        // `export -p` and `declare -p`
        with_backslashes(value, "\\\"$`"),
        // `printf %q`
        with_backslashes(value, " !\"$&'()*,;<>?[\\]^`{|}"),
        // `set` and `set -x`; then dash, and Python's `shlex.quote`
        value.replace('\'', r"'\''"),
        value.replace('\'', r#"'"'"'"#),
        // `$'…'`, in a UTF-8 locale and in C
        in_dollar_quotes(value, false),
        in_dollar_quotes(value, true),
        // JSON as Python, PHP and Go write it
        with_unicode_escapes(&json, |it| !it.is_ascii()),
        with_unicode_escapes(&json, |it| !it.is_ascii()).replace('/', r"\/"),
        with_unicode_escapes(&json, |it| "<>&".contains(it)),
        json,
    ]);
    // Any of that output may itself be inside JSON.
    let nested: Vec<_> = forms.iter().map(|form| in_json(form)).collect();
    forms.extend(nested);
    forms.insert(utf8_percent_encode(value, RESERVED_IN_URLS).to_string());
    forms
}

fn in_json(value: &str) -> String {
    let quoted = serde_json::Value::from(value).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn with_backslashes(value: &str, special: &str) -> String {
    value.chars().flat_map(|it| special.contains(it).then_some('\\').into_iter().chain([it])).collect()
}

fn with_unicode_escapes(json: &str, is_escaped: impl Fn(char) -> bool) -> String {
    let spell = |it: char| match is_escaped(it) {
        true => it.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => it.to_string(),
    };
    json.chars().map(spell).collect()
}

fn in_dollar_quotes(value: &str, is_ascii_only: bool) -> String {
    let spell = |it: char| match it {
        '\x07' => r"\a".into(),
        '\x08' => r"\b".into(),
        '\t' => r"\t".into(),
        '\n' => r"\n".into(),
        '\x0b' => r"\v".into(),
        '\x0c' => r"\f".into(),
        '\r' => r"\r".into(),
        '\x1b' => r"\E".into(),
        '\\' | '\'' => format!("\\{it}"),
        _ if it.is_control() || (is_ascii_only && !it.is_ascii()) => {
            it.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect()
        }
        _ => it.to_string(),
    };
    value.chars().map(spell).collect()
}
