//! Counts what an import or an export left out, by reason.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

/// Why something was left out. The kebab-case names are public: they key `leftOut` in JSON output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// A message on a branch that was rewound or abandoned.
    AbandonedBranch,
    /// A system prompt, or context that the agent injected by itself.
    System,
    /// Reasoning, or a summary, that is encrypted or redacted.
    Private,
    UnknownRecord,
    UnknownBlock,
    MalformedRecord,
    OversizedRecord,
    /// A tool result without a call.
    OrphanResult,
    /// A message with nothing in it.
    EmptyMessage,
    /// The middle of a tool result that is too long.
    ShortenedResult,
    /// An image that DSH refused, or that an export cannot hold; a placeholder stands for it.
    RefusedImage,
    /// A note that the source's model never saw.
    UnseenNote,
    /// A turn before the latest ones that were asked for.
    EarlierTurn,
    /// A message in which a marker stands for a secret value.
    RedactedSecret,
    /// Reasoning that the export's target agent would send back to a provider that refuses it.
    Reasoning,
    /// The mark of a turn that was stopped or failed, in an export.
    TurnEnding,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct LeftOut {
    counts: BTreeMap<Reason, u64>,
    /// The variables whose value was redacted though it is an ordinary word.
    #[serde(skip)]
    pub redacted_words: BTreeSet<String>,
    /// The ids of entries that earlier releases read as messages, and this one omits. Finding such an id in a
    /// log does not mean that the source was rewound.
    #[serde(skip)]
    pub withdrawn: BTreeSet<String>,
}

impl LeftOut {
    pub fn count(&mut self, reason: Reason) {
        self.add(reason, 1);
    }

    pub fn add(&mut self, reason: Reason, count: u64) {
        if count > 0 {
            *self.counts.entry(reason).or_default() += count;
        }
    }

    pub fn of(&self, reason: Reason) -> u64 {
        self.counts.get(&reason).copied().unwrap_or_default()
    }

    pub fn merge(&mut self, other: &Self) {
        for (reason, count) in other.iter() {
            self.add(reason, count);
        }
        self.redacted_words.extend(other.redacted_words.iter().cloned());
        self.withdrawn.extend(other.withdrawn.iter().cloned());
    }

    pub fn iter(&self) -> impl Iterator<Item = (Reason, u64)> {
        self.counts.iter().map(|(reason, count)| (*reason, *count))
    }
}
