//! Detects a *shredded* session: an earlier import that redacted text which is no secret. A log is never rewritten, so
//! the only fix is to import a copy.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use super::{Dsh, Outcome, SkipReason, Skipped};
use crate::error::Result;
use crate::library::Library;

pub fn advice(variables: &BTreeSet<String>) -> String {
    let names = Vec::from_iter(variables.iter().map(String::as_str)).join(", ");
    format!(
        "The earlier import is shredded: placeholders for {names} stand in it for text that is no longer redacted. \
         `--copy` imports a clean copy as a separate session."
    )
}

/// Adds to an outcome whether the session that was there before is shredded.
pub fn note(library: &Library, mut outcome: Outcome, connect: &mut dyn FnMut() -> Result<Dsh>) -> Outcome {
    match &mut outcome {
        Outcome::Updated(it) => it.shredded_by = variables(library, &it.key, &it.session_id, connect),
        Outcome::Skipped(Skipped { key, reason, session_id: Some(id), shredded_by, message, .. }) => {
            *shredded_by = variables(library, key, id, connect);
            if *reason == SkipReason::AlreadyImported && !shredded_by.is_empty() {
                *message = Some(advice(shredded_by));
            }
        }
        _ => {}
    }
    outcome
}

/// The variables that shredded the session. Empty if the source cannot be read, since no copy is possible then.
fn variables(
    library: &Library,
    key: &str,
    session_id: &str,
    connect: &mut dyn FnMut() -> Result<Dsh>,
) -> BTreeSet<String> {
    let Some(placeholders) = library.placeholders_in(session_id) else { return BTreeSet::new() };
    // On the command line, connecting loads the chosen profile's `redactIgnore`.
    let found = connect().and_then(|_| {
        library.shredded_by(&library.find(key)?, &placeholders, &mut |_| ControlFlow::Continue(()))
    });
    found.unwrap_or_default()
}
