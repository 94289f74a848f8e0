//! Claude Code: `projects/<folder>/<id>.jsonl`, with subagents under `<id>/subagents/`.

mod branch;
mod entries;
mod index;
mod live;
mod prompt;
mod record;
mod summary;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use gangway_transcript::{LeftOut, Sink};

use crate::listing::Survey;
use crate::reading::{Output, Records};
use crate::{Conversation, Environment, Listing, Progress, Store, StoreError};
pub use live::ClaudeFolder;

const SOURCE: &str = "claude";
const SUBAGENT_PREFIX: &str = "agent-";

pub(crate) struct Claude {
    projects: PathBuf,
}

impl Claude {
    pub fn new(environment: &Environment) -> Self {
        Self { projects: ClaudeFolder::new(environment).root.join("projects") }
    }

    /// A subagent's id is `<its session's id>/agent-<its own>`.
    fn survey(&self, only: Option<&str>) -> Survey {
        let mut survey = Survey::default();
        let mut files = Vec::new();
        for project in survey.children(&self.projects).folders {
            let children = survey.children(&project);
            files.extend(
                children.transcripts.into_iter().filter_map(|path| Some((stem(&path)?.to_owned(), path))),
            );
            for folder in children.folders {
                let Some(session) = stem(&folder) else { continue };
                if only.is_none_or(|id| id.starts_with(session)) {
                    let subagents = survey.children(&folder.join("subagents")).transcripts.into_iter();
                    files.extend(
                        subagents.filter_map(|path| Some((format!("{session}/{}", stem(&path)?), path))),
                    );
                }
            }
        }
        files.retain(|(id, _)| only.is_none_or(|wanted| wanted == id));
        survey.summarise(files, |(id, path)| summary::summarise(id, path).map(Some));
        survey
    }
}

/// The name of a session's or a subagent's file or folder. Claude Code ignores any other.
fn stem(path: &Path) -> Option<&str> {
    let is_uuid =
        |name: &str| name.len() == 36 && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    path.file_stem()?.to_str().filter(|name| is_uuid(name) || name.starts_with(SUBAGENT_PREFIX))
}

impl Store for Claude {
    fn id(&self) -> &'static str {
        SOURCE
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn roots(&self) -> Vec<PathBuf> {
        vec![self.projects.clone()]
    }

    fn list(&self) -> Listing {
        self.survey(None).into_listing()
    }

    fn find(&self, id: &str) -> Result<Option<Conversation>, StoreError> {
        self.survey(Some(id)).into_found()
    }

    fn read(
        &self,
        conversation: &Conversation,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
        sink: &mut Sink,
    ) -> Result<LeftOut, StoreError> {
        let mut records = Records::open(&conversation.path, progress)?;
        let steps = branch::live_steps(&index::Index::build(&mut records)?, &mut records.left_out);
        entries::emit(&steps, &mut records, Output::new(sink))?;
        Ok(records.finish())
    }
}
