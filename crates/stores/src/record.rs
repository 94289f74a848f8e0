//! Parses one record, within a bound on the memory that its values take.

use gangway_transcript::{Reason, json};
use serde::de::DeserializeOwned;

/// A parsed value and its copies take up to 250 bytes, however short its text.
const MAX_VALUES: usize = 500_000;
/// What a list or an object allocates, counted in values.
const CONTAINER_WEIGHT: usize = 4;

pub(crate) fn parse<T: DeserializeOwned>(record: &[u8]) -> Result<T, Reason> {
    if has_too_many_values(record) { Err(Reason::OversizedRecord) } else { skim(record) }
}

/// For a `T` that skips the bulk of a record, and so needs no bound.
pub(crate) fn skim<T: DeserializeOwned>(record: &[u8]) -> Result<T, Reason> {
    json::from_slice(record).map_err(|_| Reason::MalformedRecord)
}

/// Whether a record may have a key or a string with this name. Far quicker than parsing it.
pub(crate) fn mentions(record: &[u8], quoted: &str) -> bool {
    memchr::memmem::find(record, quoted.as_bytes()).is_some()
}

fn has_too_many_values(record: &[u8]) -> bool {
    if record.len() <= MAX_VALUES / CONTAINER_WEIGHT {
        return false;
    }
    let (mut values, mut rest) = (0, record);
    while let Some((byte, after)) = rest.split_first().filter(|_| values <= MAX_VALUES) {
        rest = if *byte == b'"' { after_string(after) } else { after };
        values += match byte {
            b',' | b':' => 1,
            b'[' | b'{' => CONTAINER_WEIGHT,
            _ => 0,
        };
    }
    values > MAX_VALUES
}

fn after_string(mut inside: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', inside) {
        if inside[at] == b'"' {
            return &inside[at + 1..];
        }
        inside = inside.get(at + 2..).unwrap_or_default();
    }
    &[]
}
