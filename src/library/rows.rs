//! Conversations as rows: one for each, whichever stores hold parts of it.

use std::collections::{HashMap, HashSet};

use gangway_stores::{Conversation, Hidden};
use serde::Serialize;
use ts_rs::TS;

use super::holdings::{Holder, Holdings, hosted};
use super::{DSH, Filter, Library, Status, names};
use crate::agents::{Agent, source_of};
use crate::error::Result;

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
    /// The DSH session that holds it, and who continues there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional, type = "string")]
    pub hidden: Option<Hidden>,
    /// No import made that session.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub began_in_dsh: bool,
    /// That session is in DSH's archive.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub is_archived: bool,
    /// How many bytes of the key name it in a listing.
    #[serde(skip)]
    pub(super) short_length: usize,
    /// The agent that this key was imported or linked for, even if another answers in the session now.
    #[serde(skip)]
    pub held_for: Option<String>,
    /// That session's folder, where that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_cwd: Option<String>,
    /// The session that `relay-dsh-plugin-claude` has for it, unless that is archived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_session_id: Option<String>,
    #[serde(skip)]
    pub conversation: Conversation,
    /// The DSH session, if it has turns that `conversation` never had.
    #[serde(skip)]
    pub fuller: Option<Box<Conversation>>,
    /// The session's other sources and threads that have turns which the session lacks.
    #[serde(skip)]
    pub grown: Vec<Conversation>,
}

#[derive(Debug, Serialize, TS)]
pub struct Problem {
    pub source: &'static str,
    pub message: String,
}

impl Library {
    /// Newest first, ties by key.
    pub fn list(&self, filter: &Filter) -> Result<Listing> {
        filter.sources.iter().try_for_each(|source| self.store(source).map(drop))?;
        let is_wanted = |source: &str| filter.has_source(source);
        let (cache, holdings, mut listing) = (self.cache(), Holdings::read(self)?, Listing::default());
        let mut list = |source| -> Result<Vec<Conversation>> {
            let mut found = self.store(source)?.list();
            self.resolve_folders(&mut found.conversations);
            let problems = found.problems.into_iter().filter(|_| is_wanted(source));
            listing.problems.extend(problems.map(|message| Problem { source, message }));
            Ok(found.conversations)
        };
        let sessions = list(DSH)?;
        // Which key a session is listed under depends on which of its parts are still stored.
        let keys = sessions.iter().flat_map(|session| holdings.keys_of(session));
        let involved: HashSet<_> = keys.filter_map(|key| Some(key.split_once(':')?.0.to_owned())).collect();
        let stores = self.stores.iter().filter(|store| is_wanted(store.id) || involved.contains(store.id));
        let parts = stores.map(|store| list(store.id)).collect::<Result<_>>()?;

        listing.sessions = self.rows(&holdings, parts, sessions);
        names::shorten(&mut listing.sessions);
        filter.apply(&mut listing.sessions);
        let relayed = self.relayed_sessions().unwrap_or_else(|error| {
            let source = Agent::CLAUDE.name();
            listing.problems.extend(is_wanted(source).then_some(Problem { source, message: error.message }));
            HashMap::new()
        });
        for row in &mut listing.sessions {
            row.earlier_session_id =
                relayed.get(&row.key).filter(|id| row.session_id.as_ref() != Some(id)).cloned();
            (row.title, row.message_count) = (self.redacted(&row.title), cache.message_count(row.fullest()));
        }
        listing.sessions.sort_unstable_by(|a, b| (b.updated_at, &a.key).cmp(&(a.updated_at, &b.key)));
        self.save_cache();
        Ok(listing)
    }

    /// The row of one key, without listing any store. An alias's row covers only its own part of the conversation.
    pub fn row(&self, key: &str) -> Result<Row> {
        Ok(self.rows_around(key, || None)?.1.swap_remove(0))
    }

    /// The row for the whole conversation that `key` is part of. Finding it may list all of DSH's sessions.
    pub fn main_row(&self, key: &str) -> Result<Row> {
        let (session_id, mut rows) = self.rows_around(key, || self.sessions_by_thread().remove(key))?;
        let main =
            rows.iter().position(|row| row.session_id == session_id && row.hidden != Some(Hidden::Alias));
        Ok(rows.swap_remove(main.unwrap_or(0)))
    }

    /// The id of the key's session, and the rows of the key and then of that session's other parts.
    fn rows_around(
        &self,
        key: &str,
        former_session: impl FnOnce() -> Option<String>,
    ) -> Result<(Option<String>, Vec<Row>)> {
        let (conversation, holdings) = (self.find(key)?, Holdings::read(self)?);
        if conversation.source == DSH {
            return Ok((None, self.rows(&holdings, Vec::new(), vec![conversation])));
        }
        let session_id =
            holdings.holder(self, &conversation).map(|holder| holder.session_id).or_else(former_session);
        let session = session_id.as_ref().map(|id| self.sessions.find(id)).transpose()?.flatten();
        let others =
            session.iter().flat_map(|session| holdings.keys_of(session)).filter(|other| other != key);
        let others = others.filter_map(|other| self.find(&other).ok()).filter(|other| other.source != DSH);
        let parts = vec![[conversation].into_iter().chain(others).collect()];
        Ok((session_id, self.rows(&holdings, parts, session.into_iter().collect())))
    }

    /// The session that has run each thread, by the thread's key.
    pub fn sessions_by_thread(&self) -> HashMap<String, String> {
        self.cache();
        let sessions = self.sessions.list().conversations;
        let ids: HashSet<_> = sessions.iter().map(|session| &session.id).collect();
        let current = sessions.iter().filter(|it| !ids.contains(&gangway_dsh::successor_id(&it.id)));
        current.flat_map(|it| hosted(it).threads.iter().map(|key| (key.clone(), it.id.clone()))).collect()
    }

    /// A row for each part, store by store, and then for each session. All but one of a conversation's rows are hidden.
    fn rows(
        &self,
        holdings: &Holdings,
        parts: Vec<Vec<Conversation>>,
        sessions: Vec<Conversation>,
    ) -> Vec<Row> {
        let mut rows = Vec::with_capacity(parts.iter().map(Vec::len).sum::<usize>() + sessions.len());
        rows.extend(parts.into_iter().flatten().map(|part| Row::new(holdings.holder(self, &part), part)));
        let keys: Vec<_> = sessions.iter().map(|session| holdings.keys_of(session)).collect();
        let named: HashSet<_> = keys.iter().flatten().collect();
        let mut unclaimed: HashMap<_, _> =
            rows.iter().enumerate().filter_map(|(at, row)| Some((*named.get(&row.key)?, at))).collect();
        let present: HashSet<_> = unclaimed.keys().copied().collect();
        for (session, keys) in sessions.into_iter().zip(&keys) {
            let (own_key, own) = (session.key(), rows.len());
            let agent = source_of(hosted(&session).mode.as_deref().unwrap_or_default()).to_owned();
            let holder = Holder {
                status: Status::Imported,
                session_id: session.id.clone(),
                agent: agent.clone(),
                cwd: None,
            };
            rows.push(Row::new(Some(holder), session.clone()));
            if holdings.has_moved(&session.id) {
                rows[own].hidden = Some(Hidden::Copy);
                continue;
            }
            // A key that two sessions name, such as that of a copied import, belongs to the one that holds it.
            let is_its = |at: usize| rows[at].session_id.as_ref().is_none_or(|id| *id == session.id);
            let mut members = Vec::new();
            for key in keys {
                if *key == own_key {
                    members.push(own);
                } else if unclaimed.get(key).is_some_and(|at| is_its(*at)) {
                    members.extend(unclaimed.remove(key));
                }
            }
            let Some((&first, others)) = members.split_first() else { continue };
            for at in others {
                rows[*at].hidden = Some(Hidden::Alias);
            }
            let grown = others.iter().map(|at| &rows[*at]).filter(|other| other.status == Status::NewTurns);
            let grown = grown.map(|other| other.conversation.clone()).collect();
            let row = &mut rows[first];
            (row.grown, row.began_in_dsh) = (grown, holdings.origin_of(&session.id).is_none());
            if !row.grown.is_empty() && row.status == Status::Imported {
                row.status = Status::NewTurns;
            }
            let is_copied = holdings.origin_of(&session.id).is_some_and(|key| present.contains(key));
            match first == own {
                true if is_copied && hosted(&session).providers.is_empty() => row.hidden = Some(Hidden::Copy),
                true => {}
                false => row.join(session, agent, holdings),
            }
        }
        rows
    }
}

impl Row {
    /// The part that has the most of the conversation.
    pub fn fullest(&self) -> &Conversation {
        self.fuller
            .as_deref()
            .filter(|_| self.status == Status::Imported || !self.grown.is_empty())
            .unwrap_or(&self.conversation)
    }

    /// A prefix of the key that no other conversation currently matches.
    pub fn short_key(&self) -> &str {
        self.key.get(..self.short_length).unwrap_or(&self.key)
    }

    /// The folder in which the conversation continues: its session's, else its own.
    pub fn folder(&self) -> Option<&String> {
        self.session_cwd.as_ref().or(self.cwd.as_ref())
    }

    /// A conversation with new turns or an unfinished import is listed even if its agent hides it.
    pub fn is_listed(&self) -> bool {
        let is_due = matches!(self.status, Status::NewTurns | Status::Recoverable);
        self.hidden.is_none_or(|hidden| is_due && hidden != Hidden::Alias)
    }

    /// Whether the conversation began in DSH, or is a DSH session, and has no new turns elsewhere.
    pub fn has_nothing_to_import(&self) -> bool {
        (self.began_in_dsh || self.source == DSH) && self.status == Status::Imported
    }

    fn new(holder: Option<Holder>, conversation: Conversation) -> Self {
        Self {
            key: conversation.key(),
            short_length: usize::MAX,
            source: conversation.source,
            id: conversation.id.clone(),
            title: conversation.title.clone(),
            cwd: conversation.cwd.clone(),
            updated_at: conversation.updated_at,
            model: conversation.model.clone(),
            message_count: None,
            status: holder.as_ref().map_or(Status::Ready, |holder| holder.status),
            with: holder.as_ref().map(|holder| holder.agent.clone()),
            held_for: holder.as_ref().map(|holder| holder.agent.clone()),
            session_cwd: holder
                .as_ref()
                .and_then(|it| it.cwd.clone())
                .filter(|it| conversation.cwd.as_ref() != Some(it)),
            earlier_session_id: None,
            session_id: holder.map(|holder| holder.session_id),
            hidden: conversation.hidden,
            began_in_dsh: false,
            is_archived: false,
            conversation,
            fuller: None,
            grown: Vec::new(),
        }
    }

    /// Merges the DSH session that holds an agent's conversation into that conversation's row.
    fn join(&mut self, session: Conversation, agent: String, holdings: &Holdings) {
        self.session_cwd = session.cwd.clone().filter(|it| self.cwd.as_ref() != Some(it));
        self.is_archived = session.hidden == Some(Hidden::Archived);
        // Claude hides the sessions that DSH starts, so the row is hidden only if the DSH session is hidden too.
        self.hidden = self.hidden.and(session.hidden);
        (self.session_id, self.with) = (Some(session.id.clone()), Some(agent));
        if self.status == Status::Ready {
            self.status = Status::Imported;
        }
        let exceeds = holdings.exceeds(&session, &self.key);
        if (exceeds || holdings.links.contains_key(&self.key)) && !session.title.is_empty() {
            self.title.clone_from(&session.title);
        }
        if exceeds {
            self.updated_at = self.updated_at.max(session.updated_at);
            self.fuller = Some(session.into());
        }
    }
}
