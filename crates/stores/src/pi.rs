//! pi: `sessions/<folder>/<time>_<id>.jsonl`, a header and then a list (version 1) or a tree (2 and 3).

mod branch;
mod entries;
mod message;
mod summary;
mod tools;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use gangway_transcript::{LeftOut, Sink, json};
use serde_json::Value;

use crate::listing::Survey;
use crate::reading::{Output, Records};
use crate::{Conversation, Environment, Listing, Progress, Store, StoreError};

const SOURCE: &str = "pi";

pub(crate) struct Pi {
    environment: Environment,
}

impl Pi {
    pub fn new(environment: &Environment) -> Self {
        Self { environment: environment.clone() }
    }

    /// Decided on every use, since the settings can change while Gangway runs.
    fn root(&self) -> PathBuf {
        let expand = |path| self.environment.expand_tilde(path);
        let variable = |name| self.environment.path(name).map(expand);
        let agent =
            variable("PI_CODING_AGENT_DIR").unwrap_or_else(|| self.environment.home().join(".pi/agent"));
        variable("PI_CODING_AGENT_SESSION_DIR")
            .or_else(|| session_dir_setting(&agent).map(expand))
            .unwrap_or_else(|| agent.join("sessions"))
    }

    /// The default root has a folder for each project; a chosen one holds the files directly.
    fn survey(&self, root: &Path, only: Option<&str>) -> Survey {
        let mut survey = Survey::default();
        let mut children = survey.children(root);
        for project in &children.folders {
            children.transcripts.extend(survey.children(project).transcripts);
        }
        survey.summarise(children.transcripts, |path| summary::summarise(path, only));
        survey
    }
}

/// pi too falls back to its defaults when it cannot read its settings.
fn session_dir_setting(agent: &Path) -> Option<PathBuf> {
    let text = std::fs::read_to_string(agent.join("settings.json")).ok()?;
    let settings: Value = json::from_slice(text.trim_start_matches('\u{feff}').as_bytes()).ok()?;
    settings["sessionDir"].as_str().filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

impl Store for Pi {
    fn id(&self) -> &'static str {
        SOURCE
    }

    fn title(&self) -> &'static str {
        "pi"
    }

    fn roots(&self) -> Vec<PathBuf> {
        vec![self.root()]
    }

    fn list(&self) -> Listing {
        let root = self.root();
        let mut listing = self.survey(&root, None).into_listing();
        if root.is_relative() {
            listing.problems.push(format!(
                "pi keeps sessions in {} inside each project, and only the current folder was searched. \
                 For another project, set PI_CODING_AGENT_SESSION_DIR to that folder's full path",
                root.display()
            ));
        }
        listing
    }

    fn find(&self, id: &str) -> Result<Option<Conversation>, StoreError> {
        self.survey(&self.root(), Some(id)).into_found()
    }

    fn read(
        &self,
        conversation: &Conversation,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
        sink: &mut Sink,
    ) -> Result<LeftOut, StoreError> {
        let mut records = Records::open(&conversation.path, progress)?;
        let steps = branch::live_steps(&mut records)?;
        entries::emit(&steps, &mut records, Output::new(sink))?;
        Ok(records.finish())
    }
}
