//! Two processes can hold one Claude session, and then one side's turns drop out of its history.

use std::path::PathBuf;

use gangway_claude::{Failure, Launch, Session, Start};
use gangway_stores::ClaudeFolder;

use super::Mode;
use super::process::Sent;
use crate::error::{Result, blocking};
use crate::wire::engine::StepParams;

/// How much of a session's transcript its process is known to hold.
pub struct Cursor {
    session_id: String,
    path: PathBuf,
    offset: u64,
}

/// `own` is Gangway's process on the session, if it has one.
pub async fn refuse_others(launch: &Launch, session_id: &str, own: Option<&Session>) -> Result<()> {
    let mut holders = launch.holders(session_id).await?;
    // Counted, since a wrapper script gives `claude` another process id than the one Gangway started.
    if holders.len() <= usize::from(own.is_some()) {
        return Ok(());
    }
    holders.retain(|pid| Some(*pid) != own.and_then(Session::pid).map(u64::from));
    let pids = holders.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
    Err(Failure::InUse { pids }.into())
}

impl Mode {
    /// False if another process has added turns and left. Fails if one is still there.
    pub(super) async fn is_current(
        &self,
        sent: &mut Sent,
        session: &Session,
        step: &StepParams,
    ) -> Result<bool> {
        let Some(cursor) = &mut sent.transcript else { return Ok(true) };
        let (path, offset) = (cursor.path.clone(), cursor.offset);
        // A transcript that is gone or rewritten is for a fresh resume to judge.
        let Ok((responses, end)) = blocking(move || Ok(ClaudeFolder::responses_since(&path, offset)?)).await
        else {
            return Ok(false);
        };
        let is_current = session.peek(|turns| responses.iter().all(|id| turns.wrote(id)));
        // Asking Claude takes 130 ms, so it is asked only on a sign of company.
        if !is_current || self.claude_folder.registered(&cursor.session_id) > 1 {
            let launch = self.config.launch(step.cwd.clone().into(), Start::Detached);
            refuse_others(&launch, &cursor.session_id, Some(session)).await?;
        }
        if is_current {
            cursor.offset = end;
        }
        Ok(is_current)
    }

    /// A new, forked or cleared session has a transcript only after its first turn.
    pub(super) async fn follow_transcript(&self, sent: &mut Sent, session: &Session) {
        let id = session.peek(|turns| turns.position().session_id.clone());
        if sent.transcript.as_ref().is_none_or(|cursor| cursor.session_id != id) {
            sent.transcript = self.transcript_end(&id).await;
        }
    }

    pub(super) async fn transcript_end(&self, session_id: &str) -> Option<Cursor> {
        let (library, key) = (self.library.clone(), format!("claude:{session_id}"));
        let path = blocking(move || library.find(&key)).await.ok()?.path;
        Some(Cursor { session_id: session_id.into(), offset: path.metadata().ok()?.len(), path })
    }
}
