//! What the first pass needs of a line: its kind and its links. Ids are hashed on the thread that parses the line.

use std::sync::LazyLock;

use gangway_transcript::Reason;
use memchr::memmem::Finder;
use serde::Deserialize;

use super::opening::Opening;
use crate::pipeline;
use crate::tree::Key;

/// Types of line that hold Claude Code's own state and nothing of the conversation.
const BOOKKEEPING: [&str; 25] = [
    "agent-color",
    "agent-name",
    "agent-setting",
    "ai-title",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "attribution-snapshot",
    "call-started",
    "cost-state",
    "custom-title",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "relocated",
    "summary",
    "tag",
    "tools-used",
    "worktree-state",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    uuid: Option<String>,
    session_id: Option<String>,
    parent_uuid: Option<String>,
    logical_parent_uuid: Option<String>,
    request_id: Option<String>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    message: Option<Message>,
    attachment: Option<Attachment>,
    compact_metadata: Option<Box<CompactMetadata>>,
}

#[derive(Deserialize)]
struct Message {
    id: Option<String>,
}

#[derive(Deserialize)]
struct Attachment {
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CompactMetadata {
    preserved_messages: Option<PreservedMessages>,
    preserved_segment: Option<PreservedSegment>,
}

#[derive(Deserialize)]
struct PreservedMessages {
    #[serde(default)]
    uuids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PreservedSegment {
    head_uuid: Option<String>,
    tail_uuid: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A line under the user's role that holds no result.
    Prompt,
    /// One or more blocks of a response.
    Reply,
    ToolResult,
    Boundary,
    Summary,
    /// A line with no content, which other lines may still name as their parent.
    Metadata,
}

impl Kind {
    pub fn is_content(self) -> bool {
        !matches!(self, Self::Boundary | Self::Metadata)
    }
}

pub(super) struct Envelope {
    pub kind: Kind,
    /// Why the line is counted as left out, if it is.
    pub left_out: Option<Reason>,
    pub opening: Opening,
    pub uuid: Option<Key>,
    pub parent: Option<Key>,
    /// The line that a compaction's boundary follows.
    pub logical_parent: Option<Key>,
    pub session: Key,
    /// The line's uuid, if its `sessionId` is not the file's.
    pub foreign_uuid: Option<String>,
    /// The same for all lines of one response.
    pub response: Key,
    /// The lines that a compaction's boundary keeps in the model's context.
    pub preserved: Vec<Key>,
    pub is_sidechain: bool,
    pub is_meta: bool,
    pub is_progress: bool,
    pub has_user_type: bool,
}

impl Envelope {
    /// `session` is the `sessionId` that the file is named after.
    pub fn parse(record: &[u8], len: u64, session: &str) -> Result<Self, Reason> {
        // Inside a string the quotes would be escaped, so this matches only a block's type.
        static TOOL_RESULT: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""tool_result""#));
        let line: Fields = pipeline::skim(record, len)?;
        let has_result = line.kind == "user" && TOOL_RESULT.find(record).is_some();
        let may_be_prompt = !has_result && matches!(line.kind.as_str(), "user" | "system");
        let (kind, left_out) = line.classify(has_result);
        let key = |uuid: &Option<String>| uuid.as_deref().map(Key::of);
        let message_id = line.message.as_ref().and_then(|message| message.id.as_ref());
        let named_session = line.session_id.as_deref().unwrap_or(session);
        Ok(Self {
            kind,
            left_out,
            opening: if may_be_prompt { Opening::of(record) } else { Opening::Other },
            uuid: key(&line.uuid),
            parent: key(&line.parent_uuid),
            logical_parent: key(&line.logical_parent_uuid),
            session: Key::of(named_session),
            response: Key::of((message_id.or(line.uuid.as_ref()), &line.request_id)),
            foreign_uuid: line.uuid.filter(|_| named_session != session),
            preserved: line.compact_metadata.map(|metadata| metadata.preserved()).unwrap_or_default(),
            is_sidechain: line.is_sidechain == Some(true),
            is_meta: line.is_meta == Some(true),
            is_progress: line.kind == "progress",
            has_user_type: line.kind == "user",
        })
    }

    /// The line's session, and whether it is a subagent's. Older versions put a subagent's lines in the session's file.
    pub fn thread(&self) -> (Key, bool) {
        (self.session, self.is_sidechain)
    }
}

impl Fields {
    fn classify(&self, has_result: bool) -> (Kind, Option<Reason>) {
        let attached = self.attachment.as_ref().and_then(|attachment| attachment.kind.as_deref());
        match (self.kind.as_str(), self.subtype.as_deref()) {
            ("user" | "assistant", _) if self.uuid.is_none() => {
                (Kind::Metadata, Some(Reason::MalformedRecord))
            }
            ("assistant", _) => (Kind::Reply, None),
            ("user", _) if self.is_compact_summary == Some(true) => (Kind::Summary, None),
            ("user", _) if has_result => (Kind::ToolResult, None),
            ("user", _) | ("system", Some("local_command")) => (Kind::Prompt, None),
            ("attachment", _) if attached == Some("queued_command") => (Kind::Prompt, None),
            ("attachment", _) => (Kind::Metadata, Some(Reason::System)),
            ("system", Some("compact_boundary")) => (Kind::Boundary, None),
            ("system", _) => (Kind::Metadata, None),
            (other, _) if BOOKKEEPING.contains(&other) => (Kind::Metadata, None),
            _ => (Kind::Metadata, Some(Reason::UnknownRecord)),
        }
    }
}

impl CompactMetadata {
    fn preserved(self) -> Vec<Key> {
        let uuids = match (self.preserved_messages, self.preserved_segment) {
            (Some(messages), _) => messages.uuids,
            (None, Some(segment)) => segment.head_uuid.into_iter().chain(segment.tail_uuid).collect(),
            (None, None) => Vec::new(),
        };
        uuids.iter().map(Key::of).collect()
    }
}
