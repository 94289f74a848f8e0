//! The limits of each agent's plan. They belong to the account, so every session shows what any thread has reported.

use std::collections::HashMap;

use gangway_agent::{AgentInfo, Limit};
use parking_lot::Mutex;

use crate::wire::notice::PlanLimit;

const WARNING_PERCENT: f64 = 80.0;

#[derive(Default)]
pub struct Limits(Mutex<HashMap<&'static str, Vec<PlanLimit>>>);

impl Limits {
    /// Stores `limits`, and returns those to warn of. A limit that is reached needs no warning,
    /// since it fails the turn.
    pub fn update(&self, agent: &'static AgentInfo, limits: Vec<Limit>) -> Vec<PlanLimit> {
        let limits: Vec<_> = limits.into_iter().map(shown).collect();
        let mut all = self.0.lock();
        let known = all.entry(agent.id).or_default();
        known.retain(|old| {
            limits.iter().all(|new| (new.minutes, &new.subject) != (old.minutes, &old.subject))
        });
        known.extend(limits.clone());
        known.sort_by(|a, b| (a.minutes, &a.subject).cmp(&(b.minutes, &b.subject)));
        limits.into_iter().filter(|it| it.is_close && it.used_percent.is_none_or(|used| used < 100)).collect()
    }

    /// The agent's limits, except those that have reset by `now` (epoch milliseconds).
    pub fn current(&self, agent: &AgentInfo, now: i64) -> Vec<PlanLimit> {
        let mut limits = self.0.lock().get(agent.id).cloned().unwrap_or_default();
        limits.retain(|limit| limit.resets_at.is_none_or(|time| time > now));
        limits
    }
}

fn shown(Limit { minutes, subject, used_percent, resets_at, is_close }: Limit) -> PlanLimit {
    // Only a limit that is reached shows as 100.
    let whole = |used: f64| if used >= 100.0 { 100 } else { (used.round() as u8).min(99) };
    PlanLimit {
        minutes,
        subject,
        used_percent: used_percent.map(whole),
        resets_at: resets_at.map(|seconds| seconds.saturating_mul(1000)),
        is_close: is_close || used_percent.is_some_and(|used| used >= WARNING_PERCENT),
    }
}

#[test]
fn a_limit_is_warned_of_when_close_and_shown_until_it_resets() {
    const AGENT: AgentInfo = AgentInfo {
        id: "acme",
        source: "",
        name: "",
        description: "",
        code_prefix: "",
        forking: gangway_agent::Forking::Never,
        resumes_anywhere: false,
    };
    let (limits, agent) = (Limits::default(), &AGENT);
    let report = |minutes, used| {
        let limit = Limit {
            minutes: Some(minutes),
            subject: None,
            used_percent: Some(used),
            resets_at: Some(minutes as i64),
            is_close: false,
        };
        limits.update(agent, vec![limit]).len()
    };
    assert_eq!([report(60, 79.0), report(60, 99.7), report(5, 100.0)], [0, 1, 0]);
    let used_at = |now| limits.current(agent, now).iter().map(|it| it.used_percent).collect::<Vec<_>>();
    assert_eq!([0, 5000].map(used_at), [vec![Some(100), Some(99)], vec![Some(99)]]);
}
