//! What a line under the user's role starts with, as far as the first pass needs to know.

use std::sync::LazyLock;

use regex::bytes::Regex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opening {
    /// Claude Code's warning to its model that local commands follow.
    Caveat,
    LocalCommand,
    /// An interrupt, a notification or a command's output. None of these can be the target of a rewind.
    Untyped,
    Other,
}

impl Opening {
    pub fn of(record: &[u8]) -> Self {
        // Inside a JSON string the quotes would be escaped, so the pattern matches only real fields.
        static MARKED: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let caveat = "Caveat: |<local-command-caveat>";
            let command = "<bash-input>|<command-name>";
            let untyped = r"\[Request interrupted by user|<task-notification>|<local-command-std|<bash-std";
            Regex::new(&format!(r#""(?:content|text|prompt)": ?"(?:({caveat})|({command})|{untyped})"#)).ok()
        });
        match MARKED.as_ref().and_then(|marked| marked.captures(record)) {
            Some(found) if found.get(1).is_some() => Self::Caveat,
            Some(found) if found.get(2).is_some() => Self::LocalCommand,
            Some(_) => Self::Untyped,
            None => Self::Other,
        }
    }
}
