//! Reads JSON as agents really write it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::error::Category;

/// Says where a record is wrong without quoting it, so that it is safe to log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the JSON ends too early")]
    Incomplete,
    #[error("the JSON is invalid, or nested too deeply, at column {column}")]
    Syntax { column: usize },
    #[error("the JSON has an unexpected shape at column {column}")]
    Shape { column: usize },
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        match error.classify() {
            Category::Eof | Category::Io => Self::Incomplete,
            Category::Syntax => Self::Syntax { column: error.column() },
            Category::Data => Self::Shape { column: error.column() },
        }
    }
}

/// Parses one value. Invalid UTF-8 and lone surrogate escapes become U+FFFD.
///
/// Nesting of 128 levels is an error. Fields that `T` ignores are skipped without recursion, at any depth.
pub fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    // Damaged text is rare, so only a record that fails pays for the copy.
    let parsed = simdutf8::basic::from_utf8(bytes).ok().and_then(|text| serde_json::from_str(text).ok());
    match parsed {
        Some(value) => Ok(value),
        None => Ok(serde_json::from_str(&well_formed(bytes))?),
    }
}

/// Reads a count of tokens. Gateways also report `12.0` and `"12"`, and an odd count must not cost the whole message.
pub fn count(value: &Value) -> Option<u64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(|count| count as u64)
}

/// [`count`], for `deserialize_with`.
pub fn lenient_count<'de, D: Deserializer<'de>>(value: D) -> Result<Option<u64>, D::Error> {
    Value::deserialize(value).map(|value| count(&value))
}

/// Replaces invalid UTF-8 and lone surrogate escapes. JavaScript writes the latter wherever it cut a string
/// inside an emoji.
fn well_formed(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    let mut at = 0;
    while let Some(found) = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match (escaped_unit(&text, at), escaped_unit(&text, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                text.replace_range(at..at + 6, r"\ufffd");
                6
            }
            _ => 2,
        };
    }
    text
}

fn escaped_unit(text: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(text.get(at..at + 6)?.strip_prefix(r"\u")?, 16).ok()
}
