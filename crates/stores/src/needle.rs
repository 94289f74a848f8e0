//! A text to search for, in any letter case: in what was said, and in the raw JSON that may hold it.

use std::ops::Range;
use std::path::Path;

use regex::{Regex, bytes};

use crate::StoreError;
use crate::jsonl::any_chunk;

/// A character as two `\uXXXX` escapes.
const LONGEST_SPELLING: usize = 12;

pub struct Needle {
    in_text: Regex,
    in_json: bytes::Regex,
    longest_match: usize,
}

impl Needle {
    pub const MAX_CHARS: usize = 500;

    /// `None` for a text that is blank, or longer than [`Self::MAX_CHARS`].
    pub fn new(text: &str) -> Option<Self> {
        let length = text.chars().count();
        if text.trim().is_empty() || length > Self::MAX_CHARS {
            return None;
        }
        // Claude Code stores a command's sign, its name and its arguments apart.
        let arguments = text.strip_prefix('!').or_else(|| Some(text.strip_prefix('/')?.split_once(' ')?.1));
        let stored = arguments.filter(|it| !it.trim().is_empty()).unwrap_or(text);
        // No agent escapes a plain letter. Leaving those out keeps the pattern a literal, which is much
        // faster; a file that does escape one passes on that alone.
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == ' ';
        let spellings = |c: char| match is_plain(&c) {
            true => c.to_string(),
            false => format!("(?:{}|{})", regex::escape(&c.to_string()), escapes(c).join("|")),
        };
        let mut oddly_escaped: Vec<_> = stored.chars().filter(is_plain).flat_map(escapes).collect();
        oddly_escaped.sort();
        oddly_escaped.dedup();
        oddly_escaped.push(stored.chars().map(spellings).collect());
        Some(Self {
            in_text: Regex::new(&format!("(?i){}", regex::escape(text))).ok()?,
            in_json: bytes::Regex::new(&format!("(?i){}", oddly_escaped.join("|"))).ok()?,
            longest_match: length * LONGEST_SPELLING,
        })
    }

    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        self.in_text.find(text).map(|found| found.range())
    }

    pub(crate) fn is_in_json(&self, json: &[u8]) -> bool {
        self.in_json.is_match(json)
    }

    pub fn is_in_file(&self, path: &Path) -> Result<bool, StoreError> {
        any_chunk(path, self.longest_match, |chunk| Ok(self.is_in_json(chunk)))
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
    let short = [('"', "\""), ('\\', r"\\"), ('/', "/"), ('\n', "n"), ('\r', "r"), ('\t', "t")];
    let short =
        short.into_iter().find(|(escaped, _)| *escaped == c).map(|(_, letter)| format!(r"\\{letter}"));
    cases.into_iter().map(by_number).chain(short).collect()
}
