//! What a source has added to messages that a log already holds, as happens when it was imported in mid-turn.
//!
//! A log's message can never change. So a response's later blocks become a response of their own, and a
//! result that was unknown becomes a note.

use gangway_transcript::{Block, Body, Entry, Note, Outcome, Response};

use crate::{Outline, entry_id};

pub struct Remainders<'a> {
    log: &'a Outline,
    session_id: &'a str,
    /// A response's new blocks, held back until after the results of its earlier calls.
    rest: Option<Entry>,
}

impl<'a> Remainders<'a> {
    pub fn new(log: &'a Outline, session_id: &'a str) -> Self {
        Self { log, session_id, rest: None }
    }

    /// Splits an entry into the pieces that the log has and the pieces that it lacks.
    pub fn split(&mut self, mut entry: Entry) -> Vec<Entry> {
        let id = entry_id(self.session_id, &entry);
        if let Body::ToolResult(result) = &entry.body
            && self.log.holds(id)
        {
            let is_late = self.log.unknown_results.contains(&id) && result.outcome != Outcome::Unknown;
            let note = is_late.then(|| {
                let heading = Block::Text(format!(
                    "[The result of the call {}, which was unknown before:]",
                    result.call_id
                ));
                let blocks = [heading].into_iter().chain(result.blocks.iter().cloned()).collect();
                Entry {
                    id: format!("late\0{}", result.call_id),
                    time: entry.time,
                    body: Body::Note(Note { blocks, seen_by_model: true }),
                }
            });
            return [entry].into_iter().chain(note).collect();
        }
        let mut pieces: Vec<_> = self.finish().into_iter().collect();
        while let Some(&held) = self.log.response_blocks.get(&entry_id(self.session_id, &entry))
            && let Body::Assistant(response) = &mut entry.body
            && response.blocks.len() > held
        {
            let rest = Response { blocks: response.blocks.split_off(held), usage: None, ..response.clone() };
            let rest =
                Entry { id: format!("{}\0{held}", entry.id), time: entry.time, body: Body::Assistant(rest) };
            pieces.push(std::mem::replace(&mut entry, rest));
            if !self.log.holds(entry_id(self.session_id, &entry)) {
                self.rest = Some(entry);
                return pieces;
            }
        }
        pieces.push(entry);
        pieces
    }

    /// Takes the blocks that are still held back. Call this after the last entry.
    pub fn finish(&mut self) -> Option<Entry> {
        self.rest.take()
    }
}
