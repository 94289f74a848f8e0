//! What a thread reports outside the conversation. No report opens or prolongs a turn.

use gangway_transcript::Usage;

#[derive(Debug, Clone, PartialEq)]
pub enum Report {
    /// Replaces the list of slash commands for the thread's folder.
    Commands(Vec<SlashCommand>),
    /// The account's usage limits. A limit that is not listed keeps its last value.
    Limits(Vec<Limit>),
    Spent(Spending),
    Warning(Warning),
    Task {
        id: String,
        news: TaskNews,
    },
}

/// A command, a prompt template or a skill.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SlashCommand {
    /// What a prompt starts with to run the command, such as `/review` or `$tidy`.
    pub trigger: String,
    pub description: String,
    /// Describes the arguments. `None` if the command takes none, and empty if nothing is known about them.
    pub hint: Option<String>,
}

impl SlashCommand {
    /// The `/compact` entry, for an agent that compacts on request but does not list the command.
    pub fn compact() -> Self {
        Self {
            trigger: "/compact".into(),
            description: "Summarise the conversation, to free context".into(),
            hint: None,
        }
    }
}

/// A usage limit of the person's subscription, over one window of time.
#[derive(Debug, Clone, PartialEq)]
pub struct Limit {
    pub minutes: Option<u64>,
    /// What the limit applies to, such as one model. `None` if it applies to everything.
    pub subject: Option<String>,
    pub used_percent: Option<f64>,
    /// In epoch seconds.
    pub resets_at: Option<i64>,
    /// The agent itself warns that the limit is close.
    pub is_close: bool,
}

/// All that one thread has used since it began. A subagent counts in its parent, or has a thread of its own.
#[derive(Debug, Clone, PartialEq)]
pub struct Spending {
    pub thread_id: String,
    pub tokens: Option<Usage>,
    /// The cost, as the agent estimates it.
    pub dollars: Option<f64>,
}

/// Something in the person's set-up that does not work. It may be reported any number of times.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    pub problem: Problem,
    /// The server, the hook or the file.
    pub subject: String,
    /// In the agent's own words.
    pub cause: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Problem {
    ServerFailed,
    ServerSignedOut,
    HookFailed,
    /// The file does not parse, and nothing in it applies.
    SettingsSkipped,
}

/// An update on a command or a subagent that runs in the background. A task with no reported end ends with its thread.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TaskNews {
    Started {
        label: String,
        is_subagent: bool,
    },
    /// More output, to append to the output so far.
    Output(String),
    Ended(TaskEnd),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskEnd {
    Completed,
    Failed,
    Stopped,
}

impl Report {
    pub fn task(id: &str, news: TaskNews) -> Self {
        Self::Task { id: id.into(), news }
    }

    pub fn warning(problem: Problem, subject: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Warning(Warning { problem, subject: subject.into(), cause: cause.into() })
    }
}
