//! DSH's *surface*: the messages that the model sees, in order, without the system prompt.

use crate::event::Replace;

/// What a message starts, which tells whether the model's history may be cut just before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Starts {
    Turn,
    Step,
    /// No cut here: a result, for example, must stay with its call.
    Nothing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Node {
    pub seq: u64,
    pub tokens: u64,
    /// The seq of the earliest message that this one stands for; its own, unless it replaced others.
    pub since: u64,
    pub starts: Starts,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Surface(Vec<Node>);

impl Surface {
    pub fn append(&mut self, seq: u64, tokens: u64, starts: Starts) {
        self.0.push(Node { seq, tokens, since: seq, starts });
    }

    /// Returns the first message after those replaced.
    pub fn replace(&mut self, range: Replace, seq: u64, tokens: u64) -> Option<Node> {
        let position = |seq| self.0.iter().position(|node| node.seq == seq);
        let (start, end) =
            position(range.start_seq).zip(position(range.end_seq)).filter(|(start, end)| start <= end)?;
        self.0
            .splice(start..=end, [Node { seq, tokens, since: self.0[start].since, starts: Starts::Nothing }]);
        self.0.get(start + 1).copied()
    }

    /// The messages that a compaction hides when it keeps those from `kept_seq` on.
    pub fn before(&self, kept_seq: u64) -> &[Node] {
        &self.0[..self.0.partition_point(|node| node.since < kept_seq)]
    }

    pub fn tokens(&self) -> u64 {
        self.0.iter().map(|node| node.tokens).sum()
    }

    /// The first message of the latest turns that fit into `tokens`, or of the latest steps if not even one turn fits.
    pub fn latest(&self, mut tokens: u64) -> Option<Node> {
        let (mut turn, mut step) = (None, None);
        for node in self.0.iter().rev() {
            let Some(left) = tokens.checked_sub(node.tokens) else { break };
            tokens = left;
            match node.starts {
                Starts::Turn => turn = Some(*node),
                Starts::Step => step = Some(*node),
                Starts::Nothing => {}
            }
        }
        turn.or(step)
    }
}
