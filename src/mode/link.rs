//! Which Claude session a DSH session is.
//!
//! The log names it in each step's replay state. `state.db` names it too, from before the first prompt,
//! because a step that fails or is stopped stores no replay state.

use gangway_claude::{Session, Start};
use gangway_dsh::ReplayState;
use uuid::Uuid;

use super::Mode;
use crate::clock;
use crate::error::{Result, blocking};
use crate::state::Link;
use crate::wire::engine::StepParams;

pub struct Beginning {
    pub start: Start,
    /// The last message that the process will hold.
    pub last_message: Option<String>,
    /// It is to be given the history that DSH has.
    pub hands_over: bool,
}

impl Mode {
    pub(super) async fn plan_start(&self, step: &StepParams) -> Result<Beginning> {
        let (session_id, replay) = (&step.session_id, step.replay.as_ref());
        let has_history = step.has_responses || self.library.state.import_of_session(session_id)?.is_some();
        let stored = self.library.state.link_of_dsh(session_id)?;
        let mut link = stored.clone().unwrap_or_else(|| {
            let own = replay.filter(|replay| replay.dsh_session_id == *session_id);
            let id = own.map_or_else(|| Uuid::new_v4().into(), |it| it.claude_session_id.clone());
            // With no replay state, no Claude session has seen that history.
            Link { hands_over: has_history && replay.is_none(), ..Link::new(session_id, id) }
        });
        let (library, key) = (self.library.clone(), link.key());
        let transcript = blocking(move || Ok(library.find(&key).ok())).await?;
        link.is_behind = transcript.as_ref().is_some_and(|transcript| link.lacks_turns_of(transcript));
        if stored.as_ref() != Some(&link) {
            self.library.state.link(&link)?;
        }
        let hands_over = link.hands_over;
        let replay = replay.filter(|it| !hands_over || it.claude_session_id == link.claude_session_id);
        let (start, last_message) = start_of(link, replay, transcript.is_some());
        Ok(Beginning { hands_over: hands_over && matches!(start, Start::New { .. }), start, last_message })
    }

    /// False once the session was handed over to another Claude session.
    pub(super) fn is_linked(&self, session_id: &str, session: &Session) -> Result<bool> {
        let link = self.library.state.link_of_dsh(session_id)?;
        Ok(link.is_none_or(|link| {
            !link.hands_over || session.peek(|turns| turns.position().session_id == link.claude_session_id)
        }))
    }

    /// Follows `/clear`, which moves Claude to a new session, and notes when there is history to lose.
    pub(super) fn keep_link(&self, session_id: &str, session: &Session, has_run: bool) -> Result<()> {
        let position = session.peek(|turns| turns.position().clone());
        let stored = self.library.state.link_of_dsh(session_id)?;
        let mut link = match stored {
            Some(link) if link.claude_session_id == position.session_id => link,
            // The process is from before a hand-over.
            Some(_) if !has_run => return Ok(()),
            _ => Link::new(session_id, position.session_id),
        };
        link.has_history |= position.last_message.is_some();
        link.hands_over &= !link.has_history;
        if has_run {
            link.synced_at = clock::now();
        }
        self.library.state.link(&link)
    }
}

/// A session that ever had messages is only resumed. If it is gone that fails, and nothing replaces it.
fn start_of(link: Link, replay: Option<&ReplayState>, is_stored: bool) -> (Start, Option<String>) {
    let id = link.claude_session_id;
    let last_message = replay.and_then(|replay| replay.last_message_uuid.clone());
    let is_branch = replay.is_some_and(|replay| replay.dsh_session_id != link.dsh_session_id);
    let last_message =
        last_message.filter(|_| is_branch || replay.is_some_and(|it| it.claude_session_id == id));
    let start = match (replay, last_message.clone()) {
        _ if link.has_history || is_stored => Start::Resume { id },
        (Some(parent), Some(at)) if is_branch => {
            Start::Fork { id, parent: parent.claude_session_id.clone(), at }
        }
        (_, Some(_)) => Start::Resume { id },
        (_, None) => Start::New { id },
    };
    (start, last_message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(has_history: bool, replay: Option<(&str, &str, Option<&str>)>, is_stored: bool) -> Start {
        let link = Link { has_history, ..Link::new("dsh", "own".into()) };
        let replay = replay.map(|(dsh, claude, last)| ReplayState {
            dsh_session_id: dsh.into(),
            claude_session_id: claude.into(),
            last_message_uuid: last.map(Into::into),
        });
        start_of(link, replay.as_ref(), is_stored).0
    }

    #[test]
    fn a_session_with_any_sign_of_history_is_resumed() {
        let resume = Start::Resume { id: "own".into() };
        assert_eq!(start(true, None, false), resume);
        assert_eq!(start(false, None, true), resume);
        assert_eq!(start(false, Some(("dsh", "own", Some("m"))), false), resume);
    }

    #[test]
    fn an_id_that_claude_never_stored_is_started_anew() {
        let new = Start::New { id: "own".into() };
        assert_eq!(start(false, None, false), new);
        assert_eq!(start(false, Some(("dsh", "own", None)), false), new);
        assert_eq!(start(false, Some(("dsh", "before-clear", Some("m"))), false), new);
    }

    #[test]
    fn a_branch_forks_its_parent_once() {
        let inherited = Some(("other", "parent", Some("m")));
        let fork = Start::Fork { id: "own".into(), parent: "parent".into(), at: "m".into() };
        assert_eq!(start(false, inherited, false), fork);
        assert_eq!(start(false, inherited, true), Start::Resume { id: "own".into() });
    }
}
