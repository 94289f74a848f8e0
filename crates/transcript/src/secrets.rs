//! Which environment variables are secret.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const SENSITIVE: [&str; 8] = [
    "_SECRET_",
    "_TOKEN_",
    "_PASSWORD_",
    "_PASSWD_",
    "_API_KEY_",
    "_ACCESS_KEY_",
    "_PRIVATE_KEY_",
    "_CREDENTIALS_",
];
const MIN_CHARS: usize = 4;

/// Every secret value seen so far, with the name that stands for it. Not `Debug`, so that it reaches no log.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secrets {
    pub(crate) names: BTreeMap<String, String>,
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

    /// Keeps the values of the secret ones among these names and values.
    pub fn learn(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            if !self.is_secret(&name, &value) {
                continue;
            }
            // Output is often JSON, where a key's line breaks and quotes are escaped.
            let quoted = serde_json::Value::from(&*value).to_string();
            for form in [quoted[1..quoted.len() - 1].to_owned(), value] {
                if self.names.get(&form).is_none_or(|known| name < *known) {
                    self.names.insert(form, name.clone());
                }
            }
        }
    }

    fn is_secret(&self, name: &str, value: &str) -> bool {
        let among = |names: &[String]| names.iter().any(|it| it == name);
        if value.is_empty() || among(&self.ignored) {
            return false;
        }
        let is_boolean = ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word));
        let segments = format!("_{name}_").to_ascii_uppercase().replace(|c: char| !c.is_alphanumeric(), "_");
        let is_sensitive = SENSITIVE.iter().any(|segment| segments.contains(segment));
        among(&self.listed) || (is_sensitive && !is_boolean && value.chars().count() >= MIN_CHARS)
    }
}
