//! Takes one import from its source to a whole log.

use gangway_dsh::{Attachment, Event, Header, Outline};
use gangway_transcript::Image;
use serde_json::value::RawValue;

use super::convert::{Advance, Converted, convert, count_turns};
use super::plan::Job;
use super::{Dsh, Imported, Request};
use crate::error::{Error, Result};
use crate::library::Library;
use crate::mode::MODE_ID;
use crate::state::{Agent, Stage};
use crate::wire::host::{CloseLog, OpenLog, SaveImage, StagePart, VerifyLog, WritePart};

const MAX_LOG_BYTES: usize = 256 << 20;
/// A part ends with the turn that takes it past this. DSH handles a part without yielding.
const PART_BYTES: usize = 512 << 10;

pub fn import(
    library: &Library,
    dsh: &Dsh,
    mut job: Job,
    request: &Request,
    advance: &mut Advance,
) -> Result<Imported> {
    if let Some(last) = request.last.filter(|_| !job.has_log) {
        let turns = count_turns(library, &job.conversation, &mut |done| advance(done * 0.1))?;
        job.import.skipped_turns = turns.saturating_sub(last);
    }
    let mut converted = measure(library, dsh, &job, &mut |done| advance(0.1 + done * 0.1))?;
    if !request.dry_run {
        let written = write(library, dsh, &job, &mut |done| advance(0.2 + done * 0.8));
        let closed = dsh.call(CloseLog { session_id: job.import.session_id.clone() });
        converted.left_out = written?.left_out;
        closed?;
        library.state.advance(&job.import.session_id, Stage::Hydrated)?;
    }
    let (import, Converted { messages, left_out }) = (job.import, converted);
    let (key, session_id, cwd) = (import.key, import.session_id, import.cwd);
    Ok(Imported { key, session_id, cwd, workspace_id: None, with: import.agent, messages, left_out })
}

/// A pass that writes nothing, not even an image, so that a refusal leaves nothing behind.
fn measure(library: &Library, dsh: &Dsh, job: &Job, advance: &mut Advance) -> Result<Converted> {
    let max_messages = dsh.config.max_messages.get();
    let (mut bytes, mut line) = (0, Vec::new());
    let mut weigh = |event, messages| {
        line.clear();
        serde_json::to_writer(&mut line, &event).map_err(Error::internal)?;
        bytes += line.len();
        if bytes <= MAX_LOG_BYTES && messages <= max_messages {
            return Ok(());
        }
        let message = format!(
            "It is larger than one session may be ({max_messages} messages, {} MiB). Import its latest turns \
             with `gangway import {} --last N`.",
            MAX_LOG_BYTES >> 20,
            job.import.key,
        );
        Err(Error::new("TOO_LARGE", message))
    };
    let placeholder = &mut |_| Some(Attachment::default());
    let converted = convert(library, job, Outline::default(), advance, placeholder, &mut weigh)?;
    match converted.messages {
        0 => Err(Error::new(
            "EMPTY_CONVERSATION",
            "It holds no message. `gangway show` tells what was left out.",
        )),
        _ => Ok(converted),
    }
}

/// DSH checks every part, and then the whole, before it writes the first.
fn write(library: &Library, dsh: &Dsh, job: &Job, advance: &mut Advance) -> Result<Converted> {
    let import = &job.import;
    let id = || import.session_id.clone();
    let preset = (import.agent == Agent::Claude).then(|| MODE_ID.into());
    let header = Header::new(id(), import.created_at, import.cwd.clone(), preset);
    let outline = dsh.call(OpenLog { header })?.into_iter().collect();

    let mut parts = Parts { dsh, session_id: &import.session_id, json: Vec::new(), staged: 0 };
    // A placeholder may stand for an image that DSH refuses, but never for one that it failed to store.
    let mut saved = Ok(());
    let mut save_image = |Image { media_type, base64 }| {
        dsh.call(SaveImage { media_type, base64 }).map_err(|error| saved = Err(error)).ok().flatten()
    };
    let half = &mut |done| advance(done / 2.0);
    let converted =
        convert(library, job, outline, half, &mut save_image, &mut |event, _| parts.push(&event))?;
    saved?;
    parts.stage()?;
    dsh.call(VerifyLog { session_id: id() })?;

    library.state.reserve(import, job.link.as_ref())?;
    for written in 1..=parts.staged {
        dsh.call(WritePart { session_id: id() })?;
        if written == 1 {
            library.state.advance(&import.session_id, Stage::SessionCreated)?;
        }
        // Too late to cancel: a log that is begun is finished.
        let _ = advance(0.5 + f64::from(written) / f64::from(parts.staged) / 2.0);
    }
    Ok(converted)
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
