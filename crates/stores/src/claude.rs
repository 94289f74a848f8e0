//! Claude Code: `projects/<folder>/<id>.jsonl`, with subagents under `<id>/subagents/`.

mod branch;
mod entries;
mod envelope;
mod export;
mod index;
mod live;
mod opening;
mod prompt;
mod record;
mod response;
mod summary;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use gangway_transcript::{LeftOut, Sink};

use crate::export::Target;
use crate::listing::Survey;
use crate::reading::{Output, Records};
use crate::store::Format;
use crate::{Conversation, Environment, Observer, StoreError};
pub use live::{ClaudeFolder, ClaudeMessage};

const SUBAGENTS: &str = "subagents";
const SUBAGENT_PREFIX: &str = "agent-";

pub(crate) struct Claude {
    projects: PathBuf,
}

impl Claude {
    pub fn new(environment: &Environment) -> Self {
        Self { projects: ClaudeFolder::new(environment).root.join("projects") }
    }
}

impl Format for Claude {
    fn roots(&self) -> Vec<PathBuf> {
        vec![self.projects.clone()]
    }

    fn survey(&self, survey: &mut Survey) {
        let mut files = Vec::new();
        let mut projects = survey.children(&self.projects, &[]).folders;
        // An import looks up its sessions one by one, so list only the projects that may hold this one.
        let session = survey.only.and_then(|id| id.split('/').next());
        if let Some(session) = session {
            let names = [format!("{session}.jsonl"), session.into()];
            projects.retain(|project| names.iter().any(|name| may_exist(&project.join(name))));
        }
        for project in projects {
            let children = survey.named_children(&project, &[".jsonl"], session.unwrap_or_default());
            files.extend(children.files);
            for folder in children.folders {
                if stem(&folder).is_some_and(|session| survey.only.is_none_or(|id| id.starts_with(session))) {
                    files.extend(survey.descendants(&folder.join(SUBAGENTS), &[".jsonl"]));
                }
            }
        }
        files.retain(|path| stem(path).is_some_and(|stem| survey.only.is_none_or(|id| id.ends_with(stem))));
        survey.summarise(files, |path| {
            id_of(path, &self.projects).map(|id| summary::summarise(id, path)).transpose()
        });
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
        let steps =
            branch::live_steps(&index::Index::build(&mut records, &conversation.id)?, &mut records.left_out);
        entries::emit(&steps, &mut records, Output::new(sink))?;
        Ok(records.finish())
    }

    fn read_after(
        &self,
        conversation: &Conversation,
        record: &str,
        sink: &mut Sink,
    ) -> Result<Option<LeftOut>, StoreError> {
        let observer = &mut |_| ControlFlow::Continue(());
        let mut records = Records::open(&conversation.path, observer)?;
        let Some(start) = records.file.find_near_end(format!(r#""uuid":"{record}""#).as_bytes())? else {
            return Ok(None);
        };
        records.file.skip_to(start)?;
        let index = index::Index::build(&mut records, &conversation.id)?;
        let Some(steps) = branch::steps_after(&index, record, &mut records.left_out) else { return Ok(None) };
        entries::emit(&steps, &mut records, Output::new(sink))?;
        Ok(Some(records.finish()))
    }

    fn host_prompts(&self) -> Option<crate::HostPrompts> {
        Some(|id| gangway_claude_message::prompt_aliases(id).collect())
    }

    fn has_abandoned(&self, conversation: &Conversation, record: &str) -> Result<bool, StoreError> {
        let observer = &mut |_| ControlFlow::Continue(());
        let index = index::Index::build(&mut Records::open(&conversation.path, observer)?, &conversation.id)?;
        Ok(branch::is_abandoned(&index, record))
    }
}

/// True also if the check fails, so that listing the folder reports the error.
fn may_exist(path: &Path) -> bool {
    path.try_exists().unwrap_or(true)
}

/// A subagent's id is `<its session's id>/agent-<its own>`, however deep its file lies.
fn id_of(path: &Path, projects: &Path) -> Option<String> {
    let in_project = path.ancestors().find(|it| it.ancestors().nth(2) == Some(projects))?;
    match in_project == path {
        true => stem(path).map(Into::into),
        false => Some(format!("{}/{}", stem(in_project)?, stem(path)?)),
    }
}

/// The `sessionId` on a conversation's own lines. A subagent's lines have its parent's.
fn session_of(id: &str) -> &str {
    id.split_once('/').map_or(id, |(session, _)| session)
}

/// The stem of a session's or a subagent's file or folder. `None` for other names, which Claude Code ignores.
fn stem(path: &Path) -> Option<&str> {
    let is_uuid =
        |name: &str| name.len() == 36 && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    path.file_stem()?.to_str().filter(|name| is_uuid(name) || name.starts_with(SUBAGENT_PREFIX))
}
