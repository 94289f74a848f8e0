//! The session's link to its thread, and what that thread is known to have of the log.

use super::Effect;
use super::delivery::Knowledge;
use crate::state::ThreadLink;

#[derive(Default)]
pub(super) struct Linkage {
    /// As `state.db` has it.
    pub link: Option<ThreadLink>,
    /// Of the open thread. It runs ahead of the link until a turn has ended well.
    pub knowledge: Knowledge,
}

impl Linkage {
    /// The driver has named the thread, which is news if it is new, forked or cleared.
    pub fn name(&mut self, session_id: &str, agent: &str, thread_id: &str) -> Option<Effect> {
        if self.is_linked_to(thread_id) {
            return None;
        }
        // Only a thread that was resumed without a link is stored already.
        self.knowledge.is_stored &= self.link.is_none();
        let link = self.link.insert(ThreadLink {
            is_stored: self.knowledge.is_stored,
            cursor: self.knowledge.lacks_everything().then_some(0),
            ..ThreadLink::new(session_id, agent, thread_id.into())
        });
        Some(Effect::Link(link.clone()))
    }

    pub fn persisted(&mut self, thread_id: &str) -> Option<Effect> {
        let link = self.link.as_mut().filter(|link| link.thread_id == thread_id)?;
        (link.is_stored, self.knowledge.is_stored) = (true, true);
        Some(Effect::UpdateLink { link: link.clone(), has_run: false })
    }

    /// A thread that `has_died` may not have stored all that it took, so its cursor stays where it was.
    pub fn turn_ended(&mut self, has_died: bool) -> Option<Effect> {
        let link = self.link.as_mut()?;
        if !has_died && link.is_stored && self.knowledge.cursor > 0 {
            link.cursor = Some(self.knowledge.cursor);
        }
        Some(Effect::UpdateLink { link: link.clone(), has_run: true })
    }

    pub fn is_linked_to(&self, thread_id: &str) -> bool {
        self.link.as_ref().is_some_and(|link| link.thread_id == thread_id)
    }
}
