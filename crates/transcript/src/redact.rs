//! Replaces secret values in text, in JSON and in streams.
//!
//! Every byte of every match is replaced, even where two overlap. A stream emits only what no later byte can
//! change, so its output equals that for the whole text, however the input is split.

mod finder;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::Value;

use crate::secrets::is_short_and_plain;
use crate::{Secrets, placeholder};
use finder::{Finder, Found};

/// Replaces known secrets with placeholders. Not `Debug`, so that no secret reaches a log.
#[derive(Clone, Default)]
pub struct Redactor {
    finder: Finder,
    /// One for each of the finder's patterns.
    rules: Vec<Rule>,
    has_whole_words: bool,
}

#[derive(Clone, Default)]
struct Rule {
    len: usize,
    replacement: String,
    is_whole_word: bool,
    /// If the secret is an ordinary word, the variables that hold it.
    word_of: BTreeSet<String>,
}

impl Redactor {
    pub fn new(secrets: &Secrets) -> Self {
        let plain = |replacement| Rule { replacement, ..Rule::default() };
        let mut rules = BTreeMap::new();
        for (password, name) in &secrets.in_urls {
            rules.insert(format!(":{password}@"), plain(format!(":{}@", placeholder(name))));
        }
        for (form, name) in secrets.names.iter().filter(|(form, _)| !form.is_empty()) {
            let word_of = secrets.words.get(form).cloned().unwrap_or_default();
            let rule = Rule { is_whole_word: is_short_and_plain(form), word_of, ..plain(placeholder(name)) };
            rules.insert(form.clone(), rule);
        }
        // Output may be redacted twice, and a secret such as `TOKEN` may occur inside a placeholder. A rule
        // that replaces the placeholder with itself keeps it intact.
        for kept in secrets.variables().iter().map(|name| placeholder(name)) {
            if secrets.names.keys().any(|form| kept.contains(form)) {
                rules.insert(kept.clone(), plain(kept));
            }
        }
        let has_whole_words = rules.values().any(|rule| rule.is_whole_word);
        let (rules, patterns) = rules
            .into_iter()
            .map(|(form, rule)| (Rule { len: form.len(), ..rule }, form.into_bytes()))
            .unzip();
        Self { finder: Finder::new(patterns), rules, has_whole_words }
    }

    /// Whether this redactor can write the placeholder of `variable`.
    pub fn hides(&self, variable: &str) -> bool {
        let placeholder = placeholder(variable);
        self.rules.iter().any(|rule| rule.replacement.contains(&placeholder))
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Returns whether the text changed.
    pub fn text(&self, text: &mut String) -> bool {
        self.text_noting_words(text, &mut BTreeSet::new())
    }

    /// As [`Self::text`], and adds to `variables` those that had an ordinary word replaced.
    pub fn text_noting_words(&self, text: &mut String, variables: &mut BTreeSet<String>) -> bool {
        let matches = self.matches(text.as_bytes(), 0);
        if matches.is_empty() {
            return false;
        }
        variables.extend(matches.iter().flat_map(|it| &self.rules[it.pattern].word_of).cloned());
        let redacted = self.replaced(text, text.len(), &matches);
        std::mem::replace(text, redacted) != *text
    }

    /// As [`Self::text`], for a title that may have been cut off with an ellipsis in the middle of a secret.
    pub fn title(&self, title: &mut String) {
        // A shorter start of a secret reveals little, and often matches ordinary text.
        const MIN_PREFIX_BYTES: usize = 4;
        self.text(title);
        let Some(kept) = title.strip_suffix('…') else { return };
        let start = self.open_end(kept.as_bytes(), 0);
        if start + MIN_PREFIX_BYTES <= kept.len() {
            title.replace_range(start.., "…");
        }
    }

    /// As [`Self::text`], for a text that is still growing. Splits off and returns its end, if that may be
    /// the start of a secret.
    pub fn settle(&self, text: &mut String) -> String {
        let matches = self.matches(text.as_bytes(), 0);
        let mut cut = self.open_end(text.as_bytes(), 0);
        // The held end is later redacted without the text before it, so cut only between words. Otherwise,
        // with the secret `test`, a `py` before the cut would turn `pytest` into a match.
        loop {
            cut = outside_of(&matches, cut);
            match text[..cut].chars().next_back() {
                Some(last) if self.has_whole_words && !words::is_fresh_start_after(last) => {
                    cut -= last.len_utf8()
                }
                _ => break,
            }
        }
        let held = text[cut..].to_owned();
        *text = self.replaced(text, cut, &matches);
        held
    }

    /// Redacts every string at any depth, keys too, but no binary payload. Returns whether any changed.
    pub fn json(&self, value: &mut Value) -> bool {
        let mut changed = false;
        crate::texts::of_json(value, &mut |text| changed |= self.text(text));
        changed
    }

    pub fn stream(&self) -> RedactingStream<'_> {
        RedactingStream { redactor: self, bytes: Vec::new(), emitted: 0 }
    }

    /// The matches from `from` onwards, in order, with none inside another.
    fn matches(&self, text: &[u8], from: usize) -> Vec<Found> {
        let (mut matches, mut covered) = (self.finder.find(text, from), from);
        matches.retain(|it| {
            let is_whole = || words::ends_at(text, it.end) && words::starts_at(text, it.start);
            let counts = it.end > covered && (!self.rules[it.pattern].is_whole_word || is_whole());
            if counts {
                covered = it.end;
            }
            counts
        });
        matches
    }

    /// The first position at which a match depends on bytes that have not arrived yet.
    fn open_end(&self, text: &[u8], from: usize) -> usize {
        let is_open = |&(start, pattern): &(usize, usize)| match &self.rules[pattern] {
            Rule { is_whole_word: true, .. } => words::starts_at(text, start),
            Rule { len, .. } => start + len > text.len(),
        };
        self.finder.begun(text, from).find(is_open).map_or(text.len(), |(start, _)| start)
    }

    fn replaced(&self, text: &str, end: usize, matches: &[Found]) -> String {
        let mut bytes = Vec::with_capacity(end);
        self.write(text.as_bytes(), 0..end, matches, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Copies `part` of the text to `out`, with its matches replaced. No match may cross either end of `part`.
    fn write(&self, text: &[u8], part: Range<usize>, matches: &[Found], out: &mut Vec<u8>) {
        let (mut done, mut previous) = (part.start, "");
        for it in matches.iter().take_while(|it| it.end <= part.end) {
            let replacement = self.rules[it.pattern].replacement.as_str();
            // Overlapping matches of one secret, as a value such as `xxxx-xxxx` can have, share one placeholder.
            if it.start >= done || replacement != previous {
                out.extend(&text[done..it.start.max(done)]);
                out.extend(replacement.as_bytes());
            }
            (done, previous) = (it.end, replacement);
        }
        out.extend(&text[done..part.end]);
    }
}

/// The last position at or before `cut` that is not inside a match.
fn outside_of(matches: &[Found], mut cut: usize) -> usize {
    let begun = &matches[..matches.partition_point(|it| it.start < cut)];
    for it in begun.iter().rev() {
        if it.end <= cut {
            break;
        }
        cut = it.start;
    }
    cut
}

/// Redacts bytes as they arrive, and holds back only those that may be part of a secret.
pub struct RedactingStream<'a> {
    redactor: &'a Redactor,
    /// The last bytes already emitted, which tell where a word starts, followed by the bytes held back.
    bytes: Vec<u8>,
    /// How many of `bytes` were already emitted.
    emitted: usize,
}

impl RedactingStream<'_> {
    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        self.bytes.extend(bytes);
        self.emit(self.redactor.open_end(&self.bytes, self.emitted), out);
    }

    /// Redacts and emits the bytes that are held back.
    pub fn flush(&mut self, out: &mut Vec<u8>) {
        self.emit(self.bytes.len(), out);
    }

    fn emit(&mut self, up_to: usize, out: &mut Vec<u8>) {
        let matches = self.redactor.matches(&self.bytes, self.emitted);
        let cut = outside_of(&matches, up_to);
        self.redactor.write(&self.bytes, self.emitted..cut, &matches, out);
        self.emitted = cut.min(words::LOOKBEHIND);
        self.bytes.drain(..cut - self.emitted);
    }
}
