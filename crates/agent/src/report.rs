//! What a thread tells beside the conversation. None of it opens or prolongs a turn.

use gangway_transcript::Usage;

#[derive(Debug, Clone, PartialEq)]
pub enum Report {
    /// Replaces the list for the thread's folder.
    Commands(Vec<SlashCommand>),
    /// Of the account. A limit that is left out is as it was.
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
    /// The start of a prompt that runs it, such as `/review` or `$tidy`.
    pub trigger: String,
    pub description: String,
    /// `None` if it takes no arguments, and empty if nothing is known about them.
    pub hint: Option<String>,
}

impl SlashCommand {
    /// For an agent that compacts on request, and does not list that.
    pub fn compact() -> Self {
        Self {
            trigger: "/compact".into(),
            description: "Summarise the conversation, to free context".into(),
            hint: None,
        }
    }
}

/// One window of the person's plan.
#[derive(Debug, Clone, PartialEq)]
pub struct Limit {
    pub minutes: Option<u64>,
    /// What it is for, such as one model. `None` if it is for everything.
    pub subject: Option<String>,
    pub used_percent: Option<f64>,
    /// In epoch seconds.
    pub resets_at: Option<i64>,
    /// The agent itself warns of it.
    pub is_close: bool,
}

/// All that one thread has used since it began. A subagent counts in its parent, or has a thread of its own.
#[derive(Debug, Clone, PartialEq)]
pub struct Spending {
    pub thread_id: String,
    pub tokens: Option<Usage>,
    /// As the agent reckons it.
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

/// Of a command or a subagent that runs in the background. One that is left open ends with its thread.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TaskNews {
    Started {
        label: String,
        is_subagent: bool,
    },
    /// What follows the output so far.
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
