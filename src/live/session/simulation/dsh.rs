//! DSH's agent loop, as far as a session can tell: its two queues, its steps, and what it keeps after a Stop.

use std::collections::VecDeque;

use gangway_agent::Output;
use gangway_dsh::ReplayState;
use gangway_transcript::Block;
use tokio::sync::mpsc::{self, UnboundedReceiver, error::TryRecvError};
use tokio::sync::oneshot;

use super::{ACME, OTHER_PROVIDER};
use crate::live::session::{CallUpdate, Input, Step, StepUpdate, WakeOutcome};
use crate::wire::live::{LoggedEvent, LoggedKind, MessageSource, StepParams, UserMessage, WAKE_PREFIX};

#[derive(Debug, Clone)]
enum Logged {
    StepStart(u64),
    Prompt { id: String, is_refused: bool },
    Route(&'static str),
    Reply { provider: &'static str, texts: Vec<Text>, calls: Vec<String>, replay: Option<ReplayState> },
    Result(String),
    TurnEnd { has_failed: bool },
}

#[derive(Debug, Clone)]
struct Text {
    id: String,
    /// The id of the prompt that this text answers, or a label such as "the task" if it answers none.
    answers: String,
}

#[derive(Debug, Default)]
enum Phase {
    #[default]
    Idle,
    /// The step's prompts are logged, and its request has not reached the engine.
    Requesting,
    Streaming {
        updates: UnboundedReceiver<StepUpdate>,
        texts: Vec<Text>,
        calls: Vec<String>,
    },
    Running(VecDeque<(String, UnboundedReceiver<CallUpdate>)>),
    Stopping(oneshot::Receiver<Option<gangway_agent::Failure>>),
}

#[derive(Debug, Default)]
pub struct Dsh {
    /// If set, DSH answers a wake with this outcome instead of running a turn.
    pub refuses_to_wake: Option<WakeOutcome>,
    /// The picker names the other agent, which answers from the next turn on.
    pub has_picked_other: bool,
    pub other_fails_next: bool,
    is_with_other: bool,
    branches: usize,
    inherited: u64,
    log: Vec<Logged>,
    phase: Phase,
    step: u64,
    next_turn: VecDeque<String>,
    next_step: Vec<String>,
    is_awake: bool,
    owes_busy_answer: bool,
    has_blocked_turn: bool,
    messages: u128,
}

impl Dsh {
    pub fn session_id(&self) -> String {
        format!("session-{}", self.branches)
    }

    pub fn is_in_turn(&self) -> bool {
        !matches!(self.phase, Phase::Idle)
    }

    pub fn is_resting(&self) -> bool {
        !(self.is_in_turn() || self.is_awake || self.owes_busy_answer || self.has_blocked_turn)
    }

    pub fn prompt(&mut self, steers: bool) -> Vec<Input> {
        let id = self.new_id();
        self.is_awake = true;
        if !steers || self.has_picked_other || self.is_with_other {
            self.next_turn.push_back(id);
            return Vec::new();
        }
        self.next_step.push(id.clone());
        vec![Input::Steer(message(&id))]
    }

    fn new_id(&mut self) -> String {
        self.messages += 1;
        uuid::Uuid::from_u128(self.messages << 8).to_string()
    }

    /// Logs a turn that was made in the terminal of `thread_id`, and returns the ids of its prompt and its reply.
    pub fn take_in(&mut self, thread_id: &str) -> [String; 2] {
        let [prompt, reply] = [(); 2].map(|()| gangway_dsh::message_id("", &self.new_id()).to_string());
        let mut since_replay = self.log.iter().rev().take_while(|event| replay_of(event).is_none());
        let is_behind =
            since_replay.any(|event| matches!(event, Logged::Prompt { .. } | Logged::Reply { .. }));
        let replay = (!is_behind).then(|| self.replay_state(thread_id.into(), Some(reply.clone())));
        let texts = vec![Text { id: reply.clone(), answers: prompt.clone() }];
        self.log.extend([
            Logged::StepStart(1),
            Logged::Prompt { id: prompt.clone(), is_refused: false },
            Logged::Reply { provider: ACME.id, texts, calls: Vec::new(), replay },
            Logged::TurnEnd { has_failed: false },
        ]);
        [prompt, reply]
    }

    fn replay_state(&self, thread_id: String, last_message: Option<String>) -> ReplayState {
        ReplayState { agent: ACME.source.into(), thread_id, last_message, session_id: self.session_id() }
    }

    pub fn remove_steer(&mut self) -> Vec<Input> {
        self.next_step.pop().map(|message_id| Input::Withdraw { message_id }).into_iter().collect()
    }

    pub fn wake(&mut self) -> Option<WakeOutcome> {
        if let Some(outcome) = self.refuses_to_wake {
            self.has_blocked_turn = outcome == WakeOutcome::Started;
            return Some(outcome);
        }
        if self.is_with_other {
            return Some(WakeOutcome::Failed);
        }
        if self.is_in_turn() || self.is_awake {
            self.owes_busy_answer = true;
            return None;
        }
        self.next_turn.push_back(format!("{WAKE_PREFIX}{}", self.log.len()));
        self.is_awake = true;
        Some(WakeOutcome::Started)
    }

    pub fn stop(&mut self) -> Vec<Input> {
        match std::mem::take(&mut self.phase) {
            Phase::Idle => return Vec::new(),
            Phase::Streaming { texts, .. } if !texts.is_empty() => self.reply(texts, Vec::new(), None),
            Phase::Running(calls) => self.log.extend(calls.into_iter().map(|(id, _)| Logged::Result(id))),
            _ => {}
        }
        self.is_awake = false;
        self.end_turn(false, true)
    }

    /// Returns false if a turn is running, or if the log has too few turns.
    pub fn branch(&mut self, turns_back: usize) -> bool {
        let ends = self.log.iter().enumerate().filter(|(_, event)| matches!(event, Logged::TurnEnd { .. }));
        let Some((end, _)) = ends.rev().nth(turns_back).filter(|_| !self.is_in_turn()) else { return false };
        let log = self.log[..=end].to_vec();
        let (inherited, branches) = (log.len() as u64, self.branches + 1);
        *self = Self { log, inherited, branches, messages: self.messages, ..Self::default() };
        true
    }

    pub fn advance(&mut self) -> Vec<Input> {
        match std::mem::take(&mut self.phase) {
            Phase::Idle if std::mem::take(&mut self.has_blocked_turn) => {
                return vec![Input::TurnEnded { was_stopped: false }];
            }
            Phase::Idle if self.is_awake && !(self.next_turn.is_empty() && self.next_step.is_empty()) => {
                // A wake opens its turn at once, before any pick.
                let is_wake = self.next_turn.front().is_some_and(|id| id.starts_with(WAKE_PREFIX));
                (self.step, self.is_with_other) = (0, self.has_picked_other && !is_wake);
                self.next_step.extend(self.next_turn.pop_front());
                self.begin_step();
                if self.is_with_other {
                    self.let_other_answer();
                }
            }
            Phase::Idle => {
                self.is_awake = false;
                return std::mem::take(&mut self.owes_busy_answer)
                    .then_some(Input::Woken(WakeOutcome::WasBusy))
                    .into_iter()
                    .collect();
            }
            Phase::Requesting => return vec![self.request()],
            Phase::Streaming { updates, texts, calls } => return self.stream(updates, texts, calls),
            Phase::Running(mut calls) => {
                calls.retain_mut(|(id, result)| {
                    let is_waiting = result.try_recv().is_err_and(|error| error == TryRecvError::Empty);
                    self.log.extend((!is_waiting).then(|| Logged::Result(id.clone())));
                    is_waiting
                });
                match calls.is_empty() {
                    true => self.begin_step(),
                    false => self.phase = Phase::Running(calls),
                }
            }
            Phase::Stopping(mut failure) => match failure.try_recv().expect("it is answered at once") {
                None if !self.next_step.is_empty() => self.begin_step(),
                failure => return self.end_turn(failure.is_some(), false),
            },
        }
        Vec::new()
    }

    fn begin_step(&mut self) {
        self.step += 1;
        self.log.push(Logged::StepStart(self.step));
        self.log.extend(self.next_step.drain(..).map(|id| Logged::Prompt { id, is_refused: false }));
        self.log.push(Logged::Route(if self.is_with_other { OTHER_PROVIDER } else { ACME.id }));
        self.phase = Phase::Requesting;
    }

    fn let_other_answer(&mut self) {
        let has_failed = std::mem::take(&mut self.other_fails_next);
        if !has_failed {
            let texts = vec![Text { id: self.new_id(), answers: "the other's prompt".into() }];
            self.log.push(Logged::Reply { provider: OTHER_PROVIDER, texts, calls: Vec::new(), replay: None });
        }
        self.phase = Phase::Idle;
        self.end_turn(has_failed, false);
    }

    fn request(&mut self) -> Input {
        let recent_from =
            self.log.iter().rposition(|event| replay_of(event).is_some()).map_or(0, |at| at + 1);
        let describe = |(seq, event): (u64, &Logged)| {
            let kind = match event.clone() {
                Logged::StepStart(step) => LoggedKind::StepStart { step },
                Logged::Prompt { id, .. } => LoggedKind::Prompt { message: message(&id) },
                Logged::Route(provider) => LoggedKind::Route { provider: provider.into() },
                Logged::Reply { provider, texts, calls, .. } => LoggedKind::Reply {
                    id: texts.first().map(|text| text.id.clone()).unwrap_or_default(),
                    provider: provider.into(),
                    is_empty: texts.is_empty() && calls.is_empty(),
                },
                Logged::Result(call_id) => LoggedKind::Result { call_id },
                Logged::TurnEnd { has_failed } => LoggedKind::TurnEnd { has_failed },
            };
            LoggedEvent { seq, kind }
        };
        let params = StepParams {
            session_id: self.session_id(),
            replay: self.log.iter().rev().find_map(replay_of),
            recent: (0..).zip(&self.log).skip(recent_from).map(describe).collect(),
            recent_from: recent_from as u64,
            inherited: self.inherited,
            steers: self.next_step.iter().map(|id| message(id)).collect(),
            ..StepParams::default()
        };
        let (step, updates) = Step::new(&ACME, params);
        self.phase = Phase::Streaming { updates, texts: Vec::new(), calls: Vec::new() };
        Input::Step(Box::new(step))
    }

    fn stream(
        &mut self,
        mut updates: UnboundedReceiver<StepUpdate>,
        mut texts: Vec<Text>,
        mut calls: Vec<String>,
    ) -> Vec<Input> {
        let position = loop {
            match updates.try_recv() {
                Ok(StepUpdate::Output(Output::Block { block: Block::Text(answers), id })) => {
                    texts.push(Text { id: id.unwrap_or_default(), answers })
                }
                Ok(StepUpdate::Output(Output::Block { block: Block::ToolCall(call), .. })) => {
                    assert!(
                        !calls.contains(&call.id),
                        "one call twice in a message makes the log unreadable"
                    );
                    calls.push(call.id);
                }
                Ok(StepUpdate::Output(_)) => {}
                Ok(StepUpdate::Finished { position, .. }) => break position,
                Ok(StepUpdate::Refused { .. }) if texts.is_empty() && calls.is_empty() => {
                    return self.refuse();
                }
                Ok(StepUpdate::Refused { .. }) => break None,
                Err(TryRecvError::Disconnected) => {
                    calls.clear();
                    break None;
                }
                Err(TryRecvError::Empty) => {
                    self.phase = Phase::Streaming { updates, texts, calls };
                    return Vec::new();
                }
            }
        };
        let replay = position.map(|it| self.replay_state(it.thread_id, it.last_message));
        self.reply(texts, calls.clone(), replay);
        if !calls.is_empty() {
            let waits = calls.into_iter().map(|call_id| {
                let (updates, result) = mpsc::unbounded_channel();
                ((call_id.clone(), result), Input::AwaitResult { call_id, updates })
            });
            let (running, inputs) = waits.unzip();
            self.phase = Phase::Running(running);
            return inputs;
        }
        if !self.next_step.is_empty() {
            self.begin_step();
            return Vec::new();
        }
        let (reply, failure) = oneshot::channel();
        self.phase = Phase::Stopping(failure);
        vec![Input::TurnStopping(reply)]
    }

    fn reply(&mut self, texts: Vec<Text>, calls: Vec<String>, replay: Option<ReplayState>) {
        for Text { answers: text, .. } in &texts {
            assert!(
                !self.next_step.contains(text) && !self.next_turn.contains(text),
                "an answer precedes its prompt"
            );
        }
        self.log.push(Logged::Reply { provider: ACME.id, texts, calls, replay });
    }

    fn refuse(&mut self) -> Vec<Input> {
        for event in self.log.iter_mut().rev().skip(1) {
            let Logged::Prompt { is_refused, .. } = event else { break };
            *is_refused = true;
        }
        self.end_turn(true, false)
    }

    fn end_turn(&mut self, has_failed: bool, was_stopped: bool) -> Vec<Input> {
        self.log.push(Logged::TurnEnd { has_failed });
        self.is_awake &= !has_failed;
        vec![Input::TurnEnded { was_stopped }]
    }

    /// The ids of the prompts and the texts of one event.
    pub fn messages_at(&self, seq: u64) -> Vec<String> {
        match &self.log[seq as usize] {
            Logged::Prompt { id, .. } if !id.starts_with(WAKE_PREFIX) => vec![id.clone()],
            Logged::Reply { texts, .. } => texts.iter().map(|text| text.id.clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// What the thread must have been told: the other agent's replies, and every prompt but those that the person
    /// was told to send again.
    pub fn owed_messages(&self) -> Vec<String> {
        let is_owed = |event: &Logged| {
            matches!(
                event,
                Logged::Prompt { is_refused: false, .. } | Logged::Reply { provider: OTHER_PROVIDER, .. }
            )
        };
        (0..)
            .zip(&self.log)
            .filter(|(_, event)| is_owed(event))
            .flat_map(|(seq, _)| self.messages_at(seq))
            .collect()
    }

    pub fn has_answered_last_prompt(&self) -> bool {
        let last = self.owed_messages().pop().unwrap_or_default();
        let answers = |texts: &[Text]| texts.iter().any(|text| text.answers == last);
        self.log.iter().any(|event| matches!(event, Logged::Reply { texts, .. } if answers(texts)))
    }
}

fn replay_of(event: &Logged) -> Option<ReplayState> {
    if let Logged::Reply { replay, .. } = event { replay.clone() } else { None }
}

fn message(id: &str) -> UserMessage {
    UserMessage { id: id.into(), source: MessageSource { kind: "user".into() }, content: Vec::new() }
}
