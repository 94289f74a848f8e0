//! Claude Code as a mode of DSH: each of Claude's responses is one DSH step, and each of its calls a card.

mod answer_images;
mod approval;
mod conversation;
mod dsh_tools;
mod hand_over;
mod launch;
mod link;
mod models;
mod pool;
mod process;
mod prompt;
mod questions;
mod redaction;
mod results;
mod selection;
mod sole_writer;
mod step;
mod terminal;
mod text_only;
mod title;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use gangway_stores::ClaudeFolder;
use parking_lot::Mutex;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::library::Library;
use crate::rpc::Peer;
use conversation::Conversation;
pub use selection::default_selection;
pub use terminal::{resumable_link, resume_command};

/// The id of the mode's preset, and of its provider.
pub const MODE_ID: &str = "claude-code";

pub struct Mode {
    library: Arc<Library>,
    config: Arc<Config>,
    host: Peer,
    claude_folder: ClaudeFolder,
    /// Read at the start, since an upgrade replaces the file under a running engine.
    executable: PathBuf,
    conversations: Mutex<HashMap<String, Arc<Conversation>>>,
    models: models::Cache,
    selections: Mutex<selection::Memory>,
}

impl Mode {
    pub fn new(library: Arc<Library>, config: Arc<Config>, host: Peer) -> Result<Arc<Self>> {
        let (conversations, models, selections) = Default::default();
        let claude_folder = ClaudeFolder::new(&library.environment);
        let executable = std::env::current_exe().map_err(Error::internal)?;
        Ok(Arc::new(Self {
            library,
            config,
            host,
            claude_folder,
            executable,
            conversations,
            models,
            selections,
        }))
    }

    fn conversation(&self, session_id: &str) -> Arc<Conversation> {
        let mut conversations = self.conversations.lock();
        conversations
            .entry(session_id.into())
            .or_insert_with(|| Conversation::new(session_id, &self.config))
            .clone()
    }

    fn known_conversation(&self, session_id: &str) -> Option<Arc<Conversation>> {
        self.conversations.lock().get(session_id).cloned()
    }
}
