//! What goes into a session, and what comes out.

use std::path::PathBuf;
use std::sync::Arc;

use gangway_agent::{
    AgentInfo, Event, Failure, FinishedCall, HostTool, Model, Nested, Opening, Output, PendingRequest,
    Position, Settings,
};
use gangway_dsh::ReplayState;
use gangway_transcript::Redactor;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::{DoubtfulPrompt, Outgoing, WakeOutcome};
use crate::state::ThreadLink;
use crate::wire::live::{LoggedEvent, LoggedKind, StepParams, UserMessage};

/// DSH's tools that are of no use to an agent: it leaves plan mode by its own means, `run_code` is DSH's way to call
/// its other tools, and `working_directory` moves only DSH's own shell.
const TOOLS_NOT_OFFERED: [&str; 3] = ["exit_plan_mode", "run_code", "working_directory"];

pub enum Input {
    Step(Box<Step>),
    /// DSH shows this call, and waits for its result.
    AwaitResult {
        call_id: String,
        updates: mpsc::UnboundedSender<CallUpdate>,
    },
    /// A message has joined the queue for DSH's next step.
    Steer(UserMessage),
    /// The person removed or edited a queued message.
    Withdraw {
        message_id: String,
    },
    StopTask {
        task_id: String,
    },
    /// The turn is about to end. The reply is its failure, if any.
    TurnStopping(oneshot::Sender<Option<Failure>>),
    TurnEnded {
        was_stopped: bool,
    },
    Title {
        text: String,
        reply: oneshot::Sender<String>,
    },
    /// Answered once the session has shown and recorded all that its thread has done.
    AwaitRest(oneshot::Sender<()>),
    /// Answered once the thread is closed. The reply is dropped if the thread is busy.
    CloseIfIdle(oneshot::Sender<()>),
    Close(oneshot::Sender<()>),

    Agent(Event),
    /// The driver has returned. No event follows.
    ThreadEnded(Option<Failure>),
    /// What one of DSH's own tools returned for a call.
    ToolValue {
        call_id: String,
        value: Value,
    },
    Woken(WakeOutcome),
}

pub enum Effect {
    Open {
        opening: Opening,
        doubtful: Vec<DoubtfulPrompt>,
    },
    Submit {
        settings: Settings,
        prompts: Vec<Outgoing>,
    },
    Steer(Outgoing),
    Withdraw {
        prompt_id: String,
    },
    Interrupt,
    StopTask {
        task_id: String,
    },
    Title {
        text: String,
        reply: oneshot::Sender<String>,
    },
    Close,

    /// Passes an agent's request on to DSH or to the person.
    Present {
        pending: PendingRequest,
        redactor: Arc<Redactor>,
    },
    /// Cancels every request that is being presented. The agent sees each as denied.
    DismissRequests,
    /// Tells the person that this variable's value was redacted from a tool's output.
    ReportSecret {
        variable: String,
    },
    /// Asks DSH for a turn.
    Wake,
    RememberModels(Vec<Model>),
    /// Answers an [`Input::AwaitRest`]. It is an effect so that the link is stored before the answer goes out.
    ReportRest(oneshot::Sender<()>),

    /// The session has a new thread.
    Link(ThreadLink),
    /// `has_run` means that the thread's latest messages came through DSH.
    UpdateLink {
        link: ThreadLink,
        has_run: bool,
    },
}

/// DSH's request for the next response.
pub struct Step {
    pub session_id: String,
    pub agent: &'static AgentInfo,
    pub cwd: PathBuf,
    pub settings: Settings,
    pub is_first: bool,
    /// The session's thread with this agent. The task looks it up for a turn's first step.
    pub link: Option<ThreadLink>,
    /// This agent's latest replay state in the log.
    pub replay: Option<ReplayState>,
    /// The log's events after that replay state. They start at the event `recent_from`.
    pub recent: Vec<LoggedEvent>,
    pub recent_from: u64,
    /// How many events a branch has from its parent.
    pub inherited: u64,
    /// The sequence number of the log's next event.
    pub next_seq: u64,
    /// The messages that already wait for the step after this one.
    pub steers: Vec<UserMessage>,
    updates: mpsc::UnboundedSender<StepUpdate>,
}

#[derive(Debug)]
pub enum StepUpdate {
    Output(Output),
    /// `position` is to be stored with the step. `is_answer` marks the last step of a turn that succeeded.
    Finished {
        position: Option<Position>,
        is_answer: bool,
    },
    Refused {
        failure: Failure,
        is_at_start: bool,
    },
}

#[derive(Debug)]
pub enum CallUpdate {
    Nested(Nested),
    Finished { call: Box<FinishedCall>, value: Option<Value> },
}

impl Step {
    pub fn new(agent: &'static AgentInfo, params: StepParams) -> (Self, mpsc::UnboundedReceiver<StepUpdate>) {
        let StepParams { session_id, cwd, model, effort, policy, tools, replay, recent, recent_from, .. } =
            params;
        let tools = tools.into_iter().filter(|tool| !TOOLS_NOT_OFFERED.contains(&tool.name.as_str()));
        let tools = tools.map(|it| HostTool {
            name: it.name,
            description: it.description,
            parameters: it.parameters,
        });
        let number = recent.iter().rev().find_map(|event| match event.kind {
            LoggedKind::StepStart { step } => Some(step),
            _ => None,
        });
        let (updates, receiver) = mpsc::unbounded_channel();
        let step = Self {
            settings: Settings { model, effort, policy: policy.into(), tools: tools.collect() },
            cwd: cwd.into(),
            is_first: number.is_none_or(|number| number == 1),
            link: None,
            inherited: params.inherited,
            steers: params.steers.into_iter().filter(UserMessage::is_for_agent).collect(),
            next_seq: recent.last().map_or(recent_from, |event| event.seq + 1),
            session_id,
            agent,
            replay,
            recent,
            recent_from,
            updates,
        };
        (step, receiver)
    }

    pub fn send(&self, update: StepUpdate) {
        // Sending fails after the person presses Stop: DSH stops listening, and then ends the turn.
        let _ = self.updates.send(update);
    }
}
