//! Moves a session whose project has moved. A log's folder is fixed, so a copy of the log takes its place.

use std::collections::BTreeSet;

use gangway_dsh::{Header, Log, successor_id};

use super::plan::folder;
use super::{Dsh, Imported, Outcome, Request, Skipped};
use crate::agents::{self, Agent, source_of};
use crate::error::{Error, Result};
use crate::library::Library;
use crate::state::{Replacement, ThreadLink};
use crate::wire::host::{CopyLog, OpenLog};

/// Moves the outcome's session, if the request has a new place for its folder.
pub fn run(
    library: &Library,
    request: &Request,
    key: &str,
    outcome: Outcome,
    connect: &mut dyn FnMut() -> Result<Dsh>,
) -> Result<Outcome> {
    let names_folders = request.cwd.is_some() || !request.moves.is_empty();
    let Some(mut log) = outcome.session_id().filter(|_| names_folders).and_then(|id| library.home.log(id))
    else {
        return Ok(outcome);
    };
    // Find the latest copy: the session may have been moved before, or a crash may have interrupted its move.
    while let Some(successor) = library.home.log(&successor_id(log.folder_name())) {
        if !request.dry_run {
            hand_on(library, &log, folder_of(&successor)?)?;
        }
        log = successor;
    }
    let (old_id, old_folder) = (log.folder_name().to_owned(), folder_of(&log)?);
    let Some(cwd) = destination(request, &log, &old_folder)? else {
        return Ok(match outcome {
            Outcome::Skipped(skipped) => Outcome::Skipped(Skipped { session_id: Some(old_id), ..skipped }),
            other => other,
        });
    };
    let session_id = successor_id(&old_id);
    if !request.dry_run {
        copy(&connect()?, &old_id, &session_id, &cwd)?;
        hand_on(library, &log, cwd.clone())?;
    }
    let moved = match outcome {
        Outcome::Imported(it) | Outcome::Updated(it) => Imported { session_id, cwd, ..it },
        _ => Imported::unchanged(key.into(), session_id, cwd, agent_of(&log)),
    };
    Ok(Outcome::Imported(Imported { moved_from: Some(old_id), ..moved }))
}

/// The session's new folder, if any. `cwd` applies to every key, so it moves only sessions whose folder is gone.
fn destination(request: &Request, log: &Log, old: &str) -> Result<Option<String>> {
    let chosen = match &request.cwd {
        Some(cwd) => log.has_lost(old.as_ref()).then(|| cwd.clone()),
        None => request.moves_away(old).then(|| request.moved(old)),
    };
    Ok(chosen.map(|cwd| folder(Some(cwd))).transpose()?.filter(|cwd| cwd != old))
}

fn copy(dsh: &Dsh, old_id: &str, new_id: &str, cwd: &str) -> Result<()> {
    let header = Header::new(old_id.into(), 0, String::new(), None);
    dsh.with_log(OpenLog { header, is_stored: true, from_position_of: None }, |log| {
        // Another DSH may have the session open. Copying it is still safe between turns.
        if !log.is_writable && !log.is_at_rest {
            return Err(Error::new(
                "SESSION_BUSY",
                "Its session is in a turn. Stop that, then move it again.",
            ));
        }
        dsh.call(CopyLog { session_id: old_id.into(), copy_id: new_id.into(), cwd: cwd.into() })
    })
}

/// Transfers the old session's threads to its copy. An agent that cannot resume in another folder gets a new thread.
fn hand_on(library: &Library, old: &Log, cwd: String) -> Result<()> {
    let (state, old_id) = (&library.state, old.folder_name());
    let (new_id, held) = (successor_id(old_id), state.links_of_session(old_id)?);
    let in_log = old.digest().replay_states.into_iter().map(|state| state.agent);
    let mut links = Vec::new();
    for agent in in_log.chain(held.iter().map(|link| link.agent.clone())).collect::<BTreeSet<_>>() {
        let link = held.iter().find(|link| link.agent == agent);
        if state.link_of_session(&new_id, &agent)?.is_some() {
            continue;
        }
        if agents::resumes_anywhere(&agent) {
            links.extend(link.map(|link| ThreadLink { session_id: new_id.clone(), ..link.clone() }));
            continue;
        }
        // Mark the source as imported, unless turns are waiting. Once unlinked, those that ran in DSH would look new.
        if let Some(link) = link
            && let Some(thread) = library.thread(link)?
            && library.compare_thread(link, &thread)?.new.is_empty()
        {
            state.note_current(old_id, &thread)?;
        }
        links.extend([old_id, &new_id].map(|id| ThreadLink::for_whole_log(id, &agent)));
    }
    state.record_move(&Replacement { replaced_id: old_id.into(), session_id: new_id, cwd }, &links)
}

pub fn folder_of(log: &Log) -> Result<String> {
    Ok(log.header().map_err(Error::file("read", log.path()))?.cwd.unwrap_or_default())
}

pub fn agent_of(log: &Log) -> Agent {
    let mode = log.summary().preset.or_else(|| log.header().ok()?.agent_preset);
    mode.and_then(|mode| Agent::named(source_of(&mode))).unwrap_or(Agent::Dsh)
}
