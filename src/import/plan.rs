//! Which session a conversation becomes, where, and whether it already has.

use std::collections::HashSet;

use gangway_stores::{Conversation, Hidden};

use super::Request;
use crate::error::{Error, Result};
use crate::library::Library;
use crate::paths;
use crate::state::{Agent, Import, Link, Stage};

pub enum Decision {
    Skip { session_id: String },
    Import(Box<Job>),
}

pub struct Job {
    pub conversation: Conversation,
    pub import: Import,
    pub link: Option<Link>,
    /// Part of the log is already written, which settles its folder and its first turn.
    pub has_log: bool,
}

/// `stored` holds the ids of the sessions that have a log.
pub fn decide(library: &Library, request: &Request, key: &str, stored: &HashSet<String>) -> Result<Decision> {
    let conversation = library.find(key)?;
    let earlier = library.state.imports_of(key)?;
    let is_alive = |import: &&Import| import.stage < Stage::Hydrated || stored.contains(&import.session_id);
    let resumable = conversation.source == "claude" && conversation.hidden != Some(Hidden::Subagent);
    let has_log = |agent: Agent, copy| stored.contains(&gangway_dsh::session_id(key, agent.name(), copy));

    let unfinished =
        earlier.iter().find(|it| it.stage < Stage::Hydrated && request.agent.is_none_or(|a| a == it.agent));
    let agent = (request.agent)
        .or(unfinished.or(earlier.iter().find(is_alive)).map(|import| import.agent))
        .unwrap_or(if resumable && !has_log(Agent::Dsh, 0) { Agent::Claude } else { Agent::Dsh });
    if agent == Agent::Claude && !resumable {
        let message =
            "Only a Claude Code session can go on with Claude Code. Import this one with DSH's agent.";
        return Err(Error::new("CANNOT_CONTINUE_WITH_CLAUDE", message));
    }
    let copy = match unfinished {
        Some(import) => import.copy,
        None if request.copy => (0..u32::MAX).find(|copy| !has_log(agent, *copy)).unwrap_or_default(),
        None => 0,
    };
    let session_id = gangway_dsh::session_id(key, agent.name(), copy);
    let has_log = has_log(agent, copy);
    if has_log && unfinished.is_none() {
        return Ok(Decision::Skip { session_id });
    }

    let mut link = None;
    if agent == Agent::Claude {
        let holder = library.state.link_of_claude(&conversation.id)?.map(|link| link.dsh_session_id);
        match holder.filter(|holder| *holder != session_id && stored.contains(holder)) {
            Some(_) if request.copy => {
                let message = "This Claude session already goes on in a DSH session. Branch that one, or copy it \
                               with DSH's agent.";
                return Err(Error::new("ALREADY_LINKED", message));
            }
            Some(session_id) => return Ok(Decision::Skip { session_id }),
            None => {
                let (dsh_session_id, claude_session_id) = (session_id.clone(), conversation.id.clone());
                link = Some(Link { dsh_session_id, claude_session_id, has_history: true });
            }
        }
    }

    let import = match earlier.iter().find(|import| import.session_id == session_id) {
        Some(import) if has_log => Import { source_updated_at: conversation.updated_at, ..import.clone() },
        deleted => Import {
            session_id,
            key: key.into(),
            agent,
            copy,
            cwd: folder(request.cwd.as_ref().or(conversation.cwd.as_ref()))?,
            // DSH tells cached sessions of one id apart by this, and may still have a deleted one cached.
            created_at: deleted.map_or_else(|| started_at(&conversation), |import| import.created_at - 1),
            skipped_turns: 0,
            source_updated_at: conversation.updated_at,
            stage: Stage::Reserved,
        },
    };
    Ok(Decision::Import(Box::new(Job { conversation, import, link, has_log })))
}

/// A log's folder can never change, and DSH cannot go on in one that is gone.
fn folder(cwd: Option<&String>) -> Result<String> {
    let advice = "Choose a folder for it (`--cwd` on the command line).";
    let cwd =
        cwd.ok_or_else(|| Error::new("FOLDER_MISSING", format!("No folder is recorded for it. {advice}")))?;
    paths::canonical_folder(cwd)
        .ok_or_else(|| Error::new("FOLDER_MISSING", format!("The folder {cwd} does not exist. {advice}")))
}

fn started_at(conversation: &Conversation) -> i64 {
    let time = conversation.created_at.unwrap_or(conversation.updated_at);
    // Far enough from zero to count down from.
    time.min(jiff::Timestamp::now().as_millisecond()).max(1_000_000)
}
