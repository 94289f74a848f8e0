//! Chooses the lines of the live conversation, and their order.

use std::collections::HashMap;

use gangway_transcript::{LeftOut, Reason};

use super::envelope::Kind;
use super::index::{Compaction, Index};
use crate::jsonl::Span;
use crate::tree;

pub(super) enum Step {
    /// Every line of one response.
    Response(Box<[Span]>),
    /// A prompt, results, or anything else under the user's role.
    Input(Span),
    /// `kept_from` is the position of an earlier step.
    Summary { span: Span, kept_from: Option<usize> },
}

impl Step {
    /// Never empty.
    pub fn spans(&self) -> &[Span] {
        match self {
            Self::Response(spans) => spans,
            Self::Input(span) | Self::Summary { span, .. } => std::slice::from_ref(span),
        }
    }
}

/// The whole history that leads to the latest message, across compactions.
pub(super) fn live_steps(index: &Index, left_out: &mut LeftOut) -> Vec<Step> {
    // Each result's parent is its own call, so parallel results, and some blocks, lie off the path.
    let is_member = |at: &usize| matches!(index.nodes[*at].kind, Kind::Reply | Kind::ToolResult);
    let response_of = |at: &usize| index.nodes[*at].response;
    // This list and `steps` are allocated once. The copies that a growing list leaves would raise the peak of memory.
    let mut by_response = Vec::with_capacity(index.nodes.len());
    by_response.extend((0..index.nodes.len()).filter(is_member));
    by_response.sort_by_key(response_of);
    let compactions: HashMap<_, _> = index.compactions.iter().filter_map(|c| Some((c.summary?, c))).collect();

    let mut steps = Vec::with_capacity(index.nodes.len());
    // For each live node, the step that holds it or the next after it.
    let mut positions = vec![None; index.nodes.len()];
    for at in live_path(index) {
        if positions[at].is_some() {
            continue;
        }
        positions[at] = Some(steps.len());
        let node = &index.nodes[at];
        match node.kind {
            Kind::Reply => {
                let from = &by_response[by_response.partition_point(|at| response_of(at) < node.response)..];
                let members = &from[..from.iter().take_while(|at| response_of(at) == node.response).count()];
                for member in members {
                    positions[*member] = Some(steps.len());
                }
                let spans = |kind| {
                    members
                        .iter()
                        .map(|at| &index.nodes[*at])
                        .filter(move |node| node.kind == kind)
                        .map(|n| n.span)
                };
                steps.push(Step::Response(spans(Kind::Reply).collect()));
                steps.extend(spans(Kind::ToolResult).map(Step::Input));
            }
            Kind::Prompt | Kind::ToolResult => steps.push(Step::Input(node.span)),
            Kind::Summary => {
                let preserved = compactions.get(&at).into_iter().flat_map(|compaction| &compaction.preserved);
                let kept_from = preserved.filter_map(|node| positions[*node]).min();
                steps.push(Step::Summary { span: node.span, kept_from });
            }
            Kind::Boundary | Kind::Metadata => {}
        }
    }

    let unrelated = index.unrelated_nodes();
    left_out.withdrawn.extend(unrelated.values().map(|uuid| uuid.to_string()));
    for (at, node) in index.nodes.iter().enumerate() {
        if positions[at].is_none() && node.kind.is_content() {
            let is_other_thread = node.sidechain || unrelated.contains_key(&at);
            left_out.count(if is_other_thread { Reason::System } else { Reason::AbandonedBranch });
        }
    }
    steps
}

/// The steps after `record`, in an index that starts with that record. `None` unless the conversation continues
/// straight from it, with no compaction and no missing parent.
pub(super) fn steps_after(index: &Index, record: &str, left_out: &mut LeftOut) -> Option<Vec<Step>> {
    let (path, mut steps) = (live_path(index), live_steps(index, left_out));
    let (first, rest) = path.split_first()?;
    let is_plain = index.node_of(record) == Some(*first)
        && index.compactions.is_empty()
        && rest.iter().all(|node| !index.is_orphan(*node))
        && matches!(steps.first()?.spans(), [only] if only.start == index.nodes[*first].span.start);
    is_plain.then(|| steps.split_off(1))
}

pub(super) fn is_abandoned(index: &Index, record: &str) -> bool {
    let own = index.node_of(record).filter(|node| !index.unrelated_nodes().contains_key(node));
    let Some(node) = own.map(|node| &index.nodes[node]) else { return false };
    let steps = live_steps(index, &mut LeftOut::default());
    node.kind.is_content() && !steps.iter().flat_map(Step::spans).any(|span| span.start == node.span.start)
}

fn live_path(index: &Index) -> Vec<usize> {
    let unrelated = index.unrelated_nodes();
    let latest = |sidechain| {
        let mut own = (0..index.nodes.len()).rev().filter(|at| !unrelated.contains_key(at));
        own.find(|at| index.nodes[*at].kind.is_content() && index.nodes[*at].sidechain == sidechain)
    };
    let mut preserved_by = HashMap::<usize, Vec<&Compaction>>::new();
    for compaction in &index.compactions {
        for node in &compaction.preserved {
            preserved_by.entry(*node).or_default().push(compaction);
        }
    }

    // Claude Code puts preserved messages after the summary, so a later line may name one as its parent.
    // Following that link as written would step over the compaction.
    let mut rejoin = HashMap::new();
    tree::path_to(latest(false).or(latest(true)), index.nodes.len(), |node| {
        let parent = rejoin.remove(&node).or(index.parent(node))?;
        let mut preserving = preserved_by.get(&parent).into_iter().flatten();
        match preserving.rfind(|compaction| compaction.summary.is_some_and(|summary| summary < node)) {
            Some(stepped_over) => {
                rejoin.insert(stepped_over.boundary, parent);
                stepped_over.summary
            }
            None => Some(parent),
        }
    })
}
