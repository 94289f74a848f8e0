//! One DSH session with a live agent, as a state machine that does no I/O.
//!
//! It takes [`Input`]s from DSH and from the agent's thread, and returns the [`Effect`]s that its task is to carry
//! out. It keeps three promises: every prompt that the chat shows reaches the agent exactly once, every turn
//! ends, and the agent never works unseen.

mod delivery;
mod link;
mod messages;
mod secret_filter;
#[cfg(test)]
mod simulation;
mod wake;

use std::collections::{HashMap, HashSet};

use gangway_agent::{
    AgentInfo, Event, Failure, Opening, Output, PendingRequest, Request, StepEnd, StepPart, Steps,
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::state::ThreadLink;
use crate::wire::live::UserMessage;
use delivery::{Delivery, Knowledge};
pub use delivery::{DoubtfulPrompt, Outgoing, OutgoingContent};
use link::Linkage;
pub use messages::{CallUpdate, Effect, Input, Step, StepUpdate};
use secret_filter::SecretFilter;
pub use wake::WakeOutcome;
use wake::Waker;

/// A driver may ask for one fresh process in a step. Further attempts would probably loop forever.
const MAX_OPENS_IN_A_STEP: u8 = 2;

#[derive(Default)]
pub struct Session {
    id: String,
    /// The agent whose thread is open, or was open last.
    agent: Option<&'static AgentInfo>,
    thread: ThreadState,
    linkage: Linkage,
    steps: Steps,
    has_background_tasks: bool,
    secret_filter: SecretFilter,
    turn: Option<OpenTurn>,
    /// The prompt ids of the messages that wait for DSH's next step.
    steers: Vec<String>,
    waker: Waker,
    /// Requests that wait for a turn, since DSH can ask the person or run a tool only inside one.
    waiting_requests: Vec<PendingRequest>,
    presented_requests: HashSet<u64>,
    waiting_titles: Vec<(String, oneshot::Sender<String>)>,
    awaiting_rest: Vec<oneshot::Sender<()>>,
    awaiting_close: Vec<oneshot::Sender<()>>,
    effects: Vec<Effect>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum ThreadState {
    #[default]
    Closed,
    Opening,
    Ready,
    Interrupting,
    Closing,
}

/// DSH's open turn, from its first step on.
#[derive(Default)]
struct OpenTurn {
    step: Option<OpenStep>,
    awaited_calls: Vec<(String, mpsc::UnboundedSender<CallUpdate>)>,
    /// What DSH's own tools returned, by call id, for DSH to draw with the tool's own card.
    tool_values: HashMap<String, Value>,
    /// The agent's turn is over, and DSH's will end unless a steer is waiting.
    is_finished: bool,
    failure: Option<Failure>,
    /// The thread died in this turn. The turn fails, so that the person sees it, even with a steer waiting.
    has_lost_thread: bool,
    has_reached_agent: bool,
    /// The agent has taken every prompt so far, so a steer cannot arrive ahead of one.
    is_caught_up: bool,
}

struct OpenStep {
    step: Box<Step>,
    /// Set once the agent has been given all that it will get in this step.
    delivery: Option<Delivery>,
    opens: u8,
}

/// The failure of a turn that began before the engine was restarted.
pub fn restarted() -> Failure {
    let message = "Gangway's engine was restarted during this turn. Send a message to continue.";
    Failure { code: "GANGWAY_ENGINE_DOWN".into(), message: message.into() }
}

impl Session {
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    pub fn handle(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Step(step) => self.begin_step(step),
            Input::AwaitResult { call_id, updates } => {
                if let Some(turn) = &mut self.turn {
                    self.steps.show_call(&call_id);
                    turn.awaited_calls.push((call_id, updates));
                }
            }
            Input::Steer(message) => self.steer(message),
            Input::Withdraw { message_id } => self.withdraw(delivery::prompt_id(&message_id)),
            Input::StopTask { task_id } => self.effects.push(Effect::StopTask { task_id }),
            Input::TurnStopping(reply) => {
                let _ = reply.send(self.turn.as_ref().map_or(Some(restarted()), |turn| turn.failure.clone()));
            }
            Input::TurnEnded { was_stopped } => self.end_turn(was_stopped),
            Input::Title { text, reply } => self.waiting_titles.push((text, reply)),
            Input::AwaitRest(reply) => self.awaiting_rest.push(reply),
            Input::CloseIfIdle(reply) if self.is_idle() || self.is_closed_or_closing() => self.close(reply),
            Input::CloseIfIdle(_) => {}
            Input::Close(reply) => self.close(reply),
            Input::Agent(event) => self.receive(event),
            Input::ThreadEnded(failure) => self.thread_ended(failure),
            Input::ToolValue { call_id, value } => {
                if let Some(turn) = &mut self.turn {
                    turn.tool_values.insert(call_id, value);
                }
            }
            Input::Woken(outcome) => self.waker.answered(outcome),
        }
        self.deliver();
        self.present_requests();
        self.stream();
        self.hand_out_results();
        self.wake();
        if !self.is_busy() && self.thread != ThreadState::Interrupting {
            self.effects.extend(self.awaiting_rest.drain(..).map(Effect::ReportRest));
        }
        std::mem::take(&mut self.effects)
    }

    pub fn agent(&self) -> Option<&'static AgentInfo> {
        self.agent
    }

    /// A thread is open, and closing it would lose nothing.
    pub fn is_idle(&self) -> bool {
        self.thread == ThreadState::Ready && !self.is_busy() && !self.has_background_tasks
    }

    /// The session has no thread and no work, so it can be dropped and created again when needed.
    pub fn is_disposable(&self) -> bool {
        self.thread == ThreadState::Closed && !self.is_busy()
    }

    fn is_busy(&self) -> bool {
        self.turn.is_some() || self.steps.is_working() || self.steps.has_backlog() || self.has_requests()
    }

    fn has_requests(&self) -> bool {
        !self.waiting_requests.is_empty() || !self.presented_requests.is_empty()
    }

    fn is_closed_or_closing(&self) -> bool {
        self.turn.is_none() && matches!(self.thread, ThreadState::Closed | ThreadState::Closing)
    }

    fn begin_step(&mut self, mut step: Box<Step>) {
        self.waker.turn_began();
        self.steers = step.steers.iter().map(|message| delivery::prompt_id(&message.id)).collect();
        if step.is_first || self.turn.is_none() {
            let mut turn = OpenTurn::default();
            // A later step of an unknown turn means that the engine was restarted during that turn.
            if !step.is_first {
                (turn.failure, turn.has_lost_thread) = (Some(restarted()), true);
            }
            self.turn = Some(turn);
            self.steps.begin_turn();
            self.adopt_link(step.agent, step.link.take());
        }
        if let Some(turn) = &mut self.turn {
            (turn.step, turn.is_finished) = (Some(OpenStep { step, delivery: None, opens: 0 }), false);
        }
    }

    /// Takes the link from `state.db`, and closes the open thread if the link or the agent has changed. A hand-over
    /// changes the link, possibly from another process.
    fn adopt_link(&mut self, agent: &'static AgentInfo, link: Option<ThreadLink>) {
        let is_same_agent = self.agent.replace(agent) == Some(agent);
        let is_same_thread = self.linkage.link.is_none()
            || link.as_ref().is_none_or(|it| self.linkage.is_linked_to(&it.thread_id));
        if !(is_same_agent && is_same_thread) {
            self.close_thread();
        }
        if link.is_some() || !is_same_agent || self.thread == ThreadState::Closed {
            self.linkage.link = link;
        }
    }

    /// Gives the agent the open step's settings and prompts, as soon as there is a thread to take them.
    fn deliver(&mut self) {
        if matches!(self.thread, ThreadState::Ready | ThreadState::Interrupting) {
            self.effects
                .extend(self.waiting_titles.drain(..).map(|(text, reply)| Effect::Title { text, reply }));
        }
        let Some(turn) = &mut self.turn else { return };
        let Some(open) = turn.step.as_mut().filter(|open| open.delivery.is_none()) else { return };
        let step = &open.step;
        match self.thread {
            ThreadState::Ready if !turn.has_lost_thread => {
                self.linkage.knowledge = self.linkage.knowledge.with_held_histories(step, &self.steps);
                let delivery = Delivery::plan(step, self.linkage.knowledge, |id| self.steps.is_taken(id));
                let prompts = delivery.take_unsent(&mut self.steps);
                if let Some(earlier) = turn.failure.take() {
                    step.send(StepUpdate::Output(Output::Notice(earlier.message)));
                }
                self.effects.push(Effect::Submit { settings: step.settings.clone(), prompts });

                (open.delivery, turn.has_reached_agent) = (Some(delivery), true);
            }
            ThreadState::Closed | ThreadState::Ready => {
                let (start, knowledge) = delivery::start(step, self.linkage.link.as_ref());
                let delivery = Delivery::plan(step, knowledge, |_| false);
                if turn.has_lost_thread || !delivery.has_new_prompts() {
                    open.delivery = Some(delivery);
                } else if open.opens == MAX_OPENS_IN_A_STEP {
                    let message = format!(
                        "{} keeps ending before it takes the message. Send it again.",
                        step.agent.name
                    );
                    let failure = step.agent.failure("EXITED", message);
                    self.refuse(failure, true);
                } else {
                    open.opens += 1;
                    let (cwd, tools) = (step.cwd.clone(), step.settings.tools.clone());
                    self.linkage.knowledge = Knowledge {
                        lacks_own_before: if delivery.has_history() { knowledge.lacks_own_before } else { 0 },
                        ..knowledge
                    };
                    let unconfirmed = delivery::unconfirmed(step);
                    let opening = Opening { start, cwd, tools, unconfirmed, allowed: Vec::new() };
                    self.effects
                        .push(Effect::Open { opening, doubtful: delivery::doubtful(step, knowledge) });
                    self.thread = ThreadState::Opening;
                }
            }
            ThreadState::Opening | ThreadState::Interrupting | ThreadState::Closing => {}
        }
    }

    /// Fails a step whose prompts never reached the agent. The person is told to send them again.
    fn refuse(&mut self, mut failure: Failure, is_at_start: bool) {
        self.secret_filter.redactor.text(&mut failure.message);
        let Some(turn) = &mut self.turn else { return };
        if let Some(open) = turn.step.take() {
            open.step.send(StepUpdate::Refused { failure: failure.clone(), is_at_start });
            turn.failure = Some(failure);
        }
    }

    /// A steer that cannot be sent now waits for its step, and so do all later steers.
    fn steer(&mut self, message: UserMessage) {
        if !message.is_for_agent() {
            return;
        }
        let is_mid_turn = self.turn.as_ref().is_some_and(|turn| {
            turn.is_caught_up
                && !turn.is_finished
                && !turn.has_lost_thread
                && turn.step.as_ref().is_none_or(|open| open.delivery.is_some())
        });
        let is_next = self.steers.iter().all(|id| self.steps.was_sent(id));
        let can_go = self.thread == ThreadState::Ready && is_mid_turn && is_next && message.is_complete();
        let steer = Outgoing::new(message, true);
        self.steers.push(steer.id.clone());
        if can_go && !self.steps.was_sent(&steer.id) {
            self.steps.send(&steer.id);
            self.effects.push(Effect::Steer(steer));
        }
    }

    fn withdraw(&mut self, prompt_id: String) {
        self.steers.retain(|id| *id != prompt_id);
        if self.steps.is_steer(&prompt_id) {
            self.steps.forget(&prompt_id);
            self.effects.push(Effect::Withdraw { prompt_id });
        }
    }

    /// Sends the agent's queued output to the open step, and finishes the step when it ends.
    fn stream(&mut self) {
        let is_held = self.has_requests();
        let Some(turn) = &mut self.turn else { return };
        let Some(OpenStep { step, delivery: Some(delivery), .. }) = &turn.step else { return };
        let end = loop {
            let output = match self.steps.next_nested() {
                Some(nested) => Output::Nested(nested),
                None => match self.steps.next(is_held) {
                    Some(StepPart::Output(output)) => output,
                    Some(StepPart::End(end)) => break Some(end),
                    None => break None,
                },
            };
            step.send(StepUpdate::Output(output));
        };
        let is_delivered = delivery.is_taken(&self.steps);
        turn.is_caught_up = is_delivered;
        if is_delivered {
            self.linkage.knowledge.cursor = step.next_seq;
        }
        let Some(end) = end else { return };
        if let StepEnd::TurnEnded(failure) = end {
            (turn.is_finished, turn.failure) = (true, failure.or(turn.failure.take()));
        }
        // A stored position means that the thread has every earlier prompt, so none is stored if that is in doubt.
        let is_certain = is_delivered && turn.failure.is_none() && !turn.has_lost_thread;
        let position = self.steps.position().filter(|_| is_certain).cloned();
        step.send(StepUpdate::Finished { position, is_answer: turn.is_finished && turn.failure.is_none() });
        turn.step = None;
    }

    fn hand_out_results(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        if let Some((_, updates)) = turn.awaited_calls.first() {
            while let Some(nested) = self.steps.next_nested() {
                let _ = updates.send(CallUpdate::Nested(nested));
            }
        }
        turn.awaited_calls.retain(|(call_id, updates)| {
            let Some(call) = self.steps.take_result(call_id) else { return true };
            let _ = updates
                .send(CallUpdate::Finished { call: Box::new(call), value: turn.tool_values.remove(call_id) });
            false
        });
    }

    fn present_requests(&mut self) {
        let is_open =
            self.turn.as_ref().is_some_and(|turn| !turn.is_finished) && self.thread == ThreadState::Ready;
        let is_due = |pending: &mut PendingRequest| match &pending.request {
            // The person should first see what led up to a question.
            Request::Ask { call_id, .. } | Request::ReviewPlan { call_id, .. } => {
                is_open && self.steps.shows_call(call_id)
            }
            Request::Approve(_) | Request::RunTool { .. } => is_open,
            Request::Policy => true,
        };
        for pending in self.waiting_requests.extract_if(.., is_due) {
            if pending.request != Request::Policy {
                self.presented_requests.insert(pending.id);
            }
            self.effects.push(Effect::Present { pending, redactor: self.secret_filter.redactor.clone() });
        }
    }

    fn end_turn(&mut self, was_stopped: bool) {
        let turn = self.turn.take();
        if turn.is_none() {
            self.waker.turn_ended_without_a_step();
        }
        self.waiting_titles.clear();
        if was_stopped || turn.as_ref().is_some_and(|turn| !turn.is_finished) {
            self.interrupt();
        }
        if let Some(turn) = turn
            && turn.has_reached_agent
            && self.thread != ThreadState::Interrupting
        {
            self.effects.extend(self.linkage.turn_ended(turn.has_lost_thread));
        }
    }

    fn interrupt(&mut self) {
        match self.thread {
            ThreadState::Ready if self.steps.is_working() => {
                self.thread = ThreadState::Interrupting;
                self.effects.push(Effect::Interrupt);
            }
            ThreadState::Interrupting => {}
            _ => self.steps.abandon(),
        }
        if !std::mem::take(&mut self.presented_requests).is_empty() {
            self.effects.push(Effect::DismissRequests);
        }
    }

    /// An agent starts turns by itself when a background task ends. Each needs a DSH turn to show in.
    fn wake(&mut self) {
        let has_failed = self.waker.take_failure();
        let has_news = self.steps.has_backlog() || !self.waiting_requests.is_empty();
        if self.turn.is_some() || self.thread == ThreadState::Interrupting || !has_news {
            return;
        }
        if has_failed {
            // DSH will not open a turn, for example because the session is archived. Dropping a request denies it.
            self.interrupt();
            self.waiting_requests.clear();
        } else if self.waker.ask() {
            self.effects.push(Effect::Wake);
        }
    }

    fn receive(&mut self, event: Event) {
        match event {
            Event::Opened { position, held } => {
                self.note_thread_id(&position.thread_id);
                self.steps.open(position, held);
                if self.thread == ThreadState::Opening {
                    self.thread = ThreadState::Ready;
                }
            }
            Event::Persisted { thread_id } => self.effects.extend(self.linkage.persisted(&thread_id)),
            // An interrupt also reports its dropped prompts as refused. That must not fail the open step, which has
            // sent no prompts yet.
            Event::Refused { .. } if self.thread != ThreadState::Ready => {}
            Event::Refused { prompt_ids, failure } => {
                // A refused steer that DSH has yet to show does not fail the turn: it is sent again with its step.
                let is_only_a_steer = matches!(&prompt_ids[..], [id] if self.steps.is_steer(id));
                for id in &prompt_ids {
                    self.steps.forget(id);
                }
                if !is_only_a_steer {
                    self.refuse(failure, false);
                }
            }
            Event::Interrupted => {
                self.secret_filter.discard_held();
                self.steps.abandon();
                if self.thread == ThreadState::Interrupting {
                    self.thread = ThreadState::Ready;
                    self.effects.extend(self.linkage.turn_ended(false));
                }
            }
            Event::BackgroundTasks(count) => self.has_background_tasks = count > 0,
            Event::Secrets(redactor) => self.secret_filter.redactor = redactor,
            Event::Models(models) => self.effects.push(Effect::RememberModels(models)),
            // The task sends reports straight to the thread's reporter.
            Event::Report(_) => {}
            Event::Output(output) => {
                if let Output::Moved(position) = &output {
                    self.note_thread_id(&position.thread_id);
                }
                for output in self.secret_filter.pass(output) {
                    self.steps.push(output);
                }
                self.effects.extend(
                    self.secret_filter.take_newly_hidden().map(|variable| Effect::ReportSecret { variable }),
                );
            }
            Event::Request(pending) => self.waiting_requests.push(pending),
            Event::RequestEnded(id) => {
                self.waiting_requests.retain(|pending| pending.id != id);
                self.presented_requests.remove(&id);
            }
        }
    }

    fn thread_ended(&mut self, mut failure: Option<Failure>) {
        let before = std::mem::take(&mut self.thread);
        self.secret_filter.discard_held();
        let had_background_tasks = std::mem::take(&mut self.has_background_tasks);
        for reply in self.awaiting_close.drain(..) {
            let _ = reply.send(());
        }
        self.waiting_requests.clear();
        self.presented_requests.clear();
        if let Some(failure) = &mut failure {
            self.secret_filter.redactor.text(&mut failure.message);
        }
        let loses_tasks = had_background_tasks && failure.is_none() && before != ThreadState::Closing;
        self.settle_after_thread(before, failure, had_background_tasks);
        if loses_tasks && let Some(agent) = self.agent {
            let notice = format!("{} had to be restarted, which ended its background tasks.", agent.name);
            self.steps.push(Output::Notice(notice));
        }
    }

    fn settle_after_thread(
        &mut self,
        before: ThreadState,
        failure: Option<Failure>,
        had_background_tasks: bool,
    ) {
        match (before, failure) {
            (ThreadState::Opening, Some(failure)) => self.refuse(failure, true),
            (ThreadState::Ready, failure) => {
                let is_lost = failure.is_some() && (self.steps.is_working() || had_background_tasks);
                self.steps.close(failure, had_background_tasks);
                let Some(turn) = &mut self.turn else { return };
                turn.has_lost_thread |= is_lost;
                if !is_lost && let Some(open) = &mut turn.step {
                    open.delivery.take_if(|delivery| !delivery.is_taken(&self.steps));
                }
            }
            (ThreadState::Interrupting, failure) => {
                self.steps.abandon();
                self.effects.extend(self.linkage.turn_ended(failure.is_some()));
            }
            _ => self.steps.close(None, false),
        }
    }

    fn close(&mut self, reply: oneshot::Sender<()>) {
        self.close_thread();
        match self.thread {
            ThreadState::Closed => _ = reply.send(()),
            _ => self.awaiting_close.push(reply),
        }
    }

    fn close_thread(&mut self) {
        if self.thread == ThreadState::Interrupting {
            self.steps.abandon();
        }
        if !matches!(self.thread, ThreadState::Closed | ThreadState::Closing) {
            self.thread = ThreadState::Closing;
            self.effects.push(Effect::Close);
        }
    }

    fn note_thread_id(&mut self, thread_id: &str) {
        if self.thread != ThreadState::Closing
            && let Some(agent) = self.agent
        {
            self.effects.extend(self.linkage.note_thread_id(&self.id, agent.source, thread_id));
        }
    }
}
