//! The sessions that `relay-dsh-plugin-claude` has linked to Claude's conversations. Its file is only ever read.

use std::collections::HashMap;
use std::io;

use serde::Deserialize;

use super::Library;
use crate::agents::Agent;
use crate::error::{Error, Result};

#[derive(Deserialize)]
struct Links {
    sessions: HashMap<String, Link>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    claude_session_id: Option<String>,
}

impl Library {
    /// That plugin's session ids, by conversation key. Archived and deleted sessions are left out.
    pub fn relayed_sessions(&self) -> Result<HashMap<String, String>> {
        let path = self.environment.path("RELAY_CLAUDE_LINK_PATH");
        let path = path.unwrap_or_else(|| self.environment.home().join(".relay/claude-dsh-links.json"));
        let links = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(HashMap::new()),
            read => read.and_then(|bytes| Ok(serde_json::from_slice::<Links>(&bytes)?)),
        };
        let links = links.map_err(|cause| {
            let message = format!(
                "Could not read {} ({cause}), so the sessions of relay-dsh-plugin-claude are not recognised. Repair or remove it.",
                path.display()
            );
            Error::new("SOURCE_UNREADABLE", message)
        })?;
        let (stored, archived) =
            (self.home.stored_sessions(), self.home.saved_registry().archived_sessions());
        let sessions =
            links.sessions.into_iter().filter(|(id, _)| stored.contains(id) && !archived.contains(id));
        let keyed = |(id, link): (String, Link)| {
            Some((format!("{}:{}", Agent::CLAUDE.name(), link.claude_session_id?), id))
        };
        Ok(sessions.filter_map(keyed).collect())
    }
}
