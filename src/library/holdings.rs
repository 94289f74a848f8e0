//! Which DSH session holds each conversation, and which keys name the same conversation.

use std::collections::{HashMap, HashSet};

use gangway_stores::{Conversation, Hosted};
use serde::Serialize;
use ts_rs::TS;

use super::{DSH, Library};
use crate::agents::{Agent, source_of};
use crate::error::Result;
use crate::state::{Import, ThreadLink};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It is not in DSH.
    Ready,
    /// An import began and did not finish. Importing again completes it.
    Recoverable,
    /// A DSH session has all of it.
    Imported,
    /// The source has turns that its session lacks.
    NewTurns,
}

/// The recorded imports and links, without those whose log has been deleted.
#[derive(Default)]
pub(super) struct Holdings {
    /// By key.
    pub imports: HashMap<String, Vec<Import>>,
    pub links: HashMap<String, ThreadLink>,
    /// By session: the key that it was imported from, and those of its stored threads.
    origins: HashMap<String, String>,
    threads: HashMap<String, Vec<String>>,
    /// The ids of the sessions that have a log.
    stored: HashSet<String>,
}

/// The DSH session that holds a conversation.
pub(super) struct Holder {
    pub status: Status,
    pub session_id: String,
    /// The agent's name as keys spell it, such as `claude`.
    pub agent: String,
    pub cwd: Option<String>,
}

impl Holdings {
    pub fn read(library: &Library) -> Result<Self> {
        let mut holdings = Self { stored: library.home.stored_sessions(), ..Self::default() };
        for import in library.state.imports()? {
            if !import.has_whole_log() || holdings.stored.contains(&import.session_id) {
                holdings.origins.insert(import.session_id.clone(), import.key.clone());
                holdings.imports.entry(import.key.clone()).or_default().push(import);
            }
        }
        for link in
            library.state.links()?.into_iter().filter(|link| holdings.stored.contains(&link.session_id))
        {
            holdings.threads.entry(link.session_id.clone()).or_default().push(link.key());
            holdings.links.insert(link.key(), link);
        }
        Ok(holdings)
    }

    /// The session that holds a conversation. Candidates are tried in the same order as by an import without `--with`.
    pub fn holder(&self, library: &Library, conversation: &Conversation) -> Option<Holder> {
        let key = conversation.key();
        let imports = self.imports.get(&key).map(Vec::as_slice).unwrap_or_default();
        let held = |status, import: &Import| Holder {
            status,
            session_id: import.session_id.clone(),
            agent: import.agent.name().into(),
            cwd: Some(import.cwd.clone()),
        };
        let status = |has_grown| if has_grown { Status::NewTurns } else { Status::Imported };
        let counts = |session_id: &str| !Import::gives_way(session_id, imports);
        if let Some(unfinished) = imports.iter().find(|it| !it.has_whole_log() && counts(&it.session_id)) {
            return Some(held(Status::Recoverable, unfinished));
        }
        if let Some(link) = self.links.get(&key).filter(|link| counts(&link.session_id)) {
            let cwd = imports.iter().find(|it| it.session_id == link.session_id).map(|it| it.cwd.clone());
            // The time alone is not proof: it also advances in a DSH turn that is running, or that a crash cut short.
            let has_grown = link.lacks_turns_of(conversation)
                && library.compare_thread(link, conversation).map_or(true, |it| !it.is_empty());
            return Some(Holder {
                status: status(has_grown),
                session_id: link.session_id.clone(),
                agent: link.agent.clone(),
                cwd,
            });
        }
        if let Some(import) = Import::foremost(imports) {
            return Some(held(status(conversation.updated_at > import.source_updated_at), import));
        }
        // If the state was lost, a log with the derived id still shows that the conversation was imported.
        Agent::all().filter(|_| !self.stored.is_empty()).find_map(|agent| {
            let session_id = gangway_dsh::session_id(&key, agent.name(), 0);
            self.stored.contains(&session_id).then_some(Holder {
                status: Status::Imported,
                session_id,
                agent: agent.name().into(),
                cwd: None,
            })
        })
    }

    /// Whether the session was moved, so that a copy has replaced it.
    pub fn has_moved(&self, session_id: &str) -> bool {
        self.stored.contains(&gangway_dsh::successor_id(session_id))
    }

    pub fn origin_of(&self, session_id: &str) -> Option<&String> {
        self.origins.get(session_id)
    }

    /// The keys of the session's source, its threads and the session itself, in the order in which it gained them.
    pub fn keys_of(&self, session: &Conversation) -> Vec<String> {
        let Hosted { providers, threads, .. } = hosted(session);
        let origin = self.origin_of(&session.id);
        let began_with_dsh = origin.is_none() && providers.first().is_none_or(|it| source_of(it) == DSH);
        let own = session.key();
        let linked = self.threads.get(&session.id).into_iter().flatten();
        let mut keys = Vec::new();
        for key in origin
            .into_iter()
            .chain(began_with_dsh.then_some(&own))
            .chain(threads)
            .chain(linked)
            .chain([&own])
        {
            if !keys.contains(key) {
                keys.push(key.clone());
            }
        }
        keys
    }

    /// Whether the session has turns that the source or thread `key` never had.
    pub fn exceeds(&self, session: &Conversation, key: &str) -> bool {
        let Hosted { providers, threads, is_branch, is_mixed, .. } = hosted(session);
        let is_its_thread = self.links.get(key).is_some_and(|link| link.session_id == session.id);
        let ran_elsewhere =
            providers.iter().any(|it| !is_its_thread || key.split(':').next() != Some(source_of(it)));
        let has_other_source = threads.iter().chain(self.origin_of(&session.id)).any(|other| other != key);
        ran_elsewhere || has_other_source || *is_branch || *is_mixed
    }
}

pub(super) fn hosted(session: &Conversation) -> &Hosted {
    static NONE: Hosted =
        Hosted { providers: Vec::new(), threads: Vec::new(), mode: None, is_branch: false, is_mixed: false };
    session.hosted.as_deref().unwrap_or(&NONE)
}
