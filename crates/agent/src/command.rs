//! What a host tells a running thread.

use gangway_transcript::{Block, Entry};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::Policy;

/// A driver carries out the commands in order. The host ends the thread by closing the channel.
pub type Commands = mpsc::UnboundedReceiver<Command>;

#[derive(Debug)]
pub enum Command {
    Submit(Submission),
    /// A prompt for the turn that is running. An agent that cannot be steered keeps it for its next turn.
    Steer(Prompt),
    /// Takes a steer back. If it is too late, the driver says so in a notice. The same id may be sent again
    /// with edited text.
    Withdraw {
        prompt_id: String,
    },
    /// Ends the turn and its running commands, and drops the prompts that were not taken. Background tasks
    /// keep running. Answered with [`Interrupted`](crate::Event::Interrupted).
    Interrupt,
    /// Ends a task that the thread has [reported](crate::Report::Task).
    StopTask {
        id: String,
    },
    /// Asks for a title for `text`, outside the conversation. A driver that cannot make one drops `reply`.
    Title {
        text: String,
        reply: oneshot::Sender<String>,
    },
}

/// Sent as each step begins. The settings apply first, and then all the prompts get one answer.
#[derive(Debug, Clone)]
pub struct Submission {
    pub settings: Settings,
    /// Empty where a step only continues the turn.
    pub prompts: Vec<Prompt>,
}

impl Submission {
    pub fn prompt_ids(&self) -> Vec<String> {
        self.prompts.iter().map(|prompt| prompt.id.clone()).collect()
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    pub model: String,
    /// The reasoning effort. `None` leaves the choice to the agent.
    pub effort: Option<String>,
    pub policy: Policy,
    pub tools: Vec<HostTool>,
}

/// A tool of the host's, which the agent runs through [`Host::run_tool`](crate::Host::run_tool).
#[derive(Debug, Clone, PartialEq)]
pub struct HostTool {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Prompt {
    /// A UUID. The same id is sent again if an interrupt or an exit kept the agent from taking the prompt.
    pub id: String,
    pub content: PromptContent,
}

#[derive(Debug, Clone, PartialEq)]
pub enum PromptContent {
    /// What the person has just typed. Slash commands and file mentions take effect only in this kind of prompt.
    Typed(Vec<Block>),
    /// Text that is only to be read: a note of the host's, or a prompt from a turn that was stopped.
    Context(Vec<Block>),
    /// Turns that the thread took no part in. `context_window` is the model's, where it is known.
    History { entries: Vec<Entry>, context_window: Option<u64> },
}
