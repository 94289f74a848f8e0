//! The contents of a lost `state.db`, from DSH's logs and the agents' stores.
//!
//! A log names its threads in its replay states. It does not name its source, but an import's session id derives
//! from the source's key, so trying every key finds it.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use gangway_dsh::{Log, LogDigest, entry_id, first_id, session_id, successor_id};
use gangway_stores::{Conversation, Revision};
use gangway_transcript::Body;
use rayon::prelude::*;

use super::Library;
use crate::agents::{self, Agent};
use crate::state::{Contents, Import, Stage, ThreadLink};

/// How many deleted copies in a row may lie before one that is found.
const MAX_MISSING_COPIES: u32 = 4;

impl Library {
    pub(super) fn rebuild_state(&self) -> Contents {
        let mut logs: Vec<_> =
            self.home.session_folders().iter().filter_map(|it| Log::in_folder(it)).collect();
        let stored: HashSet<_> = logs.iter().map(|log| log.folder_name().to_owned()).collect();
        logs.retain(|log| !stored.contains(&successor_id(log.folder_name())));
        let (links, imported): (Vec<_>, Vec<_>) = logs.into_par_iter().map(inspect).unzip();
        let mut links: Vec<_> = links.into_iter().flatten().collect();
        // Of two sessions that name one thread, the one with the later turn keeps it.
        links.sort_by_key(|link| link.synced_at);
        let imported: HashMap<_, _> = imported.into_iter().flatten().collect();
        if imported.is_empty() {
            return Contents { links, imports: Vec::new() };
        }

        let conversations = self.stores.iter().flat_map(|store| store.list().conversations);
        let mut sources: HashMap<_, _> = links.iter().map(|link| (link.key(), None)).collect();
        sources.extend(conversations.map(|conversation| (conversation.key(), Some(conversation))));
        let imports: Vec<_> = (sources.par_iter())
            .flat_map_iter(|(key, source)| {
                sessions_of(key, &imported)
                    .into_iter()
                    .filter_map(|(agent, copy, log)| self.import(key, source.as_ref(), agent, copy, log))
            })
            .collect();
        let current_at: HashMap<_, _> =
            imports.iter().map(|it| ((&it.session_id, it.key.clone()), it.source_updated_at)).collect();
        for link in &mut links {
            let imported_at = current_at.get(&(&link.session_id, link.key())).copied();
            link.synced_at = link.synced_at.max(imported_at.unwrap_or_default());
        }
        Contents { links, imports }
    }

    fn import(
        &self,
        key: &str,
        source: Option<&Conversation>,
        agent: Agent,
        copy: u32,
        log: &Log,
    ) -> Option<Import> {
        let (header, digest) = (log.header().ok()?, log.digest());
        let (source_updated_at, source_revision) = match source {
            Some(source) if !self.has_grown(source, &header.id, &digest) => {
                (source.updated_at, source.revision.to_string())
            }
            Some(_) => (digest.last_imported_at, String::new()),
            // The agent has deleted the thread, so assume a hand-over. Those are recorded with the default revision.
            None if agent == Agent::Dsh => (0, Revision::default().to_string()),
            None => (0, String::new()),
        };
        Some(Import {
            session_id: header.id,
            key: key.into(),
            agent,
            copy,
            cwd: header.cwd.unwrap_or_default(),
            created_at: header.created_at,
            source_updated_at,
            source_revision,
            stage: Stage::Committed,
            is_undone: false,
        })
    }

    /// Whether the log lacks the source's last message.
    fn has_grown(&self, source: &Conversation, session_id: &str, digest: &LogDigest) -> bool {
        let mut last = None;
        let read = self.read(source, &mut |_| ControlFlow::Continue(()), &mut |entry| {
            if matches!(entry.body, Body::User(_) | Body::Assistant(_)) {
                last = Some(entry_id(session_id, &entry));
            }
            ControlFlow::Continue(())
        });
        read.is_err() || last.is_some_and(|id| !digest.imported_messages.contains(&id))
    }
}

/// Returns the links to the log's own threads and, if an import wrote the log, the log with its id before any move.
fn inspect(log: Log) -> (Vec<ThreadLink>, Option<(String, Log)>) {
    let (digest, id) = (log.digest(), log.folder_name());
    // A branch that has not had a turn yet names its parent's thread.
    let own = digest.replay_states.into_iter().filter(|state| first_id(&state.session_id) == first_id(id));
    let links = own.map(|state| match state.session_id == id || agents::resumes_anywhere(&state.agent) {
        true => ThreadLink {
            is_stored: state.last_message.is_some(),
            synced_at: digest.last_turn_ended_at,
            ..ThreadLink::new(id, &state.agent, state.thread_id)
        },
        // The thread stayed behind when the session moved.
        false => ThreadLink::for_whole_log(id, &state.agent),
    });
    (links.collect(), (!digest.imported_messages.is_empty()).then(|| (first_id(id).to_owned(), log.clone())))
}

/// The imports of one conversation, each with the agent that continues it and its copy number.
fn sessions_of<'a>(key: &str, logs: &'a HashMap<String, Log>) -> Vec<(Agent, u32, &'a Log)> {
    let mut found = Vec::new();
    for agent in Agent::all() {
        let (mut copy, mut last_to_try) = (0, MAX_MISSING_COPIES);
        while copy <= last_to_try {
            if let Some(log) = logs.get(&session_id(key, agent.name(), copy)) {
                found.push((agent, copy, log));
                last_to_try = copy + 1 + MAX_MISSING_COPIES;
            }
            copy += 1;
        }
    }
    found
}
