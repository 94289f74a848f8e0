//! One pass over a source, as DSH events.

use std::ops::ControlFlow;

use gangway_dsh::{Event, Outline, Plan, Projector, SaveImage};
use gangway_stores::Conversation;
use gangway_transcript::{Body, LeftOut, Reason};

use super::plan::Job;
use crate::error::Result;
use crate::library::Library;
use crate::mode::{self, MODE_ID};
use crate::state::Agent;

/// Takes the fraction of the pass that is done.
pub type Advance<'a> = dyn FnMut(f64) -> ControlFlow<()> + 'a;

pub struct Converted {
    /// How many were new to the log.
    pub messages: u64,
    pub left_out: LeftOut,
}

/// Gives `take` the events that `log` lacks, each with the number of messages so far.
pub fn convert(
    library: &Library,
    job: &Job,
    log: Outline,
    advance: &mut Advance,
    save_image: &mut SaveImage,
    take: &mut dyn FnMut(Event, u64) -> Result<()>,
) -> Result<Converted> {
    let mut projector = Projector::new(plan(job), log);
    let mut drain = |projector: &mut Projector| {
        let messages = projector.messages();
        projector.drain().try_for_each(|event| take(event, messages))
    };
    let (skipped_turns, mut turns, mut taken) = (job.import.skipped_turns, 0, Ok(()));
    let mut left_out = library.read(&job.conversation, &mut |at| advance(at.fraction()), &mut |entry| {
        turns += u32::from(matches!(entry.body, Body::User(_)));
        if (skipped_turns == 0 || turns > skipped_turns) && !projector.is_stored(&entry) {
            projector.push(entry, save_image);
            taken = drain(&mut projector);
        }
        if taken.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    taken?;
    left_out.merge(&projector.finish());
    left_out.add(Reason::EarlierTurn, skipped_turns.into());
    drain(&mut projector)?;
    Ok(Converted { messages: projector.messages(), left_out })
}

pub fn count_turns(library: &Library, conversation: &Conversation, advance: &mut Advance) -> Result<u32> {
    let mut turns = 0;
    library.read(conversation, &mut |at| advance(at.fraction()), &mut |entry| {
        turns += u32::from(matches!(entry.body, Body::User(_)));
        ControlFlow::Continue(())
    })?;
    Ok(turns)
}

fn plan(Job { conversation, import, link, .. }: &Job) -> Plan {
    let with_claude = import.agent == Agent::Claude;
    Plan {
        session_id: import.session_id.clone(),
        title: conversation.title.clone(),
        provider: if link.is_some() { MODE_ID } else { conversation.source }.into(),
        started_at: import.created_at,
        now: jiff::Timestamp::now().as_millisecond(),
        selection: with_claude.then(mode::default_selection),
        claude_session_id: link.as_ref().map(|link| link.claude_session_id.clone()),
    }
}
