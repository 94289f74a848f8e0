//! Which Claude session a DSH session is.
//!
//! The log names it in each step's replay state. `state.db` names it too, from before the first prompt,
//! because a step that fails or is stopped stores no replay state.

use gangway_claude::{Session, Start};
use gangway_dsh::ReplayState;
use uuid::Uuid;

use super::Mode;
use crate::error::{Result, blocking};
use crate::state::Link;

impl Mode {
    /// How to start the process, and the last message that it will hold.
    pub(super) async fn plan_start(
        &self,
        session_id: &str,
        replay: Option<&ReplayState>,
    ) -> Result<(Start, Option<String>)> {
        let own = replay.filter(|replay| replay.dsh_session_id == session_id);
        let link = match self.library.state.link_of_dsh(session_id)? {
            Some(link) => link,
            None => {
                let claude_session_id =
                    own.map_or_else(|| Uuid::new_v4().into(), |it| it.claude_session_id.clone());
                let link = Link { dsh_session_id: session_id.into(), claude_session_id, has_history: false };
                self.library.state.link(&link)?;
                link
            }
        };
        let (library, id) = (self.library.clone(), link.claude_session_id.clone());
        let is_stored = blocking(move || Ok(library.find(&format!("claude:{id}")).is_ok())).await?;
        Ok(start_of(link, replay, is_stored))
    }

    /// Follows `/clear`, which moves Claude to a new session, and notes when there is history to lose.
    pub(super) fn keep_link(&self, session_id: &str, session: &Session) -> Result<()> {
        let position = session.peek(|turns| turns.position().clone());
        let stored = self.library.state.link_of_dsh(session_id)?;
        let had_history =
            stored.as_ref().is_some_and(|it| it.claude_session_id == position.session_id && it.has_history);
        let link = Link {
            dsh_session_id: session_id.into(),
            claude_session_id: position.session_id,
            has_history: had_history || position.last_message.is_some(),
        };
        if stored.as_ref() == Some(&link) { Ok(()) } else { self.library.state.link(&link) }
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
        let link = Link { dsh_session_id: "dsh".into(), claude_session_id: "own".into(), has_history };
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
