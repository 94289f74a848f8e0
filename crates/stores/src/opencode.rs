//! OpenCode: the tables of 2.x and of 1.x in `opencode.db`, and the JSON files that came before them.

mod database;
mod entries;
mod export;
mod files;
mod title;
pub mod tools;
mod v1;
mod v2;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::PathBuf;

use gangway_transcript::{LeftOut, Sink};
use serde_json::Value;

use crate::export::Target;
use crate::listing::{Survey, file_name};
use crate::store::Format;
use crate::{Conversation, Environment, Needle, Observer, StoreError};
use database::Generation;

pub(crate) struct OpenCode {
    data: PathBuf,
    chosen_database: Option<PathBuf>,
}

/// A message as each of the three stores has it, before it is parsed.
struct StoredMessage {
    id: String,
    /// The `type` of a 2.x message. 1.x has the role inside `data`.
    kind: Option<String>,
    data: Vec<u8>,
    /// Each with its id.
    parts: Vec<(String, Vec<u8>)>,
}

/// One session in one of the stores.
trait Session {
    /// The point to which a pending undo reverts the session, or null.
    fn revert(&self) -> &Value;

    fn message_count(&self) -> u64;

    fn each_message(&self, visit: &mut dyn FnMut(StoredMessage) -> ControlFlow<()>)
    -> Result<(), StoreError>;

    /// An image that 2.x keeps apart from its message, in base64.
    fn blob(&self, _hash: &str) -> Option<String> {
        None
    }
}

impl OpenCode {
    pub fn new(environment: &Environment) -> Self {
        let share =
            environment.path("XDG_DATA_HOME").unwrap_or_else(|| environment.home().join(".local/share"));
        let data = share.join("opencode");
        Self { chosen_database: environment.path("OPENCODE_DB").map(|name| data.join(name)), data }
    }

    fn with_session<T>(
        conversation: &Conversation,
        work: impl FnOnce(&dyn Session) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        match file_name(&conversation.path).ends_with(".json") {
            true => work(&files::FileSession::open(&conversation.path)?),
            false => database::with_session(&conversation.path, &conversation.id, work),
        }
    }
}

impl Format for OpenCode {
    fn roots(&self) -> Vec<PathBuf> {
        let elsewhere = self.chosen_database.iter().filter(|path| !path.starts_with(&self.data));
        [&self.data].into_iter().chain(elsewhere).cloned().collect()
    }

    /// Each OpenCode upgrade copies sessions and leaves stale originals, so the newest generation of an id wins.
    fn survey(&self, survey: &mut Survey) {
        let mut databases = survey.children(&self.data, &[".db"]).files;
        match &self.chosen_database {
            Some(chosen) => databases = [chosen.clone()].into_iter().filter(|path| path.is_file()).collect(),
            None => databases.retain(|path| file_name(path).starts_with("opencode")),
        }
        let mut rows = Vec::new();
        for path in databases {
            rows.extend(survey.tolerate(database::rows(&path, survey.only)));
        }
        let ids = |rows: &[(Generation, Conversation)], generation: Generation| -> HashSet<String> {
            rows.iter().filter(|(own, _)| *own >= generation).map(|(_, row)| row.id.clone()).collect()
        };
        let (in_second, in_any) = (ids(&rows, Generation::Second), ids(&rows, Generation::First));
        rows.retain(|(generation, row)| *generation == Generation::Second || !in_second.contains(&row.id));
        survey.rows.extend(rows.into_iter().map(|(_, row)| row));
        let sessions = files::sessions(&self.data, survey, |id| !in_any.contains(id));
        survey.summarise(sessions, files::summarise);
    }

    fn has_narrow_survey(&self) -> bool {
        true
    }

    fn target(&self) -> Option<&dyn Target> {
        Some(self)
    }

    fn read(
        &self,
        conversation: &Conversation,
        observer: &mut Observer,
        sink: &mut Sink,
    ) -> Result<LeftOut, StoreError> {
        Self::with_session(conversation, |session| entries::emit(session, observer, sink))
    }

    fn may_hold(&self, conversation: &Conversation, needle: &Needle) -> Result<bool, StoreError> {
        let mut is_found = false;
        Self::with_session(conversation, |session| {
            session.each_message(&mut |message| {
                is_found = needle.is_in_json(&message.data)
                    || message.parts.iter().any(|(_, part)| needle.is_in_json(part));
                if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        })?;
        Ok(is_found)
    }
}
