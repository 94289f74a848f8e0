//! Finds, lists and reads the conversations that coding agents store.
//!
//! Each agent is one module behind [`Store`], registered in [`Stores::new`]. A store is only ever read.
//! Reading takes two passes: the first indexes the records and finds the live branch, and the second loads
//! only those. Memory follows the index and the largest record, not the file.

mod claude;
mod conversation;
mod environment;
mod jsonl;
mod listing;
mod pi;
mod reading;
mod store;
mod tree;

pub use claude::ClaudeFolder;
pub use conversation::{Conversation, Hidden};
pub use environment::Environment;
pub use listing::Listing;
pub use store::{Progress, Store, StoreError};

/// The store of every supported agent, whether or not the agent is installed.
pub struct Stores(Vec<Box<dyn Store>>);

impl Stores {
    pub fn new(environment: &Environment) -> Self {
        Self(vec![Box::new(claude::Claude::new(environment)), Box::new(pi::Pi::new(environment))])
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn Store> {
        self.0.iter().map(Box::as_ref)
    }

    pub fn get(&self, source: &str) -> Option<&dyn Store> {
        self.iter().find(|store| store.id() == source)
    }
}
