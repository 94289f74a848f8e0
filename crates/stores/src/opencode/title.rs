//! A title for a session that OpenCode never named.

use std::ops::ControlFlow;

use gangway_transcript::{Body, Entry};

use super::{Session, entries};
use crate::conversation::{epoch_millis, not_blank};

/// `New session - <time>` stays if the request for a title fails. A fork adds its number to it.
pub(super) fn is_placeholder(title: &str) -> bool {
    let rest = title.strip_prefix("New session - ").or(title.strip_prefix("Child session - "));
    title.is_empty() || rest.and_then(|rest| epoch_millis(rest.split(' ').next()?)).is_some()
}

/// Read errors are ignored, so that the session is still listed. Opening the session reports them.
pub(super) fn first_prompt(session: &dyn Session) -> Option<String> {
    let mut prompt = None;
    let mut sink = |entry: Entry| {
        if matches!(entry.body, Body::User(_)) {
            prompt = not_blank(&entry.body.said().join(" "));
        }
        if prompt.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    entries::emit(session, &mut |_| ControlFlow::Continue(()), &mut sink).ok()?;
    prompt
}
