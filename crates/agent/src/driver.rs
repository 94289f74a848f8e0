//! An installed agent.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Commands, ExportedThread, Host, HostTool, Intake, Rule, SlashCommand};

/// The id of whichever model the agent's own settings choose.
pub const DEFAULT_MODEL: &str = "default";

/// No method may block: every thread of every agent shares one runtime thread.
#[async_trait]
pub trait Driver: Send + Sync {
    fn info(&self) -> &'static AgentInfo;

    fn idle_limits(&self) -> IdleLimits;

    /// Called once at the start, to remove what a host that was killed has left behind.
    async fn clean_up(&self) {}

    /// Must be quick, and start no process.
    async fn is_installed(&self) -> bool;

    async fn is_offered(&self) -> bool {
        self.is_installed().await
    }

    fn listing(&self) -> Listing {
        Listing::default()
    }

    /// [`DEFAULT_MODEL`] comes first. Empty if only a running thread can tell.
    async fn models(&self) -> Result<Vec<Model>, Failure>;

    /// Describes a model that [`Self::models`] did not list, such as one that the person named in a command.
    fn unlisted_model(&self, id: &str) -> Model {
        match id {
            DEFAULT_MODEL => Model::default_of(self.info(), None),
            _ => Model { id: id.into(), name: id.into(), ..Model::default() },
        }
    }

    /// The slash commands available in a folder. Listing them must not add a thread to the agent's store. Empty if
    /// only a running thread can tell.
    async fn commands(&self, cwd: &Path) -> Result<Vec<SlashCommand>, Failure>;

    /// Puts the files that a thread's edits changed back as they were at a prompt. `None` if the agent has no
    /// checkpoint for any of the prompts.
    async fn restore_files(&self, _: Restoration) -> Result<Option<Restored>, Failure> {
        Ok(None)
    }

    /// Runs one thread until `commands` closes or the agent ends. No command comes before
    /// [`Opened`](crate::Event::Opened).
    ///
    /// A driver that needs a fresh process returns `Ok`. The host then runs it again, and resends the prompts
    /// that the agent had not taken.
    async fn run(&self, opening: Opening, host: Host, commands: Commands) -> Result<(), Failure>;

    /// Whether the agent's store holds this thread, so that it can be resumed.
    async fn has_thread(&self, thread_id: &str) -> bool;

    /// Whether any process has this thread open, as far as the agent tells.
    async fn is_thread_open(&self, thread_id: &str) -> Result<bool, Failure>;

    /// The command that resumes the thread in a terminal, if the driver knows one.
    fn terminal_command(&self, thread_id: &str) -> Option<TerminalCommand>;

    /// Registers an exported thread with the agent, for agents that do not list a thread just because its file exists.
    async fn take_in(&self, intake: Intake) -> Result<(), Failure> {
        intake.written(None).await;
        Ok(())
    }

    /// Undoes [`Self::take_in`]: has the agent delete a thread that it has just imported from a file.
    async fn take_out(&self, _: &ExportedThread) -> Result<(), Failure> {
        Ok(())
    }

    /// For `doctor`: first the agent's version, and then, if it runs, its sign-in.
    async fn checks(&self) -> Vec<Check>;
}

#[derive(Debug, PartialEq, Eq)]
pub struct AgentInfo {
    /// Names the agent's mode and its provider of models.
    pub id: &'static str,
    /// Names the agent in conversation keys, on the command line and in stored state.
    pub source: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    /// Starts each of the agent's error codes.
    pub code_prefix: &'static str,
    pub forking: Forking,
    /// A thread can continue in another folder than the one that it began in.
    pub resumes_anywhere: bool,
}

/// Where an agent can fork a thread. The host sends the turns that a fork lacks as a history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Forking {
    Never,
    /// At a [`Position`] that it has reported.
    AtPositions,
    /// Also at the [`Mark`]s after one.
    Anywhere,
}

/// When the host asks for an agent's models and commands. By default it asks for the models once in each run, in
/// the background.
#[derive(Debug, Clone, Copy, Default)]
pub struct Listing {
    /// Listing is quick, so the model picker waits for it if no list is cached.
    pub is_awaited: bool,
    /// A cached list that is younger than this is used without asking the agent.
    pub lasts: Duration,
}

impl AgentInfo {
    pub fn failure(&self, code: &str, message: impl Into<String>) -> Failure {
        Failure { code: format!("{}_{code}", self.code_prefix), message: message.into() }
    }
}

/// How long, and how many, of an agent's threads stay open with nothing to do.
#[derive(Debug, Clone, Copy)]
pub struct IdleLimits {
    pub time: Duration,
    pub count: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Model {
    pub id: String,
    pub name: String,
    pub description: String,
    pub efforts: Vec<String>,
    pub context_window: Option<u64>,
}

impl Model {
    /// The entry for [`DEFAULT_MODEL`], which at present stands for `current`.
    pub fn default_of(agent: &AgentInfo, current: Option<&Self>) -> Self {
        let currently = current.map(|model| format!(" (currently {})", model.name)).unwrap_or_default();
        Self {
            id: DEFAULT_MODEL.into(),
            name: format!("{} Default", agent.name),
            description: format!("The model that your {} settings choose{currently}", agent.name),
            ..current.cloned().unwrap_or_default()
        }
    }

    /// Puts the entry for [`DEFAULT_MODEL`] before an agent's own list.
    pub fn with_default(agent: &AgentInfo, mut models: Vec<Self>, current_id: &str) -> Vec<Self> {
        models.retain(|model| model.id != DEFAULT_MODEL && !model.id.is_empty());
        models.insert(0, Self::default_of(agent, models.iter().find(|model| model.id == current_id)));
        models
    }
}

/// `code` is stable. `message` names the cause and the next step, and may quote the agent, so it is never logged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub code: String,
    pub message: String,
}

/// A place in a thread, from which the agent can fork it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Position {
    pub thread_id: String,
    /// The agent's own id for the latest message or turn. `None` while the thread is empty.
    pub last_message: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Opening {
    pub start: Start,
    pub cwd: PathBuf,
    /// Some agents take the host's tools only as a thread starts. Each submission repeats them.
    pub tools: Vec<HostTool>,
    /// Prompts that were sent to an earlier process, which ended before it confirmed them.
    /// [`Opened`](crate::Event::Opened) names those that the thread holds.
    pub unconfirmed: Vec<String>,
    /// What the person has allowed this agent for the session, in its earlier processes.
    pub allowed: Vec<Rule>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Start {
    /// The driver or its agent chooses the id.
    New,
    /// A thread that is missing is a failure, and never replaced by an empty one.
    Resume(Position),
    /// A new thread with the history of `parent`, and as much of `then` as the parent's thread holds. See [`Forking`].
    Fork { parent: Position, then: Vec<Mark> },
}

/// A message that the host shows after the last position that it knows, as it does after a stopped turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mark {
    Prompt { id: String },
    Reply,
    Result { call_id: String },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Restoration {
    pub thread_id: String,
    pub cwd: PathBuf,
    /// Oldest first, by the host's id or by the store's. The first that has a checkpoint is restored.
    pub prompt_ids: Vec<String>,
    pub is_dry_run: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Restored {
    /// The index in [`Restoration::prompt_ids`] of the prompt whose checkpoint was used.
    pub prompt_index: usize,
    /// The absolute paths of the files that differ from the checkpoint.
    pub files: Vec<String>,
    /// How many files the agent leaves as they are, such as links.
    pub skipped: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TerminalCommand {
    pub variables: Vec<(String, String)>,
    pub program: String,
    pub arguments: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub name: String,
    pub is_ok: bool,
    /// The check could not be made, which is no failure.
    pub is_skipped: bool,
    /// What was found and, unless all is well, the fix.
    pub message: String,
    /// The code of the [`Failure`] that a turn would end with.
    pub code: Option<String>,
}

impl Check {
    pub fn new(name: impl Into<String>, finding: Result<String, Failure>) -> Self {
        match finding {
            Ok(message) => Self { name: name.into(), is_ok: true, is_skipped: false, message, code: None },
            Err(Failure { code, message }) => {
                Self { name: name.into(), is_ok: false, is_skipped: false, message, code: Some(code) }
            }
        }
    }
}
