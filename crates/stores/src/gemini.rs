//! Gemini CLI: `tmp/<project>/chats/session-*.json[l]`, with subagents under `chats/<parent id>/`.

mod entries;
pub mod live;
mod log;
mod message;
mod outline;
mod replay;
mod summary;
mod tools;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gangway_transcript::{LeftOut, Sink};

use crate::jsonl::read_value;
use crate::listing::{NAMED_CHARS, Survey, file_name};
use crate::reading::{Output, Records};
use crate::store::Format;
use crate::{Conversation, Environment, Observer, StoreError, folder_hash};

const ENDINGS: [&str; 2] = [".json", ".jsonl"];

pub(crate) struct Gemini {
    homes: Vec<PathBuf>,
}

impl Gemini {
    pub fn new(environment: &Environment) -> Self {
        let home = environment.path("GEMINI_CLI_HOME").unwrap_or_else(|| environment.home().into());
        let sandboxed = cfg!(target_os = "macos").then(|| home.join(".cache/.gemini"));
        Self { homes: [home.join(".gemini")].into_iter().chain(sandboxed).collect() }
    }
}

impl Format for Gemini {
    fn roots(&self) -> Vec<PathBuf> {
        self.homes.iter().map(|home| home.join("tmp")).collect()
    }

    fn survey(&self, survey: &mut Survey) {
        let (mut files, mut folders) = (Vec::new(), HashMap::new());
        for home in &self.homes {
            let projects = survey.children(&home.join("tmp"), &[]).folders;
            folders.extend(known_folders(home, &projects));
            for project in projects {
                let chats = survey.children(&project.join("chats"), &ENDINGS);
                files.extend(chats.files.into_iter().filter(|path| file_name(path).starts_with("session-")));
                files.extend(chats.folders.iter().flat_map(|parent| survey.children(parent, &ENDINGS).files));
            }
        }
        let start: String = survey.only.unwrap_or_default().chars().take(NAMED_CHARS).collect();
        survey.summarise_named(files, &start, summary::summarise);
        for row in &mut survey.rows {
            let project = row.path.ancestors().find(|path| file_name(path) == "chats").and_then(Path::parent);
            let names = row.cwd_hash.as_deref().into_iter().chain(project.map(file_name));
            row.cwd = names.into_iter().find_map(|name| folders.get(name)).cloned();
        }
    }

    fn read(
        &self,
        conversation: &Conversation,
        observer: &mut Observer,
        sink: &mut Sink,
    ) -> Result<LeftOut, StoreError> {
        let mut records = Records::open(&conversation.path, observer)?;
        let steps = replay::live_steps(&conversation.path, &mut records)?;
        entries::emit(&steps, &mut records, Output::new(sink))?;
        Ok(records.finish())
    }
}

/// No session names its folder. This gives each known one by its slug, and by its hash.
fn known_folders(home: &Path, projects: &[PathBuf]) -> Vec<(String, String)> {
    let registry = read_value(&home.join("projects.json"));
    let registered = registry["projects"].as_object().into_iter().flatten();
    let registered = registered.filter_map(|(cwd, slug)| Some((slug.as_str()?.to_owned(), cwd.clone())));
    let marked = projects.iter().filter_map(|project| {
        let cwd = crate::file::read_text(&project.join(".project_root"));
        Some((file_name(project).into(), crate::conversation::not_blank(&cwd)?))
    });
    registered.chain(marked).flat_map(|(slug, cwd)| [(folder_hash(&cwd), cwd.clone()), (slug, cwd)]).collect()
}
