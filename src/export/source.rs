//! What is exported, and the DSH session whose thread the export becomes.

use gangway_stores::Conversation;
use gangway_stores::export::Plan;
use gangway_transcript::{export_id, exported_until};

use crate::error::{Error, Result};
use crate::library::{DSH, Library, Row, Status};
use crate::state::ThreadLink;
use crate::{clock, paths, resume};

const UNTITLED: &str = "Exported conversation";

pub(super) struct Source {
    pub key: String,
    pub conversation: Conversation,
    pub title: String,
    pub cwd: String,
    pub session: Option<SessionToLink>,
}

pub(super) struct SessionToLink {
    pub id: String,
    /// The log's length before it was read. A turn that arrives during the export may then reach
    /// the thread twice, but is never lost.
    cursor: u64,
    /// The session's existing thread with the target agent.
    pub thread: Option<ThreadLink>,
}

/// The row for a key. Fails if no single source, thread or log has all of the conversation's turns.
pub fn whole_row(library: &Library, key: &str) -> Result<Row> {
    let mut row = library.main_row(key)?;
    row.title = library.redacted(Some(row.title.trim()).filter(|it| !it.is_empty()).unwrap_or(UNTITLED));
    let Some(session_id) = &row.session_id else { return Ok(row) };
    // The log is free of the secrets that DSH knew, which this process may not know. An agent's own file may have them.
    if row.began_in_dsh && row.status == Status::Imported {
        row.fuller = library.sessions.find(session_id)?.map(Box::new);
    }
    let (links, fullest) = (library.state.links_of_session(session_id)?, row.fullest().key());
    for link in links.iter().filter(|link| link.key() != fullest) {
        require_taken_in(library, link)?;
    }
    if row.status == Status::NewTurns && row.fuller.is_some() && row.grown.is_empty() {
        if let Some(link) = links.iter().find(|link| link.key() == row.key) {
            require_taken_in(library, link)?;
        }
        let message = format!(
            "{0} was continued both at its source and in DSH. Export {DSH}:{session_id} for the session's turns, or \
             run `gangway import {0} --copy` first for the source's.",
            row.key
        );
        return Err(Error::new("SESSION_BEHIND", message));
    }
    Ok(row)
}

/// Fails if the thread has turns that an import would add to its session.
fn require_taken_in(library: &Library, link: &ThreadLink) -> Result<()> {
    let Some(thread) = library.thread(link)?.filter(|thread| link.lacks_turns_of(thread)) else {
        return Ok(());
    };
    let (difference, key) = (library.compare_thread(link, &thread)?, link.key());
    if difference.new.is_empty() || difference.rewind.is_some() {
        return Ok(());
    }
    let message = format!("{key} has turns that its DSH session lacks. Run `gangway import {key}` first.");
    Err(Error::new("SESSION_BEHIND", message))
}

impl Source {
    pub fn read(library: &Library, key: &str, agent: &str, cwd: Option<String>) -> Result<Self> {
        let row = whole_row(library, key)?;
        let cwd = paths::existing_folder(
            cwd.or_else(|| row.folder().cloned()),
            "Choose a folder for it with `gangway export --cwd`.",
        )?;
        let conversation = row.fullest().clone();
        // Decides whether to link the export to the DSH session. An archived import is not linked, since the person has
        // put it away, and neither is an export back to the source's own agent, which is only a copy.
        let stands_for_session = conversation.source == DSH
            || row.began_in_dsh
            || (row.status == Status::Imported && !row.is_archived && conversation.source != agent);
        let is_in_place = row.folder().is_some_and(|own| paths::same_folder(own, &cwd));
        let session = match row.session_id.filter(|_| stands_for_session && is_in_place) {
            Some(id) => SessionToLink::read(library, id, agent)?,
            None => None,
        };
        Ok(Self { key: row.key, conversation, title: row.title, cwd, session })
    }

    pub fn plan(&self, agent: &str, attempt: u32) -> Plan {
        let Self { conversation, title, cwd, .. } = self;
        let (key, now) = (conversation.key(), clock::now());
        // A DSH log's size stays out of the id: it also grows without new messages, as by the `/terminal` command that
        // asks for this export.
        let size = if conversation.source == DSH { 0 } else { conversation.revision.size() };
        let until = conversation.updated_at.clamp(0, now);
        Plan {
            id: export_id(&format!("{key} {size} {agent} {attempt} {cwd} {title}"), until),
            title: title.clone(),
            cwd: cwd.clone(),
            started_at: conversation.created_at.unwrap_or(until).clamp(0, until),
            until,
            now,
            setting: None,
        }
    }

    /// Whether linking this earlier export would take it from another DSH session.
    pub fn would_take(&self, library: &Library, export: &Conversation) -> Result<bool> {
        let Some(session) = &self.session else { return Ok(false) };
        let linked = library.state.link_of_key(&export.key())?.map(|link| link.session_id);
        let imported = library.state.imports_of(&export.key())?.into_iter().map(|import| import.session_id);
        Ok(imported.chain(linked).any(|id| id != session.id))
    }

    /// The session's linked thread, if that is an earlier export and is still up to date.
    pub fn current_export(&self, library: &Library) -> Result<Option<Conversation>> {
        match self.session.as_ref().and_then(|session| session.thread.as_ref()) {
            Some(link) if link.is_export() && resume::is_current(library, link)? => library.thread(link),
            _ => Ok(None),
        }
    }

    /// Makes `export` the session's thread. Returns the key of the thread that it replaces.
    pub fn link(&self, library: &Library, export: &Conversation) -> Result<Option<String>> {
        let Some(SessionToLink { id, cursor, thread }) = &self.session else { return Ok(None) };
        if thread.as_ref().is_some_and(|link| link.thread_id == export.id) {
            return Ok(None);
        }
        let replaced = thread.as_ref().map(|link| library.thread(link)).transpose()?.flatten();
        if let Some(replaced) = &replaced {
            // Once unlinked, an imported thread is compared by its update time, so the turns that
            // DSH ran in it would look new.
            library.state.note_current(id, replaced)?;
        }
        library.state.link(&ThreadLink {
            is_stored: true,
            cursor: Some(*cursor),
            synced_at: exported_until(&export.id).unwrap_or_default(),
            ..ThreadLink::new(id, export.source, export.id.clone())
        })?;
        Ok(replaced.map(|it| it.key()))
    }
}

impl SessionToLink {
    fn read(library: &Library, id: String, agent: &str) -> Result<Option<Self>> {
        let Some(log) = library.home.log(&id) else { return Ok(None) };
        let outline = log.outline();
        // A turn that a crash has cut short stays open until DSH opens the session again.
        if outline.is_in_turn && log.is_locked() {
            return Err(Error::new(
                "TURN_RUNNING",
                "A turn is running in this session. Wait for it, or stop it.",
            ));
        }
        for link in library.state.links_of_session(&id)? {
            require_taken_in(library, &link)?;
        }
        let thread = library.state.link_of_session(&id, agent)?;
        Ok(Some(Self { id, cursor: outline.next_seq, thread }))
    }
}
