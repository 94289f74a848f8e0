//! What a source has that its session lacks, judged from the log alone.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use gangway_driver_kit::DISARMED;
use gangway_dsh::{Outline, Remainders, Runs, entry_id, message_id};
use gangway_stores::{Conversation, HostPrompts};
use gangway_transcript::{Block, Body, Entry, LeftOut, Sink, exported_until, is_briefing};
use uuid::Uuid;

use super::Library;
use crate::agents::{Agent, mode_of};
use crate::error::Result;
use crate::state::ThreadLink;

/// The entries to append, by id.
pub type Additions = HashMap<String, Place>;

/// Where an entry lies in its source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Last,
    BeforeDshTurns,
}

/// A source and the log of a session that holds some of it, to be compared.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub source: &'a Conversation,
    pub session_id: &'a str,
    pub log: &'a Outline,
    /// Set if the source is a thread that the session itself runs.
    pub link: Option<&'a ThreadLink>,
    /// The session was made by importing this source.
    pub is_origin: bool,
    pub scope: TurnScope,
}

/// How much of what the log lacks is wanted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TurnScope {
    #[default]
    Everything,
    /// Only turns from outside DSH. Leaves out what a thread stored while DSH ran it, such as a withdrawn steer.
    OutsideTurns,
    /// As `OutsideTurns`, but also leaves out a turn that is still running.
    WholeOutsideTurns,
}

#[derive(Default)]
pub struct Difference {
    pub new: Additions,
    /// The source also has an unfinished turn, which the scope left out.
    pub has_half_turn: bool,
    /// Set if the source no longer has turns that the log took from it. The value identifies this particular rewind.
    pub rewind: Option<String>,
}

impl Difference {
    pub fn is_empty(&self) -> bool {
        self.new.is_empty() && self.rewind.is_none()
    }
}

impl Library {
    /// `read` must give the source's entries split to match the log (see [`in_pieces`]).
    pub fn compare(&self, pair: Pair, read: impl FnOnce(&mut Sink) -> Result<LeftOut>) -> Result<Difference> {
        let mut walk = self.walk(pair);
        walk.take(read)?;
        let Pair { source, is_origin, .. } = pair;
        let rewind = match walk.unseen_position {
            _ if is_origin && walk.lacks_imports() => Some("origin".into()),
            Some(record) if self.store(source.source)?.has_abandoned(source, record)? => Some(record.into()),
            _ => walk.unseen_imports.iter().min().map(Uuid::to_string),
        };
        Ok(Difference { rewind, ..walk.finish() })
    }

    /// Compares a thread with its session's log as that is on disk.
    pub fn compare_thread(&self, link: &ThreadLink, thread: &Conversation) -> Result<Difference> {
        let log = self.home.log(&link.session_id).map(|log| log.outline()).unwrap_or_default();
        let import = self.state.import_of_session(&link.session_id)?;
        let pair = Pair {
            source: thread,
            session_id: &link.session_id,
            log: &log,
            link: Some(link),
            is_origin: import.is_some_and(|it| it.key == link.key() && it.agent != Agent::Dsh),
            scope: TurnScope::OutsideTurns,
        };
        let observer = &mut |_| ControlFlow::Continue(());
        self.compare(pair, |sink| {
            in_pieces(&log, &link.session_id, sink, |sink| self.read(thread, observer, sink))
        })
    }

    /// Compares only the `entries` after the log's position in the thread with the log's events from that position on.
    /// `None` if those events include an imported message that the entries lack.
    pub fn compare_ends(
        &self,
        pair: Pair,
        entries: &[Entry],
        position_ran_in_dsh: bool,
    ) -> Option<Difference> {
        let mut walk = self.walk(pair);
        (walk.exported_until, walk.has_begun, walk.turn.ran_in_dsh) = (None, true, position_ran_in_dsh);
        let _ = entries.iter().try_for_each(|entry| walk.push(entry));
        walk.unseen_imports.is_empty().then(|| walk.finish())
    }

    fn walk<'a>(&self, pair: Pair<'a>) -> Walk<'a> {
        Walk::new(pair, self.stores.get(pair.source.source).and_then(|store| store.host_prompts()))
    }
}

/// Passes on the entries from `produce`. A response that has grown since its import is split into the part that `log`
/// has and the remainder.
pub fn in_pieces(
    log: &Outline,
    session_id: &str,
    sink: &mut Sink,
    produce: impl FnOnce(&mut Sink) -> Result<LeftOut>,
) -> Result<LeftOut> {
    let (mut remainders, mut flow) = (Remainders::new(log, session_id), ControlFlow::Continue(()));
    let left_out = produce(&mut |entry| {
        flow = remainders.split(entry).into_iter().try_for_each(&mut *sink);
        flow
    })?;
    if let Some(remainder) = remainders.finish()
        && flow.is_continue()
    {
        let _ = sink(remainder);
    }
    Ok(left_out)
}

struct NewEntry {
    id: String,
    is_compaction: bool,
    /// A response without calls.
    is_answer: bool,
    /// The entry ends its turn.
    is_ending: bool,
    place: Place,
}

#[derive(Default)]
struct CurrentTurn {
    /// The index in `Walk::new` of this turn's first entry.
    start: usize,
    is_imported: bool,
    /// The turn ran in DSH, so the log already has it under other ids.
    ran_in_dsh: bool,
    /// The turn is only the agent's record of a `/model` change, which DSH makes before a prompt.
    sets_model: bool,
}

/// One pass over a source's entries, which collects those that the log lacks.
struct Walk<'a> {
    pair: Pair<'a>,
    /// The mode that runs the source, if that is a thread of the session.
    provider: Option<&'a str>,
    /// Recognises turns that ran in DSH by their prompt ids. If the store does not keep those, `runs` does it by time.
    host_prompts: Option<HostPrompts>,
    runs: Runs,
    /// How many of the log's imported messages the source still has.
    found: usize,
    /// The log's position in the thread. Cleared when the walk reaches it.
    unseen_position: Option<&'a str>,
    /// The messages imported after that position, each removed when the walk reaches it.
    unseen_imports: HashSet<Uuid>,
    /// The end time of the part of the source that was exported from this session. Cleared once the walk is past it.
    exported_until: Option<i64>,
    /// The walk has reached the first entry that the log has.
    has_begun: bool,
    new: Vec<NewEntry>,
    turn: CurrentTurn,
}

impl<'a> Walk<'a> {
    fn new(pair: Pair<'a>, host_prompts: Option<HostPrompts>) -> Self {
        let (log, provider) = (pair.log, pair.link.map(|link| mode_of(&link.agent)));
        let unseen_position = pair.link.and_then(|link| log.position_in(&link.agent, &link.thread_id));
        let unseen_imports =
            unseen_position.and(provider).map(|it| log.imported.after_position(it)).unwrap_or_default();
        let exported_until =
            exported_until(&pair.source.id).filter(|_| pair.link.is_some() && !pair.is_origin);
        Self {
            pair,
            provider,
            host_prompts,
            runs: provider.filter(|_| host_prompts.is_none()).map(|it| log.runs.of(it)).unwrap_or_default(),
            found: 0,
            unseen_position,
            unseen_imports,
            exported_until,
            has_begun: exported_until.is_some(),
            new: Vec::new(),
            turn: CurrentTurn::default(),
        }
    }

    fn take(&mut self, read: impl FnOnce(&mut Sink) -> Result<LeftOut>) -> Result<()> {
        let left_out = read(&mut |entry| self.push(&entry))?;
        for id in &left_out.withdrawn {
            self.note_present(message_id(self.pair.session_id, id));
        }
        Ok(())
    }

    fn lacks_imports(&self) -> bool {
        self.found < self.pair.log.imported.count_of(self.provider)
    }

    fn push(&mut self, entry: &Entry) -> ControlFlow<()> {
        self.exported_until.take_if(|until| entry.time > Some(*until));
        if self.exported_until.is_some() {
            return ControlFlow::Continue(());
        }
        let Pair { log, session_id, link, .. } = self.pair;
        let id = entry_id(session_id, entry);
        let is_held = log.holds(id);
        self.note_present(id);
        match &entry.body {
            Body::User(blocks) => {
                self.end_turn();
                if let Some(last) = self.new.last_mut() {
                    last.is_ending |= last.is_answer;
                }
                let ran_in_dsh = match self.host_prompts {
                    Some(ids_of) => ids_of(&entry.id).into_iter().any(|id| log.holds(id)),
                    None => {
                        let typed = first_text(blocks).trim_start_matches(DISARMED);
                        !is_held && entry.time.is_some_and(|time| self.runs.claim_prompt(time, typed))
                    }
                };
                // Claude stores a compaction before the `/compact` that asked for it.
                self.new.pop_if(|last| ran_in_dsh && last.is_compaction);
                let sets_model = link.is_some()
                    && log.was_continued
                    && first_text(blocks).split_whitespace().next() == Some("/model");
                self.turn =
                    CurrentTurn { start: self.new.len(), is_imported: is_held, ran_in_dsh, sets_model };
            }
            Body::Assistant(response) => {
                let record = response.last_record.as_deref();
                self.unseen_position.take_if(|position| Some(*position) == record);
                self.turn.sets_model = false;
                self.turn.ran_in_dsh |= self.host_prompts.is_some()
                    && !self.turn.is_imported
                    && !is_held
                    && record.is_some_and(|id| log.agent_responses.contains(id));
            }
            _ => {}
        }
        // What precedes the log's first message was left out on purpose, by `--last` or by a branch.
        if (is_held || self.turn.ran_in_dsh) && !std::mem::replace(&mut self.has_begun, true) {
            self.new.clear();
            self.turn.start = 0;
        }
        if log.imported.is_of(None, id) {
            self.drop_passed_over(entry);
        }
        // A cutoff or an unseen note is not logged as a message, so the log cannot tell whether it has one.
        let is_message = !matches!(&entry.body, Body::Cutoff(_))
            && !matches!(&entry.body, Body::Note(note) if !note.seen_by_model);
        if !is_held && !self.is_unwanted(entry) && (is_message || self.new.len() > self.turn.start) {
            let (is_answer, is_ending) = match &entry.body {
                Body::Assistant(response) if response.blocks.iter().all(|it| it.as_call().is_none()) => {
                    (true, !response.is_unfinished)
                }
                other => (false, matches!(other, Body::Cutoff(_))),
            };
            self.new.push(NewEntry {
                id: entry.id.clone(),
                is_compaction: matches!(entry.body, Body::Compaction(_)),
                is_answer,
                is_ending,
                place: Place::Last,
            });
        }
        ControlFlow::Continue(())
    }

    fn note_present(&mut self, id: Uuid) {
        self.found += usize::from(self.pair.log.imported.is_of(self.provider, id));
        self.unseen_imports.remove(&id);
    }

    /// Drops the new entries before `imported`. An earlier release missed them, and a log can only grow at its end.
    fn drop_passed_over(&mut self, imported: &Entry) {
        // Keep a grown response's remainder, whose id has a NUL: a prompt can be stored before the response ends.
        let is_growth =
            matches!(imported.body, Body::User(_)) && self.new.iter().any(|new| new.id.contains('\0'));
        if !is_growth {
            self.new.clear();
            self.turn.start = 0;
        }
    }

    /// Whether an entry of a thread that DSH has run must be kept out of the log.
    fn is_unwanted(&self, entry: &Entry) -> bool {
        let Some(link) = self.pair.link.filter(|_| self.pair.log.was_continued) else { return false };
        let is_history = matches!(&entry.body, Body::Note(note) if is_briefing(first_text(&note.blocks)));
        let ran_in_dsh = entry.time.is_some_and(|time| self.runs.cover(time));
        // The message at that very time may have grown since: OpenCode adds a prompt's words later, and Gemini CLI a
        // response's calls.
        let is_old = !link.has_outside_turns && entry.time.is_some_and(|time| time < link.synced_at);
        // If the thread lacks some of the log's turns, its summary would hide those turns from DSH's agent.
        let is_partial_summary = matches!(entry.body, Body::Compaction(_)) && !link.has_all_of(self.pair.log);
        is_history || ran_in_dsh || is_partial_summary || (is_old && self.pair.scope != TurnScope::Everything)
    }

    fn end_turn(&mut self) {
        if self.turn.ran_in_dsh || self.turn.sets_model {
            self.new.truncate(self.turn.start);
        }
        if self.turn.ran_in_dsh {
            for new in &mut self.new {
                new.place = Place::BeforeDshTurns;
            }
        }
    }

    fn finish(mut self) -> Difference {
        self.end_turn();
        let is_settled = |new: &NewEntry| new.is_ending || new.place == Place::BeforeDshTurns;
        let wanted = match self.pair.scope {
            TurnScope::WholeOutsideTurns => self.new.iter().rposition(is_settled).map_or(0, |last| last + 1),
            _ => self.new.len(),
        };
        Difference {
            has_half_turn: wanted < self.new.len(),
            new: self.new.into_iter().take(wanted).map(|new| (new.id, new.place)).collect(),
            rewind: None,
        }
    }
}

fn first_text(blocks: &[Block]) -> &str {
    blocks.iter().find_map(Block::as_text).unwrap_or_default()
}

#[cfg(test)]
#[path = "compare_tests.rs"]
mod tests;
