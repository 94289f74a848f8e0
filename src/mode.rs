//! Claude Code as a mode of DSH: each of Claude's responses is one DSH step, and each of its calls a card.

mod approval;
mod conversation;
mod link;
mod models;
mod prompt;
mod selection;
mod step;
mod title;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use gangway_claude::{Launch, Start};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::config::Config;
use crate::library::Library;
use crate::rpc::Peer;
use conversation::Conversation;
pub use selection::default_selection;

/// The id of the mode's preset, and of its provider.
pub const MODE_ID: &str = "claude-code";

/// Claude has Glob and Grep only if they are allowed by name. Bare names would allow any folder.
const SEARCH_TOOLS: &str = "--allowedTools=Glob(./**),Grep(./**)";

pub struct Mode {
    library: Arc<Library>,
    config: Arc<Config>,
    host: Peer,
    conversations: Mutex<HashMap<String, Arc<Conversation>>>,
    models: models::Cache,
    selections: Mutex<selection::Memory>,
}

impl Mode {
    pub fn new(library: Arc<Library>, config: Arc<Config>, host: Peer) -> Arc<Self> {
        let (conversations, models, selections) = Default::default();
        Arc::new(Self { library, config, host, conversations, models, selections })
    }

    pub async fn shut_down(&self) {
        let sessions: Vec<_> = self.conversations.lock().values().filter_map(|it| it.session()).collect();
        let stops: JoinSet<()> =
            sessions.into_iter().map(|session| async move { session.stop().await }).collect();
        stops.join_all().await;
    }

    fn conversation(&self, session_id: &str) -> Arc<Conversation> {
        let mut conversations = self.conversations.lock();
        conversations.entry(session_id.into()).or_insert_with(|| Conversation::new(session_id)).clone()
    }

    fn launch(&self, cwd: PathBuf, start: Start) -> Launch {
        Launch {
            program: self.config.claude_program().into(),
            cwd,
            start,
            arguments: vec![SEARCH_TOOLS.into()],
        }
    }
}
