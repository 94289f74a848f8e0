//! Continues a DSH session whose thread is gone, from the history in its own log.

use gangway_dsh::recall;
use gangway_stores::Conversation;
use gangway_transcript::{Body, Image};

use super::convert::Advance;
use super::plan::{Job, folder};
use super::{Dsh, Imported, Outcome, Request, SkipReason, write};
use crate::agents::{self, Agent};
use crate::error::Result;
use crate::library::Library;
use crate::state::{Import, Stage, ThreadLink};
use crate::wire::host::{ReadImage, ReadLog};

pub fn run(
    library: &Library,
    dsh: &Dsh,
    link: ThreadLink,
    agent: Agent,
    request: &Request,
    advance: &mut Advance,
) -> Result<Outcome> {
    let (key, log) = (link.key(), dsh.call(ReadLog { session_id: link.session_id.clone() })?);
    if let Some(own) = agent.info().filter(|it| it.source == link.agent) {
        agents::require_for_history(&dsh.config, own)?;
        if !request.dry_run {
            library.state.link(&ThreadLink::for_whole_log(&link.session_id, agent.name()))?;
        }
        return Ok(Outcome::Updated(Imported::unchanged(key, link.session_id, log.cwd, agent)));
    }

    // Another agent gets a new session, imported from the log. An earlier import of the thread may lack turns, so only
    // an earlier hand-over is reused.
    let id_of = |copy| gangway_dsh::session_id(&key, agent.name(), copy);
    let earlier = library.state.imports_of(&key)?;
    let recalled = earlier.into_iter().rfind(|it| it.agent == agent && it.created_at == log.created_at + 1);
    let recalled = recalled.filter(|it| library.home.log(&it.session_id).is_some() && !request.copy);
    if let Some(whole) = recalled.as_ref().filter(|it| it.has_whole_log()) {
        return Ok(Outcome::skipped(&key, SkipReason::AlreadyImported, Some(whole.session_id.clone())));
    }
    let mut entries = recall(&log.messages, |attachment| {
        dsh.call(ReadImage { attachment })
            .ok()
            .map(|image| Image { media_type: image.media_type, base64: image.base64 })
    });
    // Drop the trailing prompts: they failed because the thread was gone, and have no answer.
    while entries.pop_if(|entry| matches!(entry.body, Body::User(_))).is_some() {}
    let has_log = recalled.is_some();
    let copy = (0..u32::MAX).find(|copy| library.home.log(&id_of(*copy)).is_none()).unwrap_or_default();
    let import = match recalled {
        Some(unfinished) => unfinished,
        None => Import {
            session_id: id_of(copy),
            key: key.clone(),
            agent,
            copy,
            cwd: folder(request.cwd.clone().or_else(|| Some(request.moved(&log.cwd))))?,
            // The extra millisecond distinguishes a hand-over from an import of the agent's own transcript.
            created_at: log.created_at + 1,
            source_updated_at: 0,
            source_revision: String::new(),
            stage: Stage::Reserved,
            is_undone: false,
        },
    };
    let title = log.title.unwrap_or_default();
    let conversation = Conversation {
        source: library.store(&link.agent)?.id,
        id: link.thread_id,
        title,
        ..Conversation::default()
    };
    write::write(
        library,
        dsh,
        Job { conversation, recalled: Some(entries), import, link: None, has_log },
        request,
        advance,
    )
}
