//! A pass that writes nothing, not even an image, so that a refusal leaves nothing behind.

use gangway_dsh::{Attachment, Event};

use super::convert::{Advance, Conversion, Converted};
use crate::error::{Error, Result};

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
