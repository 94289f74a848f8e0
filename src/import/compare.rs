//! What a source has that its session lacks, judged from the log alone.

use std::collections::HashMap;
use std::ops::ControlFlow;

use gangway_claude_message::prompt_aliases;
use gangway_dsh::{Outline, entry_id};
use gangway_transcript::{Body, Entry};

use super::SkipReason;
use super::convert::Advance;
use super::plan::Job;
use crate::error::Result;
use crate::library::Library;

/// The entries to append, by id.
pub type Additions = HashMap<String, Place>;
pub type Verdict = std::result::Result<Additions, SkipReason>;

/// Where an entry lies in its source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Last,
    BeforeDshTurns,
}

pub fn compare(library: &Library, job: &Job, log: &Outline, advance: &mut Advance) -> Result<Verdict> {
    let mut walk = Walk { job, log, found: 0, has_begun: false, new: Vec::new(), turn: Turn::default() };
    job.read(library, log, advance, &mut |entry| {
        walk.push(entry);
        ControlFlow::Continue(())
    })?;
    walk.end_turn();
    let is_linked = job.link.is_some();
    // After `/clear` or a hand-over, the imported turns are those of another Claude session.
    let is_its_source = job.import.session_id
        == gangway_dsh::session_id(&job.import.key, job.import.agent.name(), job.import.copy);
    Ok(if is_its_source && walk.found < log.imported.len() {
        Err(SkipReason::SourceRewound)
    } else if walk.new.is_empty() {
        Err(SkipReason::AlreadyImported)
    } else if log.went_on && !is_linked {
        Err(SkipReason::BothContinued)
    } else {
        Ok(walk.new.into_iter().map(|new| (new.id, new.place)).collect())
    })
}

struct New {
    id: String,
    is_compaction: bool,
    place: Place,
}

#[derive(Default)]
struct Turn {
    /// Where its entries start among the new ones.
    start: usize,
    is_imported: bool,
    /// Claude stored it while it ran for DSH, so the log has it under other ids.
    ran_in_dsh: bool,
}

struct Walk<'a> {
    job: &'a Job,
    log: &'a Outline,
    /// How many of the log's imported messages the source still has.
    found: usize,
    has_begun: bool,
    new: Vec<New>,
    turn: Turn,
}

impl Walk<'_> {
    fn push(&mut self, entry: Entry) {
        let id = entry_id(&self.job.import.session_id, &entry);
        let is_held = self.log.holds(id);
        self.found += usize::from(self.log.imported.contains(&id));
        match &entry.body {
            Body::User(_) => {
                self.end_turn();
                // A prompt from DSH keeps its id in Claude's transcript.
                let ran_in_dsh = prompt_aliases(&entry.id).any(|id| self.log.holds(id));
                // Claude stores a compaction before the `/compact` that asked for it.
                self.new.pop_if(|last| ran_in_dsh && last.is_compaction);
                self.turn = Turn { start: self.new.len(), is_imported: is_held, ran_in_dsh };
            }
            Body::Assistant(response) if !self.turn.is_imported && !is_held => {
                self.turn.ran_in_dsh |=
                    response.last_record.as_ref().is_some_and(|id| self.log.agent_responses.contains(id));
            }
            _ => {}
        }
        // What precedes the log's first message was left out on purpose, by `--last` or by a branch.
        if (is_held || self.turn.ran_in_dsh) && !std::mem::replace(&mut self.has_begun, true) {
            self.new.clear();
            self.turn.start = 0;
        }
        // A turn's ending and an unseen note are no messages, so the log cannot tell whether it has them.
        let is_message = !matches!(&entry.body, Body::Cutoff(_))
            && !matches!(&entry.body, Body::Note(note) if !note.seen_by_model);
        if !is_held && (is_message || self.new.len() > self.turn.start) {
            self.new.push(New {
                is_compaction: matches!(entry.body, Body::Compaction(_)),
                id: entry.id,
                place: Place::Last,
            });
        }
    }

    fn end_turn(&mut self) {
        if self.turn.ran_in_dsh {
            self.new.truncate(self.turn.start);
            self.new.iter_mut().for_each(|new| new.place = Place::BeforeDshTurns);
        }
    }
}
