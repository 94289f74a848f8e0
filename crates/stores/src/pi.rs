//! pi: `sessions/<folder>/<time>_<id>.jsonl`, a header and then a list (version 1) or a tree (2 and 3).

mod branch;
mod entries;
pub mod message;
mod summary;
pub mod tools;

use std::path::{Path, PathBuf};

use gangway_transcript::{LeftOut, Sink};

use crate::jsonl::read_value;
use crate::listing::Survey;
use crate::reading::{Output, Records};
use crate::store::Format;
use crate::{Conversation, Environment, Observer, StoreError};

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
}

/// pi too falls back to its defaults when it cannot read its settings.
fn session_dir_setting(agent: &Path) -> Option<PathBuf> {
    let settings = read_value(&agent.join("settings.json"));
    settings["sessionDir"].as_str().filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

impl Format for Pi {
    fn roots(&self) -> Vec<PathBuf> {
        vec![self.root()]
    }

    /// The default root has a folder for each project; a chosen one holds the files directly.
    fn survey(&self, survey: &mut Survey) {
        let root = self.root();
        let mut children = survey.children(&root, &[".jsonl"]);
        for project in &children.folders {
            children.files.extend(survey.children(project, &[".jsonl"]).files);
        }
        survey.summarise_named(children.files, survey.only.unwrap_or_default(), summary::summarise);
        if root.is_relative() {
            survey.tolerate::<()>(Err(StoreError::RelativeRoot { root }));
        }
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
