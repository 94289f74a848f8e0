//! DSH's agent loop, as far as a session can tell: its two queues, its steps, and what it keeps after a Stop.

use std::collections::VecDeque;
use std::ops::Range;

use gangway_agent::Output;
use gangway_dsh::ReplayState;
use gangway_transcript::Block;
use tokio::sync::mpsc::{self, UnboundedReceiver, error::TryRecvError};
use tokio::sync::oneshot;

use super::ACME;
use crate::live::session::{CallUpdate, Input, Step, StepUpdate, WakeOutcome};
use crate::wire::live::{LoggedEvent, LoggedKind, MessageSource, StepParams, UserMessage, WAKE_PREFIX};

#[derive(Debug, Clone)]
enum Logged {
    StepStart(u64),
    Prompt {
        id: String,
        is_refused: bool,
    },
    /// Each text is the id of the prompt that it answers, or says that it answers none.
    Reply {
        texts: Vec<String>,
        calls: Vec<String>,
        replay: Option<ReplayState>,
    },
    Result(String),
    TurnEnd {
        has_failed: bool,
    },
}

#[derive(Debug, Default)]
enum Phase {
    #[default]
    Idle,
    /// The step's prompts are logged, and its request has not reached the engine.
    Requesting,
    Streaming {
        updates: UnboundedReceiver<StepUpdate>,
        texts: Vec<String>,
        calls: Vec<String>,
    },
    Running(VecDeque<(String, UnboundedReceiver<CallUpdate>)>),
    Stopping(oneshot::Receiver<Option<gangway_agent::Failure>>),
}

#[derive(Debug, Default)]
pub struct Dsh {
    /// What it answers to a wake, in place of running a turn.
    pub refuses_to_wake: Option<WakeOutcome>,
    branches: usize,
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
        self.messages += 1;
        let id = uuid::Uuid::from_u128(self.messages << 8).to_string();
        self.is_awake = true;
        if !steers {
            self.next_turn.push_back(id);
            return Vec::new();
        }
        self.next_step.push(id.clone());
        vec![Input::Steer(message(&id))]
    }

    pub fn remove_steer(&mut self) -> Vec<Input> {
        self.next_step.pop().map(|message_id| Input::Withdraw { message_id }).into_iter().collect()
    }

    pub fn wake(&mut self) -> Option<WakeOutcome> {
        if let Some(outcome) = self.refuses_to_wake {
            self.has_blocked_turn = outcome == WakeOutcome::Started;
            return Some(outcome);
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

    /// False while a turn runs.
    pub fn branch(&mut self, turns_back: usize) -> bool {
        let ends = self.log.iter().enumerate().filter(|(_, event)| matches!(event, Logged::TurnEnd { .. }));
        let Some((end, _)) = ends.rev().nth(turns_back).filter(|_| !self.is_in_turn()) else { return false };
        let log = self.log[..=end].to_vec();
        *self = Self { log, branches: self.branches + 1, messages: self.messages, ..Self::default() };
        true
    }

    pub fn advance(&mut self) -> Vec<Input> {
        match std::mem::take(&mut self.phase) {
            Phase::Idle if std::mem::take(&mut self.has_blocked_turn) => {
                return vec![Input::TurnEnded { was_stopped: false }];
            }
            Phase::Idle if self.is_awake && !(self.next_turn.is_empty() && self.next_step.is_empty()) => {
                self.step = 0;
                self.next_step.extend(self.next_turn.pop_front());
                self.begin_step();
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
        self.phase = Phase::Requesting;
    }

    fn request(&mut self) -> Input {
        let state =
            |event: &Logged| if let Logged::Reply { replay, .. } = event { replay.clone() } else { None };
        let recent_from = self.log.iter().rposition(|event| state(event).is_some()).map_or(0, |at| at + 1);
        let describe = |(seq, event): (u64, &Logged)| {
            let kind = match event.clone() {
                Logged::StepStart(step) => LoggedKind::StepStart { step },
                Logged::Prompt { id, .. } => LoggedKind::Prompt { message: message(&id) },
                Logged::Reply { texts, calls, .. } => LoggedKind::Reply {
                    provider: ACME.id.into(),
                    is_empty: texts.is_empty() && calls.is_empty(),
                },
                Logged::Result(call_id) => LoggedKind::Result { call_id },
                Logged::TurnEnd { has_failed } => LoggedKind::TurnEnd { has_failed },
            };
            LoggedEvent { seq, kind }
        };
        let params = StepParams {
            session_id: self.session_id(),
            replay: self.log.iter().rev().find_map(state),
            recent: (0..).zip(&self.log).skip(recent_from).map(describe).collect(),
            recent_from: recent_from as u64,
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
        mut texts: Vec<String>,
        mut calls: Vec<String>,
    ) -> Vec<Input> {
        let position = loop {
            match updates.try_recv() {
                Ok(StepUpdate::Output(Output::Block { block: Block::Text(text), .. })) => texts.push(text),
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
        let (agent, session_id) = (ACME.source.into(), self.session_id());
        let replay = position.map(|it| ReplayState {
            agent,
            thread_id: it.thread_id,
            last_message: it.last_message,
            session_id,
        });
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

    fn reply(&mut self, texts: Vec<String>, calls: Vec<String>, replay: Option<ReplayState>) {
        for text in &texts {
            assert!(
                !self.next_step.contains(text) && !self.next_turn.contains(text),
                "an answer precedes its prompt"
            );
        }
        self.log.push(Logged::Reply { texts, calls, replay });
    }

    fn refuse(&mut self) -> Vec<Input> {
        for event in self.log.iter_mut().rev() {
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

    pub fn prompts_in(&self, events: Range<u64>) -> impl Iterator<Item = (&String, bool)> {
        self.log[events.start as usize..events.end as usize].iter().filter_map(|event| match event {
            Logged::Prompt { id, is_refused } if !id.starts_with(WAKE_PREFIX) => Some((id, *is_refused)),
            _ => None,
        })
    }

    /// The prompts that the chat shows, without those that the person was told to send again.
    pub fn accepted_prompts(&self) -> Vec<String> {
        self.prompts_in(0..self.log.len() as u64)
            .filter(|(_, is_refused)| !is_refused)
            .map(|(id, _)| id.clone())
            .collect()
    }

    pub fn has_answered_last_prompt(&self) -> bool {
        let last = self.accepted_prompts().pop().unwrap_or_default();
        self.log.iter().any(|event| matches!(event, Logged::Reply { texts, .. } if texts.contains(&last)))
    }
}

fn message(id: &str) -> UserMessage {
    UserMessage { id: id.into(), source: MessageSource { kind: "user".into() }, content: Vec::new() }
}
