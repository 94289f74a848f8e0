//! Handles the session that another plugin made for a conversation: archives it on request, or else reports it.

use super::{Outcome, Request};
use crate::error::Result;
use crate::library::Library;
use crate::state::Replacement;

pub fn note(
    library: &Library,
    request: &Request,
    earlier: Option<&String>,
    mut outcome: Outcome,
) -> Result<Outcome> {
    let Some((earlier, session_id)) = earlier.zip(outcome.session_id()).filter(|(a, b)| a != b) else {
        return Ok(outcome);
    };
    if !request.archives_earlier {
        if let Outcome::Imported(imported) = &mut outcome {
            imported.earlier_session_id = Some(earlier.clone());
        }
    } else if let Some(import) = library.state.import_of_session(session_id)?.filter(|_| !request.dry_run) {
        let (replaced_id, session_id) = (earlier.clone(), import.session_id);
        library.state.replace(&Replacement { replaced_id, session_id, cwd: import.cwd })?;
    }
    Ok(outcome)
}
