//! Replaces secret values in text, in JSON and in streams.
//!
//! Each value has a stage, longest first, and a stage sees only what the earlier ones left. A whole text goes
//! through the same stages as a stream, so the two agree however the stream is cut.

use memchr::memmem::Finder;
use serde_json::Value;

use crate::{Secrets, placeholder};

/// Not `Debug`, so that it reaches no log.
#[derive(Clone, Default)]
pub struct Redactor {
    rules: Vec<Rule>,
}

#[derive(Clone)]
struct Rule {
    value: Finder<'static>,
    marker: String,
}

impl Redactor {
    pub fn new(secrets: &Secrets) -> Self {
        let rule = |value: &str, marker| Rule { value: Finder::new(value).into_owned(), marker };
        let mut values: Vec<_> = secrets.names.iter().collect();
        values.sort_by_key(|(value, name)| (std::cmp::Reverse(value.chars().count()), *name));
        let marker = |name: &String| placeholder(name);
        // Output may be redacted twice, and a value such as `TOKEN` occurs in markers.
        let holds_value = |marker: &String| values.iter().any(|(value, _)| marker.contains(*value));
        let kept = values.iter().map(|(_, name)| marker(name)).filter(holds_value);
        let replaced = values.iter().map(|(value, name)| rule(value, marker(name)));
        Self { rules: kept.map(|marker| rule(&marker, marker.clone())).chain(replaced).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Returns whether the text changed.
    pub fn text(&self, text: &mut String) -> bool {
        if self.rules.iter().all(|rule| rule.value.find(text.as_bytes()).is_none()) {
            return false;
        }
        let (mut stream, mut bytes) = (self.stream(), Vec::with_capacity(text.len()));
        stream.push(text.as_bytes(), &mut bytes);
        stream.flush(&mut bytes);
        let changed = bytes != text.as_bytes();
        *text = String::from_utf8_lossy(&bytes).into_owned();
        changed
    }

    /// As [`Self::text`], for one that may have been cut with an ellipsis in the middle of a secret.
    pub fn title(&self, title: &mut String) {
        const TELLING_BYTES: usize = 4;
        self.text(title);
        let Some(kept) = title.strip_suffix('…') else { return };
        let starts_secret = |at: &usize| {
            self.rules.iter().any(|rule| rule.value.needle().starts_with(&kept.as_bytes()[*at..]))
        };
        if let Some(at) = kept
            .char_indices()
            .map(|(at, _)| at)
            .filter(|at| at + TELLING_BYTES <= kept.len())
            .find(starts_secret)
        {
            title.replace_range(at.., "…");
        }
    }

    /// As [`Self::text`], for one that goes on. Splits off and returns its end, if that may be the start of a secret.
    pub fn settle(&self, text: &mut String) -> String {
        let (mut stream, mut bytes) = (self.stream(), Vec::with_capacity(text.len()));
        stream.push(text.as_bytes(), &mut bytes);
        *text = String::from_utf8_lossy(&bytes).into_owned();
        // A later stage holds what came earlier.
        let held: Vec<u8> = stream.stages.into_iter().rev().flat_map(|(_, held)| held).collect();
        String::from_utf8_lossy(&held).into_owned()
    }

    /// Redacts every string at any depth, keys too. Returns whether any changed.
    pub fn json(&self, value: &mut Value) -> bool {
        let mut changed = false;
        crate::texts::of_json(value, &mut |text| changed |= self.text(text));
        changed
    }

    pub fn stream(&self) -> RedactingStream<'_> {
        RedactingStream { stages: self.rules.iter().map(|rule| (rule, Vec::new())).collect() }
    }
}

/// Holds back only bytes that may be the start of a secret.
pub struct RedactingStream<'a> {
    stages: Vec<(&'a Rule, Vec<u8>)>,
}

impl RedactingStream<'_> {
    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        push(&mut self.stages, bytes, out);
    }

    /// Gives up what is held back.
    pub fn flush(&mut self, out: &mut Vec<u8>) {
        flush(&mut self.stages, out);
    }
}

fn push(stages: &mut [(&Rule, Vec<u8>)], bytes: &[u8], out: &mut Vec<u8>) {
    let Some(((rule, held), later)) = stages.split_first_mut() else { return out.extend(bytes) };
    held.extend(bytes);
    let (value, mut done) = (rule.value.needle(), 0);
    for at in rule.value.find_iter(held) {
        push(later, &held[done..at], out);
        flush(later, out);
        out.extend(rule.marker.as_bytes());
        done = at + value.len();
    }
    let earliest = done.max((held.len() + 1).saturating_sub(value.len()));
    let open = (earliest..held.len()).find(|at| value.starts_with(&held[*at..])).unwrap_or(held.len());
    push(later, &held[done..open], out);
    held.drain(..open);
}

fn flush(stages: &mut [(&Rule, Vec<u8>)], out: &mut Vec<u8>) {
    let Some(((_, held), later)) = stages.split_first_mut() else { return };
    if !held.is_empty() {
        push(later, &std::mem::take(held), out);
    }
    flush(later, out);
}
