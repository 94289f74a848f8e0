//! Gemini CLI: `tmp/<project>/chats/session-*.json[l]`, with subagents under `chats/<parent id>/`.

mod change;
mod entries;
mod export;
mod layout;
pub mod live;
mod log;
mod message;
mod replay;
mod summary;
mod tools;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gangway_transcript::{LeftOut, Sink};

use crate::conversation::not_blank;
use crate::export::Target;
use crate::jsonl::read_value;
use crate::listing::{NAMED_CHARS, Survey, file_name};
use crate::reading::{Output, Records};
use crate::store::Format;
use crate::{Conversation, Environment, Observer, StoreError, file, folder_hash};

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
        let start: String = survey.only.unwrap_or_default().chars().take(NAMED_CHARS).collect();
        let (mut files, mut projects_by_home) = (Vec::new(), Vec::new());
        for home in &self.homes {
            let projects = survey.named_children(&home.join("tmp"), &[], &start).folders;
            for project in &projects {
                let chats = survey.named_children(&project.join("chats"), &ENDINGS, &start);
                files.extend(chats.files.into_iter().filter(|path| file_name(path).starts_with("session-")));
                files.extend(
                    chats.folders.iter().flat_map(|it| survey.named_children(it, &ENDINGS, &start).files),
                );
            }
            projects_by_home.push((home, projects));
        }
        survey.summarise_named(files, &start, summary::summarise);
        let folders: LazyCell<HashMap<_, _>, _> = LazyCell::new(|| {
            projects_by_home.iter().flat_map(|(home, projects)| known_folders(home, projects)).collect()
        });
        for row in &mut survey.rows {
            let project = row.path.ancestors().find(|path| file_name(path) == "chats").and_then(Path::parent);
            // When finding one session, try its own project's `.project_root` first, to avoid reading all the others.
            let marked = project.filter(|_| survey.is_narrow).and_then(marked_folder);
            let mut names = row.cwd_hash.as_deref().into_iter().chain(project.map(file_name));
            let own = marked.filter(|cwd| row.cwd_hash == Some(folder_hash(cwd)));
            row.cwd = own.or_else(|| names.find_map(|name| folders.get(name)).cloned());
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
        let steps = replay::live_steps(&conversation.path, &mut records)?;
        entries::emit(&steps, &mut records, Output::new(sink))?;
        Ok(records.finish())
    }
}

/// Maps project slugs and folder hashes to folders, because a session does not record its folder's path.
fn known_folders(home: &Path, projects: &[PathBuf]) -> Vec<(String, String)> {
    let registry = read_value(&home.join("projects.json"));
    let registered = registry["projects"].as_object().into_iter().flatten();
    let registered = registered.filter_map(|(cwd, slug)| Some((slug.as_str()?.to_owned(), cwd.clone())));
    let marked =
        projects.iter().filter_map(|project| Some((file_name(project).into(), marked_folder(project)?)));
    registered.chain(marked).flat_map(|(slug, cwd)| [(folder_hash(&cwd), cwd.clone()), (slug, cwd)]).collect()
}

fn marked_folder(project: &Path) -> Option<String> {
    not_blank(&file::read_text(&project.join(".project_root")))
}
