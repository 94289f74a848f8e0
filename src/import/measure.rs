//! A pass that writes nothing, not even an image, so that a refusal leaves nothing behind.

use gangway_dsh::{Attachment, Event, Outline};

use super::Request;
use super::convert::{Advance, Conversion, Converted, Wanted};
use super::plan::{Decision, Job, Stored, decide};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::library::{Library, Scope};

const MAX_LOG_BYTES: usize = 256 << 20;
const HELD_BYTES: usize = 4 << 20;

pub struct Measured {
    pub converted: Converted,
    /// The events, if they are small and have no image to store. Keeping them saves a second conversion.
    pub events: Option<Vec<Event>>,
}

pub fn measure(conversion: &Conversion, advance: &mut Advance) -> Result<Measured> {
    let max_messages = conversion.config.max_messages.get();
    let (mut bytes, mut line, mut held, mut has_image) = (0, Vec::new(), Vec::new(), false);
    let mut weigh = |event, messages| {
        line.clear();
        serde_json::to_writer(&mut line, &event).map_err(Error::internal)?;
        bytes += line.len();
        if bytes <= HELD_BYTES {
            held.push(event);
        }
        if bytes <= MAX_LOG_BYTES && conversion.log.messages() + messages <= max_messages {
            return Ok(());
        }
        let message = format!(
            "It is larger than one session may be ({max_messages} messages, {} MiB). Import its latest turns \
             with `gangway import {} --last N{}`.",
            MAX_LOG_BYTES >> 20,
            conversion.job.import.key,
            if conversion.job.has_log { " --copy" } else { "" },
        );
        Err(Error::new("TOO_LARGE", message))
    };
    let mut note_image = |_| {
        has_image = true;
        Some(Attachment::default())
    };
    let converted = conversion.run(advance, &mut note_image, &mut weigh)?;
    match converted.messages + conversion.log.messages() {
        0 => Err(Error::new(
            "EMPTY_CONVERSATION",
            "It holds no message. `gangway show` tells what was left out.",
        )),
        _ => Ok(Measured { converted, events: (bytes <= HELD_BYTES && !has_image).then_some(held) }),
    }
}

/// Plans and measures the next key in advance, if it is a full import into a new session. Such an import needs nothing
/// from DSH and depends on no other import.
///
/// Returns `None` for any other import and on any failure. The batch handles those when it reaches the key.
pub fn ahead(
    library: &Library,
    config: &Config,
    request: &Request,
    key: &str,
    stored: &Stored,
    advance: &mut Advance,
) -> Option<(Box<Job>, Measured)> {
    let Decision::Write(job) = decide(library, request, key, stored).ok()? else { return None };
    if job.has_log || request.last.is_some() || request.scope != Scope::Everything {
        return None;
    }
    let (log, wanted) = (Outline::default(), Wanted::AfterTurns(0));
    let measured =
        measure(&Conversion { library, config, job: &job, log, wanted, is_thread_behind: false }, advance)
            .ok()?;
    Some((job, measured))
}
