//! The messages that the model sees, in order, without the system head.

use crate::event::Replace;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Node {
    pub seq: u64,
    pub tokens: u64,
    /// The seq of the earliest message that this one stands for; its own, unless it replaced others.
    pub since: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Surface(Vec<Node>);

impl Surface {
    pub fn append(&mut self, seq: u64, tokens: u64) {
        self.0.push(Node { seq, tokens, since: seq });
    }

    pub fn replace(&mut self, range: Replace, seq: u64, tokens: u64) {
        let position = |seq| self.0.iter().position(|node| node.seq == seq);
        if let (Some(start), Some(end)) = (position(range.start_seq), position(range.end_seq))
            && start <= end
        {
            let since = self.0[start].since;
            self.0.splice(start..=end, [Node { seq, tokens, since }]);
        }
    }

    /// The messages that a compaction hides when it keeps those from `kept_seq` on.
    pub fn before(&self, kept_seq: u64) -> &[Node] {
        &self.0[..self.0.partition_point(|node| node.since < kept_seq)]
    }
}
