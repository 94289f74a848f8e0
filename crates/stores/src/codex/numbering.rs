//! Entry ids. Most items have no id of their own, and a migration moves their lines, so entries are counted.
//!
//! Imported sessions depend on the count. It therefore follows what the first release read, whatever this one reads.

/// How an entry stands to the first release's reading.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Standing {
    #[default]
    Counted,
    /// That release missed it.
    Added,
    /// That release took it for part of the conversation, and it is none.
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
