//! The first pass: where each chained line is, what kind it is, and what it follows.

use std::collections::HashMap;

use gangway_transcript::Reason;
use serde::Deserialize;

use super::opening::Opening;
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
    session_id: Option<String>,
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

impl Kind {
    pub fn is_content(self) -> bool {
        !matches!(self, Self::Boundary | Self::Link)
    }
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
    /// The typed prompt or the boundary that it last follows, or is.
    turn: Option<usize>,
    is_caveat: bool,
}

pub(super) struct Compaction {
    pub boundary: usize,
    pub summary: Option<usize>,
    /// Earlier nodes that the model still saw after it.
    pub preserved: Vec<usize>,
}

/// One session's conversation, or the subagent lines that older versions put in the same file.
#[derive(Default)]
struct Thread {
    last: Option<usize>,
    last_message: Option<usize>,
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
    /// Where the first prompt that named each bookkeeping line was put. One that is typed in its place goes there too.
    prompted_after: HashMap<Key, Parent>,
    /// The `sessionId` that the file is named after.
    session: String,
    /// By session, and by whether it is a subagent's.
    threads: HashMap<(Key, bool), Thread>,
    /// The last node of any session, and the last of a subagent.
    last: [Option<usize>; 2],
    pub has_own_message: bool,
    /// The uuids of the nodes that name another session.
    others: HashMap<usize, String>,
}

impl Index {
    pub fn build(records: &mut Records, id: &str) -> Result<Self, StoreError> {
        let mut index = Self { session: super::session_of(id).into(), ..Self::default() };
        // Inside a string the quotes would be escaped, so this matches only a block's type.
        let tool_result = memchr::memmem::Finder::new(r#""tool_result""#);
        let parse = |record: &[u8], len| {
            let line: Envelope = pipeline::skim(record, len)?;
            let has_result = line.kind == "user" && tool_result.find(record).is_some();
            let may_be_prompt = !has_result && matches!(line.kind.as_str(), "user" | "system");
            Ok((line, has_result, if may_be_prompt { Opening::of(record) } else { Opening::Other }))
        };
        records.scan_all(parse, |span, (line, has_result, opening), counts| {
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
            index.add(span, kind, opening, line);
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

    /// The nodes of other sessions' separate trees, with their uuids.
    ///
    /// A resumed or forked session's own history can name an older session, but its own messages continue from that.
    pub fn strangers(&self) -> HashMap<usize, &str> {
        if self.others.is_empty() || !self.has_own_message {
            return HashMap::new();
        }
        let mut belongs = vec![false; self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate() {
            let mut next = Some(at).filter(|_| node.kind.is_content() && !self.others.contains_key(&at));
            while let Some(ancestor) = next.filter(|it| !belongs[*it]) {
                belongs[ancestor] = true;
                next = self.parent(ancestor);
            }
        }
        for at in 0..belongs.len() {
            belongs[at] |= self.parent(at).is_some_and(|parent| belongs[parent]);
        }
        self.others.iter().filter(|(at, _)| !belongs[**at]).map(|(at, uuid)| (*at, uuid.as_str())).collect()
    }

    fn add(&mut self, span: Span, kind: Kind, opening: Opening, line: Envelope) {
        let Some(key) = line.uuid.as_deref().map(Key::of).filter(|key| !self.by_uuid.contains_key(key))
        else {
            return;
        };
        let sidechain = line.is_sidechain == Some(true);
        if line.kind == "progress" {
            let parent = self.resolve(line.parent_uuid.as_deref(), &line);
            if self.progress[0].len() == PROGRESS_REMEMBERED {
                self.progress.swap(0, 1);
                self.progress[0].clear();
            }
            self.progress[0].insert(key, parent);
            return;
        }

        let node = self.nodes.len();
        let is_meta = line.is_meta == Some(true);
        let is_typed = kind == Kind::Prompt && !is_meta && opening != Opening::Untyped;
        let parent = match kind {
            Kind::Boundary => self.before_boundary(&line),
            Kind::Link => self.follow(line.parent_uuid.as_deref(), &line),
            _ => self.before_message(&line, opening, is_typed),
        };
        let turn = match parent {
            _ if is_typed || kind == Kind::Boundary => Some(node),
            Parent::Node(parent) => self.nodes[parent].turn,
            _ => None,
        };
        let is_caveat = is_meta && opening == Opening::Caveat;
        let response = self.response_of(node, kind, parent, &line);
        self.nodes.push(Node { span, kind, sidechain, response, parent, turn, is_caveat });
        self.by_uuid.insert(key, node);
        self.last[usize::from(sidechain)] = Some(node);
        let thread = self.threads.entry(self.thread_of(&line)).or_default();
        thread.last = Some(node);
        thread.last_message = kind.is_content().then_some(node).or(thread.last_message);
        match self.is_own(&line) {
            true => self.has_own_message |= kind.is_content(),
            false => self.others.extend(line.uuid.map(|uuid| (node, uuid))),
        }
        if kind == Kind::Boundary {
            let preserved = self.preserved(line.compact_metadata.unwrap_or_default());
            self.compactions.push(Compaction { boundary: node, summary: None, preserved });
        } else if let (Kind::Summary, Some(compaction)) = (kind, self.compactions.last_mut()) {
            compaction.summary.get_or_insert(node);
        }
    }

    fn is_own(&self, line: &Envelope) -> bool {
        line.session_id.as_ref().is_none_or(|id| *id == self.session)
    }

    fn thread_of(&self, line: &Envelope) -> (Key, bool) {
        (Key::of(line.session_id.as_ref().unwrap_or(&self.session)), line.is_sidechain == Some(true))
    }

    /// What stands in for a parent that is missing. Another session's line never joins this one that way.
    fn line_before(&self, line: &Envelope) -> Option<usize> {
        let of_any = self.last[usize::from(line.is_sidechain == Some(true))];
        let of_its_session = self.threads.get(&self.thread_of(line)).and_then(|thread| thread.last);
        of_its_session.or(of_any.filter(|_| self.is_own(line) || !self.has_own_message))
    }

    fn resolve(&self, uuid: Option<&str>, line: &Envelope) -> Parent {
        let Some(key) = uuid.map(Key::of) else { return Parent::Root };
        let through_progress =
            || self.progress.iter().chain([&self.followed_progress]).find_map(|map| map.get(&key));
        match self.by_uuid.get(&key) {
            Some(node) => Parent::Node(*node),
            None => *through_progress().unwrap_or(&Parent::Unseen { key, stand_in: self.line_before(line) }),
        }
    }

    fn follow(&mut self, uuid: Option<&str>, line: &Envelope) -> Parent {
        let parent = self.resolve(uuid, line);
        if let Some(key) = uuid.map(Key::of).filter(|key| !self.by_uuid.contains_key(key)) {
            self.followed_progress.insert(key, parent);
        }
        parent
    }

    /// Bookkeeping can hang on a stale line, and a message that names it would then cut off what came in between.
    ///
    /// A rewind always takes back a typed prompt. So where none lies in between, the message follows the last one.
    fn before_message(&mut self, line: &Envelope, opening: Opening, is_typed: bool) -> Parent {
        let named = self.follow(line.parent_uuid.as_deref(), line);
        let last = self.threads.get(&self.thread_of(line)).and_then(|thread| thread.last_message);
        let (Parent::Node(parent), Some(last), Some(key)) =
            (named, last, line.parent_uuid.as_deref().map(Key::of))
        else {
            return named;
        };
        // Claude Code 1.0 hangs every local command on the first caveat that it wrote.
        if self.nodes[parent].is_caveat && opening == Opening::LocalCommand && last > parent {
            return Parent::Node(last);
        }
        let is_progress = !self.by_uuid.contains_key(&key);
        if !is_progress && self.nodes[parent].kind != Kind::Link {
            return named;
        }
        let is_same_turn = self.nodes[parent].turn == self.nodes[last].turn;
        let chosen = if is_same_turn { Parent::Node(last) } else { named };
        if is_typed { *self.prompted_after.entry(key).or_insert(chosen) } else { chosen }
    }

    /// A boundary starts a new chain. The line it names as its logical parent may never have been written.
    fn before_boundary(&mut self, line: &Envelope) -> Parent {
        match self.follow(line.logical_parent_uuid.as_deref(), line) {
            Parent::Node(node) => Parent::Node(node),
            _ => self.line_before(line).map_or(Parent::Root, Parent::Node),
        }
    }

    /// Lines are one response if they share an id and no prompt lies between them: some gateways reuse ids.
    fn response_of(&mut self, node: usize, kind: Kind, parent: Parent, line: &Envelope) -> Option<usize> {
        let open = &mut self.threads.entry(self.thread_of(line)).or_default().response;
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
