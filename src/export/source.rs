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
    pub session: Option<Session>,
}

pub(super) struct Session {
    pub id: String,
    /// The log's length before it was read. A turn that comes in between is told twice, and never left out.
    cursor: u64,
    /// What it has with the target agent so far.
    pub thread: Option<ThreadLink>,
}

/// The row of a key, unless no one part of the conversation has all of its turns.
pub fn whole_row(library: &Library, key: &str) -> Result<Row> {
    let mut row = library.main_row(key)?;
    row.title = library.redacted(Some(row.title.trim()).filter(|it| !it.is_empty()).unwrap_or(UNTITLED));
    match &row.session_id {
        Some(session_id)
            if row.status == Status::NewTurns && (row.fuller.is_some() || !row.grown.is_empty()) =>
        {
            Err(behind(row.grown.first().unwrap_or(&row.conversation), session_id))
        }
        _ => Ok(row),
    }
}

fn behind(part: &Conversation, session_id: &str) -> Error {
    let key = part.key();
    let message = format!(
        "{key} has turns that its DSH session lacks. Run `gangway import {key}` first. To do without them, export \
         {DSH}:{session_id} to another agent."
    );
    Error::new("SESSION_BEHIND", message)
}

impl Source {
    pub fn read(library: &Library, key: &str, agent: &str, cwd: Option<String>) -> Result<Self> {
        let row = whole_row(library, key)?;
        let cwd = paths::existing_folder(
            cwd.or_else(|| row.folder().cloned()),
            "Choose a folder for it with `gangway export --cwd`.",
        )?;
        let conversation = row.fullest().clone();
        // An archived import is one that the person has put away, and an export to the source's own agent is a copy.
        let stands_for_session = conversation.source == DSH
            || (row.status == Status::Imported
                && !row.is_archived
                && (row.began_in_dsh || conversation.source != agent));
        let is_in_place = row.folder().is_some_and(|own| paths::same_folder(own, &cwd));
        let session = match row.session_id.filter(|_| stands_for_session && is_in_place) {
            Some(id) => Session::read(library, id, agent)?,
            None => None,
        };
        Ok(Self { key: row.key, conversation, title: row.title, cwd, session })
    }

    pub fn plan(&self, agent: &str, attempt: u32) -> Plan {
        let Self { conversation, title, cwd, .. } = self;
        let (key, now) = (conversation.key(), clock::now());
        // A log also grows by what is no message, such as the `/terminal` that asks for this.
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

    /// An earlier export that has kept up with the session since.
    pub fn current_export(&self, library: &Library) -> Result<Option<Conversation>> {
        match self.session.as_ref().and_then(|session| session.thread.as_ref()) {
            Some(link) if link.is_export() && resume::is_current(library, link)? => library.thread(link),
            _ => Ok(None),
        }
    }

    /// Makes `export` the session's thread. Returns the key of the one that it replaces.
    pub fn link(&self, library: &Library, export: &Conversation) -> Result<Option<String>> {
        let Some(Session { id, cursor, thread }) = &self.session else { return Ok(None) };
        if thread.as_ref().is_some_and(|link| link.thread_id == export.id) {
            return Ok(None);
        }
        let replaced = thread.as_ref().map(|link| library.thread(link)).transpose()?.flatten();
        if let Some(replaced) = &replaced {
            // Without its link, an imported thread is judged by its time, which DSH's own turns have moved.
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

impl Session {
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
        let thread = library.state.link_of_session(&id, agent)?;
        // A thread that is replaced is no longer followed, so the session would never get its last turns.
        if let Some(link) =
            thread.as_ref().filter(|link| !link.is_export() || !link.has_every_response_of(&outline))
            && let Some(stored) = library.thread(link)?.filter(|stored| link.lacks_turns_of(stored))
            && !library.compare_thread(link, &stored)?.new.is_empty()
        {
            return Err(behind(&stored, &id));
        }
        Ok(Some(Self { id, cursor: outline.next_seq, thread }))
    }
}
