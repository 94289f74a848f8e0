//! Finds, lists and reads the conversations that coding agents store.
//!
//! Each agent is one module, registered in [`Stores::new`]. Only an [`export`] adds to a store. Reading takes two
//! passes: the first indexes the records and finds the live branch, and the second loads only those. Memory
//! follows the index and the largest record, not the file.

mod cache;
mod claude;
mod codex;
mod conversation;
mod environment;
pub mod export;
mod file;
mod folders;
mod gemini;
mod jsonl;
mod listing;
mod needle;
mod opencode;
mod pi;
mod pipeline;
mod reading;
mod record;
mod sqlite;
mod store;
mod tree;

use std::ops::ControlFlow;
use std::sync::Arc;

use gangway_transcript::{Body, Entry};

pub use cache::Cache;
pub use claude::{ClaudeFolder, ClaudeMessage};
pub use conversation::{Conversation, Hidden, Hosted, Revision, folder_hash};
pub use environment::Environment;
pub use listing::{Listing, Survey};
pub use needle::Needle;
pub use store::{Format, HostPrompts, Observer, Progress, Store, StoreError};

/// What each agent's calls and results mean. Its driver draws live calls by the same mapping.
pub mod mapping {
    pub use crate::codex::{patch, tools as codex};
    pub use crate::gemini::live as gemini;
    pub use crate::opencode::tools as opencode;
    pub use crate::pi::{message as pi_message, tools as pi};
}

/// A conversation in this process's environment, for a driver that is about to resume it. One that is empty is none.
pub fn find_thread(source: &str, id: &str) -> Option<Conversation> {
    let found = Stores::new(&Environment::current()).get(source)?.find(id).ok()?;
    found.filter(|thread| thread.hidden != Some(Hidden::Empty))
}

/// When the last prompt that a conversation still has was stored.
pub fn last_prompt_time(source: &str, id: &str) -> Option<i64> {
    let (stores, mut time) = (Stores::new(&Environment::current()), None);
    let (store, go_on) = (stores.get(source)?, ControlFlow::Continue(()));
    let mut note = |entry: Entry| {
        time = if matches!(entry.body, Body::User(_)) { entry.time } else { time };
        go_on
    };
    store.read(&store.find(id).ok()??, &mut |_| go_on, &mut note).ok()?;
    time
}

/// The store of every supported agent, whether or not the agent is installed.
pub struct Stores {
    all: Vec<Store>,
    pub cache: Arc<Cache>,
}

impl Stores {
    pub fn new(environment: &Environment) -> Self {
        let cache = Arc::<Cache>::default();
        let store = |id, title, format| Store { id, title, format, cache: cache.clone() };
        let all = vec![
            store("claude", "Claude Code", Box::new(claude::Claude::new(environment))),
            store("codex", "Codex", Box::new(codex::Codex::new(environment))),
            store("gemini", "Gemini CLI", Box::new(gemini::Gemini::new(environment))),
            store("opencode", "OpenCode", Box::new(opencode::OpenCode::new(environment))),
            store("pi", "pi", Box::new(pi::Pi::new(environment))),
        ];
        Self { all, cache }
    }

    /// A store that is no agent's, and that shares the cache.
    pub fn beside(&self, id: &'static str, title: &'static str, format: Box<dyn Format>) -> Store {
        Store { id, title, format, cache: self.cache.clone() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Store> {
        self.all.iter()
    }

    pub fn get(&self, source: &str) -> Option<&Store> {
        self.iter().find(|store| store.id == source)
    }
}
