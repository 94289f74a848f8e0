//! The approvals that wait for the person, and what they have allowed for a session.

mod view;

use std::collections::HashMap;

use gangway_agent::{AgentInfo, Approval, Rule, Scope, Verdict};
use parking_lot::Mutex;
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::wire::approval::{Remark, Remember};
pub use view::view;

#[derive(Default)]
pub struct Approvals {
    open: Mutex<HashMap<String, Remark>>,
    /// The rules allowed for a session, by session and agent. They contain commands, so they are never written to disk.
    allowed: Mutex<HashMap<(String, &'static str), Vec<Rule>>>,
}

/// An approval that is on screen, for as long as this lives.
pub struct OpenApproval<'a> {
    pub id: String,
    approvals: &'a Approvals,
}

impl Approvals {
    pub fn open(&self) -> OpenApproval<'_> {
        let id = Uuid::new_v4().to_string();
        self.open.lock().insert(id.clone(), Remark::default());
        OpenApproval { id, approvals: self }
    }

    pub fn remark(&self, remark: Remark) -> Result<()> {
        let mut open = self.open.lock();
        let closed = || Error::new("APPROVAL_CLOSED", "This approval was already answered or withdrawn.");
        let slot = open.get_mut(&remark.id).ok_or_else(closed)?;
        *slot = remark;
        Ok(())
    }

    pub fn allow(&self, session_id: &str, agent: &'static AgentInfo, rules: Vec<Rule>) {
        self.allowed.lock().entry((session_id.into(), agent.id)).or_default().extend(rules);
    }

    pub fn allowed(&self, session_id: &str, agent: &'static AgentInfo) -> Vec<Rule> {
        self.allowed.lock().get(&(session_id.into(), agent.id)).cloned().unwrap_or_default()
    }
}

impl OpenApproval<'_> {
    /// Adds the page's remark to DSH's answer. A remark cannot approve a call, or widen an approval beyond `offered`.
    pub fn complete(self, answer: Verdict, offered: &Approval) -> Verdict {
        let Remark { remember, reason, .. } = self.approvals.open.lock().remove(&self.id).unwrap_or_default();
        match (answer, remember) {
            (Verdict::Approved(_), Some(Remember::Session)) if !offered.for_session.is_empty() => {
                Verdict::Approved(Scope::Session)
            }
            (Verdict::Approved(_), Some(Remember::Always)) if offered.always.is_some() => {
                Verdict::Approved(Scope::Always)
            }
            (Verdict::Rejected(None), _) => {
                Verdict::Rejected(reason.filter(|words| !words.trim().is_empty()))
            }
            (answer, _) => answer,
        }
    }
}

impl Drop for OpenApproval<'_> {
    fn drop(&mut self) {
        self.approvals.open.lock().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remark_only_refines_the_answer_within_what_was_offered() {
        let (approvals, yes, no) =
            (Approvals::default(), Verdict::Approved(Scope::Once), Verdict::Rejected(None));
        let offered = Approval { for_session: vec![Rule::Calls("make".into())], ..Approval::default() };
        for (answer, remember, reason, expected) in [
            (&yes, Some(Remember::Session), None, Verdict::Approved(Scope::Session)),
            (&yes, Some(Remember::Always), None, yes.clone()),
            (&no, Some(Remember::Session), Some(" "), no.clone()),
            (&no, None, Some("Later"), Verdict::Rejected(Some("Later".into()))),
        ] {
            let open = approvals.open();
            let remark = |id: &str| Remark { id: id.into(), remember, reason: reason.map(Into::into) };
            let late = remark(&open.id);
            approvals.remark(remark(&open.id)).unwrap();
            assert_eq!(open.complete(answer.clone(), &offered), expected);
            assert_eq!(approvals.remark(late).unwrap_err().code, "APPROVAL_CLOSED");
        }
    }
}
