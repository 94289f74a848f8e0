//! The first pass: finds the branch that ends at the file's last line.

use std::collections::HashMap;

use gangway_transcript::Reason;
use serde::{Deserialize, Deserializer};

use crate::StoreError;
use crate::jsonl::Span;
use crate::pipeline;
use crate::reading::Records;
use crate::tree::{self, Key};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    #[serde(rename = "type")]
    kind: String,
    id: Option<String>,
    /// Null makes a root. Version 1 leaves it out, and each line follows the one before.
    #[serde(default, deserialize_with = "present")]
    parent_id: Option<Option<String>>,
    first_kept_entry_id: Option<String>,
    first_kept_entry_index: Option<usize>,
    target_id: Option<String>,
}

fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(value).map(Some)
}

/// A line of the live branch that has something to read.
pub(super) struct Step {
    pub span: Span,
    /// The line's number among the file's content lines, on all branches.
    pub number: usize,
    /// For a compaction, the position of the first step that it keeps.
    pub kept_from: Option<usize>,
    /// The latest `context_edit` of this line.
    pub edit: Option<Span>,
}

enum Kind {
    Content { number: usize, first_kept: Option<usize> },
    Edit { target: Option<usize> },
    Metadata,
}

struct Node {
    span: Span,
    parent: Option<usize>,
    kind: Kind,
}

pub(super) fn live_steps(records: &mut Records) -> Result<Vec<Step>, StoreError> {
    let nodes = index(records)?;
    let mut steps = Vec::<Step>::new();
    // For each live node, the step that holds it or the next after it.
    let mut positions = vec![None; nodes.len()];
    for at in tree::path_to(nodes.len().checked_sub(1), nodes.len(), |node| nodes[node].parent) {
        positions[at] = Some(steps.len());
        let span = nodes[at].span;
        match nodes[at].kind {
            Kind::Content { number, first_kept } => {
                let kept_from = first_kept.and_then(|node| *positions.get(node)?);
                steps.push(Step { span, number, kept_from, edit: None });
            }
            Kind::Edit { target: Some(target) } if matches!(nodes[target].kind, Kind::Content { .. }) => {
                if let Some(position) = positions[target] {
                    steps[position].edit = Some(span);
                }
            }
            Kind::Edit { .. } | Kind::Metadata => {}
        }
    }
    let stored = nodes.iter().filter(|node| matches!(node.kind, Kind::Content { .. })).count();
    records.left_out.add(Reason::AbandonedBranch, (stored - steps.len()) as u64);
    Ok(steps)
}

fn index(records: &mut Records) -> Result<Vec<Node>, StoreError> {
    let mut nodes = Vec::new();
    let mut by_id = HashMap::new();
    let mut number = 0;
    records.scan_all(pipeline::skim::<Envelope>, |span, line, left_out| {
        let node_of = |id: Option<String>| by_id.get(&Key::of(id?)).copied();
        let kind = match line.kind.as_str() {
            "session" => return,
            "message" | "compaction" | "branch_summary" | "custom_message" => {
                number += usize::from(!span.is_salvaged);
                // Version 1 counts records from the header as 0.
                let by_position = line.first_kept_entry_index.and_then(|index| index.checked_sub(1));
                Kind::Content { number, first_kept: node_of(line.first_kept_entry_id).or(by_position) }
            }
            "context_edit" => Kind::Edit { target: node_of(line.target_id) },
            "custom" | "label" | "model_change" | "session_info" | "thinking_level_change" | "usage" => {
                Kind::Metadata
            }
            _ => {
                left_out.count(Reason::UnknownRecord);
                Kind::Metadata
            }
        };
        // A missing parent means that its line was damaged, so the line before is used instead.
        let parent = match line.parent_id {
            Some(None) => None,
            named => node_of(named.flatten()).or(nodes.len().checked_sub(1)),
        };
        if let Some(id) = line.id {
            by_id.insert(Key::of(id), nodes.len());
        }
        nodes.push(Node { span, parent, kind });
    })?;
    Ok(nodes)
}
