//! Finds conversations by what the person or the model said. There is no index: each search reads the stores.

use std::collections::{BTreeMap, HashSet};
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use gangway_stores::{Conversation, Needle};
use gangway_transcript::Body;
use serde::Serialize;
use ts_rs::TS;

use super::{Filter, Library, Problem, Row, stop_if};
use crate::error::{Error, Result};

const MAX_MATCHES: usize = 3;
const MAX_PHRASES: usize = 20;
/// Misses are sent in batches: waking the receiving thread for each one would take a tenth of a search's time.
const MISSES_AT_ONCE: usize = 16;
/// A conversation of this size takes long enough to search that no result should wait for it.
const SLOW_BYTES: u64 = 2 << 20;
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

/// Phrases that must all occur in a conversation, though not in the same message.
pub struct Query {
    phrases: Vec<Phrase>,
    /// Commands and paths count too.
    with_tools: bool,
}

struct Phrase {
    needle: Needle,
    /// A piece of the phrase to look for in raw files, when the whole phrase may not be stored literally.
    in_file: Option<Needle>,
}

impl Query {
    pub fn new(texts: &[String], with_tools: bool) -> Result<Self> {
        if !(1..=MAX_PHRASES).contains(&texts.len()) {
            return Err(Error::new(
                "INVALID_QUERY",
                format!("Search for 1 to {MAX_PHRASES} words or phrases."),
            ));
        }
        let phrase = |text: &String| {
            // A call's arguments may be JSON inside JSON, and its command a list of words.
            let pieces = text.split(|c: char| c.is_whitespace() || "\"'\\".contains(c));
            let longest = pieces.max_by_key(|piece| piece.len()).filter(|_| with_tools);
            Ok(Phrase { needle: needle_for(text)?, in_file: longest.and_then(Needle::new) })
        };
        Ok(Self { phrases: texts.iter().map(phrase).collect::<Result<_>>()?, with_tools })
    }
}

impl Library {
    /// Gives `found` each hit, newest first, as soon as all newer conversations are searched.
    pub fn search(
        &self,
        query: &Query,
        filter: &Filter,
        is_cancelled: &(dyn Fn() -> bool + Sync),
        found: &mut dyn FnMut(Hit) -> ControlFlow<()>,
    ) -> Result<Vec<Problem>> {
        let listing = self.list(filter)?;
        let (rows, mut problems) = (&listing.sessions, listing.problems);
        let (next, is_done, (sender, results)) =
            (AtomicUsize::new(0), AtomicBool::new(false), mpsc::channel());
        let stops = || is_done.load(Ordering::Relaxed) || is_cancelled();
        // Not a parallel iterator: that would start in the middle, and the newest must be done first.
        let work = |sender: mpsc::Sender<_>| {
            let mut unreported = Vec::new();
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for at in turns.take_while(|at| *at < rows.len() && !stops()) {
                // Other threads' hits may be waiting for these misses.
                if rows[at].conversation.revision.size() > SLOW_BYTES {
                    let _ = sender.send(std::mem::take(&mut unreported));
                }
                let result = self.matches(&rows[at], query, &stops);
                let is_miss = result.as_ref().is_ok_and(Vec::is_empty);
                unreported.push((at, result));
                if !is_miss || unreported.len() == MISSES_AT_ONCE {
                    let _ = sender.send(std::mem::take(&mut unreported));
                }
            }
            let _ = sender.send(unreported);
        };
        std::thread::scope(|scope| {
            for sender in vec![sender; rayon::current_num_threads()] {
                scope.spawn(|| work(sender));
            }
            let (mut waiting, mut due) = (BTreeMap::new(), 0);
            for reported in results {
                waiting.extend(reported);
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

    /// Empty unless every phrase is found. The result starts with one match for each phrase.
    fn matches(&self, row: &Row, query: &Query, stops: &dyn Fn() -> bool) -> Result<Vec<Match>> {
        let Query { phrases, with_tools } = query;
        let mut found: Vec<Vec<Match>> = phrases.iter().map(|_| Vec::new()).collect();
        let is_enough = |found: &[Vec<Match>]| {
            found.iter().all(|it| !it.is_empty()) && found.iter().map(Vec::len).sum::<usize>() >= MAX_MATCHES
        };
        for part in self.parts_that_may_match(row, phrases)? {
            if is_enough(&found) {
                break;
            }
            // A DSH session repeats much of its source, so skip the matches that an earlier part gave.
            let earlier: Vec<_> = found.iter().flatten().map(|known| known.parts.clone()).collect();
            self.read(part, &mut |_| stop_if(stops()), &mut |entry| {
                let mut texts = entry.body.said();
                if *with_tools {
                    texts.extend(entry.body.commands_and_paths());
                }
                for (phrase, matches) in
                    phrases.iter().zip(&mut found).filter(|(_, it)| it.len() < MAX_MATCHES)
                {
                    let first = texts.iter().find_map(|text| Some(snippet(text, phrase.needle.find(text)?)));
                    matches.extend(first.filter(|it| !earlier.contains(&it.parts)));
                }
                stop_if(is_enough(&found))
            })?;
        }
        if found.iter().any(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let mut ranked: Vec<_> =
            found.into_iter().flat_map(|matches| matches.into_iter().enumerate()).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        // One short message may have several of the phrases.
        let mut seen = HashSet::new();
        ranked.retain(|(_, it)| phrases.len() == 1 || seen.insert(it.snippet.clone()));
        Ok(ranked.into_iter().map(|(_, it)| it).take(MAX_MATCHES.max(phrases.len())).collect())
    }

    /// Checks the raw files, which is much faster than parsing them. Empty if some phrase is in none of them.
    fn parts_that_may_match<'a>(&self, row: &'a Row, phrases: &[Phrase]) -> Result<Vec<&'a Conversation>> {
        let parts = [&row.conversation].into_iter().chain(row.fuller.as_deref()).chain(&row.grown);
        let mut parts: Vec<_> = parts.map(|part| (part, false)).collect();
        for Phrase { needle, in_file } in phrases {
            let mut is_anywhere = false;
            for (part, has_any) in &mut parts {
                let has_it = self.store(part.source)?.may_hold(part, in_file.as_ref().unwrap_or(needle))?;
                *has_any |= has_it;
                is_anywhere |= has_it;
            }
            if !is_anywhere {
                return Ok(Vec::new());
            }
        }
        Ok(parts.into_iter().filter_map(|(part, has_any)| has_any.then_some(part)).collect())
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
