//! Finds ordinary text that was redacted as a secret, both in a new read of a conversation and in its earlier import.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use gangway_dsh::entry_id;
use gangway_stores::{Conversation, Observer};
use gangway_transcript::placeholders;
use uuid::Uuid;

use super::Library;
use crate::error::Result;

/// The placeholders that an import left in a session.
pub struct Placeholders<'a> {
    session_id: &'a str,
    by_message: HashMap<Uuid, BTreeSet<String>>,
}

impl Library {
    /// The variables whose value is an ordinary word, and is redacted in the conversation.
    pub fn redacted_words(&self, source: &Conversation, observer: &mut Observer) -> Result<BTreeSet<String>> {
        if self.secrets().word_variables().is_empty() {
            return Ok(BTreeSet::new());
        }
        Ok(self.read(source, observer, &mut |_| ControlFlow::Continue(()))?.redacted_words)
    }

    /// The placeholders in a session's imported messages. `None` if there are none.
    pub fn placeholders_in<'a>(&self, session_id: &'a str) -> Option<Placeholders<'a>> {
        let by_message = self.home.log(session_id)?.imported_placeholders();
        (!by_message.is_empty()).then_some(Placeholders { session_id, by_message })
    }

    /// The variables whose placeholders stand in the session where a new import would keep the text.
    ///
    /// A variable that is merely unset now, or has a new value, is not included: a copy would expose its old secret.
    pub fn shredded_by(
        &self,
        source: &Conversation,
        Placeholders { session_id, by_message }: &Placeholders,
        observer: &mut Observer,
    ) -> Result<BTreeSet<String>> {
        let (secrets, values) = (self.secrets(), self.environment.variables().collect::<HashMap<_, _>>());
        let words = secrets.word_variables();
        let value_in_clear = |name: &str| {
            let may_be_kept = words.contains(name) || !secrets.variables().contains(name);
            values.get(name).filter(|value| may_be_kept && !value.is_empty())
        };
        let is_suspect = |name: &String| secrets.ignores(name) || value_in_clear(name).is_some();
        let mut shredding = BTreeSet::new();
        if !by_message.values().flatten().any(is_suspect) {
            return Ok(shredding);
        }
        self.read(source, observer, &mut |mut entry| {
            let Some(stored) = by_message.get(&entry_id(session_id, &entry)) else {
                return ControlFlow::Continue(());
            };
            let (mut now, mut in_clear) = (BTreeSet::new(), BTreeSet::new());
            entry.body.visit_texts(&mut |text| {
                now.extend(placeholders(text).map(str::to_owned));
                in_clear.extend(
                    stored.iter().filter(|name| value_in_clear(name).is_some_and(|it| text.contains(it))),
                );
            });
            // A new placeholder may be that of another variable with the same value.
            let is_kept =
                |name: &&String| in_clear.contains(name) || (secrets.ignores(name) && now.is_subset(stored));
            shredding.extend(stored.difference(&now).filter(is_kept).cloned());
            ControlFlow::Continue(())
        })?;
        Ok(shredding)
    }
}
