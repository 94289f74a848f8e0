//! What the plugin asks of the engine for a live agent's turns.

use gangway_agent::{Access, Policy};
use gangway_dsh::{Attachment, Chunk, ContentBlock, ReplayState, Selection};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::error::Error;

/// The id prefix of the notice that opens a DSH turn to show a turn that the agent started by itself.
pub const WAKE_PREFIX: &str = "gangway-wake-";
/// The id prefix of the notice that asks an agent to continue a failed turn.
pub const RETRY_PREFIX: &str = "gangway-retry-";

/// The kinds of message in which DSH explains its own workings to its own agent. They do not apply to other agents.
const DSH_NOTES: [&str; 10] = [
    "agent-instructions",
    "skill-catalog",
    "compact-checkpoint",
    "runtime-context",
    "plan-mode",
    "model-selection",
    "user-approval",
    "repeat-tool-reminder",
    "time-context",
    "working-directory",
];

/// An agent as DSH offers it. `id` names both its preset and its provider.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Mode {
    pub id: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub default_model: &'static str,
    /// Whether to register the preset at the start. Otherwise it is registered once the agent lists models.
    pub has_preset: bool,
}

#[derive(Debug, Deserialize, TS)]
pub struct AgentParams {
    pub agent: String,
}

#[derive(Debug, Deserialize, TS)]
pub struct FolderParams {
    pub agent: String,
    pub cwd: String,
}

#[derive(Debug, Deserialize, TS)]
pub struct MenuParams {
    pub agent: String,
    pub cwd: String,
    /// The names of the session's other commands.
    pub taken: Vec<String>,
    /// Whether to ask the agent for its commands again. A recent list is reused anyway.
    pub renews: bool,
}

/// One of an agent's commands, as DSH's menu lists it.
#[derive(Debug, Serialize, TS)]
pub struct MenuEntry {
    pub name: String,
    pub description: String,
    pub hint: Option<String>,
    /// The text that a prompt must start with to run the command.
    pub trigger: String,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TaskParams {
    pub session_id: String,
    pub task_id: String,
}

#[derive(Debug, Deserialize, TS)]
pub struct ModelParams {
    pub agent: String,
    pub id: String,
}

/// A model as DSH's adapter interface describes it.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ModelInfo {
    pub provider: &'static str,
    pub id: String,
    pub name: String,
    pub description: String,
    pub input_modalities: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<ModelContext>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<Reasoning>,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ModelContext {
    pub context_window: u64,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Reasoning {
    pub efforts: Vec<Effort>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Effort {
    pub id: String,
    pub name: String,
}

#[derive(Debug, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct StepParams {
    pub session_id: String,
    pub agent: String,
    pub preset: Option<String>,
    /// The provider that the picker named as the turn began.
    pub picked: Option<String>,
    pub cwd: String,
    pub model: String,
    pub effort: Option<String>,
    pub policy: Permissions,
    pub tools: Vec<ToolSchema>,
    /// This agent's latest replay state in the log.
    pub replay: Option<ReplayState>,
    /// The log's events after that replay state. They start at the event `recent_from`.
    pub recent: Vec<LoggedEvent>,
    pub recent_from: u64,
    /// How many events a branch has from its parent.
    pub inherited: u64,
    /// The messages that already wait for the next step.
    pub steers: Vec<UserMessage>,
}

#[derive(Debug, Clone, Deserialize, TS)]
pub struct LoggedEvent {
    pub seq: u64,
    #[serde(flatten)]
    pub kind: LoggedKind,
}

#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum LoggedKind {
    StepStart {
        step: u64,
    },
    Prompt {
        message: UserMessage,
    },
    /// This step's request, and those after it, went to this provider.
    Route {
        provider: String,
    },
    Reply {
        id: String,
        provider: String,
        is_empty: bool,
    },
    Result {
        call_id: String,
    },
    TurnEnd {
        has_failed: bool,
    },
}

/// DSH's permission setting.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, TS)]
pub struct Permissions {
    /// `read-only`, `workspace-write` or `danger-full-access`.
    pub sandbox: String,
    /// `ask` or `never`.
    pub approval: String,
    pub plan: bool,
}

impl From<Permissions> for Policy {
    fn from(Permissions { sandbox, approval, plan }: Permissions) -> Self {
        let access = match (sandbox.as_str(), approval.as_str()) {
            ("danger-full-access", "never") => Access::Full,
            ("danger-full-access" | "workspace-write", _) => Access::Workspace,
            // A setting that Gangway does not know counts as the strictest.
            _ => Access::ReadOnly,
        };
        Self { access, plan }
    }
}

/// One of DSH's own tools.
#[derive(Debug, Clone, PartialEq, Deserialize, TS)]
pub struct ToolSchema {
    pub name: String,
    pub description: String,
    #[ts(type = "object")]
    pub parameters: Value,
}

#[derive(Debug, Clone, Deserialize, TS)]
pub struct UserMessage {
    pub id: String,
    pub source: MessageSource,
    pub content: Vec<UserBlock>,
}

impl UserMessage {
    pub fn is_for_agent(&self) -> bool {
        !DSH_NOTES.contains(&self.source.kind.as_str()) && !self.id.starts_with(WAKE_PREFIX)
    }

    pub fn is_typed(&self) -> bool {
        self.source.kind == "user"
    }

    /// False if DSH has yet to expand the message: to turn a file into text, or to add a session that it mentions.
    pub fn is_complete(&self) -> bool {
        self.is_typed()
            && self.content.iter().all(|block| match block {
                UserBlock::Text { text } => !text.contains("dsh-session:"),
                UserBlock::Image { .. } => true,
                UserBlock::Other => false,
            })
    }
}

#[derive(Debug, Clone, Deserialize, TS)]
pub struct MessageSource {
    pub kind: String,
}

#[derive(Debug, Clone, PartialEq, Deserialize, TS)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum UserBlock {
    Text {
        text: String,
    },
    Image {
        attachment: Attachment,
    },
    /// An attached file, until DSH turns it into text for a step.
    #[serde(other)]
    Other,
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum StepItem {
    Chunk {
        chunk: Chunk,
    },
    /// DSH must not run this call, only wait for `live/result`.
    Mirror {
        call_id: String,
        /// The name of the stand-in tool to register for the call. Null if DSH has that tool itself.
        stand_in: Option<String>,
        /// The result to show if the wait is cut short. It is sent in advance, since the engine may be gone by then.
        if_stopped: Box<ResultReply>,
    },
    Record {
        record: LogRecord,
    },
    /// The agent has changed its model, and the picker is to show this selection from now on.
    Select {
        selection: Selection,
    },
}

/// Something for the session's log that no chunk can carry.
#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum LogRecord {
    NestedCall {
        root_call_id: String,
        parent_call_id: String,
        call_id: String,
        name: String,
        arguments: Value,
    },
    NestedResult {
        call_id: String,
        is_error: bool,
        content: Vec<ContentBlock>,
    },
    ContextWindow {
        tokens: u64,
    },
    Retry {
        provider: &'static str,
        is_first: bool,
        max_retries: u32,
        delay_ms: f64,
        failure: Error,
    },
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SteerParams {
    pub session_id: String,
    pub message: UserMessage,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct WithdrawParams {
    pub session_id: String,
    pub message_id: String,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TurnEndParams {
    pub session_id: String,
    /// DSH's reason for the end of the turn, such as `aborted`.
    pub reason: String,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SessionParams {
    pub session_id: String,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ResultParams {
    pub session_id: String,
    pub call_id: String,
}

#[derive(Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ResultReply {
    pub content: Vec<ContentBlock>,
    /// Set if the call failed.
    pub error: Option<CallError>,
    pub meta: Option<Value>,
    /// What one of DSH's own tools returned.
    pub value: Option<Value>,
    /// Set if the call changed the to-do list.
    pub todos: Option<Value>,
    pub enters_plan_mode: bool,
}

#[derive(Debug, Serialize, TS)]
#[ts(optional_fields)]
pub struct CallError {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub info: Option<Value>,
}

/// A request of DSH's own, such as for a title.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AsideParams {
    pub session_id: String,
    pub agent: String,
    pub purpose: String,
    pub text: String,
}
