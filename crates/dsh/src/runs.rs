//! When DSH ran each provider. Most agents do not store DSH's message ids, so these times tell which of an
//! agent's turns DSH ran.

use crate::StoredEvent;

/// How long after a turn's last event its prompt may still reach the agent, if DSH crashed.
const CRASH_MARGIN_MS: i64 = 3 * 60_000;
/// As [`CRASH_MARGIN_MS`], if the person stopped the turn.
const STOP_MARGIN_MS: i64 = 3000;

/// A log's turns, in order.
#[derive(Debug, Clone, Default)]
pub struct Runs {
    turns: Vec<Run>,
    /// The provider of the latest request.
    route: String,
}

#[derive(Debug, Clone, Default)]
struct Run {
    /// Empty for a turn that asked no model.
    provider: String,
    start: i64,
    end: i64,
    is_imported: bool,
    has_reply: bool,
    /// The turn failed with no reply, perhaps because a terminal was using the thread. Of the agent's entries
    /// in that time, only the prompt can be DSH's.
    is_refused: bool,
    /// The start of the turn's latest prompt, until a prompt in the agent's store has been matched to it.
    unmatched_prompt: Option<String>,
    /// How long after `end` the prompt may still reach the agent, in milliseconds.
    margin: i64,
}

impl Runs {
    /// Only the turns that DSH ran with this provider.
    pub fn of(&self, provider: &str) -> Self {
        let turns = self.turns.iter().filter(|run| run.provider == provider && !run.is_imported);
        Self { turns: turns.cloned().collect(), route: String::new() }
    }

    /// Whether what an agent stored at this time belongs to a turn that DSH ran.
    pub fn cover(&self, time: i64) -> bool {
        self.latest_before(time).is_some_and(|at| time <= self.turns[at].end && !self.turns[at].is_refused)
    }

    /// Whether DSH sent the prompt that an agent stored at this time. Call this for the prompts in the agent's order.
    pub fn claim_prompt(&mut self, time: i64, text: &str) -> bool {
        let Some(at) = self.latest_before(time) else { return false };
        let run = &mut self.turns[at];
        let is_match = run.unmatched_prompt.take_if(|opening| text.starts_with(&**opening)).is_some();
        (time <= run.end && !run.is_refused) || (is_match && time <= run.end.saturating_add(run.margin))
    }

    pub(crate) fn push(&mut self, event: &StoredEvent) {
        match event.r#type.as_str() {
            "turn/start" => {
                self.turns.push(Run { start: event.time, margin: CRASH_MARGIN_MS, ..Run::default() })
            }
            "request/header" => self.route = event.provider.clone().unwrap_or_default(),
            _ => {}
        }
        let Some(run) = self.turns.last_mut() else { return };
        match event.r#type.as_str() {
            "step/start" | "request/header" => run.provider.clone_from(&self.route),
            "user/message" if event.opening.is_some() => run.unmatched_prompt.clone_from(&event.opening),
            "assistant/message" => run.has_reply = true,
            "turn/end" => match event.ending.as_deref() {
                Some("interrupted") => {}
                Some("aborted") => run.margin = STOP_MARGIN_MS,
                ending => (run.margin, run.is_refused) = (0, ending == Some("error") && !run.has_reply),
            },
            "turn/start" | "tool/result" => {}
            // Other events may come long after the turn, so they do not extend it.
            _ => return,
        }
        run.is_imported |= event.is_imported();
        run.end = run.end.max(event.time);
    }

    fn latest_before(&self, time: i64) -> Option<usize> {
        self.turns.partition_point(|run| run.start <= time).checked_sub(1)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::{Outline, StoredEvent};

    fn turn(provider: &str, start: i64, end: Option<(&str, i64)>) -> Vec<Value> {
        let prompt = json!({ "id": "m", "source": { "kind": "user" }, "content": [{ "type": "text", "text": "Go on" }] });
        let header = json!({ "header": { "config": { "provider": provider } } });
        let events = [
            ("turn/start", json!({})),
            ("step/start", json!({})),
            ("user/message", prompt),
            ("request/header", header),
        ];
        let end = end.map(|(kind, time)| json!({ "type": "turn/end", "time": time, "data": { "reason": { "kind": kind } } }));
        events
            .into_iter()
            .map(|(kind, data)| json!({ "type": kind, "time": start, "data": data }))
            .chain(end)
            .collect()
    }

    fn runs(turns: &[Vec<Value>]) -> super::Runs {
        turns.concat().iter().map(StoredEvent::of).collect::<Outline>().runs.of("acme")
    }

    #[test]
    fn a_prompt_is_dshs_only_while_dsh_ran_that_very_agent() {
        let mut runs =
            runs(&[turn("acme", 10, Some(("completed", 20))), turn("other", 30, Some(("completed", 40)))]);
        assert_eq!([5, 15, 25, 35].map(|time| runs.claim_prompt(time, "Go on")), [false, true, false, false]);
    }

    #[test]
    fn a_refused_turn_leaves_a_terminals_entries_alone() {
        let mut runs = runs(&[turn("acme", 10, Some(("error", 20)))]);
        assert_eq!(
            [runs.cover(15), runs.claim_prompt(15, "Other"), runs.claim_prompt(16, "Go on")],
            [false, false, true]
        );
    }

    #[test]
    fn a_turn_that_was_cut_short_claims_its_own_prompt_once() {
        for end in [None, Some(("interrupted", 10)), Some(("aborted", 10))] {
            let mut runs = runs(&[turn("acme", 10, end)]);
            let prompts = [(500, "Other"), (900, "Go on"), (950, "Go on")];
            assert_eq!(prompts.map(|(time, text)| runs.claim_prompt(time, text)), [false, true, false]);
        }
    }
}
