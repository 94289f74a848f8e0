//! pi: `sessions/<folder>/<time>_<id>.jsonl`, a header and then a list (version 1) or a tree (2 and 3).

mod branch;
mod entries;
mod export;
pub mod message;
mod prompt;
mod roots;
mod summary;
pub mod tools;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gangway_transcript::{LeftOut, Sink};

use crate::export::Target;
use crate::listing::{Survey, file_name};
use crate::reading::{Output, Records};
use crate::store::Format;
use crate::{Conversation, Environment, Hidden, Observer, StoreError};
use roots::Roots;

/// What pi puts before a compaction's summary when it sends that to its model.
pub(crate) const SUMMARY_START: &str =
    "The conversation history before this point was compacted into the following summary:\n\n<summary>\n";
const JSONL: &[&str] = &[".jsonl"];

pub(crate) struct Pi {
    environment: Environment,
}

impl Pi {
    pub fn new(environment: &Environment) -> Self {
        Self { environment: environment.clone() }
    }
}

impl Format for Pi {
    fn roots(&self) -> Vec<PathBuf> {
        vec![Roots::new(&self.environment).main()]
    }

    /// The default root has a folder for each project; a configured root holds the files directly.
    fn survey(&self, survey: &mut Survey) {
        let (roots, name) = (Roots::new(&self.environment), survey.only.unwrap_or_default());
        let root = roots.main();
        let mut found = Found::default();
        for project in found.add(&root, survey) {
            found.add(&project, survey);
        }
        if !survey.is_narrow {
            let known = found.samples.iter().filter_map(|path| summary::folder(path));
            for folder in roots.of_projects(known) {
                found.add(&folder, survey);
            }
        }
        survey.summarise_named(found.sessions, name, summary::summarise);
        if survey.only.is_none() || (survey.rows.is_empty() && !survey.is_narrow) {
            let runs = found.run_folders.iter().flat_map(|it| survey.descendants(it, JSONL)).collect();
            // These folders also hold logs that are not sessions, so errors are ignored.
            survey.summarise(runs, |path| {
                let row = summary::summarise(path).ok().flatten();
                Ok(row.map(|row| Conversation { hidden: Some(Hidden::Subagent), ..row }))
            });
        }
        if root.is_relative() {
            survey.tolerate::<()>(Err(StoreError::RelativeRoot { root }));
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
        let mut records = Records::open(&conversation.path, observer)?;
        let steps = branch::live_steps(&mut records)?;
        entries::emit(&steps, &mut records, Output::new(sink))?;
        Ok(records.finish())
    }
}

#[derive(Default)]
struct Found {
    sessions: Vec<PathBuf>,
    /// One session from each folder. Its header names the project, whose settings may name another session folder.
    samples: Vec<PathBuf>,
    /// Extensions keep a session's subagents in a folder that is named after its file.
    run_folders: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

impl Found {
    /// Adds the folder's sessions and subagent folders, and returns its other subfolders.
    fn add(&mut self, folder: &Path, survey: &mut Survey) -> Vec<PathBuf> {
        if !self.seen.insert(folder.into()) {
            return Vec::new();
        }
        let mut children = survey.named_children(folder, JSONL, survey.only.unwrap_or_default());
        let is_of_session =
            |it: &mut PathBuf| it.with_file_name(format!("{}.jsonl", file_name(it))).is_file();
        self.run_folders.extend(children.folders.extract_if(.., is_of_session));
        self.samples.extend(children.files.first().cloned());
        self.sessions.append(&mut children.files);
        children.folders
    }
}
