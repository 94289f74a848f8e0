//! The first pass: where each chained line is, what kind it is, and what it follows.

use foldhash::HashMap;

use super::envelope::{Envelope, Kind};
use super::opening::Opening;
use crate::StoreError;
use crate::jsonl::Span;
use crate::reading::Records;
use crate::tree::Key;

/// A file can have millions of progress lines. Keeping recent ones is enough, as a child comes soon after its parent.
const PROGRESS_REMEMBERED: usize = 50_000;

#[derive(Clone, Copy)]
enum Parent {
    Root,
    Node(usize),
    /// The parent is not read yet. If it never is, its line was damaged, and the line before stands in for it.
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
    /// The number of this node's turn, or zero if that is unknown. A typed prompt or a compaction boundary starts a turn.
    turn: u32,
    is_caveat: bool,
}

pub(super) struct Compaction {
    pub boundary: usize,
    pub summary: Option<usize>,
    /// Earlier nodes that the model still saw after the compaction.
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
    turns: u32,
    by_uuid: HashMap<Key, usize>,
    /// The parent of each recent progress line, in two generations, the newer first.
    progress: [HashMap<Key, Parent>; 2],
    /// The parents of the progress lines that have a child. These are never dropped: a rewind may return to one.
    followed_progress: HashMap<Key, Parent>,
    /// For each bookkeeping line, the parent given to the first typed prompt that named it. A prompt that replaces that
    /// one after a rewind gets the same parent.
    prompted_after: HashMap<Key, Parent>,
    /// By session, and by whether the thread is a subagent's.
    threads: HashMap<(Key, bool), Thread>,
    /// The last node of any session, and the last of a subagent.
    last: [Option<usize>; 2],
    pub has_own_message: bool,
    /// The uuids of the nodes that name another session.
    foreign_uuids: HashMap<usize, String>,
}

impl Index {
    pub fn build(records: &mut Records, id: &str) -> Result<Self, StoreError> {
        let (mut index, session) = (Self::default(), super::session_of(id));
        let parse = |record: &[u8], len| Envelope::parse(record, len, session);
        records.scan_all(parse, |span, line, counts| {
            if let Some(reason) = line.left_out {
                counts.count(reason);
            }
            index.add(span, line);
        })?;
        Ok(index)
    }

    pub fn node_of(&self, uuid: &str) -> Option<usize> {
        self.by_uuid.get(&Key::of(uuid)).copied()
    }

    /// Whether the line that `node` names as its parent was not read.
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
    /// A resumed or forked session's history can carry an older session's id. That history is not included here,
    /// because the session's own messages descend from it.
    pub fn unrelated_nodes(&self) -> HashMap<usize, &str> {
        if self.foreign_uuids.is_empty() || !self.has_own_message {
            return HashMap::default();
        }
        let mut belongs = vec![false; self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate() {
            let mut next =
                Some(at).filter(|_| node.kind.is_content() && !self.foreign_uuids.contains_key(&at));
            while let Some(ancestor) = next.filter(|it| !belongs[*it]) {
                belongs[ancestor] = true;
                next = self.parent(ancestor);
            }
        }
        for at in 0..belongs.len() {
            belongs[at] |= self.parent(at).is_some_and(|parent| belongs[parent]);
        }
        self.foreign_uuids
            .iter()
            .filter(|(at, _)| !belongs[**at])
            .map(|(at, uuid)| (*at, uuid.as_str()))
            .collect()
    }

    fn add(&mut self, span: Span, line: Envelope) {
        let Envelope { kind, opening, is_meta, is_sidechain: sidechain, .. } = line;
        let Some(key) = line.uuid.filter(|key| !self.by_uuid.contains_key(key)) else {
            return;
        };
        if line.is_progress {
            let parent = self.resolve(line.parent, &line);
            if self.progress[0].len() == PROGRESS_REMEMBERED {
                self.progress.swap(0, 1);
                self.progress[0].clear();
            }
            self.progress[0].insert(key, parent);
            return;
        }

        let node = self.nodes.len();
        let is_typed = kind == Kind::Prompt && !is_meta && opening != Opening::Untyped;
        let parent = match kind {
            Kind::Boundary => self.before_boundary(&line),
            Kind::Metadata => self.follow(line.parent, &line),
            _ => self.before_message(&line, is_typed),
        };
        let turn = match parent {
            _ if is_typed || kind == Kind::Boundary => {
                self.turns += 1;
                self.turns
            }
            Parent::Node(parent) => self.nodes[parent].turn,
            _ => 0,
        };
        let is_caveat = is_meta && opening == Opening::Caveat;
        let response = self.response_of(node, parent, &line);
        self.nodes.push(Node { span, kind, sidechain, response, parent, turn, is_caveat });
        self.by_uuid.insert(key, node);
        self.last[usize::from(sidechain)] = Some(node);
        let thread = self.threads.entry(line.thread()).or_default();
        thread.last = Some(node);
        if kind.is_content() {
            thread.last_message = Some(node);
        }
        match line.foreign_uuid {
            None => self.has_own_message |= kind.is_content(),
            Some(uuid) => _ = self.foreign_uuids.insert(node, uuid),
        }
        if kind == Kind::Boundary {
            let preserved = line.preserved.iter().filter_map(|key| self.by_uuid.get(key).copied()).collect();
            self.compactions.push(Compaction { boundary: node, summary: None, preserved });
        } else if let (Kind::Summary, Some(compaction)) = (kind, self.compactions.last_mut()) {
            compaction.summary.get_or_insert(node);
        }
    }

    /// The node to use in place of a missing parent. Another session's line is never joined to this session that way.
    fn line_before(&self, line: &Envelope) -> Option<usize> {
        let of_any = self.last[usize::from(line.is_sidechain)];
        let of_its_session = self.threads.get(&line.thread()).and_then(|thread| thread.last);
        of_its_session.or(of_any.filter(|_| line.foreign_uuid.is_none() || !self.has_own_message))
    }

    fn resolve(&self, uuid: Option<Key>, line: &Envelope) -> Parent {
        let Some(key) = uuid else { return Parent::Root };
        let through_progress =
            || self.progress.iter().chain([&self.followed_progress]).find_map(|map| map.get(&key));
        match self.by_uuid.get(&key) {
            Some(node) => Parent::Node(*node),
            None => *through_progress().unwrap_or(&Parent::Unseen { key, stand_in: self.line_before(line) }),
        }
    }

    /// As [`Self::resolve`], and remembers a progress line's parent for good, now that the line has a child.
    fn follow(&mut self, uuid: Option<Key>, line: &Envelope) -> Parent {
        let parent = self.resolve(uuid, line);
        if let Some(key) = uuid.filter(|key| !self.by_uuid.contains_key(key)) {
            self.followed_progress.insert(key, parent);
        }
        parent
    }

    /// Chooses a message's parent. A bookkeeping line can be on a stale branch, and following it would drop the
    /// messages written since. A real rewind always removes a typed prompt, so if none lies in between, the parent is
    /// the latest message.
    fn before_message(&mut self, line: &Envelope, is_typed: bool) -> Parent {
        let named = self.follow(line.parent, line);
        let last = self.threads.get(&line.thread()).and_then(|thread| thread.last_message);
        let (Parent::Node(parent), Some(last), Some(key)) = (named, last, line.parent) else {
            return named;
        };
        // Claude Code 1.0 gives every local command the first caveat that it wrote as its parent.
        if self.nodes[parent].is_caveat && line.opening == Opening::LocalCommand && last > parent {
            return Parent::Node(last);
        }
        let is_progress = !self.by_uuid.contains_key(&key);
        if !is_progress && self.nodes[parent].kind != Kind::Metadata {
            return named;
        }
        let is_same_turn = self.nodes[parent].turn == self.nodes[last].turn;
        let chosen = if is_same_turn { Parent::Node(last) } else { named };
        if is_typed { *self.prompted_after.entry(key).or_insert(chosen) } else { chosen }
    }

    /// A boundary starts a new chain. The line it names as its logical parent may never have been written.
    fn before_boundary(&mut self, line: &Envelope) -> Parent {
        match self.follow(line.logical_parent, line) {
            Parent::Node(node) => Parent::Node(node),
            _ => self.line_before(line).map_or(Parent::Root, Parent::Node),
        }
    }

    /// Lines are one response if they share an id and no prompt lies between them: some gateways reuse ids.
    fn response_of(&mut self, node: usize, parent: Parent, line: &Envelope) -> Option<usize> {
        let Envelope { kind, response: key, .. } = *line;
        let open = &mut self.threads.entry(line.thread()).or_default().response;
        let is_typed = kind == Kind::Prompt && line.has_user_type && !line.is_meta;
        if is_typed || kind == Kind::Boundary {
            *open = None;
            return None;
        }
        if kind == Kind::Reply {
            open.take_if(|(open_key, _)| *open_key != key);
            return Some(open.get_or_insert((key, node)).1);
        }
        match parent {
            Parent::Node(parent) => self.nodes[parent].response,
            _ => None,
        }
    }
}
