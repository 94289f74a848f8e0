//! Entry ids are sequence numbers: most items have no id of their own, and Codex's migrations move their lines.
//!
//! Imported sessions depend on these numbers, so they always count the entries that Gangway's first release read.

/// How an entry relates to what Gangway's first release read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Standing {
    #[default]
    Counted,
    /// The first release missed the entry. It gets a suffixed id, so that later numbers do not shift.
    Added,
    /// The first release read the entry by mistake. It is now left out, but still uses up its number.
    Withdrawn,
}

#[derive(Default)]
pub(super) struct Numbering {
    counted: u64,
    added: u64,
}

impl Numbering {
    pub fn next(&mut self, time: Option<i64>, standing: Standing) -> String {
        let time = time.unwrap_or(0);
        if standing == Standing::Added {
            self.added += 1;
            return format!("{time}-{}+{}", self.counted, self.added);
        }
        (self.counted, self.added) = (self.counted + 1, 0);
        format!("{time}-{}", self.counted)
    }
}
