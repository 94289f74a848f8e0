//! What the engine asks of DSH. `plugin/host` serves these.

use gangway_dsh::{Attachment, Header, RegistryVersion, Selection, StoredEvent, StoredMessage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use ts_rs::TS;
use uuid::Uuid;

use super::approval::ApprovalView;
use super::choice::Choices;
use super::live::{Permissions, UserBlock};
use super::notice::Notice;
use super::rewind::SessionTurns;
use crate::rpc::Method;

macro_rules! host_methods {
    ($($(#[$doc:meta])* $name:literal $params:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty),* $(,)? } -> $reply:ty;)*) => {
        $(
            $(#[$doc])*
            #[derive(Debug, Serialize, TS)]
            #[serde(rename_all = "camelCase")]
            pub struct $params { $($(#[$field_doc])* pub $field: $type),* }

            impl Method for $params {
                const NAME: &'static str = $name;
                type Reply = $reply;
            }
        )*

        #[cfg(test)]
        pub fn declare(file: &mut super::declarations::File) {
            $(file.method::<$params, $reply, ()>($name);)*
        }
    };
}

host_methods! {
    /// The `config` of the plugin's row, for the one-shot writer.
    "config/read" ReadConfig {} -> Value;

    /// The folder of the logs, for the one-shot writer.
    "log/root" ReadLogRoot {} -> Option<String>;

    /// Takes the write lock on a stored log, if it is free, and returns an outline of its events. For a new log it only
    /// records the header. A session that is open in DSH is held instead of locked, unless it is in a turn.
    "log/open" OpenLog {
        header: Header,
        is_stored: bool,
        /// Limits the outline to the events from this provider's last replay state on, and checks new events as a log
        /// of their own. The outline is empty unless the session is open and has such a state.
        from_position_of: Option<&'static str>,
    } -> OpenedLog;
    "log/read" ReadLog { session_id: String } -> LogContent;
    /// The messages among an open session's events from `from` up to `to`.
    "history/read" ReadHistory { session_id: String, from: u64, to: u64 } -> Vec<StoredMessage>;
    /// Checks the next part of an open log, and keeps it in memory for `log/write`.
    "log/stage" StagePart { session_id: String, #[ts(type = "DshEvent[]")] events: Box<RawValue> } -> ();
    /// Checks the log as a whole.
    "log/verify" VerifyLog { session_id: String } -> ();
    /// Writes the earliest staged part, durably.
    "log/write" WritePart { session_id: String } -> ();
    /// Writes all of an open log, at once, as a new session in another folder.
    "log/copy" CopyLog { session_id: String, copy_id: String, cwd: String } -> ();
    /// Returns once every event of an open session is on disk.
    "log/flush" FlushLog { session_id: String } -> ();
    "log/close" CloseLog { session_id: String } -> ();

    /// Null if DSH refuses the image.
    "image/save" SaveImage { media_type: String, base64: String } -> Option<Attachment>;
    "image/read" ReadImage { attachment: Attachment } -> ImageData;

    /// Updates a closed session's title and time in DSH's list, on open pages too.
    "session/publish" PublishSession { session_id: String } -> ();
    "dsh/about" DescribeDsh {} -> RunningDsh;
    /// Replies once DSH has finished loading its plugins, including this one.
    "dsh/loaded" AwaitPlugins {} -> ();
    "workspace/list" ListWorkspaces {} -> Vec<Workspace>;
    "workspace/version" ReadRegistryVersion {} -> LoadedRegistry;
    /// Fails if the session is busy. This method and the next three must go through `Registry::change`.
    "session/archive" ArchiveSession { session_id: String } -> ();
    "session/unarchive" UnarchiveSession { session_id: String } -> ();
    "workspace/delete" DeleteWorkspace { workspace_id: String } -> ();
    /// Creates the folder's Workspace if need be, and returns its id.
    "workspace/attach" AttachSession { session_id: String, cwd: String } -> String;

    /// Tells open pages to ask for the models again.
    "models/announce" AnnounceModels {} -> ();

    /// Tells this agent's sessions in this folder to ask for its commands again.
    "commands/announce" AnnounceCommands { agent: &'static str, cwd: String } -> ();
    /// Shows a background task in DSH's list of jobs.
    "job/update" UpdateJob { session_id: String, task_id: String, change: JobChange } -> ();

    /// True only for an explicit approval.
    "approval/request" RequestApproval { session_id: String, call_id: String, tool_name: String, reason: String, view: ApprovalView } -> bool;
    "policy/read" ReadPolicy { session_id: String } -> Permissions;
    "plan/set" SetPlanMode { session_id: String, is_active: bool } -> ();
    /// Fails if the person dismisses the questions.
    "questions/ask" AskQuestions { session_id: String, questions: Value } -> Vec<GivenAnswer>;
    /// Runs one of DSH's tools under DSH's permissions, with no card.
    "tool/run" RunTool { session_id: String, name: String, arguments: Value } -> ToolOutcome;
    /// Opens a turn for this agent with a notice. If a turn is running, waits for it to end and opens none.
    "turn/wake" WakeTurn { session_id: String, agent: &'static str, message_id: String, summary: String } -> Wake;

    /// Waits until an open session is between turns, and keeps it from starting another until it is released.
    "session/hold" HoldSession { session_id: String, opens: bool } -> Held;
    "session/release" ReleaseSession { session_id: String } -> ();
    /// DSH's estimate of the history that its agent would send.
    "session/tokens" CountTokens { session_id: String } -> u64;

    /// This method, `session/branch`, `session/rename` and `session/choices` open the session if it is closed.
    "session/turns" ReadTurns { session_id: String } -> SessionTurns;
    /// Returns the id of a new session with the events before `before_seq`, and with no message queued.
    "session/branch" BranchSession { session_id: String, before_seq: u64 } -> String;
    "session/rename" RenameSession { session_id: String, title: String } -> ();
    "session/choices" ReadChoices { session_id: String } -> Choices;
    /// Picks a model as the person would. With a `follow_up` it waits for the change, and then opens a turn.
    /// False if the change was refused.
    "session/pick" PickModel { session_id: String, selection: Selection, follow_up: Option<FollowUp> } -> bool;
    /// Does nothing if the log has a notice with this id.
    "session/notice" PostNotice { session_id: String, id: String, notice: Notice, text: String } -> ();
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum JobChange {
    Start {
        kind: &'static str,
        label: String,
    },
    Output {
        text: String,
    },
    /// The job has ended. `text` is the rest of its output.
    End {
        status: &'static str,
        text: String,
    },
}

impl PostNotice {
    /// A session gets only the first notice with this key.
    pub fn once(session_id: &str, key: &str, notice: Notice) -> Self {
        Self::new(session_id, &Uuid::new_v5(&Uuid::NAMESPACE_OID, key.as_bytes()).to_string(), notice)
    }

    pub fn new(session_id: &str, id: &str, notice: Notice) -> Self {
        Self { session_id: session_id.into(), id: format!("gangway-{id}"), text: notice.text(), notice }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Wake {
    Started,
    WasBusy,
    /// Another agent answers the session now.
    Replaced,
}

/// The state in which `session/hold` found a session. Only an open session has to be released.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Held {
    Open,
    Cold,
    Archived,
}

/// A notice that the model reads as `text`, and the chat shows as `summary`.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FollowUp {
    pub message_id: String,
    pub summary: String,
    pub text: String,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ImageData {
    pub media_type: String,
    pub base64: String,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct OpenedLog {
    pub events: Vec<StoredEvent>,
    pub is_writable: bool,
    /// The log's last turn has ended.
    pub is_at_rest: bool,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct LogContent {
    pub cwd: String,
    pub created_at: i64,
    #[ts(optional)]
    pub title: Option<String>,
    pub messages: Vec<StoredMessage>,
}

#[derive(Debug, Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    pub id: String,
    pub path: String,
    pub title: String,
    pub session_ids: Vec<String>,
}

/// The registry that DSH has in memory.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct LoadedRegistry {
    pub version: RegistryVersion,
    /// When DSH's process started.
    pub started_at: i64,
}

#[derive(Debug, Deserialize, TS)]
pub struct GivenAnswer {
    pub id: String,
    pub selected: Vec<String>,
    #[ts(optional)]
    pub custom: Option<String>,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolOutcome {
    pub is_error: bool,
    pub content: Vec<UserBlock>,
    #[serde(default)]
    #[ts(type = "unknown")]
    pub value: Value,
}

#[derive(Debug, Deserialize, TS)]
pub struct RunningDsh {
    pub version: String,
    /// Null if a program other than DSH's launcher has started DSH.
    pub profile: Option<String>,
}
