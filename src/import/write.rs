//! Takes one import from its source to a whole log, or adds to a log what its source has gained.

use gangway_dsh::{Event, Header, Outline};
use gangway_transcript::Image;
use serde_json::value::RawValue;

use super::compare::compare;
use super::convert::{Advance, Conversion, Converted, Wanted};
use super::measure::{Measured, measure};
use super::plan::Job;
use super::{Dsh, Imported, Outcome, Request, SkipReason};
use crate::error::{Error, Result};
use crate::library::Library;
use crate::paths;
use crate::state::{Agent, Import, Stage, Update};
use crate::wire::host::{CloseLog, OpenLog, SaveImage, StagePart, VerifyLog, WritePart};

/// A part ends with the turn that takes it past this. DSH handles a part without yielding.
const PART_BYTES: usize = 256 << 10;

pub fn write(
    library: &Library,
    dsh: &Dsh,
    job: Job,
    measured: Option<Measured>,
    request: &Request,
    advance: &mut Advance,
) -> Result<Outcome> {
    let import = &job.import;
    if import.agent == Agent::Claude && !job.is_update() {
        dsh.config.require_claude_imports()?;
    }
    let preset = (import.agent == Agent::Claude).then(|| gangway_claude::INFO.id.into());
    let header = Header::new(import.session_id.clone(), import.created_at, import.cwd.clone(), preset);
    let writer = Writer { library, dsh, job: &job, request };
    let outcome = dsh.call(OpenLog { header, is_stored: job.has_log }).and_then(|opened| {
        writer.run(opened.events.into_iter().collect(), opened.is_writable, measured, advance)
    });
    let closed = dsh.call(CloseLog { session_id: import.session_id.clone() });
    let outcome = outcome?;
    closed?;
    if !request.dry_run {
        writer.record(&outcome)?;
    }
    Ok(outcome)
}

struct Writer<'a> {
    library: &'a Library,
    dsh: &'a Dsh,
    job: &'a Job,
    request: &'a Request,
}

impl Writer<'_> {
    fn run(
        &self,
        log: Outline,
        is_writable: bool,
        measured: Option<Measured>,
        advance: &mut Advance,
    ) -> Result<Outcome> {
        let Self { library, job, .. } = *self;
        let Import { key, session_id, cwd, agent, .. } = job.import.clone();
        let first_pass = &mut |done| advance(done * 0.1);
        let verdict = match self.request.last {
            _ if job.has_log => compare(library, job, &log, first_pass)?.map(Wanted::Only),
            Some(last) => Ok(Wanted::AfterTurns(job.count_turns(library, first_pass)?.saturating_sub(last))),
            None => Ok(Wanted::AfterTurns(0)),
        };
        let wanted = match verdict {
            // The crash came after the last turn, and at most a final compaction is missing.
            Err(SkipReason::AlreadyImported) if !job.is_update() && is_writable && !log.went_on => {
                Wanted::Only(Default::default())
            }
            Err(reason) => return Ok(Outcome::skipped(&key, reason, Some(session_id))),
            Ok(_) if !is_writable => {
                return Ok(Outcome::skipped(&key, SkipReason::SessionOpen, Some(session_id)));
            }
            Ok(wanted) => wanted,
        };
        let conversion = Conversion { library, config: &self.dsh.config, job, log, wanted };
        let Measured { mut converted, events } =
            measured.map_or_else(|| measure(&conversion, &mut |done| advance(0.1 + done * 0.1)), Ok)?;
        if !self.request.dry_run {
            let mut parts = Parts { dsh: self.dsh, session_id: &session_id, json: Vec::new(), staged: 0 };
            match events {
                Some(events) => events.iter().try_for_each(|event| parts.push(event))?,
                None => {
                    converted =
                        self.convert(&conversion, &mut parts, &mut |done| advance(0.2 + done * 0.4))?
                }
            }
            self.append(parts, &mut |done| advance(0.6 + done * 0.4))?;
        }
        let Converted { messages, left_out } = converted;
        let written = Imported { key, session_id, cwd, workspace_id: None, with: agent, messages, left_out };
        Ok(if job.is_update() { Outcome::Updated(written) } else { Outcome::Imported(written) })
    }

    fn convert(
        &self,
        conversion: &Conversion,
        parts: &mut Parts,
        advance: &mut Advance,
    ) -> Result<Converted> {
        // A placeholder may stand for an image that DSH refuses, but never for one that it failed to store.
        let mut saved = Ok(());
        let mut save_image = |Image { media_type, base64 }| {
            self.dsh.call(SaveImage { media_type, base64 }).map_err(|error| saved = Err(error)).ok().flatten()
        };
        let converted = conversion.run(advance, &mut save_image, &mut |event, _| parts.push(&event))?;
        saved.map(|()| converted)
    }

    /// DSH checks every part, and then the whole, before it writes the first.
    fn append(&self, mut parts: Parts, advance: &mut Advance) -> Result<()> {
        let (dsh, state, import) = (self.dsh, &self.library.state, &self.job.import);
        let id = || import.session_id.clone();
        parts.stage()?;
        dsh.call(VerifyLog { session_id: id() })?;
        self.confirm_source()?;
        match self.job.is_update() {
            // So that DSH's next start finishes it after a crash.
            true => {
                state.put_update(&Update { session_id: id(), key: import.key.clone(), is_written: false })?
            }
            false => state.reserve(import, self.job.link.as_ref())?,
        }
        for written in 1..=parts.staged {
            dsh.call(WritePart { session_id: id() })?;
            if written == 1 && !self.job.is_update() {
                state.advance(&[&import.session_id], Stage::SessionCreated)?;
            }
            // Too late to cancel: a log that is begun is finished.
            let _ = advance(f64::from(written) / f64::from(parts.staged));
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

    fn record(&self, outcome: &Outcome) -> Result<()> {
        let (state, Job { import, conversation, .. }) = (&self.library.state, self.job);
        let update = |is_written| Update {
            session_id: import.session_id.clone(),
            key: import.key.clone(),
            is_written,
        };
        let reason = match outcome {
            Outcome::Skipped(skipped) => Some(skipped.reason),
            _ => None,
        };
        match (outcome, reason) {
            (_, Some(SkipReason::SessionOpen)) => return state.put_update(&update(false)),
            (Outcome::Updated(_), _) => state.put_update(&update(true))?,
            _ => state.remove_update(&update(false))?,
        }
        if matches!(reason, None | Some(SkipReason::AlreadyImported)) {
            state.note_current(&import.session_id, conversation)?;
        }
        // Also a log that can no longer be completed: it is all that this session will have.
        match self.job.is_update() {
            true => Ok(()),
            false => state.advance(&[&import.session_id], Stage::Hydrated),
        }
    }
}

struct Parts<'a> {
    dsh: &'a Dsh,
    session_id: &'a str,
    /// An array that is still open.
    json: Vec<u8>,
    staged: u32,
}

impl Parts<'_> {
    fn push(&mut self, event: &Event) -> Result<()> {
        if event.starts_turn() && self.json.len() >= PART_BYTES {
            self.stage()?;
        }
        self.json.push(if self.json.is_empty() { b'[' } else { b',' });
        serde_json::to_writer(&mut self.json, event).map_err(Error::internal)
    }

    fn stage(&mut self) -> Result<()> {
        if self.json.is_empty() {
            return Ok(());
        }
        self.json.push(b']');
        let events: Box<RawValue> = serde_json::from_slice(&self.json).map_err(Error::internal)?;
        self.json.clear();
        self.staged += 1;
        self.dsh.call(StagePart { session_id: self.session_id.into(), events })
    }
}
