//! Every agent's conversations, with what Gangway has made of them.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use gangway_dsh::Home;
use gangway_stores::{Conversation, Environment, Hidden, Progress, Store, Stores};
use gangway_transcript::{LeftOut, Repair, Sink};
use serde::Serialize;
use ts_rs::TS;

use crate::error::{Error, Result};
use crate::paths;
use crate::state::{Stage, State};

pub struct Library {
    pub environment: Environment,
    pub stores: Stores,
    pub state: State,
    pub home: Home,
}

#[derive(Debug, Default)]
pub struct Filter {
    /// Every source if empty.
    pub sources: Vec<String>,
    pub cwd: Option<PathBuf>,
    pub with_hidden: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Listing {
    pub sessions: Vec<Row>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub key: String,
    pub source: &'static str,
    pub id: String,
    pub title: String,
    pub cwd: Option<String>,
    pub updated_at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub model: Option<String>,
    pub status: Status,
    /// The DSH session that holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional, type = "string")]
    pub hidden: Option<Hidden>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Ready,
    /// An import began and did not finish. Importing again completes it.
    Recoverable,
    Imported,
}

#[derive(Debug, Serialize, TS)]
pub struct Problem {
    pub source: &'static str,
    pub message: String,
}

impl Library {
    pub fn open(home: Home) -> Result<Self> {
        Ok(Self::new(State::open(&home)?, home))
    }

    /// For commands that only look, and leave no file behind.
    pub fn open_to_look(home: Home) -> Result<Self> {
        Ok(Self::new(State::open_if_present(&home)?, home))
    }

    fn new(state: State, home: Home) -> Self {
        let environment = Environment::current();
        Self { stores: Stores::new(&environment), environment, state, home }
    }

    pub fn store(&self, source: &str) -> Result<&dyn Store> {
        self.stores.get(source).ok_or_else(|| {
            let known = self.stores.iter().map(Store::id).collect::<Vec<_>>().join(", ");
            Error::new("UNKNOWN_SOURCE", format!("There is no source `{source}`. Use one of: {known}."))
        })
    }

    /// Newest first, ties by key.
    pub fn list(&self, filter: &Filter) -> Result<Listing> {
        filter.sources.iter().try_for_each(|source| self.store(source).map(drop))?;
        let held = self.held()?;
        let mut listing = Listing::default();
        let mut in_folder = HashMap::new();
        for store in self.stores.iter() {
            if !filter.sources.is_empty() && !filter.sources.iter().any(|source| source == store.id()) {
                continue;
            }
            let found = store.list();
            listing
                .problems
                .extend(found.problems.into_iter().map(|message| Problem { source: store.id(), message }));
            for conversation in found.conversations {
                let is_here = filter.cwd.as_ref().is_none_or(|wanted| {
                    let is_wanted = |cwd: &String| {
                        *in_folder.entry(cwd.clone()).or_insert_with(|| paths::same_folder(cwd, wanted))
                    };
                    conversation.cwd.as_ref().is_some_and(is_wanted)
                });
                if is_here && (filter.with_hidden || conversation.hidden.is_none()) {
                    listing.sessions.push(row(conversation, &held));
                }
            }
        }
        listing.sessions.sort_by(|a, b| (b.updated_at, &a.key).cmp(&(a.updated_at, &b.key)));
        Ok(listing)
    }

    pub fn find(&self, key: &str) -> Result<Conversation> {
        let (source, id) = key.split_once(':').ok_or_else(|| {
            Error::new(
                "INVALID_KEY",
                format!("`{key}` is not a key. `gangway list` shows them, as <source>:<id>."),
            )
        })?;
        self.store(source)?.find(id)?.ok_or_else(|| {
            Error::new(
                "NOT_FOUND",
                format!("There is no conversation {key}. `gangway list --hidden` shows all."),
            )
        })
    }

    /// Pushes the live branch, repaired, into `sink`.
    pub fn read(
        &self,
        conversation: &Conversation,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
        sink: &mut Sink,
    ) -> Result<LeftOut> {
        let mut repair = Repair::new(sink);
        let mut left_out =
            self.store(conversation.source)?.read(conversation, progress, &mut |entry| repair.push(entry))?;
        left_out.merge(&repair.finish());
        Ok(left_out)
    }

    /// The status and the DSH session of each key that has one. A session whose log was deleted is none.
    fn held(&self) -> Result<HashMap<String, (Status, String)>> {
        let (imports, links) = (self.state.imports()?, self.state.links()?);
        let stored =
            if imports.is_empty() && links.is_empty() { HashSet::new() } else { self.home.stored_sessions() };
        let mut held = HashMap::new();
        for link in links.into_iter().filter(|link| stored.contains(&link.dsh_session_id)) {
            let key = format!("claude:{}", link.claude_session_id);
            held.insert(key, (Status::Imported, link.dsh_session_id));
        }
        let (whole, unfinished): (Vec<_>, Vec<_>) =
            imports.into_iter().partition(|it| it.stage >= Stage::Hydrated);
        let whole = whole.into_iter().filter(|import| stored.contains(&import.session_id));
        held.extend(whole.map(|import| (import.key, (Status::Imported, import.session_id))));
        held.extend(
            unfinished.into_iter().map(|import| (import.key, (Status::Recoverable, import.session_id))),
        );
        Ok(held)
    }
}

fn row(conversation: Conversation, held: &HashMap<String, (Status, String)>) -> Row {
    let key = conversation.key();
    let (status, session_id) = held.get(&key).cloned().unzip();
    let Conversation { source, id, title, cwd, updated_at, model, hidden, .. } = conversation;
    Row {
        key,
        source,
        id,
        title,
        cwd,
        updated_at,
        model,
        status: status.unwrap_or(Status::Ready),
        session_id,
        hidden,
    }
}
