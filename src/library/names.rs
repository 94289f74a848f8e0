//! The names that a person may give a conversation: the start of its key or id, or of its DSH session's id.
//!
//! Listed conversations take priority over hidden ones, so a subagent's id does not lengthen its parent's short key.

use gangway_stores::Hidden;

use super::{Filter, Library, Row};
use crate::error::{Error, Result};
use crate::shown::cell;

/// The fewest characters of an id in a short key, not counting a prefix such as `ses_`.
const SHORT_CHARS: usize = 8;
const SHOWN_CANDIDATES: usize = 10;

impl Library {
    /// Expands names to full keys. A name that matches nothing is returned unchanged, for the caller to report.
    pub fn resolve(&self, names: Vec<String>) -> Result<Vec<String>> {
        let mut rows = None;
        let resolve = |name: String| {
            if name.is_empty() || name.ends_with(':') || self.is_key(&name)? {
                return Ok(name);
            }
            let rows = match &rows {
                Some(rows) => rows,
                None => rows.insert(self.list(&Filter { with_hidden: true, ..Filter::default() })?.sessions),
            };
            match candidates(rows, &name)[..] {
                [] => Ok(name),
                [only] => Ok(only.key.clone()),
                ref several => Err(ambiguous(&name, several)),
            }
        };
        names.into_iter().map(resolve).collect()
    }

    /// Whether `name` is a full key. It still is if the agent has deleted a conversation that DSH has.
    fn is_key(&self, name: &str) -> Result<bool> {
        // A read error counts as found. The next read reports the error.
        let is_stored =
            || name.contains(':') && self.find_if_present(name).map_or(true, |found| found.is_some());
        Ok(self.state.link_of_key(name)?.is_some() || !self.state.imports_of(name)?.is_empty() || is_stored())
    }
}

fn candidates<'a>(rows: &'a [Row], name: &str) -> Vec<&'a Row> {
    let names_of = |row: &'a Row| [&row.key, &row.id].into_iter().chain(&row.session_id);
    let mut found: Vec<_> = rows.iter().filter(|row| names_of(row).any(|it| it.starts_with(name))).collect();
    let preferences: [&dyn Fn(&'a Row) -> bool; 3] =
        [&|row| names_of(row).any(|it| it == name), &Row::is_listed, &|row| {
            !matches!(row.hidden, Some(Hidden::Alias | Hidden::Copy))
        }];
    for is_preferred in preferences {
        if found.iter().any(|row| is_preferred(row)) {
            found.retain(|row| is_preferred(row));
        }
    }
    found
}

fn ambiguous(name: &str, candidates: &[&Row]) -> Error {
    let line = |row: &&Row| format!("\n  {}  {}", cell(row.short_key(), 120), cell(&row.title, 60));
    let mut lines: String = candidates.iter().take(SHOWN_CANDIDATES).map(line).collect();
    if candidates.len() > SHOWN_CANDIDATES {
        lines += &format!("\n  and {} more", candidates.len() - SHOWN_CANDIDATES);
    }
    Error::new(
        "AMBIGUOUS_KEY",
        format!("`{name}` fits {} conversations. Name one of them:{lines}", candidates.len()),
    )
}

/// Gives each row its [`Row::short_key`]. `rows` must be unfiltered within each source, or keys may be ambiguous.
pub(super) fn shorten(rows: &mut [Row]) {
    let mut order: Vec<_> = (0..rows.len()).collect();
    order.sort_unstable_by(|a, b| rows[*a].key.cmp(&rows[*b].key));
    let listed: Vec<_> = order.iter().copied().filter(|at| rows[*at].is_listed()).collect();
    for rivals in [order, listed] {
        for (place, &at) in rivals.iter().enumerate() {
            let key = &rows[at].key;
            let shared =
                |other: &usize| key.bytes().zip(rows[*other].key.bytes()).take_while(|(a, b)| a == b).count();
            let neighbours = [place.wrapping_sub(1), place + 1].into_iter().filter_map(|it| rivals.get(it));
            let unique = neighbours.map(shared).max().unwrap_or_default() + 1;
            rows[at].short_length = unique.max(shortest(&rows[at]));
        }
    }
}

/// The minimum length of a row's short key. A leading word in the id, such as `ses_` or `session-`, adds to it.
fn shortest(row: &Row) -> usize {
    let is_word = |start: &&str| !start.bytes().all(|it| it.is_ascii_hexdigit());
    let word = row.id.split_once(['_', '-']).map(|(start, _)| start).filter(is_word);
    row.key.len() - row.id.len() + word.map_or(0, |word| word.len() + 1) + SHORT_CHARS
}
