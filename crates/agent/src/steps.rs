//! A thread's output, cut into steps.
//!
//! An agent runs ahead at its own pace, and starts turns by itself. Its output therefore waits in a queue, from
//! which the host reads one step at a time. A step ends with a group of calls, before a prompt that the host
//! has yet to show, or with the turn.

mod calls;
#[cfg(test)]
mod tests;

use std::collections::{HashSet, VecDeque};

use gangway_transcript::Block;

use crate::{Failure, Nested, Output, Position};
use calls::Calls;
pub use calls::FinishedCall;

#[derive(Debug, Clone, PartialEq)]
pub enum StepPart {
    /// Only output that is displayed: never a prompt, a position, a result, or the start or end of a turn.
    Output(Output),
    End(StepEnd),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepEnd {
    /// The turn continues, after the step's calls or with a steer.
    Continues,
    TurnEnded(Option<Failure>),
}

#[derive(Debug, Default)]
pub struct Steps {
    queue: VecDeque<Output>,
    calls: Calls,
    /// The agent is in a turn, however far behind the host may be.
    is_running: bool,
    /// Prompts that were sent, and that the agent has not taken yet.
    untaken: HashSet<String>,
    /// Prompts that the thread holds.
    taken: HashSet<String>,
    /// Steers that were sent before the host could show them.
    unshown: HashSet<String>,
    /// Prompts that the host shows, and whose `PromptTaken` no step has read yet.
    unanswered: HashSet<String>,
    /// The calls of the step that is being read.
    step_calls: HashSet<String>,
    /// The failure of an agent's turn that ended while the host's step had to stay open.
    deferred_failure: Option<Failure>,
    position: Position,
    /// A prompt was read after `position`, and the agent has not replied to it yet.
    is_position_behind: bool,
}

impl Steps {
    /// Records that a thread was opened. It already has the `held` prompts, which may lie after `position`.
    pub fn open(&mut self, position: Position, held: Vec<String>) {
        self.taken = held.iter().cloned().collect();
        self.unshown.retain(|id| !self.taken.contains(id));
        self.queue.push_back(Output::Moved(position));
        self.queue.extend(held.into_iter().map(Output::PromptTaken));
    }

    /// Whether the prompt is with the agent, or on its way.
    pub fn was_sent(&self, prompt_id: &str) -> bool {
        self.untaken.contains(prompt_id) || self.taken.contains(prompt_id)
    }

    pub fn is_taken(&self, prompt_id: &str) -> bool {
        self.taken.contains(prompt_id)
    }

    /// Records a prompt that the host sends. It counts as a steer until [`Self::show`].
    pub fn send(&mut self, prompt_id: &str) {
        self.untaken.insert(prompt_id.into());
        self.unshown.insert(prompt_id.into());
    }

    /// Records that the host shows this prompt, so the host's turn lasts until the agent has answered it.
    pub fn show(&mut self, prompt_id: &str) {
        let is_queued = |output: &Output| matches!(output, Output::PromptTaken(id) if id == prompt_id);
        if self.unshown.remove(prompt_id)
            && (self.untaken.contains(prompt_id) || self.queue.iter().any(is_queued))
        {
            self.unanswered.insert(prompt_id.into());
        }
    }

    pub fn is_steer(&self, prompt_id: &str) -> bool {
        self.unshown.contains(prompt_id)
    }

    /// Forgets a prompt, so that it can be sent again.
    pub fn forget(&mut self, prompt_id: &str) {
        for prompts in [&mut self.untaken, &mut self.taken, &mut self.unshown, &mut self.unanswered] {
            prompts.remove(prompt_id);
        }
    }

    fn drop_untaken(&mut self) {
        for id in self.untaken.drain() {
            self.unshown.remove(&id);
            self.unanswered.remove(&id);
        }
    }

    pub fn push(&mut self, output: Output) {
        match &output {
            Output::PromptTaken(id) if self.untaken.remove(id) => {
                self.taken.insert(id.clone());
                self.is_running = true;
            }
            Output::PromptTaken(_) => return,
            Output::TurnStart => self.is_running = true,
            Output::Block { id, block: Block::ToolCall(call) } if !self.calls.add(id.as_deref(), call) => {
                return;
            }
            Output::Retract(block_ids) => self.calls.retract(block_ids),
            Output::TurnEnd(_) => {
                self.is_running = false;
                self.calls.settle();
            }
            _ => {}
        }
        match output {
            Output::Result(result) => self.calls.finish(result),
            Output::Nested(nested) => self.calls.nest(nested),
            queued => self.queue.push_back(queued),
        }
    }

    /// Records that the thread has ended. `failure` is shown only if it cut any work short.
    pub fn close(&mut self, failure: Option<Failure>, had_background_tasks: bool) {
        if self.is_running || (failure.is_some() && (self.is_working() || had_background_tasks)) {
            self.push(Output::TurnEnd(failure));
        }
        self.calls.settle();
        self.drop_untaken();
    }

    /// Puts the calls that returned after their turn at the front of the queue, as a step of their own.
    pub fn begin_turn(&mut self) {
        let late = self.calls.take_late();
        if !late.is_empty() {
            self.queue.push_front(Output::CallsComplete);
        }
        for call in late.into_iter().rev() {
            self.queue.push_front(Output::Block { id: None, block: Block::ToolCall(call) });
        }
    }

    /// The next part of the current step, or `None` if the caller must wait for more output. While `is_held`,
    /// the turn does not end.
    pub fn next(&mut self, is_held: bool) -> Option<StepPart> {
        loop {
            let Some(output) = self.queue.pop_front() else {
                return match self.is_working() {
                    true => None,
                    false if !self.step_calls.is_empty() => Some(self.end_step()),
                    false => (!is_held).then(|| self.end_turn()),
                };
            };
            let ends_step = match &output {
                Output::PromptTaken(id) => self.unshown.contains(id) || !self.step_calls.is_empty(),
                Output::CallsComplete | Output::TurnEnd(_) => !self.step_calls.is_empty(),
                _ => false,
            };
            if ends_step {
                self.queue.push_front(output);
                return Some(self.end_step());
            }
            match output {
                Output::PromptTaken(id) => {
                    self.unanswered.remove(&id);
                    self.is_position_behind = true;
                }
                Output::Moved(position) => (self.position, self.is_position_behind) = (position, false),
                Output::TurnStart | Output::CallsComplete => {}
                Output::TurnEnd(failure) => {
                    // A turn can succeed without moving the position, as when the agent runs one of its own
                    // commands with no model.
                    self.is_position_behind &= failure.is_some();
                    self.deferred_failure = failure.or(self.deferred_failure.take());
                    if self.unanswered.is_empty() && !is_held {
                        return Some(self.end_turn());
                    }
                }
                // More output follows the failure, so show it as a notice instead of ending the turn with it.
                shown if is_visible(&shown) && self.deferred_failure.is_some() => {
                    self.queue.push_front(shown);
                    let failure = self.deferred_failure.take()?;
                    return Some(StepPart::Output(Output::Notice(failure.message)));
                }
                shown => {
                    match &shown {
                        Output::Block { block: Block::ToolCall(call), .. } => {
                            self.step_calls.insert(call.id.clone());
                        }
                        Output::Retract(block_ids) => {
                            self.step_calls.retain(|id| !self.calls.remove_if_in(id, block_ids))
                        }
                        _ => {}
                    }
                    return Some(StepPart::Output(shown));
                }
            }
        }
    }

    /// The thread's position after the output read so far. `None` unless that position follows every prompt
    /// that the host shows.
    pub fn position(&self) -> Option<&Position> {
        let is_after_prompts = self.unanswered.is_empty() && !self.is_position_behind;
        (is_after_prompts && !self.position.thread_id.is_empty()).then_some(&self.position)
    }

    /// Records that the host shows this call, and waits for its result.
    pub fn show_call(&mut self, call_id: &str) {
        self.calls.show(call_id);
    }

    /// False for a call of the main conversation that the host has not reached.
    pub fn shows_call(&self, call_id: &str) -> bool {
        self.calls.is_shown(call_id)
    }

    /// The call's result, or `None` if the caller must wait for more output.
    pub fn take_result(&mut self, call_id: &str) -> Option<FinishedCall> {
        self.calls.take(call_id)
    }

    /// The next call or result of a subagent, once the host shows the call that started the subagent.
    pub fn next_nested(&mut self) -> Option<Nested> {
        self.calls.next_nested()
    }

    pub fn is_working(&self) -> bool {
        self.is_running || !self.untaken.is_empty()
    }

    /// Whether the queue has something to show that no step has read.
    pub fn has_backlog(&self) -> bool {
        self.queue.iter().any(|output| is_visible(output) || matches!(output, Output::TurnEnd(Some(_))))
    }

    /// After an interrupt: drops the output that no step has read.
    pub fn abandon(&mut self) {
        for output in self.queue.drain(..) {
            match output {
                Output::Moved(position) => (self.position, self.is_position_behind) = (position, false),
                Output::PromptTaken(_) => self.is_position_behind = true,
                _ => {}
            }
        }
        self.drop_untaken();
        self.calls.abandon();
        self.unanswered.clear();
        self.step_calls.clear();
        (self.is_running, self.deferred_failure) = (false, None);
    }

    fn end_step(&mut self) -> StepPart {
        self.step_calls.clear();
        StepPart::End(StepEnd::Continues)
    }

    fn end_turn(&mut self) -> StepPart {
        self.unanswered.clear();
        StepPart::End(StepEnd::TurnEnded(self.deferred_failure.take()))
    }
}

fn is_visible(output: &Output) -> bool {
    matches!(output, Output::Delta(_) | Output::Block { .. } | Output::Notice(_) | Output::Retry(_))
}
