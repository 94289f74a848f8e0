//! The secret values that are known, in every form in which output may show them.

mod forms;
mod names;
mod shape;
mod urls;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use shape::is_short_and_plain;

/// A line of a multi-line key counts as a secret from this length. A shorter one is more likely to match
/// unrelated text.
const LONG_LINE_BYTES: usize = 16;

/// Every secret value seen so far, with the name that stands for it. Not `Debug`, so that it reaches no log.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secrets {
    /// Maps each spelling of a secret to the name of its variable.
    pub(crate) names: BTreeMap<String, String>,
    /// As `names`, for passwords that are secret only in their place in a URL.
    pub(crate) in_urls: BTreeMap<String, String>,
    /// Each value that is an ordinary word, with all the variables that hold it.
    pub(crate) words: BTreeMap<String, BTreeSet<String>>,
    variables: BTreeSet<String>,
    ignored: Vec<String>,
    listed: Vec<String>,
}

impl Secrets {
    /// No variable that is named in `ignored` counts as secret.
    pub fn new(ignored: Vec<String>) -> Self {
        Self { ignored, ..Self::default() }
    }

    /// From now on this variable is secret, whatever its name and however short its value.
    pub fn list(&mut self, name: &str) {
        if !self.listed.iter().any(|known| known == name) {
            self.listed.push(name.into());
        }
    }

    /// Records the values of the variables that are secret, and any secrets in URLs and connection strings
    /// among the rest.
    pub fn learn(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            if value.is_empty() || self.ignores(&name) {
                continue;
            }
            if self.listed.contains(&name) || names::is_secret(&name, &value) {
                self.keep(&name, &value);
                self.keep_parts(&name, &value);
            }
            self.keep_url_secrets(&name, &value);
        }
    }

    pub fn ignores(&self, name: &str) -> bool {
        self.ignored.iter().any(|ignored| ignored == name)
    }

    /// The names of the variables that are, or hold, a secret.
    pub fn variables(&self) -> &BTreeSet<String> {
        &self.variables
    }

    /// The variables whose secret looks like an ordinary word or number, and so is likely to occur in ordinary text.
    pub fn word_variables(&self) -> BTreeSet<String> {
        self.words.values().flatten().cloned().collect()
    }

    fn keep(&mut self, name: &str, secret: &str) {
        self.variables.insert(name.into());
        // A value that was read from a file often ends in a line break, which the program that uses it strips.
        let trimmed = Some(secret.trim()).filter(|it| *it != secret && names::can_be_secret(it));
        for secret in [secret].into_iter().chain(trimmed) {
            for form in forms::of(secret) {
                name_first(&mut self.names, form, name);
            }
            if shape::is_ordinary_word(secret) {
                self.words.entry(secret.into()).or_default().insert(name.into());
            }
        }
    }

    /// Records the fields or lines of a secret too: output may show only part of a key or a credentials file,
    /// or number its lines.
    fn keep_parts(&mut self, name: &str, value: &str) {
        match serde_json::from_str(value) {
            Ok(document @ (Value::Object(_) | Value::Array(_))) => self.keep_fields(name, "", &document),
            _ => self.keep_lines(name, value),
        }
    }

    fn keep_fields(&mut self, name: &str, field: &str, value: &Value) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(field, it)| self.keep_fields(name, field, it)),
            Value::Array(items) => items.iter().for_each(|item| self.keep_fields(name, field, item)),
            Value::String(text) if names::is_secret(field, text) || shape::is_token(text) => {
                self.keep(name, text);
                self.keep_lines(name, text);
            }
            _ => {}
        }
    }

    fn keep_lines(&mut self, name: &str, value: &str) {
        // A key in a `.env` file often has `\n` written out.
        let lines = value.split(['\n', '\r']).flat_map(|line| line.split("\\n")).map(str::trim);
        let is_armour = |line: &str| ["-----", "---- ", "Proc-Type:"].iter().any(|it| line.starts_with(it));
        for line in lines.filter(|it| it.len() >= LONG_LINE_BYTES && *it != value && !is_armour(it)) {
            self.keep(name, line);
        }
    }

    fn keep_url_secrets(&mut self, name: &str, value: &str) {
        for urls::UrlSecret { written, decoded, is_common } in urls::secrets_in(value) {
            if is_common {
                self.variables.insert(name.into());
                name_first(&mut self.in_urls, written.into(), name);
            } else {
                self.keep(name, written);
                self.keep(name, &decoded);
            }
        }
    }
}

/// If several variables share a value, the alphabetically first names it, so the order of learning does not matter.
fn name_first(names: &mut BTreeMap<String, String>, form: String, name: &str) {
    if names.get(&form).is_none_or(|known| name < known.as_str()) {
        names.insert(form, name.into());
    }
}
