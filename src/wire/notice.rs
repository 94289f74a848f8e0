//! Gangway's own rows in the chat.

use serde::Serialize;
use ts_rs::TS;

/// A row in the chat that no model sees. The page words it in the person's language.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Notice {
    AgentChanged {
        agent: String,
        /// Set if this provider has never had the session's history.
        new_provider: Option<String>,
    },
    ChangeRefused {
        agent: String,
        reason: String,
    },
    /// An agent that no longer answers the session wanted to continue by itself.
    BackgroundTaskEnded {
        agent: String,
    },
    /// The conversation continued at its source in a way that the session cannot follow.
    Diverged {
        agent: String,
        key: String,
        is_rewound: bool,
    },
    LimitClose {
        agent: String,
        limit: PlanLimit,
    },
    ServerFailed {
        agent: String,
        server: String,
        cause: String,
    },
    ServerSignedOut {
        agent: String,
        server: String,
    },
    HookFailed {
        agent: String,
        hook: String,
        cause: String,
    },
    SettingsSkipped {
        agent: String,
        file: String,
        cause: String,
    },
    /// A tool's output had this variable's value.
    SecretHidden {
        variable: String,
    },
    FilesRestored {
        count: usize,
    },
}

impl Notice {
    /// What DSH shows without the plugin.
    pub fn text(&self) -> String {
        match self {
            Self::AgentChanged { agent, new_provider: None } => format!("{agent} answers from here on."),
            Self::AgentChanged { agent, new_provider: Some(provider) } => {
                format!("{agent} answers from here on. This session's history now also goes to {provider}.")
            }
            Self::ChangeRefused { agent, reason } => {
                format!(
                    "This DSH cannot hand the session to {agent} ({reason}). Start a new session with it."
                )
            }
            Self::BackgroundTaskEnded { agent } => {
                format!("A background task of {agent} has ended. Pick {agent} again to hear of it.")
            }
            Self::Diverged { agent, key, is_rewound } => format!(
                "This conversation {} in {agent}, so its new turns cannot be added here. \
                 `gangway import {key} --copy` imports them as a separate session.",
                if *is_rewound { "was rewound" } else { "also continued" }
            ),
            Self::LimitClose { agent, limit } => {
                let used =
                    limit.used_percent.map(|percent| format!(" {percent}% is used.")).unwrap_or_default();
                let time = limit.resets_at.and_then(|time| jiff::Timestamp::from_millisecond(time).ok());
                let reset = time
                    .map(|time| format!(" It resets at {}.", time.strftime("%F %R UTC")))
                    .unwrap_or_default();
                format!("A limit of {agent}'s plan is close.{used}{reset}")
            }
            Self::ServerFailed { agent, server, cause } => {
                format!("{agent} could not start the MCP server {server}, and lacks its tools. ({cause})")
            }
            Self::ServerSignedOut { agent, server } => {
                format!("The MCP server {server} needs a sign-in. Sign in from {agent}'s terminal.")
            }
            Self::HookFailed { agent, hook, cause } => format!("{agent}'s hook {hook} failed. ({cause})"),
            Self::SettingsSkipped { agent, file, cause } => format!(
                "{agent} skipped the settings in {file} ({cause}), so their deny rules and hooks are off. Correct the file."
            ),
            Self::SecretHidden { variable } => format!(
                "The value of {variable} was hidden in a tool's output. If it is no secret, add its name to `redactIgnore`."
            ),
            Self::FilesRestored { count } => format!("Files restored to an earlier prompt: {count}."),
        }
    }
}

/// One usage limit of an agent's subscription plan, over a window of `minutes`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PlanLimit {
    pub minutes: Option<u64>,
    /// What the limit applies to, such as one model. Null if it applies to everything.
    pub subject: Option<String>,
    pub used_percent: Option<u8>,
    /// In epoch milliseconds.
    pub resets_at: Option<i64>,
    pub is_close: bool,
}
