//! What a running thread reports.

use std::sync::Arc;

use gangway_transcript::{Action, Block, Outcome, Redactor, Todo, ToolCall, ToolResult, Usage};

use crate::{Failure, Model, PendingRequest, Position, Report};

pub enum Event {
    /// The thread now accepts commands. `held` lists those of
    /// [`Opening::unconfirmed`](crate::Opening::unconfirmed) that it already has.
    Opened {
        position: Position,
        held: Vec<String>,
    },
    /// The agent's store now holds this thread. Until then it cannot be resumed.
    Persisted {
        thread_id: String,
    },
    /// A submission or a steer, with these prompts, did not reach the agent. The thread is as it was.
    Refused {
        prompt_ids: Vec<String>,
        failure: Failure,
    },
    /// The interrupt is complete: no more output of the interrupted turn follows.
    Interrupted,
    /// How many tasks run between turns. A thread that has any is not closed for being idle.
    BackgroundTasks(usize),
    /// A new redactor, in place of the previous one. The driver supplies it because only the driver knows its
    /// agent's environment.
    Secrets(Arc<Redactor>),
    /// The available models, from an agent that lists them only in a running thread.
    Models(Vec<Model>),
    Report(Report),
    Output(Output),
    Request(PendingRequest),
    /// The request with this id was answered, or the agent withdrew it.
    RequestEnded(u64),
}

/// The conversation as it happens. A turn may begin without a prompt, as when a background task ends.
#[derive(Debug, Clone, PartialEq)]
pub enum Output {
    /// The agent has this prompt in its context, and what follows may answer it.
    PromptTaken(String),
    TurnStart,
    /// The thread's new position, which follows all output so far. A different `thread_id` means that the
    /// agent has started a new thread.
    Moved(Position),
    Delta(Delta),
    /// A whole block, in place of what has streamed of it. `id` is for [`Self::Retract`].
    Block {
        id: Option<String>,
        block: Block,
    },
    /// The current block is complete as streamed.
    EndBlock,
    /// Discards what has streamed of the current block.
    AbandonBlock,
    /// Discards the blocks with these ids.
    Retract(Vec<String>),
    /// The token counts of one response. They may come at any time, even after the response's calls have returned.
    Usage(Usage),
    /// No more calls will come until the calls so far have run. For an agent that does not mark the end of a
    /// response, the driver sends this after every call.
    CallsComplete,
    /// A call's result. It may precede [`Self::CallsComplete`], and may follow the end of its turn.
    Result(CallResult),
    Nested(Nested),
    /// Something that the agent, not its model, tells the person.
    Notice(String),
    Retry(Retry),
    /// The size of the current model's context, in tokens.
    ContextWindow(u64),
    /// The person chose this model and effort with one of the agent's own commands.
    ModelChosen {
        model: String,
        effort: Option<String>,
    },
    TurnEnd(Option<Failure>),
}

impl Output {
    pub fn block(block: Block) -> Self {
        Self::Block { id: None, block }
    }

    /// Reports the context's current size when there is no response to carry it, as after a compaction.
    pub fn context_size(tokens: u64) -> Self {
        Self::Usage(Usage { input: tokens, ..Usage::default() })
    }

    /// A call that is a step of its own.
    pub fn lone_call(call: ToolCall) -> [Self; 2] {
        [Self::block(Block::ToolCall(call)), Self::CallsComplete]
    }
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

#[derive(Debug, Clone, PartialEq)]
pub struct CallResult {
    pub result: ToolResult,
    /// The whole to-do list, if the call changed it.
    pub todos: Option<Vec<Todo>>,
    pub enters_plan_mode: bool,
}

impl CallResult {
    /// Wraps `result`, with the new to-do list if `call` set one and succeeded.
    pub fn of(call: &ToolCall, result: ToolResult) -> Self {
        let todos = match &call.action {
            Some(Action::Todos(todos)) if result.outcome == Outcome::Success => Some(todos.clone()),
            _ => None,
        };
        Self { todos, ..result.into() }
    }
}

impl From<ToolResult> for CallResult {
    fn from(result: ToolResult) -> Self {
        Self { result, todos: None, enters_plan_mode: false }
    }
}

/// What a subagent does. `root` is the call of the main conversation that it descends from.
#[derive(Debug, Clone, PartialEq)]
pub enum Nested {
    Call { root: String, parent: String, call: ToolCall },
    Result { root: String, action: Option<Action>, result: ToolResult },
}

impl Nested {
    pub fn root(&self) -> &str {
        let (Self::Call { root, .. } | Self::Result { root, .. }) = self;
        root
    }
}

/// A request to the model failed, and the agent will send it again.
#[derive(Debug, Clone, PartialEq)]
pub struct Retry {
    /// Counts from 1.
    pub attempt: u32,
    pub max_retries: u32,
    pub delay_ms: f64,
    pub cause: Failure,
}
