//! Where an import has put placeholders for secrets into a log.

use std::collections::{BTreeSet, HashMap};

use gangway_transcript::{json, placeholders};
use serde_json::Value;
use uuid::Uuid;

use crate::{Log, is_imported};

impl Log {
    /// The variables that placeholders name, for each imported message that has any.
    pub fn imported_placeholders(&self) -> HashMap<Uuid, BTreeSet<String>> {
        let of_line = |line: Vec<u8>| {
            let variables: BTreeSet<_> =
                placeholders(str::from_utf8(&line).ok()?).map(str::to_owned).collect();
            // Most lines have no placeholder, and need not be parsed.
            if variables.is_empty() {
                return None;
            }
            let event: Value = json::from_slice(&line).ok()?;
            let id = event["data"]["message"]["id"].as_str().or(event["data"]["id"].as_str());
            Some((id.filter(|id| is_imported(id))?.parse().ok()?, variables))
        };
        self.lines().filter_map(of_line).collect()
    }
}
