//! A driver whose agent names its own threads, stores nothing until it has replied, and can die at any point.

use std::collections::{HashMap, VecDeque};

use gangway_agent::{
    Approval, Event, Mark, Opening, Output, PendingRequest, Position, Request, Response, Start,
};
use gangway_transcript::{Block, Outcome, ToolCall, ToolResult};
use tokio::sync::oneshot::{self, error::TryRecvError};

use super::{ACME, Action, Dsh};
use crate::live::session::{Effect, Input, Outgoing, OutgoingContent};

/// A prompt or a response in a thread.
#[derive(Clone)]
struct Record {
    id: String,
    /// The DSH messages that the record holds: one for a prompt or a response, any number for a history.
    messages: Vec<String>,
}

type OpenRequest = (u64, oneshot::Receiver<Response>);

enum Order {
    Open(Opening),
    Prompts(Vec<Record>),
    Withdraw(String),
    Interrupt,
    Close,
}

#[derive(Default)]
struct Thread {
    id: String,
    records: Vec<Record>,
    queued: Vec<Record>,
    /// The prompt or background task that the running turn answers.
    answering: Option<String>,
    /// The running call's id, and its approval request if it has one.
    call: Option<(String, Option<OpenRequest>)>,
}

#[derive(Default)]
pub struct Agent {
    pub approved_calls: usize,
    store: HashMap<String, Vec<Record>>,
    thread: Option<Thread>,
    orders: VecDeque<Order>,
    events: Vec<Input>,
    next_call_asks: Option<bool>,
    fails_next_open: bool,
    is_stale: bool,
    ids: u64,
}

impl Agent {
    pub fn has_thread(&self, id: &str) -> bool {
        self.store.contains_key(id)
    }

    pub fn messages_of(&self, thread_id: &str) -> Vec<String> {
        self.store[thread_id].iter().flat_map(|record| record.messages.clone()).collect()
    }

    pub fn is_resting(&self) -> bool {
        self.orders.is_empty()
            && self.thread.as_ref().is_none_or(|it| it.answering.is_none() && it.queued.is_empty())
    }

    /// Adds a turn that was made in a terminal.
    pub fn add_outside_turn(&mut self, thread_id: &str, ids: [String; 2]) {
        let records = ids.map(|id| Record { messages: vec![id.clone()], id });
        self.store.entry(thread_id.into()).or_default().extend(records.clone());
        if let Some(thread) = self.thread.as_mut().filter(|it| it.id == thread_id) {
            thread.records.extend(records);
        }
    }

    pub fn lose_store(&mut self) {
        self.store.clear();
    }

    pub fn mend(&mut self) {
        self.fails_next_open = false;
    }

    pub fn command(&mut self, effect: Effect, dsh: &Dsh) {
        let record = |Outgoing { id, content }| match content {
            OutgoingContent::History { events, except } => {
                let told = events.filter(|seq| except.iter().all(|it| !it.contains(seq)));
                Record { id, messages: told.flat_map(|seq| dsh.messages_at(seq)).collect() }
            }
            _ => Record { messages: vec![id.clone()], id },
        };
        let order = match effect {
            Effect::Open { opening, .. } => {
                assert!(self.thread.is_none(), "a session has one thread at a time");
                self.orders.clear();
                Order::Open(opening)
            }
            Effect::Submit { prompts, .. } => Order::Prompts(prompts.into_iter().map(record).collect()),
            Effect::Steer(steer) => Order::Prompts(vec![record(steer)]),
            Effect::Withdraw { prompt_id } => Order::Withdraw(prompt_id),
            Effect::Interrupt => Order::Interrupt,
            _ => Order::Close,
        };
        self.orders.push_back(order);
    }

    pub fn act(&mut self, action: Action) -> Vec<Input> {
        match action {
            Action::Call { asks } => self.next_call_asks = Some(asks),
            Action::FailNextOpen => self.fails_next_open = true,
            Action::NeedFreshProcess => self.is_stale = true,
            Action::Crash => {
                let is_opening = matches!(self.orders.front(), Some(Order::Open(_)));
                self.orders.clear();
                if self.thread.take().is_some() || is_opening {
                    self.events.push(Input::ThreadEnded(Some(ACME.failure("EXITED", "It crashed."))));
                }
            }
            Action::FinishBackgroundTask => {
                if let Some(thread) =
                    self.thread.as_mut().filter(|it| it.answering.is_none() && !it.records.is_empty())
                {
                    thread.answering = Some("the task".into());
                    self.output(Output::TurnStart);
                }
            }
            _ => match (self.orders.pop_front(), self.thread.take()) {
                (Some(Order::Open(opening)), _) => self.open(opening),
                (Some(order), Some(thread)) => self.obey(order, thread),
                (None, Some(thread)) => self.work(thread),
                (_, None) => {}
            },
        }
        std::mem::take(&mut self.events)
    }

    fn open(&mut self, Opening { start, unconfirmed, .. }: Opening) {
        if std::mem::take(&mut self.fails_next_open) {
            return self
                .events
                .push(Input::ThreadEnded(Some(ACME.failure("START_FAILED", "It did not start."))));
        }
        let stored = |position: &Position| {
            self.store.get(&position.thread_id).expect("only a stored thread is named").clone()
        };
        let (id, records) = match &start {
            Start::New => (None, Vec::new()),
            Start::Resume(position) => (Some(position.thread_id.clone()), stored(position)),
            Start::Fork { parent, then } => {
                let mut records = stored(parent);
                let is_shown = |it: &Record| {
                    Some(&it.id) == parent.last_message.as_ref()
                        || then.contains(&Mark::Prompt { id: it.id.clone() })
                };
                records.truncate(records.iter().rposition(is_shown).expect("the position is stored") + 1);
                (None, records)
            }
        };
        let held =
            unconfirmed.into_iter().filter(|id| records.iter().any(|record| record.id == *id)).collect();
        let thread = Thread { id: id.unwrap_or_else(|| self.new_id()), records, ..Thread::default() };

        let last_message = match start {
            Start::New => None,
            Start::Resume(position) => position.last_message,
            Start::Fork { .. } => thread.records.last().map(|record| record.id.clone()),
        };
        let position = Position { thread_id: thread.id.clone(), last_message };
        self.events.push(Input::Agent(Event::Opened { position, held }));
        (self.thread, self.is_stale) = (Some(thread), false);
    }

    fn obey(&mut self, order: Order, mut thread: Thread) {
        match order {
            Order::Prompts(prompts)
                if !(self.is_stale
                    && !prompts.is_empty()
                    && thread.answering.is_none()
                    && thread.queued.is_empty()) =>
            {
                thread.queued.extend(prompts);
            }
            Order::Withdraw(id) => thread.queued.retain(|record| record.id != id),
            Order::Interrupt => {
                thread.queued.clear();
                if let Some((_, Some((request, _)))) = thread.call.take() {
                    self.events.push(Input::Agent(Event::RequestEnded(request)));
                }
                if thread.answering.is_some() {
                    self.end_turn(&mut thread);
                }
                self.events.push(Input::Agent(Event::Interrupted));
            }
            Order::Prompts(_) | Order::Open(_) | Order::Close => {
                return self.events.push(Input::ThreadEnded(None));
            }
        }
        self.thread = Some(thread);
    }

    fn work(&mut self, mut thread: Thread) {
        if let Some((call_id, mut approval)) = thread.call.take() {
            match approval.as_mut().map(|(id, verdict)| (*id, verdict.try_recv())) {
                Some((_, Err(TryRecvError::Empty))) => thread.call = Some((call_id, approval)),
                answered => {
                    self.approved_calls += usize::from(matches!(answered, Some((_, Ok(_)))));
                    self.events.extend(answered.map(|(id, _)| Input::Agent(Event::RequestEnded(id))));
                    self.output(Output::Result(
                        ToolResult { call_id, blocks: Vec::new(), outcome: Outcome::Success, detail: None }
                            .into(),
                    ));
                    self.take_prompts(&mut thread);
                }
            }
        } else if let Some(prompt) = thread.answering.clone() {
            self.respond(&mut thread, prompt);
        } else {
            self.take_prompts(&mut thread);
        }
        self.thread = Some(thread);
    }

    fn take_prompts(&mut self, thread: &mut Thread) {
        for record in std::mem::take(&mut thread.queued) {
            self.output(Output::PromptTaken(record.id.clone()));
            thread.answering = Some(record.id.clone());
            thread.records.push(record);
        }
    }

    fn respond(&mut self, thread: &mut Thread, prompt: String) {
        let id = self.new_id();
        thread.records.push(Record { id: id.clone(), messages: vec![id.clone()] });
        self.store.insert(thread.id.clone(), thread.records.clone());
        self.output(Output::Moved(Position { thread_id: thread.id.clone(), last_message: Some(id.clone()) }));
        self.output(Output::Block { id: Some(id.clone()), block: Block::Text(prompt) });
        let Some(asks) = self.next_call_asks.take() else { return self.end_turn(thread) };
        let call = ToolCall { id: id.clone(), name: "shell".into(), arguments: ().into(), action: None };
        self.output(Output::Block { id: None, block: Block::ToolCall(call) });
        self.output(Output::CallsComplete);
        let approval = asks.then(|| {
            let (reply, verdict) = oneshot::channel();
            let request = Request::Approve(Approval { call_id: id.clone(), ..Approval::default() }.into());
            self.events.push(Input::Agent(Event::Request(PendingRequest { id: self.ids, request, reply })));
            (self.ids, verdict)
        });
        thread.call = Some((id, approval));
    }

    fn end_turn(&mut self, thread: &mut Thread) {
        thread.answering = None;
        self.store.insert(thread.id.clone(), thread.records.clone());
        self.events.push(Input::Agent(Event::Persisted { thread_id: thread.id.clone() }));
        self.output(Output::TurnEnd(None));
    }

    fn output(&mut self, output: Output) {
        self.events.push(Input::Agent(Event::Output(output)));
    }

    fn new_id(&mut self) -> String {
        self.ids += 1;
        format!("id-{}", self.ids)
    }
}
