//! What the plugin asks of the engine. [`crate::engine`] lists the methods.

use std::collections::HashMap;

use gangway_dsh::{Attachment, Chunk, ContentBlock, ReplayState, Selection};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::error::Error;

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StartParams {
    /// The plugin's. It can differ from the engine's where DSH added the repository.
    pub version: String,
    pub dsh_home: String,
    #[serde(default)]
    #[ts(type = "unknown")]
    pub config: Value,
}

#[derive(Debug, Serialize, TS)]
pub struct StartReply {
    pub routes: Vec<Route>,
    pub commands: Vec<CommandInfo>,
}

#[derive(Debug, Serialize, TS)]
pub struct CommandInfo {
    pub name: &'static str,
    pub description: &'static str,
    pub hint: Option<&'static str>,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CommandParams {
    pub session_id: String,
    pub name: String,
    pub input: String,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub path: &'static str,
    pub max_body_bytes: usize,
    /// False where the engine decides who needs no login.
    pub needs_login: bool,
}

/// A request that has passed DSH's origin check, and its login check if the route needs that.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct HttpRequest {
    pub remote_address: String,
    pub path: String,
    pub method: String,
    pub headers: HashMap<String, String>,
    /// Null if it is longer than the route allows.
    pub body: Option<String>,
}

/// One head, then any number of pieces.
#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum HttpPart {
    Head { status: u16, headers: HashMap<&'static str, &'static str> },
    Body { text: String },
}

#[derive(Debug, Deserialize, TS)]
pub struct NoParams {}

#[derive(Debug, Deserialize, TS)]
pub struct ModelParams {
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

/// A session's mode and model, after either changed.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct SelectionParams {
    pub preset: Option<String>,
    pub pending: Option<Selection>,
    pub last_used: Option<Selection>,
    /// DSH's default before the change.
    pub default: Selection,
    /// The person picked `pending`, which DSH also saves as its default.
    pub picked: bool,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SelectionFix {
    pub select: Option<Selection>,
    pub save_default: Option<Selection>,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct StepParams {
    pub session_id: String,
    pub preset: Option<String>,
    pub cwd: String,
    pub model: String,
    pub effort: Option<String>,
    pub policy: Policy,
    pub tools: Vec<ToolSchema>,
    /// The messages that DSH logged for this step.
    pub messages: Vec<UserMessage>,
    pub has_responses: bool,
    /// The latest one in the session.
    pub replay: Option<ReplayState>,
}

/// DSH's permission setting.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, TS)]
pub struct Policy {
    /// `read-only`, `workspace-write` or `danger-full-access`.
    pub sandbox: String,
    /// `ask` or `never`.
    pub approval: String,
    pub plan: bool,
}

/// One of DSH's own tools.
#[derive(Debug, Clone, PartialEq, Deserialize, TS)]
pub struct ToolSchema {
    pub name: String,
    pub description: String,
    #[ts(type = "object")]
    pub parameters: Value,
}

#[derive(Debug, Deserialize, TS)]
pub struct UserMessage {
    pub id: String,
    pub source: MessageSource,
    pub content: Vec<UserBlock>,
}

#[derive(Debug, Deserialize, TS)]
pub struct MessageSource {
    pub kind: String,
}

#[derive(Debug, Deserialize, TS)]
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
    /// DSH must not run this call, only wait for `mode/result`.
    Mirror {
        call_id: String,
        /// The name of the tool to register for it, unless DSH has that tool itself.
        stand_in: Option<String>,
    },
    Record {
        record: LogRecord,
    },
    /// How the turn ends, if this step is its last.
    End {
        failure: Option<Error>,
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
    Retry {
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
pub struct SessionParams {
    pub session_id: String,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ResultParams {
    pub session_id: String,
    pub call_id: String,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ResultReply {
    pub content: Vec<ContentBlock>,
    /// Set if the call failed.
    pub error: Option<String>,
    pub meta: Option<Value>,
    /// What one of DSH's own tools returned.
    pub value: Option<Value>,
    /// Set if the call changed the to-do list, or plan mode.
    pub todos: Option<Value>,
    pub plan_mode: Option<bool>,
}

/// A request of DSH's own, such as for a title.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AsideParams {
    pub session_id: String,
    pub purpose: String,
    pub text: String,
}
