//! Keeps sessions current with what happens outside DSH, by watching the agents' files.
//!
//! [`threads`] watches the sessions' linked threads, and [`stores`] watches whole stores if so configured. Both only
//! report which conversation has changed. [`Follower`] then brings its session up to date.

mod stores;
mod threads;
mod watch;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use gangway_stores::Conversation;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::config::{Config, Follow};
use crate::error::Result;
use crate::import::{Importer, Outcome, SkipReason, Skipped};
use crate::library::{Library, TurnScope};
use crate::live::Live;
use crate::rpc::Peer;
use crate::state::{Import, ThreadLink, Update};
use crate::wire::host::{AwaitPlugins, Held, HoldSession, PostNotice, ReleaseSession, RenameSession};
use crate::wire::notice::Notice;

pub struct Follower {
    library: Arc<Library>,
    config: Arc<Config>,
    host: Peer,
    live: Arc<Live>,
    importer: Arc<Importer>,
    /// The conversations that are being checked, each with any change that came meanwhile and needs another check.
    checks: Mutex<HashMap<String, Option<Cause>>>,
    /// Allows one comparison at a time: many threads may seem ahead when DSH starts, and each is read in full.
    comparing: Semaphore,
}

/// Why a conversation's session may be behind.
#[derive(Debug, Clone)]
enum Cause {
    /// The session's linked thread was just written to.
    Thread,
    /// The linked thread was written to while it was not watched, perhaps by a DSH turn that a crash cut short.
    MissedThread,
    /// The conversation that this session was imported from has changed.
    Source { session_id: String },
    /// The person has asked for an update that could not be written at the time.
    Requested(Update),
}

impl Follower {
    pub fn new(
        library: Arc<Library>,
        config: Arc<Config>,
        host: Peer,
        live: Arc<Live>,
        importer: Arc<Importer>,
    ) -> Arc<Self> {
        let (checks, comparing) = (Mutex::default(), Semaphore::new(1));
        Arc::new(Self { library, config, host, live, importer, checks, comparing })
    }

    /// Follows from the moment DSH has loaded. Until then DSH cannot open a session, whose mode may still be missing.
    pub async fn run(self: Arc<Self>) {
        if let Err(error) = self.host.call(AwaitPlugins {}).await {
            return error.log("no session is followed");
        }
        tokio::join!(self.clone().watch_threads(), self.watch_stores());
    }

    /// Adds pending outside turns before a prompt, while the session is held. Returns whether the log gained any.
    pub async fn take_in_waiting(&self, session_id: &str) -> Result<bool> {
        let (follow, id) = (self.config.follow, session_id.to_owned());
        let waiting = self.library.off_thread(move |library| {
            library.state.keep_if_undone(&id)?;
            waiting_for(library, &id, follow)
        });
        let waiting = waiting.await?;
        let mut has_gained = false;
        for (key, scope) in waiting {
            let outcome = self.update(session_id, &key, scope).await?;
            has_gained |= matches!(outcome, Some(Outcome::Updated(_)));
            if divergence(outcome.as_ref()).is_none() && self.has_abandoned_turn(&key).await? {
                has_gained |= self.update(session_id, &key, TurnScope::OutsideTurns).await?.is_some();
            }
        }
        Ok(has_gained)
    }

    /// Whether the thread has turns that the log lacks, and no process has it open. A terminal that was closed in
    /// mid-turn never finishes that turn, so it must be added as it is before the next prompt.
    async fn has_abandoned_turn(&self, key: &str) -> Result<bool> {
        let Some((link, _)) = self.thread(key).await?.filter(|(link, thread)| link.lacks_turns_of(thread))
        else {
            return Ok(false);
        };
        let driver = self.live.agents().of_source(&link.agent)?;
        Ok(self.live.release(&link.session_id).await && !driver.is_thread_open(&link.thread_id).await?)
    }

    /// Starts a check of the conversation. Changes that come during a check are merged into one further check.
    fn start_check(self: &Arc<Self>, key: String, cause: Cause) {
        match self.checks.lock().entry(key.clone()) {
            // A requested update takes everything, so it covers any other change.
            Entry::Occupied(again) if matches!(again.get(), Some(Cause::Requested(_))) => return,
            Entry::Occupied(mut again) => {
                again.insert(Some(cause));
                return;
            }
            Entry::Vacant(free) => free.insert(None),
        };
        let follower = self.clone();
        tokio::spawn(async move {
            let mut next = Some(cause);
            while let Some(cause) = next {
                if let Err(error) = follower.catch_up(&key, cause).await {
                    error.log(format_args!("the new turns of {key} were not taken in"));
                }
                let mut checks = follower.checks.lock();
                next = checks.remove(&key).flatten();
                if next.is_some() {
                    checks.insert(key.clone(), None);
                }
            }
        });
    }

    async fn catch_up(&self, key: &str, cause: Cause) -> Result<()> {
        match cause {
            Cause::Source { session_id } => self.follow(&session_id, key).await,
            Cause::Requested(update) => {
                self.holding(&update.session_id.clone(), false, self.fulfil(update)).await
            }
            Cause::Thread => self.catch_up_with_thread(key, false).await,
            Cause::MissedThread => self.catch_up_with_thread(key, true).await,
        }
    }

    /// Opens the session to update it: DSH refuses prompts while a closed session's log is being written, and an open
    /// session's log need not be read in full.
    async fn follow(&self, session_id: &str, key: &str) -> Result<()> {
        self.holding(session_id, true, self.update(session_id, key, TurnScope::WholeOutsideTurns)).await
    }

    /// Whether the thread differs from its session's log. Reads the log on disk, so that no session is opened.
    async fn is_ahead(&self, link: &ThreadLink, thread: &Conversation) -> Result<bool> {
        let (_turn, link, thread) = (self.comparing.acquire().await, link.clone(), thread.clone());
        self.library
            .off_thread(move |library| {
                let is_ahead = !library.compare_thread(&link, &thread)?.is_empty();
                if !is_ahead {
                    library.state.note_current(&link.session_id, &thread)?;
                }
                Ok(is_ahead)
            })
            .await
    }

    /// Runs a requested update. It stays queued only if it could not be written.
    async fn fulfil(&self, update: Update) -> Result<()> {
        let key = update.key.clone();
        let is_stored =
            self.library.off_thread(move |library| library.find_if_present(&key)).await?.is_some();
        if is_stored
            && let Some(Outcome::Updated(_)) =
                self.importer.update(&update.session_id, &update.key, TurnScope::Everything).await?
        {
            return Ok(());
        }
        self.library.off_thread(move |library| library.state.remove_update(&update)).await
    }

    async fn catch_up_with_thread(&self, key: &str, is_in_doubt: bool) -> Result<()> {
        let owned = key.to_owned();
        let link = self.library.off_thread(move |library| library.state.link_of_key(&owned)).await?;
        let Some(ThreadLink { session_id, .. }) = link else { return Ok(()) };
        self.live.until_at_rest(&session_id).await;
        let Some((link, thread)) = self.thread(key).await? else { return Ok(()) };
        if link.lacks_turns_of(&thread) && (!is_in_doubt || self.is_ahead(&link, &thread).await?) {
            self.follow(&session_id, key).await?;
        }
        if !is_renamed(&link, &thread) {
            return Ok(());
        }
        // On the first check, the thread's name is only recorded: it may be older than DSH's title.
        if let Some(name) = thread.name.as_ref().filter(|_| link.name.is_some()) {
            let rename = RenameSession { session_id, title: self.library.redacted(name) };
            self.host.call(rename).await?;
        }
        self.library.off_thread(move |library| library.state.note_name(&thread)).await
    }

    async fn thread(&self, key: &str) -> Result<Option<(ThreadLink, Conversation)>> {
        let key = key.to_owned();
        self.library
            .off_thread(move |library| {
                let Some(link) = library.state.link_of_key(&key)? else { return Ok(None) };
                Ok(library.thread(&link)?.map(|thread| (link, thread)))
            })
            .await
    }

    /// Does `work` between two of the session's turns. Skips it if the session is archived.
    async fn holding<T>(
        &self,
        session_id: &str,
        opens: bool,
        work: impl Future<Output = Result<T>>,
    ) -> Result<()> {
        match self.host.call(HoldSession { session_id: session_id.into(), opens }).await? {
            Held::Archived => Ok(()),
            Held::Cold => work.await.map(drop),
            Held::Open => {
                let result = work.await;
                self.host.call(ReleaseSession { session_id: session_id.into() }).await.and(result.map(drop))
            }
        }
    }

    /// Updates the session. If it has diverged from its source, posts a notice in the chat, once.
    async fn update(&self, session_id: &str, key: &str, scope: TurnScope) -> Result<Option<Outcome>> {
        let outcome = self.importer.update(session_id, key, scope).await?;
        if let Some(Skipped { rewind, .. }) = divergence(outcome.as_ref()) {
            let store = key.split(':').next().and_then(|source| self.library.stores.get(source));
            let notice = Notice::Diverged {
                agent: store.map(|store| store.title).unwrap_or_default().into(),
                key: key.into(),
                is_rewound: rewind.is_some(),
            };
            let id = format!("diverged-{key}-{}", rewind.as_deref().unwrap_or_default());
            self.host.call(PostNotice::new(session_id, &id, notice)).await?;
        }
        Ok(outcome)
    }
}

fn divergence(outcome: Option<&Outcome>) -> Option<&Skipped> {
    let Some(Outcome::Skipped(skipped)) = outcome else { return None };
    matches!(skipped.reason, SkipReason::SourceRewound | SkipReason::BothContinued).then_some(skipped)
}

fn is_renamed(link: &ThreadLink, thread: &Conversation) -> bool {
    link.name.as_deref() != Some(thread.name.as_deref().unwrap_or_default())
}

/// The conversations that have turns for this session, each with how much of them to take.
fn waiting_for(library: &Library, session_id: &str, follow: Follow) -> Result<Vec<(String, TurnScope)>> {
    let requested =
        library.state.updates()?.into_iter().filter(|it| it.session_id == session_id && !it.is_written);
    let mut waiting: Vec<_> = requested.map(|update| (update.key, TurnScope::Everything)).collect();
    waiting.retain(|(key, _)| library.find(key).is_ok());
    if follow == Follow::All
        && let Some(import) = library.state.import_of_session(session_id)?
        && !library.state.is_linked(&import.key)?
        && Import::foremost(&library.state.imports_of(&import.key)?).is_some_and(|it| it.copy == import.copy)
        && library.find_if_present(&import.key)?.is_some_and(|it| it.updated_at > import.source_updated_at)
    {
        waiting.push((import.key, TurnScope::WholeOutsideTurns));
    }
    for link in library.state.links_of_session(session_id)? {
        if follow != Follow::Off && library.is_behind_thread(&link)? {
            waiting.push((link.key(), TurnScope::WholeOutsideTurns));
        }
    }
    Ok(waiting)
}
