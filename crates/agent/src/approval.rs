//! A call that the person has to allow, and what they decide.

use std::path::PathBuf;

use gangway_transcript::{Action, ToolCall};
use serde_json::Value;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Approval {
    pub call_id: String,
    pub tool: String,
    /// One line on what would happen, for a panel that shows nothing else.
    pub summary: String,
    /// Why the agent asks, if it says.
    pub reason: Option<String>,
    /// Everything that the call would do, with absolute paths. If this is empty, `input` is shown instead.
    pub actions: Vec<Action>,
    pub input: Value,
    /// What would run unasked for the rest of the session. Empty if the call can only be allowed once.
    pub for_session: Vec<Rule>,
    pub always: Option<SavedRules>,
}

impl Approval {
    /// A request for `call` that offers no lasting rule, so the call can only be allowed once.
    pub fn of(call: &ToolCall) -> Self {
        let subject = match &call.action {
            Some(Action::Shell { command, folder: Some(folder), .. }) => format!("{command} (in {folder})"),
            Some(
                Action::Shell { command: subject, .. }
                | Action::WebFetch { url: subject }
                | Action::Read { path: subject, .. }
                | Action::Edit { path: subject, .. }
                | Action::Write { path: subject, .. },
            ) => subject.clone(),
            _ => call.arguments.as_str().map_or_else(|| call.arguments.to_string(), Into::into),
        };
        Self {
            call_id: call.id.clone(),
            tool: call.name.clone(),
            summary: format!("{}: {subject}", call.name),
            actions: call.action.iter().cloned().collect(),
            input: call.arguments.clone(),
            ..Self::default()
        }
    }
}

/// A permission that lets calls run without asking, except in Read only and in plan mode.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rule {
    /// A pattern of calls, in the driver's own notation.
    Calls(String),
    /// A folder that counts as part of the Workspace.
    Folder(String),
}

/// Rules that the agent itself would add to one of its files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedRules {
    pub rules: Vec<Rule>,
    pub file: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Once,
    Session,
    Always,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// The scope is never wider than the request offered.
    Approved(Scope),
    /// With the person's own words, if they gave any.
    Rejected(Option<String>),
    /// The person closed the request, or could not be asked.
    Dismissed,
}

impl Verdict {
    pub fn is_approved(&self) -> bool {
        matches!(self, Self::Approved(_))
    }
}
