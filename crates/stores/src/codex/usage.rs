//! Token counts. An unreadable count is taken as zero, and does not affect the others.

use gangway_transcript::{Usage, json};
use serde::Deserialize;
use serde_json::value::RawValue;

/// What a `token_count` event reports.
#[derive(Deserialize)]
pub(super) struct Info<'a> {
    #[serde(borrow)]
    pub total_token_usage: Option<&'a RawValue>,
    #[serde(borrow)]
    pub last_token_usage: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    #[serde(deserialize_with = "json::lenient_count")]
    input_tokens: Option<u64>,
    #[serde(deserialize_with = "json::lenient_count")]
    cached_input_tokens: Option<u64>,
    #[serde(deserialize_with = "json::lenient_count")]
    cache_write_input_tokens: Option<u64>,
    #[serde(deserialize_with = "json::lenient_count")]
    output_tokens: Option<u64>,
}

pub(super) fn parse<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// Codex's input count includes cache reads and writes, so they are subtracted.
pub(super) fn of(tokens: Option<&RawValue>) -> Usage {
    let it: Tokens = parse(tokens).unwrap_or_default();
    let [input, cache_read, cache_write, output] =
        [it.input_tokens, it.cached_input_tokens, it.cache_write_input_tokens, it.output_tokens]
            .map(Option::unwrap_or_default);
    Usage {
        input: input.saturating_sub(cache_read).saturating_sub(cache_write),
        output,
        cache_read,
        cache_write,
    }
}
