//! Claude's frames as a sequence of steps.
//!
//! Claude runs ahead at its own pace, and starts turns by itself. So frames are translated as they come
//! ([`feed`]) and wait in a queue, from which the client takes one step at a time. A step ends with a
//! response that calls tools, or with the turn.

mod feed;
mod subagents;
mod tasks;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet, VecDeque};

use gangway_transcript::{Action, Block, Outcome, Todo, ToolCall, ToolResult, UNKNOWN_OUTCOME, Usage};

use crate::{Failure, Retry};
pub use subagents::Nested;

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    Delta(Delta),
    /// A whole block, in place of what has streamed of it.
    Block(Block),
    ResponseEnd(Option<Usage>),
    /// Something that Claude Code, not the model, tells the person.
    Notice(String),
    Retry(Retry),
    /// With a failure, the turn ends too.
    StepEnd(Option<Failure>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// A piece of the JSON of a call's input.
    Call {
        call: ToolCall,
        input: String,
    },
}

/// A place in a Claude session.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Position {
    pub session_id: String,
    pub last_message: Option<String>,
}

#[derive(Debug)]
enum Item {
    Event(Event),
    Moved(Position),
    PromptTaken(String),
    TurnEnd(Option<Failure>),
}

#[derive(Debug)]
struct Call {
    call: ToolCall,
    result: Option<ToolResult>,
    todos: Option<Vec<Todo>>,
    /// The client has asked for the result, so it shows the call.
    awaited: bool,
}

/// A call that has its result.
#[derive(Debug, PartialEq)]
pub struct Finished {
    pub name: String,
    pub action: Option<Action>,
    pub result: ToolResult,
    /// The whole to-do list, if the call changed it.
    pub todos: Option<Vec<Todo>>,
}

#[derive(Debug, Default)]
pub struct Turns {
    claude: feed::Claude,
    queue: VecDeque<Item>,
    calls: HashMap<String, Call>,
    subagents: subagents::Subagents,
    tasks: tasks::Tasks,
    /// Every prompt that was sent, and whether the client has come to where Claude took it.
    prompts: HashMap<String, bool>,
    shown: HashSet<String>,
    step_calls: HashSet<String>,
    /// How Claude's turn ended, while a question keeps the step open.
    ending: Option<Option<Failure>>,
    mid_turn: bool,
    questions: usize,
    position: Position,
}

impl Turns {
    pub(crate) fn new(position: Position) -> Self {
        Self { claude: feed::Claude::at(position.clone()), position, ..Self::default() }
    }

    /// The events of one turn, from the whole output of a process that has ended.
    pub fn replay(output: &[u8]) -> Vec<Event> {
        let mut turns = Self::default();
        turns.begin_step();
        let frames = output
            .split(|byte| *byte == b'\n')
            .filter_map(|line| gangway_transcript::json::from_slice(line).ok());
        frames.for_each(|frame| turns.feed(frame));
        turns.close(Failure::Exited { detail: "its output ended".into() });
        std::iter::from_fn(|| turns.is_mid_turn().then(|| turns.next_event())?).collect()
    }

    /// Records a prompt, unless it was sent before.
    pub(crate) fn send(&mut self, prompt: &str) -> bool {
        let is_new = !self.prompts.contains_key(prompt) && self.claude.exit.is_none();
        if is_new {
            self.prompts.insert(prompt.into(), false);
            self.claude.waiting.insert(prompt.into());
        }
        is_new
    }

    /// The process was given its one prompt at its start.
    pub(crate) fn begin_printing(&mut self) {
        (self.mid_turn, self.claude.running, self.claude.is_printing) = (true, true, true);
    }

    pub fn begin_step(&mut self) {
        self.mid_turn = true;
    }

    /// The client's turn shows this prompt, and so goes on until Claude has answered it.
    pub fn await_answer(&mut self, prompt: String) {
        self.shown.insert(prompt);
    }

    /// `None` means: wait for more frames.
    pub fn next_event(&mut self) -> Option<Event> {
        loop {
            if self.questions == 0
                && let Some(failure) = self.ending.take()
            {
                return Some(self.end_turn(failure));
            }
            let Some(item) = self.queue.pop_front() else {
                let is_over = !self.is_working() && self.questions == 0;
                if is_over && !std::mem::take(&mut self.step_calls).is_empty() {
                    return Some(Event::StepEnd(None));
                }
                return is_over.then(|| self.end_turn(self.claude.exit.clone()));
            };
            match item {
                Item::Moved(position) => self.position = position,
                Item::PromptTaken(id) => _ = self.prompts.insert(id, true),
                // One id twice in a message would make DSH's log unreadable.
                Item::Event(Event::Block(Block::ToolCall(call)))
                    if !self.step_calls.insert(call.id.clone()) => {}
                Item::Event(Event::ResponseEnd(usage)) if !self.step_calls.is_empty() => {
                    self.step_calls.clear();
                    self.queue.push_front(Item::Event(Event::StepEnd(None)));
                    return Some(Event::ResponseEnd(usage));
                }
                Item::Event(event) => {
                    self.ending = None;
                    return Some(event);
                }
                Item::TurnEnd(_) if self.owes_an_answer() => {}
                Item::TurnEnd(failure) => self.ending = Some(failure),
            }
        }
    }

    /// Where the events that were taken so far end.
    pub fn position(&self) -> &Position {
        &self.position
    }

    /// `None` means: wait for more frames.
    pub fn take_result(&mut self, call_id: &str) -> Option<Finished> {
        if self.calls.get(call_id).is_some_and(|call| call.result.is_none()) {
            return None;
        }
        let (name, action, result, todos) = (self.calls.remove(call_id))
            .map(|it| (it.call.name, it.call.action, it.result, it.todos))
            .unwrap_or_default();
        Some(Finished { name, action, result: result.unwrap_or_else(|| unknown_result(call_id)), todos })
    }

    pub fn await_result(&mut self, call_id: &str) {
        self.calls.get_mut(call_id).into_iter().for_each(|call| call.awaited = true);
    }

    /// The client has caught up with this call, if it is one of the main conversation.
    pub fn shows(&self, call_id: &str) -> bool {
        self.calls.get(call_id).is_none_or(|call| call.awaited)
    }

    /// What a subagent did next, once the client shows the call that started it.
    pub fn next_nested(&mut self) -> Option<Nested> {
        let calls = &self.calls;
        self.subagents.next(|root| calls.get(root).is_none_or(|call| call.awaited))
    }

    /// This process wrote the response with that id.
    pub fn wrote(&self, uuid: &str) -> bool {
        self.claude.responses.contains(uuid)
    }

    /// Claude is at work, and not waiting for an answer.
    pub(crate) fn awaits_claude(&self) -> bool {
        self.is_working() && self.questions == 0
    }

    /// The client has begun a turn, and not come to its end.
    pub fn is_mid_turn(&self) -> bool {
        self.mid_turn
    }

    pub fn is_working(&self) -> bool {
        self.claude.running || !self.claude.waiting.is_empty()
    }

    /// Claude has something to show or to ask that no step has taken.
    pub fn has_backlog(&self) -> bool {
        let shows = |item: &Item| matches!(item, Item::Event(_) | Item::TurnEnd(Some(_)));
        self.questions > 0 || self.queue.iter().any(shows)
    }

    /// Ending the process would lose nothing.
    pub fn is_idle(&self) -> bool {
        !(self.mid_turn || self.is_working() || self.has_backlog()) && self.claude.background_tasks == 0
    }

    pub fn exit(&self) -> Option<&Failure> {
        self.claude.exit.as_ref()
    }

    /// A question to the person keeps the turn open, since DSH can ask only inside one.
    pub fn open_question(&mut self) {
        self.questions += 1;
    }

    pub fn close_question(&mut self) {
        self.questions -= 1;
    }

    /// Drops what no step has taken. A prompt that Claude never took can then be sent again.
    pub(crate) fn abandon(&mut self) {
        for item in std::mem::take(&mut self.queue) {
            if let Item::PromptTaken(id) = item {
                self.prompts.insert(id, true);
            }
        }
        self.prompts.retain(|id, taken| *taken || self.claude.waiting.contains(id));
        self.position = self.claude.position.clone();
        self.subagents.forget(|root| self.calls.contains_key(root));
        self.calls.clear();
        self.step_calls.clear();
        self.ending = None;
        self.end_turn(None);
    }

    fn owes_an_answer(&self) -> bool {
        self.shown.iter().any(|id| self.prompts.get(id) == Some(&false))
    }

    fn end_turn(&mut self, failure: Option<Failure>) -> Event {
        self.mid_turn = false;
        self.shown.clear();
        Event::StepEnd(failure)
    }
}

fn unknown_result(call_id: &str) -> ToolResult {
    let blocks = vec![Block::Text(UNKNOWN_OUTCOME.into())];
    ToolResult { call_id: call_id.into(), blocks, outcome: Outcome::Unknown, detail: None }
}
