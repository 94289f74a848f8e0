//! The first pass: replays a file to rebuild Gemini CLI's message list, and restores what compression removed.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use gangway_transcript::{LeftOut, Reason};

use super::change::{Change, MessageStub};
use super::log::{self, Patch};
use super::message::{Heading, Role};
use crate::StoreError;
use crate::jsonl::Span;
use crate::reading::Records;
use crate::tree::Key;

pub(super) struct Step {
    pub span: Span,
    /// The latest update of the message.
    pub update: Option<Span>,
    /// For a snapshot, the position of the first step that it keeps.
    pub kept_from: Option<usize>,
}

struct Node {
    span: Span,
    role: Role,
    /// The node's index in the list. Stale once the node has been removed.
    place: usize,
    update: Option<Span>,
    /// The node is a compression's copy of a message that the compression kept.
    is_copy: bool,
    compressed: Option<Compressed>,
}

/// The history that a snapshot replaced.
struct Compressed {
    before: Vec<usize>,
    kept_prompts: usize,
}

#[derive(Default)]
struct Replay {
    nodes: Vec<Node>,
    by_id: HashMap<Key, usize>,
    list: Vec<usize>,
}

pub(super) fn live_steps(path: &Path, records: &mut Records) -> Result<Vec<Step>, StoreError> {
    let mut replay = Replay::default();
    if let Some(document) = log::document(path)? {
        records.left_out.add(Reason::MalformedRecord, document.is_broken.into());
        for span in document.items {
            if let Some(message) = records.load::<Heading>(span)? {
                replay.put(&message.into(), span);
            }
        }
    } else {
        records.scan_all(Change::parse, |line, change, left_out| replay.apply(line, change, left_out))?;
    }
    let steps = replay.steps();
    let spoken = |node: &&Node| !node.is_copy && !matches!(node.role, Role::Results | Role::Notice);
    let live: HashSet<_> = steps.iter().map(|step| step.span.start).collect();
    let abandoned = replay.nodes.iter().filter(spoken).filter(|node| !live.contains(&node.span.start));
    records.left_out.add(Reason::AbandonedBranch, abandoned.count() as u64);
    Ok(steps)
}

impl Replay {
    fn apply(&mut self, line: Span, change: Change, left_out: &mut LeftOut) {
        let in_file = |span: Span| Span::new(line.start + u64::from(line.padding) + span.start, span.len);
        match change {
            Change::Put(message, span) => self.put(&message, in_file(span)),
            Change::Replace(messages) => {
                let parsed =
                    messages.into_iter().filter_map(|it| it.map_err(|reason| left_out.count(reason)).ok());
                self.replace(parsed.map(|(message, span)| (message, in_file(span))));
            }
            Change::Patch(patch, spans) => self.patch(patch, spans.into_iter().map(in_file)),
            Change::Rewind(id) => {
                let at = self.listed(&id).map(|node| self.nodes[node].place);
                self.list.truncate(at.unwrap_or(0));
            }
            Change::Nothing => {}
        }
    }

    fn listed(&self, id: &str) -> Option<usize> {
        self.by_id
            .get(&Key::of(id))
            .copied()
            .filter(|node| self.list.get(self.nodes[*node].place) == Some(node))
    }

    /// Recomputes each node's `place`. Needed after any change to the list other than at its end.
    fn note_places(&mut self) {
        for (place, node) in self.list.iter().enumerate().rev() {
            self.nodes[*node].place = place;
        }
    }

    /// Appends a message, or replaces it where it is.
    fn put(&mut self, message: &MessageStub, span: Span) {
        match self.listed(&message.id).filter(|_| !message.id.is_empty()) {
            Some(node) => (self.nodes[node].span, self.nodes[node].update) = (span, None),
            None => {
                let node = self.add(message, span);
                self.list.push(node);
            }
        }
    }

    fn add(&mut self, message: &MessageStub, span: Span) -> usize {
        self.by_id.insert(Key::of(&message.id), self.nodes.len());
        self.nodes.push(Node {
            span,
            role: message.role,
            place: self.list.len(),
            update: None,
            is_copy: false,
            compressed: None,
        });
        self.nodes.len() - 1
    }

    /// Replaces the list. A resumed session rewrites it with fields missing, so a known message keeps its old line.
    fn replace(&mut self, messages: impl Iterator<Item = (MessageStub, Span)>) {
        let mut list = Vec::new();
        for (message, span) in messages {
            let known = self.by_id.get(&Key::of(&message.id)).copied();
            list.push(known.unwrap_or_else(|| self.add(&message, span)));
        }
        // Gemini CLI first writes a list that has only injected context. Ignore that one.
        if list.iter().any(|node| self.nodes[*node].role != Role::Injected) {
            let before = std::mem::replace(&mut self.list, list);
            self.note_compression(before);
            self.note_places();
        }
    }

    fn patch(&mut self, patch: Patch, spans: impl Iterator<Item = Span>) {
        let ids =
            patch.id.map_or_else(|| patch.updates.into_iter().map(|it| it.id).collect(), |id| vec![Some(id)]);
        for (id, span) in ids.into_iter().zip(spans) {
            if let Some(node) = id.and_then(|id| self.by_id.get(&Key::of(&id))) {
                self.nodes[*node].update = Some(span);
            }
        }
        let nodes = |ids: &[String]| {
            ids.iter().filter_map(|id| self.by_id.get(&Key::of(id)).copied()).collect::<Vec<_>>()
        };
        let (removed, ordered): (HashSet<_>, _) =
            (nodes(&patch.remove_ids).into_iter().collect(), nodes(&patch.order_ids));
        if removed.is_empty() && ordered.is_empty() {
            return;
        }
        let before = self.list.clone();
        let mut staying: HashSet<_> = before.iter().filter(|node| !removed.contains(node)).collect();
        let moved: Vec<_> = ordered.into_iter().filter(|node| staying.remove(node)).collect();
        self.list = before.iter().copied().filter(|node| staying.contains(node)).chain(moved).collect();
        self.note_compression(before);
        self.note_places();
    }

    /// Detects a compression, which has no marker: it is a change that puts a new snapshot before all turns.
    fn note_compression(&mut self, mut before: Vec<usize>) {
        let is_turn =
            |node: &usize| matches!(self.nodes[*node].role, Role::Prompt | Role::Reply | Role::Snapshot);
        let Some(at) = self.list.iter().position(is_turn) else { return };
        let snapshot = self.list[at];
        if self.nodes[snapshot].role != Role::Snapshot || self.nodes[snapshot].compressed.is_some() {
            return;
        }
        before.retain(|node| *node < snapshot);
        let earlier: HashSet<_> = before.iter().copied().collect();
        let mut copies = HashMap::new();
        // Mark the messages after the snapshot as copies, or they would appear twice.
        for node in &mut self.list[at + 1..] {
            if earlier.contains(node) {
                let Node { span, role, .. } = self.nodes[*node];
                let copy = self.nodes.len();
                copies.insert(*node, copy);
                self.nodes.push(Node { span, role, place: 0, update: None, is_copy: true, compressed: None });
                *node = copy;
            }
            self.nodes[*node].is_copy = true;
        }
        for node in self.by_id.values_mut() {
            if let Some(copy) = copies.get(node) {
                *node = *copy;
            }
        }
        let kept_prompts =
            self.list[at..].iter().filter(|node| self.nodes[**node].role == Role::Prompt).count();
        self.nodes[snapshot].compressed = Some(Compressed { before, kept_prompts });
    }

    /// The whole history: each compression's earlier turns in place of their copies.
    fn steps(&self) -> Vec<Step> {
        let compression =
            |list: &[usize]| list.iter().position(|node| self.nodes[*node].compressed.is_some());
        let mut lists = vec![&self.list];
        while let Some(compressed) =
            lists.last().and_then(|list| self.nodes[list[compression(list)?]].compressed.as_ref())
        {
            lists.push(&compressed.before);
        }
        let (mut steps, mut prompts) = (Vec::new(), Vec::new());
        for list in lists.into_iter().rev() {
            let nodes = || list[compression(list).unwrap_or(0)..].iter().map(|node| &self.nodes[*node]);
            for node in nodes().filter(|node| !node.is_copy || node.compressed.is_some()) {
                let mut kept_from = None;
                if let Some(compressed) = &node.compressed {
                    let first_kept = prompts.len().saturating_sub(compressed.kept_prompts);
                    // A rewind into the copies also removes their originals.
                    let left = nodes().filter(|node| node.is_copy && node.role == Role::Prompt).count();
                    if let Some(end) = prompts.drain(prompts.len().min(first_kept + left)..).next() {
                        steps.truncate(end);
                    }
                    kept_from = prompts.get(first_kept).copied();
                }
                if node.role == Role::Prompt {
                    prompts.push(steps.len());
                }
                steps.push(Step { span: node.span, update: node.update, kept_from });
            }
        }
        steps
    }
}
