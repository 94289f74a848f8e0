//! The first pass: where each chained line is, what kind it is, and what it follows.

use std::collections::HashMap;

use gangway_transcript::Reason;
use serde::Deserialize;

use crate::StoreError;
use crate::jsonl::Span;
use crate::pipeline;
use crate::reading::Records;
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

/// Progress lines can number millions, and a line that follows one comes soon after it.
const PROGRESS_REMEMBERED: usize = 50_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    logical_parent_uuid: Option<String>,
    request_id: Option<String>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    message: Option<Identified>,
    attachment: Option<Typed>,
    compact_metadata: Option<CompactMetadata>,
}

#[derive(Deserialize)]
struct Identified {
    id: Option<String>,
}

#[derive(Deserialize)]
struct Typed {
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Default, Deserialize)]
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
    /// Nothing to read, but the chain runs through it.
    Link,
}

#[derive(Clone, Copy)]
enum Parent {
    Root,
    Node(usize),
    /// Not seen so far. If it never is, its line was damaged and the line before stands in for it.
    Unseen {
        key: Key,
        stand_in: Option<usize>,
    },
}

pub(super) struct Node {
    pub span: Span,
    pub kind: Kind,
    pub sidechain: bool,
    /// The first node of the response that this one is part of or follows.
    pub response: Option<usize>,
    parent: Parent,
}

pub(super) struct Compaction {
    pub boundary: usize,
    pub summary: Option<usize>,
    /// Earlier nodes that the model still saw after it.
    pub preserved: Vec<usize>,
}

/// The main conversation, or the subagent lines that older versions put in the same file.
#[derive(Default)]
struct Thread {
    last: Option<usize>,
    /// The response being written: its id and its first node.
    response: Option<(Key, usize)>,
}

#[derive(Default)]
pub(super) struct Index {
    pub nodes: Vec<Node>,
    pub compactions: Vec<Compaction>,
    by_uuid: HashMap<Key, usize>,
    /// What each recent progress line follows, the newer generation first.
    progress: [HashMap<Key, Parent>; 2],
    /// The same for the progress lines that a node follows: a rewind may return to one at any time.
    followed_progress: HashMap<Key, Parent>,
    threads: [Thread; 2],
}

impl Index {
    pub fn build(records: &mut Records) -> Result<Self, StoreError> {
        let mut index = Self::default();
        // Inside a string the quotes would be escaped, so this matches only a block's type.
        let tool_result = memchr::memmem::Finder::new(r#""tool_result""#);
        let parse = |record: &[u8], len| {
            let line: Envelope = pipeline::parse(record, len)?;
            let has_result = line.kind == "user" && tool_result.find(record).is_some();
            Ok((line, has_result))
        };
        records.scan_all(parse, |span, (line, has_result), counts| {
            let attached = line.attachment.as_ref().and_then(|attachment| attachment.kind.as_deref());
            let (kind, left_out) = match (line.kind.as_str(), line.subtype.as_deref()) {
                ("user" | "assistant", _) if line.uuid.is_none() => {
                    (Kind::Link, Some(Reason::MalformedRecord))
                }
                ("assistant", _) => (Kind::Reply, None),
                ("user", _) if line.is_compact_summary == Some(true) => (Kind::Summary, None),
                ("user", _) if has_result => (Kind::ToolResult, None),
                ("user", _) | ("system", Some("local_command")) => (Kind::Prompt, None),
                ("attachment", _) if attached == Some("queued_command") => (Kind::Prompt, None),
                ("attachment", _) => (Kind::Link, Some(Reason::System)),
                ("system", Some("compact_boundary")) => (Kind::Boundary, None),
                ("system", _) => (Kind::Link, None),
                (other, _) if BOOKKEEPING.contains(&other) => (Kind::Link, None),
                _ => (Kind::Link, Some(Reason::UnknownRecord)),
            };
            if let Some(reason) = left_out {
                counts.count(reason);
            }
            index.add(span, kind, line);
        })?;
        Ok(index)
    }

    pub fn node_of(&self, uuid: &str) -> Option<usize> {
        self.by_uuid.get(&Key::of(uuid)).copied()
    }

    /// The line that it names as its parent was not read.
    pub fn is_orphan(&self, node: usize) -> bool {
        matches!(self.nodes[node].parent, Parent::Unseen { key, .. } if !self.by_uuid.contains_key(&key))
    }

    pub fn parent(&self, node: usize) -> Option<usize> {
        match self.nodes[node].parent {
            Parent::Root => None,
            Parent::Node(parent) => Some(parent),
            Parent::Unseen { key, stand_in } => self.by_uuid.get(&key).copied().or(stand_in),
        }
    }

    fn add(&mut self, span: Span, kind: Kind, line: Envelope) {
        let Some(key) = line.uuid.as_deref().map(Key::of).filter(|key| !self.by_uuid.contains_key(key))
        else {
            return;
        };
        let sidechain = line.is_sidechain == Some(true);
        if line.kind == "progress" {
            let parent = self.resolve(line.parent_uuid.as_deref(), sidechain);
            if self.progress[0].len() == PROGRESS_REMEMBERED {
                self.progress.swap(0, 1);
                self.progress[0].clear();
            }
            self.progress[0].insert(key, parent);
            return;
        }

        let node = self.nodes.len();
        let parent = match kind {
            Kind::Boundary => self.before_boundary(&line, sidechain),
            _ => self.follow(line.parent_uuid.as_deref(), sidechain),
        };
        let response = self.response_of(node, kind, parent, &line);
        self.nodes.push(Node { span, kind, sidechain, response, parent });
        self.by_uuid.insert(key, node);
        self.threads[usize::from(sidechain)].last = Some(node);
        if kind == Kind::Boundary {
            let preserved = self.preserved(line.compact_metadata.unwrap_or_default());
            self.compactions.push(Compaction { boundary: node, summary: None, preserved });
        } else if let (Kind::Summary, Some(compaction)) = (kind, self.compactions.last_mut()) {
            compaction.summary.get_or_insert(node);
        }
    }

    fn resolve(&self, uuid: Option<&str>, sidechain: bool) -> Parent {
        let Some(key) = uuid.map(Key::of) else { return Parent::Root };
        let through_progress =
            || self.progress.iter().chain([&self.followed_progress]).find_map(|map| map.get(&key));
        match self.by_uuid.get(&key) {
            Some(node) => Parent::Node(*node),
            None => *through_progress()
                .unwrap_or(&Parent::Unseen { key, stand_in: self.threads[usize::from(sidechain)].last }),
        }
    }

    fn follow(&mut self, uuid: Option<&str>, sidechain: bool) -> Parent {
        let parent = self.resolve(uuid, sidechain);
        if let Some(key) = uuid.map(Key::of).filter(|key| !self.by_uuid.contains_key(key)) {
            self.followed_progress.insert(key, parent);
        }
        parent
    }

    /// A boundary starts a new chain. The line it names as its logical parent may never have been written.
    fn before_boundary(&mut self, line: &Envelope, sidechain: bool) -> Parent {
        match self.follow(line.logical_parent_uuid.as_deref(), sidechain) {
            Parent::Node(node) => Parent::Node(node),
            _ => self.threads[usize::from(sidechain)].last.map_or(Parent::Root, Parent::Node),
        }
    }

    /// Lines are one response if they share an id and no prompt lies between them: some gateways reuse ids.
    fn response_of(&mut self, node: usize, kind: Kind, parent: Parent, line: &Envelope) -> Option<usize> {
        let open = &mut self.threads[usize::from(line.is_sidechain == Some(true))].response;
        let is_typed = kind == Kind::Prompt && line.kind == "user" && line.is_meta != Some(true);
        if is_typed || kind == Kind::Boundary {
            *open = None;
            return None;
        }
        if kind == Kind::Reply {
            let id = line.message.as_ref().and_then(|message| message.id.as_ref()).or(line.uuid.as_ref());
            let key = Key::of((id, &line.request_id));
            open.take_if(|(open_key, _)| *open_key != key);
            return Some(open.get_or_insert((key, node)).1);
        }
        match parent {
            Parent::Node(parent) => self.nodes[parent].response,
            _ => None,
        }
    }

    fn preserved(&self, metadata: CompactMetadata) -> Vec<usize> {
        let uuids = match (metadata.preserved_messages, metadata.preserved_segment) {
            (Some(messages), _) => messages.uuids,
            (None, Some(segment)) => segment.head_uuid.into_iter().chain(segment.tail_uuid).collect(),
            (None, None) => Vec::new(),
        };
        uuids.iter().filter_map(|uuid| self.by_uuid.get(&Key::of(uuid.as_str())).copied()).collect()
    }
}
