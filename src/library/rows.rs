//! Conversations as rows, each with its status.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use gangway_stores::{Conversation, Hidden, Revision};
use serde::Serialize;
use ts_rs::TS;

use super::Library;
use crate::error::Result;
use crate::paths;
use crate::state::{Agent, Import, Stage, ThreadLink};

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

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Row {
    pub key: String,
    pub source: &'static str,
    pub id: String,
    pub title: String,
    #[ts(optional = false)]
    pub cwd: Option<String>,
    pub updated_at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_count: Option<u64>,
    pub status: Status,
    /// The DSH session that holds it, and who goes on there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with: Option<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional, type = "string")]
    pub hidden: Option<Hidden>,
    /// That session's folder, where an import chose it.
    #[serde(skip)]
    pub session_cwd: Option<String>,
    #[serde(skip)]
    pub conversation: Conversation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Ready,
    /// An import began and did not finish. Importing again completes it.
    Recoverable,
    Imported,
    /// The source has turns that its session lacks.
    NewTurns,
}

#[derive(Debug, Serialize, TS)]
pub struct Problem {
    pub source: &'static str,
    pub message: String,
}

/// What Gangway has made, by key. A session whose log was deleted is none.
struct Made {
    imports: HashMap<String, Vec<Import>>,
    links: HashMap<String, ThreadLink>,
    stored: HashSet<String>,
}

struct Holder {
    status: Status,
    session_id: String,
    agent: Agent,
    cwd: Option<String>,
}

impl Library {
    /// Newest first, ties by key.
    pub fn list(&self, filter: &Filter) -> Result<Listing> {
        filter.sources.iter().try_for_each(|source| self.store(source).map(drop))?;
        let (cache, made) = (self.cache(), self.made()?);
        let (mut listing, mut in_folder) = (Listing::default(), HashMap::new());
        let mut is_here = |cwd: Option<&String>| {
            let Some(wanted) = &filter.cwd else { return true };
            cwd.is_some_and(|cwd| {
                *in_folder.entry(cwd.clone()).or_insert_with(|| paths::same_folder(cwd, wanted))
            })
        };
        let is_wanted =
            |id: &str| filter.sources.is_empty() || filter.sources.iter().any(|source| source == id);
        for store in self.stores.iter().filter(|store| is_wanted(store.id)) {
            let mut found = store.list();
            self.resolve_folders(&mut found.conversations);
            listing
                .problems
                .extend(found.problems.into_iter().map(|message| Problem { source: store.id, message }));
            for conversation in found.conversations.into_iter().filter(|it| is_here(it.cwd.as_ref())) {
                let holder = made.holder(&conversation);
                let status = holder.as_ref().map_or(Status::Ready, |holder| holder.status);
                // Claude hides the sessions that DSH starts, and they may have gone on in a terminal.
                if filter.with_hidden
                    || conversation.hidden.is_none()
                    || matches!(status, Status::NewTurns | Status::Recoverable)
                {
                    listing.sessions.push(Row {
                        key: conversation.key(),
                        source: conversation.source,
                        id: conversation.id.clone(),
                        title: self.redacted(&conversation.title),
                        cwd: conversation.cwd.clone(),
                        updated_at: conversation.updated_at,
                        model: conversation.model.clone(),
                        message_count: cache.message_count(&conversation),
                        status,
                        with: holder.as_ref().map(|holder| holder.agent),
                        session_cwd: holder.as_ref().and_then(|holder| holder.cwd.clone()),
                        session_id: holder.map(|holder| holder.session_id),
                        hidden: conversation.hidden,
                        conversation,
                    });
                }
            }
        }
        listing.sessions.sort_unstable_by(|a, b| (b.updated_at, &a.key).cmp(&(a.updated_at, &b.key)));
        self.save_cache();
        Ok(listing)
    }

    /// The links of the DSH sessions whose Claude session is gone, and that nobody has taken over.
    pub fn stranded_links(&self) -> Result<Vec<ThreadLink>> {
        let (Made { links, imports, .. }, store) = (self.made()?, self.store("claude")?);
        // An import from a DSH log has no file, and so no revision.
        let is_hand_over = |import: &Import| import.source_revision == Revision::default().to_string();
        let is_taken_over = |link: &ThreadLink| {
            imports.get(&link.key()).is_some_and(|imports| imports.iter().any(is_hand_over))
        };
        let mut links: Vec<_> =
            links.into_values().filter(|link| link.is_stored && !is_taken_over(link)).collect();
        if !links.is_empty() {
            let listing = store.list();
            let present: HashSet<_> = listing.conversations.iter().map(|it| &it.id).collect();
            let is_unreadable = |id: &str| !listing.problems.is_empty() && store.find(id).is_err();
            links.retain(|link| !present.contains(&link.thread_id) && !is_unreadable(&link.thread_id));
        }
        links.sort_by_key(|link| std::cmp::Reverse(link.synced_at));
        Ok(links)
    }

    fn made(&self) -> Result<Made> {
        let (mut imports, stored) = (HashMap::<_, Vec<_>>::new(), self.home.stored_sessions());
        for import in self.state.imports()? {
            if import.stage < Stage::Hydrated || stored.contains(&import.session_id) {
                imports.entry(import.key.clone()).or_default().push(import);
            }
        }
        let links = self.state.links()?.into_iter().filter(|link| stored.contains(&link.session_id));
        Ok(Made { imports, links: links.map(|link| (link.key(), link)).collect(), stored })
    }
}

impl Made {
    /// In the order in which an import without `--with` chooses its session.
    fn holder(&self, conversation: &Conversation) -> Option<Holder> {
        let key = conversation.key();
        let imports = self.imports.get(&key).map(Vec::as_slice).unwrap_or_default();
        let held = |status, import: &Import| Holder {
            status,
            session_id: import.session_id.clone(),
            agent: import.agent,
            cwd: Some(import.cwd.clone()),
        };
        let status = |has_grown| if has_grown { Status::NewTurns } else { Status::Imported };
        if let Some(unfinished) = imports.iter().find(|import| import.stage < Stage::Hydrated) {
            return Some(held(Status::Recoverable, unfinished));
        }
        if let Some(link) = self.links.get(&key) {
            let cwd = imports.iter().find(|it| it.session_id == link.session_id).map(|it| it.cwd.clone());
            let status = status(link.lacks_turns_of(conversation));
            return Some(Holder { status, session_id: link.session_id.clone(), agent: Agent::Claude, cwd });
        }
        if let Some(import) = imports.iter().max_by_key(|import| (import.copy, import.source_updated_at)) {
            return Some(held(status(conversation.updated_at > import.source_updated_at), import));
        }
        // The log alone tells, where the state was lost.
        [Agent::Dsh, Agent::Claude].into_iter().filter(|_| !self.stored.is_empty()).find_map(|agent| {
            let session_id = gangway_dsh::session_id(&key, agent.name(), 0);
            self.stored.contains(&session_id).then_some(Holder {
                status: Status::Imported,
                session_id,
                agent,
                cwd: None,
            })
        })
    }
}
