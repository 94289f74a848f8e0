//! Records that name their parents, and the way from a leaf back to its root.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

/// A hash of an id. Indexes store this because it is much smaller than the id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

impl Key {
    pub fn of(id: impl Hash) -> Self {
        Self(FixedState::default().hash_one(id))
    }
}

/// The nodes from a root to `leaf`, out of `len` nodes. A cycle ends where it would repeat.
pub(crate) fn path_to(
    leaf: Option<usize>,
    len: usize,
    mut parent: impl FnMut(usize) -> Option<usize>,
) -> Vec<usize> {
    let mut seen = vec![false; len];
    let mut path = Vec::new();
    let mut next = leaf;
    while let Some(node) = next.filter(|node| !seen[*node]) {
        seen[node] = true;
        path.push(node);
        next = parent(node);
    }
    path.reverse();
    path
}
