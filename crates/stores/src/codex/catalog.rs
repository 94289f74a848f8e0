//! What Codex keeps about threads outside their files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gangway_transcript::json;
use serde::Deserialize;

use super::{request, rollouts};
use crate::conversation::not_blank;
use crate::jsonl::{Jsonl, read_value};
use crate::listing::{Survey, file_name};
use crate::{Conversation, Hidden, StoreError, sqlite};

#[derive(Default)]
struct Thread {
    rollout: Option<String>,
    name: Option<String>,
    title: Option<String>,
    model: Option<String>,
}

pub(super) struct Catalog {
    threads: HashMap<String, Thread>,
    renamed: HashMap<String, String>,
    /// The other agent's file for each thread that Codex imported.
    originals: HashMap<String, PathBuf>,
}

impl Catalog {
    pub fn read(home: &Path, databases: &Path, survey: &mut Survey) -> Self {
        let generation = |path: &Path| {
            file_name(path).strip_prefix("state_")?.strip_suffix(".sqlite")?.parse::<u32>().ok()
        };
        let files = survey.children(databases, &[".sqlite"]).files;
        let newest = files.into_iter().filter_map(|path| Some((generation(&path)?, path))).max();
        let threads = newest.map_or(Ok(HashMap::new()), |(_, path)| threads(&path, survey.only));
        let ledger = read_value(&home.join("external_agent_session_imports.json"));
        let originals = ledger["records"].as_array().into_iter().flatten().filter_map(|record| {
            Some((record["imported_thread_id"].as_str()?.into(), record["source_path"].as_str()?.into()))
        });
        Self {
            threads: survey.tolerate(threads),
            renamed: survey.tolerate(renamed(&home.join("session_index.jsonl"), survey.only)),
            originals: originals.collect(),
        }
    }

    pub fn current_rollout(&self, thread: &str) -> Option<&str> {
        self.threads.get(thread)?.rollout.as_deref()
    }

    /// Adds the catalog's title and model to a row, and hides the row if it is a copy.
    pub fn describe(&self, row: &mut Conversation) {
        // Hide a thread that Codex imported and never continued: only a turn that Codex itself ran names a model.
        if row.model.is_none() && self.originals.get(&row.id).is_some_and(|original| original.exists()) {
            row.hidden.get_or_insert(Hidden::Copy);
        }
        let unindexed = Thread::default();
        let thread = self.threads.get(&row.id).unwrap_or(&unindexed);
        // The indexed title is the raw first prompt, so it is used only if it has no injected context.
        let indexed = thread.title.as_deref().filter(|title| request::of(title, None).words == Some(title));
        if let Some(title) =
            thread.name.as_ref().or(self.renamed.get(&row.id)).map(String::as_str).or(indexed)
        {
            row.title = title.into();
        }
        row.model = thread.model.clone().or(row.model.take());
    }
}

fn threads(path: &Path, only: Option<&str>) -> Result<HashMap<String, Thread>, StoreError> {
    sqlite::read(path, |database| {
        let columns = sqlite::columns(database, "threads")?;
        if !columns.contains("id") {
            return Ok(HashMap::new());
        }
        let list = sqlite::select_list(&columns, &["id", "rollout_path", "name", "title", "model"]);
        let filter = if only.is_some() { "id = ?" } else { "? IS NULL" };
        let thread = |row: &rusqlite::Row| {
            let text = |column| sqlite::text(row, column);
            // The path is absolute, and may be from another home or another system.
            let file = text("rollout_path").unwrap_or_default();
            let rollout = file.rsplit(['/', '\\']).next().map(|name| rollouts::ids(name).1.into());
            let thread = Thread { rollout, name: text("name"), title: text("title"), model: text("model") };
            Ok((text("id").unwrap_or_default(), thread))
        };
        database
            .prepare(&format!("SELECT {list} FROM threads WHERE {filter}"))?
            .query_map([only], thread)?
            .collect()
    })
}

fn renamed(index: &Path, only: Option<&str>) -> Result<HashMap<String, String>, StoreError> {
    #[derive(Deserialize)]
    struct Rename {
        id: String,
        thread_name: String,
    }
    let (mut file, mut names) = (Jsonl::open(index)?, HashMap::new());
    let wanted = memchr::memmem::Finder::new(only.unwrap_or_default());
    while file.advance()?.is_some() {
        if wanted.find(file.record()).is_some()
            && let Ok(Rename { id, thread_name }) = json::from_slice(file.record())
        {
            match not_blank(&thread_name) {
                Some(name) => names.insert(id, name),
                None => names.remove(&id),
            };
        }
    }
    Ok(names)
}
