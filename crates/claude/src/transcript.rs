//! What a session's transcript tells: where to start, which prompts it holds, and who else writes to it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gangway_agent::{Mark, Opening, Position, Start};
use gangway_claude_message::prompt_aliases;
use gangway_stores::{ClaudeFolder, ClaudeMessage};
use uuid::Uuid;

use crate::failure::Failure;
use crate::launch::{Origin, Target};
use crate::{Options, blocking};

async fn find(options: &Options, session_id: &str) -> Option<PathBuf> {
    let (folder, id) = (options.folder(), session_id.to_owned());
    blocking(move || folder.transcript(&id)).await
}

/// Whether the session can be resumed. The file alone is not enough: Claude writes its queue there first, and
/// cannot resume a transcript without a message.
pub(crate) async fn is_stored(options: &Options, session_id: &str) -> bool {
    let Some(path) = find(options, session_id).await else { return false };
    blocking(move || {
        let mut has_message = false;
        // An unreadable transcript counts as stored, and is left for `claude` to report.
        ClaudeFolder::messages(&path, 0, |_, _| has_message = true).is_err() || has_message
    })
    .await
}

/// The session that a process should open, and the unconfirmed prompts that the session already has.
///
/// A transcript that is missing or unreadable is left for `claude` to report.
pub(crate) async fn locate(options: &Options, opening: &Opening) -> Result<(Target, Vec<String>), Failure> {
    let (thread_id, unconfirmed) = (Uuid::new_v4().to_string(), opening.unconfirmed.clone());
    Ok(match opening.start.clone() {
        Start::New => {
            (Target { position: Position { thread_id, last_message: None }, origin: Origin::New }, Vec::new())
        }
        Start::Resume(position) => {
            let path = find(options, &position.thread_id).await;
            let held = blocking(move || path.map(|path| held_prompts(&path, &unconfirmed)));
            let (held, is_free) =
                tokio::join!(held, refuse_other_writers(options, &position.thread_id, None));
            is_free?;
            (Target { position, origin: Origin::Resumed }, held.unwrap_or_default())
        }
        Start::Fork { parent, then } => {
            let mut fork = ForkPoint::new(parent.last_message, then);
            if let Some(path) = find(options, &parent.thread_id).await.filter(|_| !fork.marks.is_empty()) {
                fork = blocking(move || {
                    let _ = ClaudeFolder::messages(&path, 0, |uuid, message| fork.advance(uuid, message));
                    fork
                })
                .await;
            }
            let position = Position { thread_id, last_message: fork.at };
            (Target { position, origin: Origin::Forked { parent: parent.thread_id } }, fork.held)
        }
    })
}

fn is_prompt(message: &ClaudeMessage, prompt_id: &str) -> bool {
    let ClaudeMessage::Input { prompt_id: sent_as } = message else { return false };
    prompt_aliases(prompt_id).any(|alias| Some(alias) == *sent_as)
}

fn held_prompts(path: &Path, unconfirmed: &[String]) -> Vec<String> {
    let stored = prompts_in(path, unconfirmed);
    unconfirmed.iter().zip(stored).filter_map(|(id, uuid)| uuid.map(|_| id.clone())).collect()
}

/// For each prompt, the uuid of the message that holds it.
pub(crate) async fn stored_uuids(
    options: &Options,
    session_id: &str,
    prompt_ids: Vec<String>,
) -> Vec<Option<String>> {
    let Some(path) = find(options, session_id).await else { return Vec::new() };
    blocking(move || prompts_in(&path, &prompt_ids)).await
}

fn prompts_in(path: &Path, prompt_ids: &[String]) -> Vec<Option<String>> {
    let mut stored = HashMap::new();
    let _ = ClaudeFolder::messages(path, 0, |uuid, message| {
        if let ClaudeMessage::Input { prompt_id: Some(id) } = message {
            stored.insert(id, uuid);
        }
    });
    prompt_ids.iter().map(|id| prompt_aliases(id).find_map(|alias| stored.get(&alias).cloned())).collect()
}

/// Finds the message at which a fork ends. It starts at the last position that the host recorded, and moves over
/// the later messages that the host shows, which `marks` lists.
struct ForkPoint {
    at: Option<String>,
    marks: Vec<Mark>,
    held: Vec<String>,
    has_reached_position: bool,
    /// The host shows a reply at this point, perhaps a partial one, so the fork includes it.
    takes_reply: bool,
}

impl ForkPoint {
    fn new(at: Option<String>, marks: Vec<Mark>) -> Self {
        let takes_reply = marks.first() == Some(&Mark::Reply);
        Self { at, marks, held: Vec::new(), has_reached_position: false, takes_reply }
    }

    fn advance(&mut self, uuid: String, message: ClaudeMessage) {
        if !self.has_reached_position {
            self.has_reached_position = self.at.as_ref() == Some(&uuid);
            return;
        }
        let is_this = |mark: &Mark| match (mark, &message) {
            (Mark::Prompt { id }, _) => is_prompt(&message, id),
            (Mark::Result { call_id }, ClaudeMessage::Results { call_ids }) => call_ids.contains(call_id),
            _ => false,
        };
        if let Some(index) = self.marks.iter().position(is_this) {
            if let Mark::Prompt { id } = &self.marks[index] {
                self.held.push(id.clone());
            }
            let next = self.marks[index..]
                .iter()
                .find(|mark| !matches!(mark, Mark::Result { .. }) && !is_this(mark));
            (self.at, self.takes_reply) = (Some(uuid), next == Some(&Mark::Reply));
            return;
        }
        match message {
            // Only a response without calls is included, because the host drops the calls of a step that was stopped.
            ClaudeMessage::Response { has_calls: false, .. } if self.takes_reply => self.at = Some(uuid),
            ClaudeMessage::Hidden => {}
            _ => self.takes_reply = false,
        }
    }
}

/// Fails if another process has the session open, because one side's turns would drop out of its history.
///
/// `own_pid` is set if Gangway has a process on the session.
pub(crate) async fn refuse_other_writers(
    options: &Options,
    session_id: &str,
    own_pid: Option<u32>,
) -> Result<(), Failure> {
    let mut holders = options.holders(session_id).await?;
    // Compare counts, not ids: behind a wrapper script, `claude` has a different process id from the one that
    // Gangway started.
    if holders.len() <= usize::from(own_pid.is_some()) {
        return Ok(());
    }
    holders.retain(|pid| Some(*pid) != own_pid.map(u64::from));
    Err(Failure::InUse { pids: holders.iter().map(u64::to_string).collect::<Vec<_>>().join(", ") })
}

/// How much of a session's transcript its process is known to hold.
pub(crate) struct Bookmark {
    pub session_id: String,
    path: PathBuf,
    offset: u64,
}

impl Bookmark {
    /// `None` until the session has a transcript, which a new, forked or cleared one has only after a turn.
    pub async fn at_end(options: &Options, session_id: &str) -> Option<Self> {
        let (folder, session_id) = (options.folder(), session_id.to_owned());
        blocking(move || {
            let path = folder.transcript(&session_id)?;
            Some(Self { offset: path.metadata().ok()?.len(), session_id, path })
        })
        .await
    }

    /// Moves the bookmark to the end. Returns false if another process has added turns and exited, and fails
    /// if one still has the session open.
    pub async fn advance(
        &mut self,
        options: &Options,
        own_pid: Option<u32>,
        is_own_response: impl Fn(&str) -> bool,
    ) -> Result<bool, Failure> {
        let (folder, id) = (options.folder(), self.session_id.clone());
        let (unread, registered) =
            tokio::join!(self.unread_responses(), blocking(move || folder.registered(&id)));
        // If the transcript is gone or was rewritten, let a fresh process try to resume it.
        let Some((responses, end)) = unread else { return Ok(false) };
        let is_current = responses.iter().all(|uuid| is_own_response(uuid));
        // Asking Claude for the session's processes takes 130 ms, so ask only when there is a sign of another one.
        if !is_current || registered > 1 {
            refuse_other_writers(options, &self.session_id, own_pid).await?;
        }
        self.offset = end;
        Ok(is_current)
    }

    /// The ids of the model's responses since the bookmark, and where the transcript ends.
    pub async fn unread_responses(&self) -> Option<(Vec<String>, u64)> {
        let (path, offset) = (self.path.clone(), self.offset);
        blocking(move || {
            let mut responses = Vec::new();
            let end = ClaudeFolder::messages(&path, offset, |uuid, message| {
                if matches!(message, ClaudeMessage::Response { is_from_model: true, .. }) {
                    responses.push(uuid);
                }
            });
            Some((responses, end.ok()?))
        })
        .await
    }
}
