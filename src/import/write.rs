//! Writes one import: a complete new log, or the source's new turns appended to an existing log.

use gangway_dsh::{Header, Outline};
use gangway_transcript::{Body, Image, LeftOut, Sink};

use super::convert::{Advance, Conversion, Converted, Wanted};
use super::measure::{Measured, measure};
use super::parts::Parts;
use super::plan::Job;
use super::{Dsh, Imported, Outcome, Request, SkipReason, Skipped};
use crate::agents::{self, mode_of};
use crate::error::{Error, Result};
use crate::library::{Difference, Library, TurnScope};
use crate::paths;
use crate::state::{Import, Stage, Standing, Update};
use crate::wire::host::{OpenLog, OpenedLog, SaveImage, WritePart};

pub fn write(
    library: &Library,
    dsh: &Dsh,
    job: Job,
    request: &Request,
    advance: &mut Advance,
) -> Result<Outcome> {
    let import = &job.import;
    if let Some(agent) = import.agent.info().filter(|_| !job.is_update()) {
        agents::require_for_history(&dsh.config, agent)?;
    }
    let preset = import.agent.info().map(|agent| agent.id.into());
    let header = Header::new(import.session_id.clone(), import.created_at, import.cwd.clone(), preset);
    let open =
        |from_position_of| OpenLog { header: header.clone(), is_stored: job.has_log, from_position_of };
    let writer = Writer { library, dsh, job: &job, request };
    // Only an import that a person requested looks for missing turns before the log's last position in the thread.
    let is_following =
        !writer.is_requested() && job.link.as_ref().is_some_and(|link| !link.has_outside_turns);
    let from_end = match is_following && job.is_update() {
        true => {
            dsh.with_log(open(Some(mode_of(job.conversation.source))), |end| writer.add_to_end(end, advance))?
        }
        false => None,
    };
    let written = match from_end {
        Some(written) => written,
        None => dsh.with_log(open(None), |log| writer.add_to_whole(log, advance))?,
    };
    if !request.dry_run {
        writer.record(&written)?;
    }
    Ok(written.outcome)
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    library: &'a Library,
    dsh: &'a Dsh,
    job: &'a Job,
    request: &'a Request,
}

struct Written {
    outcome: Outcome,
    has_half_turn: bool,
}

impl Writer<'_> {
    /// Whether a person requested this import. An automatic one is not queued when blocked, as it is retried anyway.
    fn is_requested(&self) -> bool {
        self.request.scope == TurnScope::Everything
    }

    /// The fast path, which reads only the ends of the log and the thread. `None` if a full comparison is needed.
    fn add_to_end(&self, end: OpenedLog, advance: &mut Advance) -> Result<Option<Written>> {
        let Some(position_ran_in_dsh) = end.events.first().map(|it| !it.is_imported()) else {
            return Ok(None);
        };
        let (source, log) = (&self.job.conversation, end.events.into_iter().collect::<Outline>());
        let Some(record) = log.position_in(source.source, &source.id) else { return Ok(None) };
        let Some((entries, left_out)) = self.library.read_after(source, record)? else { return Ok(None) };
        if !position_ran_in_dsh && entries.first().is_some_and(|it| !matches!(it.body, Body::User(_))) {
            return Ok(None);
        }
        let Some(difference) = self.library.compare_ends(
            self.job.pair_with(&log, self.request.scope),
            &entries,
            position_ran_in_dsh,
        ) else {
            return Ok(None);
        };
        // The events are numbered and checked as a log of their own. DSH's loop numbers them again.
        let conversation = gangway_stores::Conversation { title: String::new(), ..source.clone() };
        let job = &Job { conversation, recalled: Some(entries), ..self.job.clone() };
        let conversion =
            |wanted| Conversion { log: Outline::default(), ..self.conversion(job, &log, wanted) };
        let outcome = match self.verdict(&log, &difference, end.is_writable) {
            Some(skipped) => skipped,
            None => {
                let conversion = conversion(Wanted::Only(difference.new));
                self.add(&conversion, end.is_writable, left_out, advance)?
            }
        };
        Ok(Some(Written { outcome, has_half_turn: difference.has_half_turn }))
    }

    fn add_to_whole(&self, opened: OpenedLog, advance: &mut Advance) -> Result<Written> {
        let Self { library, job, request, .. } = *self;
        let (log, first_pass) = (opened.events.into_iter().collect(), &mut |done| advance(done * 0.1));
        let (wanted, has_half_turn) = match request.last {
            _ if job.has_log || !self.is_requested() => {
                let read = |sink: &mut Sink| job.read(library, &log, first_pass, sink);
                let difference = library.compare(job.pair_with(&log, request.scope), read)?;
                if let Some(outcome) = self.verdict(&log, &difference, opened.is_writable) {
                    return Ok(Written { outcome, has_half_turn: difference.has_half_turn });
                }
                (Wanted::Only(difference.new), difference.has_half_turn)
            }
            Some(last) => {
                (Wanted::AfterTurns(job.count_turns(library, first_pass)?.saturating_sub(last)), false)
            }
            None => (Wanted::AfterTurns(0), false),
        };
        let conversion = self.conversion(job, &log, wanted);
        let outcome = self.add(&conversion, opened.is_writable, LeftOut::default(), advance)?;
        Ok(Written { outcome, has_half_turn })
    }

    /// The outcome if the import is to be skipped, or `None` if there is something to write.
    fn verdict(&self, log: &Outline, difference: &Difference, is_writable: bool) -> Option<Outcome> {
        let Job { import, link, has_log, .. } = self.job;
        // An import that crashed after its last turn has no new entries, but may still lack its final compaction.
        let lacks_its_end = *has_log && !self.job.is_update() && is_writable && !log.was_continued;
        let reason = match difference.new.is_empty() {
            _ if difference.rewind.is_some() => SkipReason::SourceRewound,
            true if !lacks_its_end => SkipReason::AlreadyImported,
            false if log.was_continued && link.is_none() => SkipReason::BothContinued,
            _ => return None,
        };
        let skipped = Skipped::new(&import.key, reason, Some(import.session_id.clone()));
        Some(Outcome::Skipped(Skipped { rewind: difference.rewind.clone(), ..skipped }))
    }

    fn conversion<'a>(&'a self, job: &'a Job, log: &Outline, wanted: Wanted) -> Conversion<'a> {
        let is_thread_behind = job.link.as_ref().is_some_and(|link| !link.has_all_of(log));
        Conversion {
            library: self.library,
            config: &self.dsh.config,
            job,
            log: log.clone(),
            wanted,
            is_thread_behind,
        }
    }

    /// Converts and writes. If the log is locked, the outcome is pending, and the DSH that has it open writes it later.
    fn add(
        &self,
        conversion: &Conversion,
        is_writable: bool,
        mut left_out: LeftOut,
        advance: &mut Advance,
    ) -> Result<Outcome> {
        let Import { key, session_id, cwd, agent, .. } = self.job.import.clone();
        let Measured { mut converted, events } = measure(conversion, &mut |done| advance(0.1 + done * 0.1))?;
        if is_writable && !self.request.dry_run {
            let mut parts = Parts::new(self.dsh, &session_id);
            match events {
                Some(events) => events.iter().try_for_each(|event| parts.push(event))?,
                None => {
                    converted = self.convert(conversion, &mut parts, &mut |done| advance(0.2 + done * 0.4))?
                }
            }
            self.append(parts, &mut |done| advance(0.6 + done * 0.4))?;
        }
        left_out.merge(&converted.left_out);
        let (messages, pending) = (converted.messages, !is_writable);
        let written = Imported {
            messages,
            redacted_words: left_out.redacted_words.clone(),
            left_out,
            pending,
            ..Imported::unchanged(key, session_id, cwd, agent)
        };
        Ok(if self.job.is_update() || pending {
            Outcome::Updated(written)
        } else {
            Outcome::Imported(written)
        })
    }

    fn convert(
        &self,
        conversion: &Conversion,
        parts: &mut Parts,
        advance: &mut Advance,
    ) -> Result<Converted> {
        // An image that DSH refuses becomes a placeholder, but a failure to store one fails the import.
        let mut saved = Ok(());
        let mut save_image = |Image { media_type, base64 }| {
            self.dsh.call(SaveImage { media_type, base64 }).map_err(|error| saved = Err(error)).ok().flatten()
        };
        let converted = conversion.run(advance, &mut save_image, &mut |event, _| parts.push(&event))?;
        saved.map(|()| converted)
    }

    /// DSH checks every part, and then the whole, before it writes the first.
    fn append(&self, parts: Parts, advance: &mut Advance) -> Result<()> {
        let (dsh, state, import) = (self.dsh, &self.library.state, &self.job.import);
        let id = || import.session_id.clone();
        let staged = parts.verify()?;
        self.confirm_source()?;
        if !self.job.is_update() {
            if let Some(batch) = &self.request.batch {
                state.add_to_batch(batch, &import.session_id, Standing::Present)?;
            }
            state.reserve(import, self.job.link.as_ref())?;
        } else if self.is_requested() {
            state.begin_update(&import.session_id, &import.key)?;
        }
        for written in 1..=staged {
            dsh.call(WritePart { session_id: id() })?;
            if written == 1 && !self.job.is_update() {
                state.advance(&[&import.session_id], Stage::SessionCreated)?;
            }
            // A cancellation is ignored from here on, so that no log is left half-written.
            let _ = advance(f64::from(written) / f64::from(staged));
        }
        Ok(())
    }

    /// Converting takes time, in which the source may be replaced or its folder moved.
    fn confirm_source(&self) -> Result<()> {
        let Job { conversation: before, import, recalled, has_log, .. } = self.job;
        let folder = |cwd: &Option<String>| cwd.as_ref().and_then(paths::canonical_folder);
        let is_same_source = recalled.is_some()
            || self
                .library
                .find_if_present(&import.key)?
                .is_some_and(|now| folder(&now.cwd) == folder(&before.cwd));
        if is_same_source && (*has_log || paths::canonical_folder(&import.cwd).as_ref() == Some(&import.cwd))
        {
            return Ok(());
        }
        Err(Error::new(
            "SOURCE_CHANGED",
            "It, or its folder, was moved or deleted during the import. Scan again.",
        ))
    }

    fn record(&self, Written { outcome, has_half_turn }: &Written) -> Result<()> {
        let (state, Job { import, conversation, has_log, .. }) = (&self.library.state, self.job);
        let update = |is_written| Update {
            session_id: import.session_id.clone(),
            key: import.key.clone(),
            is_written,
        };
        let reason = match outcome {
            Outcome::Updated(Imported { pending: true, .. }) if self.is_requested() => {
                return state.put_update(&update(false));
            }
            Outcome::Updated(Imported { pending: true, .. }) => return Ok(()),
            Outcome::Skipped(_) if !has_log => return Ok(()),
            Outcome::Skipped(skipped) => Some(skipped.reason),
            _ => None,
        };
        match outcome {
            // Keep a pending update while a turn is unfinished: that turn may be the one that the person asked for.
            _ if *has_half_turn && state.updates()?.contains(&update(false)) => {}
            Outcome::Updated(_) => state.put_update(&update(true))?,
            _ => state.remove_update(&update(false))?,
        }
        if matches!(reason, None | Some(SkipReason::AlreadyImported)) && !has_half_turn {
            state.note_current(&import.session_id, conversation)?;
        }
        // A skipped import also counts as complete: its log can no longer be finished.
        match self.job.is_update() {
            true => Ok(()),
            false => state.advance(&[&import.session_id], Stage::Hydrated),
        }
    }
}
