//! Cancelling an import while its connection stays open, so that the caller still gets the report.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct CancelBody {
    ticket: String,
}

#[derive(Serialize, TS)]
pub struct CancelReply {
    /// Whether an import with this ticket was running or waiting.
    found: bool,
}

/// The cancellation flags of the unfinished imports, by the ticket that each caller chose.
#[derive(Default)]
pub struct Tickets(Mutex<HashMap<String, Weak<AtomicBool>>>);

impl Tickets {
    /// The flag that cancelling this ticket sets.
    pub fn flag(&self, ticket: Option<String>) -> Arc<AtomicBool> {
        let Some(ticket) = ticket else { return Arc::default() };
        let mut flags = self.0.lock();
        flags.retain(|_, flag| flag.strong_count() > 0);
        let flag = flags.get(&ticket).and_then(Weak::upgrade).unwrap_or_default();
        flags.insert(ticket, Arc::downgrade(&flag));
        flag
    }

    pub fn cancel(&self, body: CancelBody) -> CancelReply {
        let flag = self.0.lock().get(&body.ticket).and_then(Weak::upgrade);
        CancelReply { found: flag.inspect(|flag| flag.store(true, Relaxed)).is_some() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_cancels_only_its_own_import_and_ends_with_it() {
        let tickets = Tickets::default();
        let cancel = |ticket: &str| tickets.cancel(CancelBody { ticket: ticket.into() }).found;
        let flags = [Some("mine"), Some("other"), None].map(|ticket| tickets.flag(ticket.map(Into::into)));
        assert!(cancel("mine"));
        assert_eq!(flags.map(|flag| flag.load(Relaxed)), [true, false, false]);
        assert!(!cancel("other"));
    }
}
