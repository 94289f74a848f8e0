//! A search text that ignores letter case and differences in white space. It matches both message text and raw JSON.

use std::ops::Range;
use std::path::Path;

use regex::{Regex, bytes};

use crate::StoreError;
use crate::jsonl::any_chunk;

/// The most bytes that one character takes in JSON: two `\uXXXX` escapes.
const LONGEST_SPELLING: usize = 12;
/// Unicode's white space. `\s` would need tables that this build of `regex` leaves out.
const SPACE: &str = r"[\t-\r \x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}]";
const ESCAPED_SPACE: &str = r"\\[nrtf]|\\u(?:000[9a-d]|0020|0085|00a0|1680|200[0-9a]|202[89f]|205f|3000)";
/// Chunks overlap by enough for a match whose runs of white space are shorter than this.
const LONG_GAP_CHARS: usize = 64;
/// Six bytes (`\uXXXX`) for each character, plus one more character at each end, which a chunk may cut.
const LONG_GAP_BYTES: usize = 6 * (LONG_GAP_CHARS + 2);

pub struct Needle {
    in_text: Regex,
    in_json: bytes::Regex,
    /// Set for a text of several words.
    long_gap: Option<bytes::Regex>,
    overlap: usize,
}

impl Needle {
    pub const MAX_CHARS: usize = 500;

    /// `None` for a text that is blank, or longer than [`Self::MAX_CHARS`].
    pub fn new(text: &str) -> Option<Self> {
        let length = text.chars().count();
        if text.trim().is_empty() || length > Self::MAX_CHARS {
            return None;
        }
        // Claude Code stores a command's `!` or `/name` apart from its arguments, so look for only the arguments.
        let arguments = text
            .strip_prefix('!')
            .or_else(|| Some(text.strip_prefix('/')?.split_once(char::is_whitespace)?.1));
        let stored = arguments.filter(|it| !it.trim().is_empty()).unwrap_or(text);
        // No agent escapes ASCII letters or digits, so their escapes are left out of the word patterns, which is much
        // faster. A file that does escape one of them counts as a possible match for that reason alone.
        let is_plain = |c: &char| c.is_ascii_alphanumeric();
        let spellings = |c: char| match is_plain(&c) {
            true => c.to_string(),
            false => format!("(?:{}|{})", regex::escape(&c.to_string()), escapes(c).join("|")),
        };
        let mut oddly_escaped: Vec<_> = stored.chars().filter(is_plain).flat_map(escapes).collect();
        oddly_escaped.sort();
        oddly_escaped.dedup();
        let words: Vec<String> =
            stored.split_whitespace().map(|word| word.chars().map(spellings).collect()).collect();
        oddly_escaped.push(words.join(&format!("(?:{SPACE}|{ESCAPED_SPACE})+")));
        let mut pieces: Vec<_> = text
            .split(char::is_whitespace)
            .map(regex::escape)
            .flat_map(|word| [format!("{SPACE}+"), word])
            .skip(1)
            .filter(|piece| !piece.is_empty())
            .collect();
        pieces.dedup();
        let gaps = words.len() - 1;
        let long_gap = (gaps > 0)
            .then(|| bytes::Regex::new(&format!("(?i)(?:{SPACE}|{ESCAPED_SPACE}){{{LONG_GAP_CHARS}}}")));
        Some(Self {
            in_text: Regex::new(&format!("(?i){}", pieces.concat())).ok()?,
            in_json: bytes::Regex::new(&format!("(?i){}", oddly_escaped.join("|"))).ok()?,
            long_gap: long_gap.transpose().ok()?,
            overlap: length * LONGEST_SPELLING + gaps * LONG_GAP_BYTES,
        })
    }

    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        self.in_text.find(text).map(|found| found.range())
    }

    pub(crate) fn is_in_json(&self, json: &[u8]) -> bool {
        self.in_json.is_match(json)
    }

    pub fn is_in_file(&self, path: &Path) -> Result<bool, StoreError> {
        // A match can be longer than the overlap only if it has a long run of white space. So a chunk with such a run
        // near its end may have cut a match, and counts as one.
        let may_cut_match = |chunk: &[u8]| {
            let end = &chunk[chunk.len().saturating_sub(self.overlap)..];
            self.long_gap.as_ref().is_some_and(|gap| gap.is_match(end))
        };
        any_chunk(path, self.overlap, |chunk| Ok(self.is_in_json(chunk) || may_cut_match(chunk)))
    }
}

/// Patterns for the escapes that JSON has for a character, in either letter case.
fn escapes(c: char) -> Vec<String> {
    let by_number =
        |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).collect();
    let mut cases: Vec<_> =
        [c].into_iter().chain(c.to_lowercase().take(1)).chain(c.to_uppercase().take(1)).collect();
    cases.sort_unstable();
    cases.dedup();
    let short = [('"', "\""), ('\\', r"\\"), ('/', "/")];
    let short =
        short.into_iter().find(|(escaped, _)| *escaped == c).map(|(_, letter)| format!(r"\\{letter}"));
    cases.into_iter().map(by_number).chain(short).collect()
}
