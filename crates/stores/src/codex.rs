//! Codex: `sessions/YYYY/MM/DD/rollout-*.jsonl[.zst]` and `archived_sessions/`. A thread may span several files.

mod catalog;
mod content;
mod entries;
mod export;
mod history;
mod line;
mod numbering;
pub mod patch;
mod request;
mod rollouts;
mod settings;
mod summary;
pub mod tools;
mod usage;

use std::path::PathBuf;

use gangway_transcript::{LeftOut, Sink};

use crate::export::Target;
use crate::listing::Survey;
use crate::reading::Meter;
use crate::store::Format;
use crate::{Conversation, Environment, Needle, Observer, StoreError};
use catalog::Catalog;
use history::History;
use rollouts::Rollouts;

pub(crate) struct Codex {
    home: PathBuf,
    environment: Environment,
}

impl Codex {
    pub fn new(environment: &Environment) -> Self {
        let home = environment.path("CODEX_HOME").unwrap_or_else(|| environment.home().join(".codex"));
        Self { home, environment: environment.clone() }
    }
}

impl Format for Codex {
    fn roots(&self) -> Vec<PathBuf> {
        rollouts::FOLDERS.map(|folder| self.home.join(folder)).into()
    }

    /// Files decide what exists. Codex's own indexes only add names, and choose among a thread's files.
    fn survey(&self, survey: &mut Survey) {
        let id = survey.only.unwrap_or_default();
        let rollouts =
            Rollouts::find(&self.home, |folder, endings| survey.named_children(folder, endings, id));
        if rollouts.is_empty() {
            return;
        }
        let catalog =
            Catalog::read(&self.home, &settings::sqlite_home(&self.home, &self.environment), survey);
        let current = rollouts.current(|thread| catalog.current_rollout(thread));
        survey.summarise_named(current, id, |path| summary::summarise(path, &self.home));
        for row in &mut survey.rows {
            catalog.describe(row);
        }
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
        let history = History::of(&conversation.path, &self.home)?;
        let mut meter = Meter::of_bytes(observer, history.len);
        let left_out = entries::emit(&history, &mut meter, sink)?;
        meter.finish();
        Ok(left_out)
    }

    fn may_hold(&self, conversation: &Conversation, needle: &Needle) -> Result<bool, StoreError> {
        for (path, _) in History::of(&conversation.path, &self.home)?.files {
            if needle.is_in_file(&path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
