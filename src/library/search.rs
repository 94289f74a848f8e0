//! Finds conversations by what the person or the model said. There is no index: each search reads the stores.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use gangway_stores::Needle;
use gangway_transcript::Body;
use serde::Serialize;
use ts_rs::TS;

use super::{Filter, Library, Problem, Row};
use crate::error::{Error, Result};

const MAX_MATCHES: usize = 3;
const CHARS_BEFORE: usize = 40;
const CHARS_AFTER: usize = 80;

#[derive(Debug, Serialize, TS)]
pub struct Hit {
    #[serde(flatten)]
    pub row: Row,
    pub matches: Vec<Match>,
}

#[derive(Debug, Serialize, TS)]
pub struct Match {
    pub snippet: String,
    /// The snippet in three: before the match, the match, and after it.
    pub parts: [String; 3],
}

impl Library {
    /// Gives `found` each hit, newest first, as soon as all newer conversations are searched.
    pub fn search(
        &self,
        text: &str,
        filter: &Filter,
        is_cancelled: &(dyn Fn() -> bool + Sync),
        found: &mut dyn FnMut(Hit) -> ControlFlow<()>,
    ) -> Result<Vec<Problem>> {
        let needle = needle_for(text)?;
        let listing = self.list(filter)?;
        let (rows, mut problems) = (&listing.sessions, listing.problems);
        let (next, is_done, (sender, results)) =
            (AtomicUsize::new(0), AtomicBool::new(false), mpsc::channel());
        let stops = || is_done.load(Ordering::Relaxed) || is_cancelled();
        // Not a parallel iterator: that would start in the middle, and the newest must be done first.
        let work = |sender: mpsc::Sender<_>| {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for at in turns.take_while(|at| *at < rows.len() && !stops()) {
                let _ = sender.send((at, self.matches(&rows[at], &needle, &stops)));
            }
        };
        std::thread::scope(|scope| {
            for sender in vec![sender; rayon::current_num_threads()] {
                scope.spawn(|| work(sender));
            }
            let (mut waiting, mut due) = (BTreeMap::new(), 0);
            for (at, result) in results {
                waiting.insert(at, result);
                while let Some(result) = waiting.remove(&due).filter(|_| !stops()) {
                    let row = &rows[due];
                    match result {
                        Ok(matches) if matches.is_empty() => {}
                        Ok(matches) => is_done
                            .store(found(Hit { row: row.clone(), matches }).is_break(), Ordering::Relaxed),
                        Err(error) => problems.push(Problem { source: row.source, message: error.message }),
                    }
                    due += 1;
                }
            }
        });
        Ok(problems)
    }

    fn matches(&self, row: &Row, needle: &Needle, stops: &dyn Fn() -> bool) -> Result<Vec<Match>> {
        let mut matches = Vec::<Match>::new();
        let flow = |stops| if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        for part in [&row.conversation].into_iter().chain(row.fuller.as_deref()).chain(&row.grown) {
            // The session repeats much of its source.
            let earlier = matches.len();
            if earlier == MAX_MATCHES || !self.store(part.source)?.may_hold(part, needle)? {
                continue;
            }
            self.read(part, &mut |_| flow(stops()), &mut |entry| {
                let found = find_said(&entry.body, needle).map(|(text, at)| snippet(text, at));
                let found = found.filter(|it| matches[..earlier].iter().all(|known| known.parts != it.parts));
                matches.extend(found);
                flow(matches.len() == MAX_MATCHES)
            })?;
        }
        Ok(matches)
    }
}

pub fn needle_for(text: &str) -> Result<Needle> {
    let message = || format!("Search for a text of 1 to {} characters.", Needle::MAX_CHARS);
    Needle::new(text).ok_or_else(|| Error::new("INVALID_QUERY", message()))
}

/// The first text of the person's or the model's that matches, and where.
pub fn find_said<'a>(body: &'a Body, needle: &Needle) -> Option<(&'a str, Range<usize>)> {
    body.said().into_iter().find_map(|text| Some((text, needle.find(text)?)))
}

/// Before the match, the match with each run of white space as one space, and after it.
pub fn parts_around(text: &str, found: Range<usize>, chars_before: usize, chars_after: usize) -> [String; 3] {
    let (before, after) = (&text[..found.start], &text[found.end..]);
    let before = before
        .char_indices()
        .nth_back(chars_before)
        .map_or(before.into(), |(at, _)| format!("…{}", &before[at..]));
    let after =
        after.char_indices().nth(chars_after).map_or(after.into(), |(at, _)| format!("{}…", &after[..at]));
    let mut matched: Vec<_> = text[found].chars().map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
    matched.dedup_by(|a, b| *a == ' ' && *b == ' ');
    [before, matched.into_iter().collect(), after]
}

fn snippet(text: &str, found: Range<usize>) -> Match {
    let parts = parts_around(text, found, CHARS_BEFORE, CHARS_AFTER)
        .map(|part| part.replace(char::is_whitespace, " "));
    Match { snippet: parts.concat(), parts }
}
