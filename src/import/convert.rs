//! Converts a source to DSH events, in one pass.

use std::ops::ControlFlow;

use gangway_agent::DEFAULT_MODEL;
use gangway_dsh::{Event, Outline, Plan, Projector, SaveImage, Selection};
use gangway_transcript::{Body, LeftOut, Reason, Sink};

use super::plan::Job;
use crate::agents::mode_of;
use crate::clock;
use crate::config::Config;
use crate::error::Result;
use crate::library::{Additions, Library, Place, in_pieces, stop_if};

/// A progress callback, given the fraction of the pass that is done.
pub type Advance<'a> = dyn FnMut(f64) -> ControlFlow<()> + 'a;

/// The entries that are to be written.
pub enum Wanted {
    AfterTurns(u32),
    Only(Additions),
}

pub struct Conversion<'a> {
    pub library: &'a Library,
    pub config: &'a Config,
    pub job: &'a Job,
    pub log: Outline,
    pub wanted: Wanted,
    /// The thread lacks part of the log. No replay state is then written, as that would claim it has the whole log.
    pub is_thread_behind: bool,
}

pub struct Converted {
    /// How many messages were new to the log.
    pub messages: u64,
    pub left_out: LeftOut,
}

impl Job {
    /// Reads the source's entries, split to match `log` (see [`in_pieces`]).
    pub fn read(
        &self,
        library: &Library,
        log: &Outline,
        advance: &mut Advance,
        sink: &mut Sink,
    ) -> Result<LeftOut> {
        in_pieces(log, &self.import.session_id, sink, |sink| self.read_whole(library, advance, sink))
    }

    fn read_whole(&self, library: &Library, advance: &mut Advance, sink: &mut Sink) -> Result<LeftOut> {
        let Some(entries) = &self.recalled else {
            return library.read(&self.conversation, &mut |at| advance(at.fraction()), sink);
        };
        let produce = |sink: &mut Sink| {
            let _ = entries.iter().cloned().try_for_each(sink);
            Ok(LeftOut::default())
        };
        library.clean(produce, sink)
    }

    pub fn count_turns(&self, library: &Library, advance: &mut Advance) -> Result<u32> {
        let mut turns = 0;
        self.read_whole(library, advance, &mut |entry| {
            turns += u32::from(matches!(entry.body, Body::User(_)));
            ControlFlow::Continue(())
        })?;
        Ok(turns)
    }
}

impl Conversion<'_> {
    /// Gives `take` each event, with the number of messages so far.
    pub fn run(
        &self,
        advance: &mut Advance,
        save_image: &mut SaveImage,
        take: &mut dyn FnMut(Event, u64) -> Result<()>,
    ) -> Result<Converted> {
        let mut projector = Projector::new(self.plan(), self.log.clone());
        let mut drain = |projector: &mut Projector| {
            let messages = projector.messages();
            projector.drain().try_for_each(|event| take(event, messages))
        };
        let (mut turns, mut taken) = (0, Ok(()));
        let mut left_out = self.job.read(self.library, &self.log, advance, &mut |mut entry| {
            turns += u32::from(matches!(entry.body, Body::User(_)));
            match &self.wanted {
                Wanted::AfterTurns(skipped) if *skipped > 0 && turns <= *skipped => {}
                Wanted::Only(new) if !new.contains_key(&entry.id) => projector.pass(&entry),
                // A branch forks the thread at the log's latest `last_record`. This entry precedes turns that ran in
                // DSH, so a fork at its record would lose them.
                Wanted::Only(new) if new[&entry.id] == Place::BeforeDshTurns => {
                    if let Body::Assistant(response) = &mut entry.body {
                        response.last_record = None;
                    }
                    projector.push(entry, save_image);
                }
                _ => projector.push(entry, save_image),
            }
            taken = drain(&mut projector);
            stop_if(taken.is_err())
        })?;
        taken?;
        left_out.merge(&projector.finish());
        if let Wanted::AfterTurns(skipped) = self.wanted {
            left_out.add(Reason::EarlierTurn, skipped.into());
        }
        drain(&mut projector)?;
        Ok(Converted { messages: projector.messages(), left_out })
    }

    fn plan(&self) -> Plan {
        let Job { conversation, import, link, .. } = self.job;
        let agent = import.agent.info();
        Plan {
            session_id: import.session_id.clone(),
            title: self.library.redacted(&conversation.title),
            provider: if link.is_some() { mode_of(conversation.source) } else { conversation.source }.into(),
            started_at: import.created_at,
            now: clock::now(),
            selection: agent.filter(|_| !self.job.is_update()).map(|it| Selection::new(it.id, DEFAULT_MODEL)),
            thread: link
                .as_ref()
                .filter(|_| !self.is_thread_behind)
                .map(|link| (link.agent.clone(), link.thread_id.clone())),
            budget: agent.is_none().then_some(self.config.context_budget_tokens.0),
        }
    }
}
