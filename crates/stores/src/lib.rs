//! Finds, lists and reads the conversations that coding agents store on disk. Nothing here knows DSH.
//!
//! [`Stores`] holds a [`Store`] for each supported agent, located through an [`Environment`]. A store lists its
//! [`Conversation`]s, and reads one as a stream of agent-neutral [`Entry`] values. Only an [`export`] adds to a
//! store. Each agent is one module, which implements [`Format`] and is registered in [`Stores::new`].
//!
//! Reading takes two passes. The first indexes the records and finds the *live branch*: the messages that were not
//! rewound or abandoned. The second loads only that branch, so memory use depends on the index and the largest
//! record, not on the file.
//!
//! # Example
//!
//! Print what was said in the newest conversation of each agent:
//!
//! ```no_run
//! use std::ops::ControlFlow;
//!
//! use gangway_stores::{Environment, Stores};
//!
//! let stores = Stores::new(&Environment::current());
//! for store in stores.iter() {
//!     let listing = store.list();
//!     let Some(newest) = listing.conversations.iter().find(|row| row.hidden.is_none()) else { continue };
//!     println!("{}: {}", store.title, newest.title);
//!     store.read(newest, &mut |_progress| ControlFlow::Continue(()), &mut |entry| {
//!         for text in entry.body.said() {
//!             println!("{text}");
//!         }
//!         ControlFlow::Continue(())
//!     })?;
//! }
//! # Ok::<(), gangway_stores::StoreError>(())
//! ```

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
mod source;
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

/// What each agent's calls and results mean. The drivers use these too, so live calls look like imported ones.
pub mod mapping {
    pub use crate::codex::{patch, tools as codex};
    pub use crate::gemini::live as gemini;
    pub use crate::opencode::tools as opencode;
    pub use crate::pi::{message as pi_message, tools as pi};
}

/// Finds a conversation through this process's environment, for a driver that is about to resume it.
/// An empty conversation counts as missing.
pub fn find_thread(source: &str, id: &str) -> Option<Conversation> {
    let found = Stores::new(&Environment::current()).get(source)?.find(id).ok()?;
    found.filter(|thread| thread.hidden != Some(Hidden::Empty))
}

/// The time of the last prompt on a conversation's live branch, in epoch milliseconds.
pub fn last_prompt_time(source: &str, id: &str) -> Option<i64> {
    let (stores, mut time) = (Stores::new(&Environment::current()), None);
    let (store, keep_reading) = (stores.get(source)?, ControlFlow::Continue(()));
    let mut note = |entry: Entry| {
        if matches!(entry.body, Body::User(_)) {
            time = entry.time;
        }
        keep_reading
    };
    store.read(&store.find(id).ok()??, &mut |_| keep_reading, &mut note).ok()?;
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

    /// Makes a store that belongs to no agent, such as the host's own logs. It shares the agents' cache.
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
