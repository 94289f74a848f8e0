//! When a person imports a conversation again, restores its session if that is archived or has lost its Workspace.

use std::collections::HashSet;

use super::relocate::{agent_of, folder_of};
use super::{Imported, Outcome, Request, SkipReason, Skipped};
use crate::error::{Error, Result};
use crate::library::{DSH, Library};
use crate::state::Standing;

/// Which sessions are archived and which are in a Workspace, at the start of a batch.
pub struct Whereabouts {
    archived: HashSet<String>,
    filed: HashSet<String>,
}

impl Whereabouts {
    pub fn read(library: &Library) -> Self {
        let registry = library.home.saved_registry();
        let filed = registry.workspaces().flat_map(|it| it.session_ids.iter().cloned()).collect();
        Self { archived: registry.archived_sessions(), filed }
    }

    /// Whether the outcome's session is left in the archive. `outcome` must come from [`Self::restore`].
    pub fn stays_archived(&self, request: &Request, outcome: &Outcome) -> bool {
        let is_archived = outcome.session_id().is_some_and(|id| self.archived.contains(id));
        is_archived && request.spares_archive && !matches!(outcome, Outcome::Imported(_))
    }

    /// An archived session that comes back is reported as imported, with no messages written. Importing a session by its
    /// own key is always a skip.
    pub fn restore(
        &self,
        library: &Library,
        request: &Request,
        key: &str,
        outcome: Outcome,
    ) -> Result<Outcome> {
        let (Outcome::Skipped(Skipped { reason: SkipReason::AlreadyImported, session_id: Some(id), .. })
        | Outcome::Imported(Imported { session_id: id, .. })
        | Outcome::Updated(Imported { session_id: id, .. })) = &outcome
        else {
            return Ok(outcome);
        };
        let Some(batch) = request.batch.as_ref().filter(|_| key != format!("{DSH}:{id}")) else {
            return Ok(outcome);
        };
        let standing = library.state.standing(id)?;
        let is_undone = matches!(standing, Some(Standing::Undone | Standing::ToUndo));
        let is_archived = self.archived.contains(id) || standing == Some(Standing::ToUndo);
        let comes_back = match is_archived {
            true => is_undone || !request.spares_archive || matches!(outcome, Outcome::Imported(_)),
            false => matches!(outcome, Outcome::Updated(_)) && !self.filed.contains(id),
        };
        if !comes_back {
            return Ok(outcome);
        }
        if !request.dry_run {
            match is_archived {
                true => library.state.add_to_batch(batch, id, Standing::ToRestore)?,
                false => library.state.keep_if_undone(id).and_then(|()| library.state.file_again(id))?,
            }
        }
        Ok(match outcome {
            Outcome::Skipped(Skipped { key, session_id: Some(id), .. }) => {
                Outcome::Imported(Imported { restored: true, ..unchanged(library, key, id)? })
            }
            Outcome::Imported(imported) => Outcome::Imported(Imported { restored: true, ..imported }),
            Outcome::Updated(updated) => Outcome::Updated(Imported { restored: is_archived, ..updated }),
            other => other,
        })
    }
}

fn unchanged(library: &Library, key: String, session_id: String) -> Result<Imported> {
    let (cwd, agent) = match (library.state.import_of_session(&session_id)?, library.home.log(&session_id)) {
        (Some(import), _) => (import.cwd, import.agent),
        (None, Some(log)) => (folder_of(&log)?, agent_of(&log)),
        (None, None) => return Err(Error::internal("a session has neither a log nor an import")),
    };
    Ok(Imported::unchanged(key, session_id, cwd, agent))
}
