//! The session's link to its thread, and what that thread is known to have of the log.

use super::Effect;
use super::delivery::Knowledge;
use crate::state::ThreadLink;

#[derive(Default)]
pub(super) struct Linkage {
    /// The link as it is stored in `state.db`.
    pub link: Option<ThreadLink>,
    /// What the open thread has of the log. It is ahead of the link's cursor until a turn ends with the thread alive.
    pub knowledge: Knowledge,
}

impl Linkage {
    /// Records the thread id that the driver reports. A new, forked or cleared thread has a new id,
    /// and gets a new link.
    pub fn note_thread_id(&mut self, session_id: &str, agent: &str, thread_id: &str) -> Option<Effect> {
        if self.is_linked_to(thread_id) {
            return None;
        }
        // A newly linked thread is already stored only if it was resumed while the session had no link.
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

    /// A thread that `has_died` may not have stored all that it received, so its cursor does not advance.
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
