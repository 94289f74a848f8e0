//! Decides which session a conversation becomes, in which folder, and whether it is already imported.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::OnceLock;

use gangway_dsh::Outline;
use gangway_stores::{Conversation, Hidden};
use gangway_transcript::Entry;

use super::Request;
use crate::agents::{self, Agent, With};
use crate::error::{Error, Result};
use crate::library::{DSH, Library, Pair, TurnScope};
use crate::state::{Import, Stage, ThreadLink};
use crate::{clock, paths};

pub enum Decision {
    Skip {
        session_id: String,
    },
    Write(Box<Job>),
    /// The link's thread is gone, and the person chose who continues.
    HandOver(ThreadLink, Agent),
}

#[derive(Clone)]
pub struct Job {
    pub conversation: Conversation,
    /// Entries to use instead of reading the store, when the source is gone or only its end is wanted.
    pub recalled: Option<Vec<Entry>>,
    pub import: Import,
    /// Set if the session runs, or will run, the source as its own thread.
    pub link: Option<ThreadLink>,
    pub has_log: bool,
}

impl Job {
    /// Whether the session was already imported in full, so that this job only appends turns.
    pub fn is_update(&self) -> bool {
        self.import.has_whole_log()
    }

    pub fn pair_with<'a>(&'a self, log: &'a Outline, scope: TurnScope) -> Pair<'a> {
        let Import { session_id, key, agent, copy, .. } = &self.import;
        // After `/clear` or a hand-over, the imported turns are those of another thread.
        let is_origin =
            gangway_dsh::first_id(session_id) == gangway_dsh::session_id(key, agent.name(), *copy);
        Pair { source: &self.conversation, session_id, log, link: self.link.as_ref(), is_origin, scope }
    }
}

/// The sessions that DSH has.
pub struct StoredSessions {
    contains: Box<dyn Fn(&str) -> bool + Send + Sync>,
    /// Session ids, by the keys of the threads that they ran. Built on first use, because it lists every session.
    runners: OnceLock<HashMap<String, String>>,
}

impl StoredSessions {
    /// For a batch: the sessions at its start, all read at once.
    pub fn read(library: &Library) -> Self {
        let ids = library.home.stored_sessions();
        Self { contains: Box::new(move |id| ids.contains(id)), runners: OnceLock::new() }
    }

    /// For one conversation: a session is looked for only when it is asked about.
    pub fn on_demand(library: &Library) -> Self {
        let home = library.home.clone();
        Self { contains: Box::new(move |id| home.log(id).is_some()), runners: OnceLock::new() }
    }

    fn contains(&self, session_id: &str) -> bool {
        (self.contains)(session_id)
    }
}

pub fn decide(library: &Library, request: &Request, key: &str, stored: &StoredSessions) -> Result<Decision> {
    let held_link = library.state.link_of_key(key)?.filter(|link| stored.contains(&link.session_id));
    let conversation = match (library.find(key), held_link.clone()) {
        (Err(error), Some(link)) if error.code == "NOT_FOUND" && library.state.is_linked(key)? => {
            return stranded(link, request);
        }
        (Err(error), _) if error.code == "NOT_FOUND" && !request.copy => {
            return outlived(library, request, key, stored).ok_or(error);
        }
        (found, _) => found?,
    };
    if conversation.source == DSH {
        return Ok(Decision::Skip { session_id: conversation.id });
    }
    // A thread that DSH started still belongs to its session after the session changes thread, as on `/clear`.
    let is_plain =
        !request.copy && request.agent_for(key).is_none_or(|agent| Some(agent) == Agent::of_key(key));
    if is_plain
        && held_link.is_none()
        && library.state.imports_of(key)?.is_empty()
        && let Some(session_id) = stored.runners.get_or_init(|| library.sessions_by_thread()).get(key)
    {
        return Ok(Decision::Skip { session_id: session_id.clone() });
    }
    // A copy takes over the thread if the thread was rewound, since the old session can no longer follow it. It also
    // does if the old session is shredded (over-redacted), since the copy is meant to replace that.
    if let Some(link) = held_link.as_ref().filter(|_| request.copy)
        && (library.compare_thread(link, &conversation)?.rewind.is_some()
            || is_shredded(library, link, &conversation)?)
    {
        let request = Request { with: request.with.or(Some(With::Own)), ..request.clone() };
        return plan(library, &request, conversation, None, stored);
    }
    plan(library, request, conversation, held_link, stored)
}

fn is_shredded(library: &Library, link: &ThreadLink, thread: &Conversation) -> Result<bool> {
    let Some(placeholders) = library.placeholders_in(&link.session_id) else { return Ok(false) };
    Ok(!library.shredded_by(thread, &placeholders, &mut |_| ControlFlow::Continue(()))?.is_empty())
}

fn plan(
    library: &Library,
    request: &Request,
    conversation: Conversation,
    held_link: Option<ThreadLink>,
    stored: &StoredSessions,
) -> Result<Decision> {
    let key = &conversation.key();
    let earlier = library.state.imports_of(key)?;
    let target = TargetSession::choose(request, &conversation, &earlier, held_link.as_ref(), stored)?;
    let recorded = earlier.iter().find(|import| import.session_id == target.session_id);
    let has_log = stored.contains(&target.session_id);
    let source_revision = conversation.revision.to_string();
    let import = match recorded.filter(|_| has_log) {
        Some(import) if import.has_whole_log() && import.source_revision == source_revision => {
            return Ok(Decision::Skip { session_id: target.session_id });
        }
        Some(import) => import.clone(),
        None => Import {
            key: key.into(),
            agent: target.agent,
            copy: target.copy,
            cwd: match library.home.log(&target.session_id).filter(|_| has_log) {
                Some(log) => log.header().ok().and_then(|header| header.cwd).unwrap_or_default(),
                // An import that was reserved keeps the folder that was chosen for it.
                None => folder(
                    (request.cwd.clone())
                        .or_else(|| Some(request.moved(&recorded.filter(|it| !it.has_whole_log())?.cwd)))
                        .or_else(|| Some(request.moved(conversation.cwd.as_ref()?))),
                )?,
            },
            // DSH's cache tells sessions with the same id apart by this time, and may still hold a deleted one.
            created_at: recorded.map_or_else(|| started_at(&conversation), |deleted| deleted.created_at - 1),
            // Set once the log is whole.
            source_updated_at: 0,
            source_revision: String::new(),
            // A log with no record is a session that DSH started, or one from before the state was lost.
            stage: if has_log { Stage::Committed } else { Stage::Reserved },
            is_undone: false,
            session_id: target.session_id,
        },
    };
    let link = match held_link.filter(|link| link.session_id == import.session_id) {
        None if Some(import.agent) == Agent::of_key(key)
            && is_resumable(&conversation, &import.cwd)
            && !import.has_whole_log() =>
        {
            let link = ThreadLink::new(&import.session_id, conversation.source, conversation.id.clone());
            Some(ThreadLink { is_stored: true, synced_at: 0, ..link })
        }
        held => held,
    };
    Ok(Decision::Write(Box::new(Job { conversation, recalled: None, import, link, has_log })))
}

struct TargetSession {
    session_id: String,
    agent: Agent,
    copy: u32,
}

impl TargetSession {
    fn choose(
        request: &Request,
        conversation: &Conversation,
        earlier: &[Import],
        link: Option<&ThreadLink>,
        stored: &StoredSessions,
    ) -> Result<Self> {
        let key = conversation.key();
        let (named, own) = (request.agent_for(&key), Agent::of_key(&key).unwrap_or(Agent::Dsh));
        let of = |agent: Agent, copy| {
            // A session that was moved has a recorded id that differs from the derived one.
            let recorded = earlier.iter().find(|import| (import.agent, import.copy) == (agent, copy));
            let derived = || gangway_dsh::session_id(&key, agent.name(), copy);
            Self { session_id: recorded.map_or_else(derived, |it| it.session_id.clone()), agent, copy }
        };
        let has_log = |agent, copy| stored.contains(&of(agent, copy).session_id);
        // An update is for one session. Otherwise an undone session counts only if its agent is named, or it is the only one.
        let counts = |session_id: &str| match &request.session_id {
            Some(wanted) => wanted == session_id,
            None => named.is_some() || !Import::gives_way(session_id, earlier),
        };
        let link = link.filter(|link| counts(&link.session_id));
        let earlier =
            earlier.iter().filter(|it| named.is_none_or(|agent| agent == it.agent) && counts(&it.session_id));
        if let Some(unfinished) = earlier.clone().find(|import| !import.has_whole_log()) {
            return Ok(of(unfinished.agent, unfinished.copy));
        }
        match link.filter(|_| named.is_none_or(|agent| agent == own)) {
            Some(link) if !request.copy => {
                return Ok(Self { session_id: link.session_id.clone(), agent: own, copy: 0 });
            }
            Some(_) if named.is_some() => {
                let message = "This conversation already continues in a DSH session. Branch that one, or copy it with another agent.";
                return Err(Error::new("ALREADY_LINKED", message));
            }
            _ => {}
        }
        let latest = Import::foremost(earlier.filter(|it| stored.contains(&it.session_id)));
        let is_claudes = own == Agent::CLAUDE && conversation.hidden != Some(Hidden::Subagent);
        let agent = (named.or(link.map(|_| Agent::Dsh)).or(latest.map(|import| import.agent)))
            .or_else(|| Agent::all().find(|agent| has_log(*agent, 0)))
            .unwrap_or(if is_claudes { own } else { Agent::Dsh });
        let free = || (0..u32::MAX).find(|copy| !has_log(agent, *copy)).unwrap_or_default();
        Ok(of(agent, if request.copy { free() } else { latest.map_or(0, |import| import.copy) }))
    }
}

/// Whether the agent can resume this thread in `cwd`. If not, it gets a new thread, which is sent the history.
fn is_resumable(conversation: &Conversation, cwd: &str) -> bool {
    let is_in_place = conversation.cwd.as_ref().is_some_and(|own| paths::same_folder(own, cwd));
    !matches!(conversation.hidden, Some(Hidden::Subagent | Hidden::Archived))
        && (is_in_place || agents::resumes_anywhere(conversation.source))
}

/// Decides for a linked thread that its agent has deleted. Fails unless the request names who continues.
fn stranded(link: ThreadLink, request: &Request) -> Result<Decision> {
    let owner = Agent::named(&link.agent)
        .and_then(Agent::info)
        .ok_or_else(|| Error::internal("a store has no agent"))?;
    let message = format!(
        "{} has deleted this conversation, and its DSH session still has the history. Choose the agent that continues it: \
         `--with {}` for a new session of its own, or `--with dsh`.",
        owner.name, owner.source
    );
    let agent = request.agent_for(&link.key()).ok_or_else(|| owner.failure("SESSION_GONE", message))?;
    Ok(Decision::HandOver(link, agent))
}

/// Reports a conversation as already imported if its agent has deleted the source but a complete session exists.
fn outlived(library: &Library, request: &Request, key: &str, stored: &StoredSessions) -> Option<Decision> {
    let is_whole = |it: &Import| it.has_whole_log() && stored.contains(&it.session_id);
    let is_wanted =
        |it: &&Import| is_whole(it) && request.agent_for(key).is_none_or(|agent| agent == it.agent);
    let imports = library.state.imports_of(key).ok()?;
    Some(Decision::Skip {
        session_id: Import::foremost(imports.iter().filter(is_wanted))?.session_id.clone(),
    })
}

/// The folder for a new log. It must exist, since a log's folder can never change and DSH cannot run in a missing one.
pub fn folder(cwd: Option<String>) -> Result<String> {
    paths::existing_folder(cwd, "Choose a folder for it (`--cwd` or `--map` on the command line).")
}

fn started_at(conversation: &Conversation) -> i64 {
    // The minimum leaves room to subtract a millisecond each time a deleted session is imported again.
    conversation.created_at.unwrap_or(conversation.updated_at).min(clock::now()).max(1_000_000)
}
