//! Finds DSH sessions whose Claude Code thread is gone. Claude Code deletes old transcripts by itself.

use std::collections::HashSet;

use gangway_stores::Revision;

use super::Library;
use super::holdings::{Holdings, hosted};
use crate::agents::{Agent, source_of};
use crate::error::Result;
use crate::state::{Import, ThreadLink};

impl Library {
    /// The links of the DSH sessions whose Claude session is gone, and that nobody has taken over.
    pub fn stranded_links(&self) -> Result<Vec<ThreadLink>> {
        let (Holdings { links, imports, .. }, store) =
            (Holdings::read(self)?, self.store(Agent::CLAUDE.name())?);
        // A hand-over imports from a DSH log and not from a file, so it has the default revision.
        let is_hand_over = |import: &Import| import.source_revision == Revision::default().to_string();
        let is_taken_over = |link: &ThreadLink| {
            imports.get(&link.key()).is_some_and(|imports| imports.iter().any(is_hand_over))
        };
        let mut links: Vec<_> = links
            .into_values()
            .filter(|link| link.agent == store.id && link.is_stored && !is_taken_over(link))
            .collect();
        if !links.is_empty() {
            let listing = store.list();
            let present: HashSet<_> = listing.conversations.iter().map(|it| &it.id).collect();
            let is_unreadable = |id: &str| !listing.problems.is_empty() && store.find(id).is_err();
            links.retain(|link| !present.contains(&link.thread_id) && !is_unreadable(&link.thread_id));
        }
        let has_changed_agent = |link: &ThreadLink| {
            let session = self.sessions.find(&link.session_id).ok().flatten();
            session
                .is_some_and(|it| hosted(&it).mode.as_deref().is_some_and(|mode| source_of(mode) != store.id))
        };
        links.retain(|link| !has_changed_agent(link));
        links.sort_by_key(|link| std::cmp::Reverse(link.synced_at));
        Ok(links)
    }
}
