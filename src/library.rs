//! Every agent's conversations, and the DSH sessions that hold them.

mod cache_file;
mod compare;
mod filter;
mod holdings;
mod names;
mod overredaction;
mod rebuild;
mod redact_ignore;
mod relayed;
mod rows;
mod search;
mod sessions;
mod stranded;

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::sync::{Arc, Once};

use gangway_dsh::Home;
use gangway_stores::{Conversation, Environment, Observer, Store, Stores, folder_hash};
use gangway_transcript::{Body, Entry, LeftOut, Reason, Redactor, Repair, Secrets, Sink};
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::runtime;
use crate::state::{State, ThreadLink};
pub use compare::{Additions, Difference, Pair, Place, TurnScope, in_pieces};
pub use filter::Filter;
pub use holdings::Status;
pub use rows::{Problem, Row};
pub use search::{Hit, Query, find_said, needle_for, parts_around};
pub use sessions::DSH;

/// A call id at least this long is assumed to be random, and so unique.
const UNIQUE_ID_CHARS: usize = 16;

/// What a [`Sink`] or an [`Observer`] returns to end the read, or to continue it.
pub fn stop_if(should_stop: bool) -> ControlFlow<()> {
    if should_stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

pub struct Library {
    pub environment: Environment,
    /// The agents' stores. DSH's own logs are in `sessions`.
    pub stores: Stores,
    pub sessions: Store,
    pub state: State,
    pub home: Home,
    secrets: Mutex<Arc<Secrets>>,
    redactor: Mutex<Arc<Redactor>>,
    cache_is_loaded: Once,
}

impl Library {
    pub fn open(home: Home) -> Result<Self> {
        let library = Self::without_state(home)?;
        Ok(Self { state: State::open(&library.home, &|| library.rebuild_state())?, ..library })
    }

    /// For read-only commands: does not create `state.db` if it is missing.
    pub fn open_to_look(home: Home) -> Result<Self> {
        let library = Self::without_state(home)?;
        Ok(Self { state: State::open_if_present(&library.home, &|| library.rebuild_state())?, ..library })
    }

    fn without_state(home: Home) -> Result<Self> {
        let state = State::unopened()?;
        let environment = Environment::current();
        let stores = Stores::new(&environment);
        let library = Self {
            sessions: stores.beside(DSH, "DSH", Box::new(sessions::Sessions(home.clone()))),
            stores,
            environment,
            state,
            home,
            secrets: Mutex::default(),
            redactor: Mutex::default(),
            cache_is_loaded: Once::new(),
        };
        library.redact(Secrets::new(redact_ignore::read(&library.home)));
        Ok(library)
    }

    /// Runs `work` on a blocking thread. The engine's async thread must use this to reach the stores or the state.
    pub async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let library = self.clone();
        runtime::blocking(move || work(&library)).await
    }

    /// Redacts `secrets`, and those of this process's variables that it does not ignore, from everything that is read.
    pub fn redact(&self, mut secrets: Secrets) {
        secrets.learn(self.environment.variables());
        *self.redactor.lock() = Arc::new(Redactor::new(&secrets));
        *self.secrets.lock() = Arc::new(secrets);
    }

    fn secrets(&self) -> Arc<Secrets> {
        self.secrets.lock().clone()
    }

    pub fn redacted(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.redactor.lock().title(&mut text);
        text
    }

    pub fn sources(&self) -> impl Iterator<Item = &Store> {
        self.stores.iter().chain([&self.sessions])
    }

    /// The agents' source names. DSH is not among them, as it has nothing to import.
    pub fn agents_sources(&self) -> Vec<String> {
        self.stores.iter().map(|store| store.id.into()).collect()
    }

    pub fn store(&self, source: &str) -> Result<&Store> {
        runtime::assert_may_block();
        self.sources().find(|store| store.id == source).ok_or_else(|| {
            let known = self.sources().map(|store| store.id).collect::<Vec<_>>().join(", ");
            Error::new("UNKNOWN_SOURCE", format!("There is no source `{source}`. Use one of: {known}."))
        })
    }

    pub fn find(&self, key: &str) -> Result<Conversation> {
        self.find_if_present(key)?.ok_or_else(|| {
            Error::new(
                "NOT_FOUND",
                format!("There is no conversation {key}. `gangway list --hidden` shows all."),
            )
        })
    }

    pub fn find_if_present(&self, key: &str) -> Result<Option<Conversation>> {
        let (source, id) = key.split_once(':').ok_or_else(|| {
            Error::new(
                "INVALID_KEY",
                format!("`{key}` names no conversation. `gangway list` shows their keys, as <source>:<id>."),
            )
        })?;
        let mut found = self.store(source)?.find(id)?;
        self.resolve_folders(found.as_mut_slice());
        Ok(found)
    }

    /// A link's thread as its agent lists it. `None` if the thread is gone, or if Gangway has no store for that agent.
    pub fn thread(&self, link: &ThreadLink) -> Result<Option<Conversation>> {
        self.stores.get(&link.agent).map_or(Ok(None), |_| self.find_if_present(&link.key()))
    }

    /// Whether the link's thread seems to have turns that its session lacks.
    pub fn is_behind_thread(&self, link: &ThreadLink) -> Result<bool> {
        Ok(self.thread(link)?.is_some_and(|thread| link.lacks_turns_of(&thread)))
    }

    /// Pushes the live branch into `sink`, redacted and repaired.
    pub fn read(
        &self,
        conversation: &Conversation,
        observer: &mut Observer,
        sink: &mut Sink,
    ) -> Result<LeftOut> {
        let store = self.store(conversation.source)?;
        let (mut count, mut is_whole) = (0, true);
        let mut counting = |entry: Entry| {
            count += u64::from(matches!(entry.body, Body::User(_) | Body::Assistant(_)));
            let flow = sink(entry);
            is_whole &= flow.is_continue();
            flow
        };
        let left_out = self.clean(|sink| Ok(store.read(conversation, observer, sink)?), &mut counting)?;
        if is_whole {
            self.stores.cache.set_message_count(conversation, count);
        }
        Ok(left_out)
    }

    /// The entries after a response's last record, redacted and repaired, if they can be read by themselves.
    pub fn read_after(
        &self,
        conversation: &Conversation,
        record: &str,
    ) -> Result<Option<(Vec<Entry>, LeftOut)>> {
        let (store, mut entries, mut is_possible) = (self.store(conversation.source)?, Vec::new(), false);
        let produce = |sink: &mut Sink| {
            let left_out = store.read_after(conversation, record, sink)?;
            is_possible = left_out.is_some();
            Ok(left_out.unwrap_or_default())
        };
        let left_out = self.clean(produce, &mut |entry| {
            entries.push(entry);
            ControlFlow::Continue(())
        })?;
        // Some gateways give calls short, repeating ids. Repairing those needs the whole conversation.
        let may_repeat =
            |entry: &Entry| matches!(&entry.body, Body::ToolResult(it) if it.call_id.len() < UNIQUE_ID_CHARS);
        Ok((is_possible && !entries.iter().any(may_repeat)).then_some((entries, left_out)))
    }

    /// Redacts and then repairs what `produce` gives. Redaction comes first because repair may cut a secret in two.
    pub fn clean(
        &self,
        produce: impl FnOnce(&mut Sink) -> Result<LeftOut>,
        sink: &mut Sink,
    ) -> Result<LeftOut> {
        let (redactor, mut repair, mut redacted) = (self.redactor.lock().clone(), Repair::new(sink), 0);
        let mut words = BTreeSet::new();
        let mut left_out = produce(&mut |mut entry| {
            if !redactor.is_empty() {
                let mut changed = false;
                entry.body.visit_texts(&mut |text| changed |= redactor.text_noting_words(text, &mut words));
                redacted += u64::from(changed);
            }
            repair.push(entry)
        })?;
        left_out.merge(&repair.finish());
        left_out.add(Reason::RedactedSecret, redacted);
        left_out.redacted_words = words;
        Ok(left_out)
    }

    /// Counts prompts and responses. Only a conversation that changed since it was last read is read again.
    pub fn count_messages(&self, conversation: &Conversation, observer: &mut Observer) -> Result<u64> {
        let cache = self.cache();
        if cache.message_count(conversation).is_none() {
            self.read(conversation, observer, &mut |_| ControlFlow::Continue(()))?;
        }
        Ok(cache.message_count(conversation).unwrap_or_default())
    }

    /// Early Gemini CLI recorded only a hash of its folder. This matches the hash against every known folder.
    fn resolve_folders(&self, conversations: &mut [Conversation]) {
        let mut known = None;
        for conversation in conversations.iter_mut().filter(|it| it.cwd.is_none()) {
            let Some(hash) = &conversation.cwd_hash else { continue };
            let known = known.get_or_insert_with(|| {
                let recorded =
                    self.stores.iter().flat_map(|store| store.list().conversations).filter_map(|it| it.cwd);
                let here = std::env::current_dir().ok().map(|folder| folder.display().to_string());
                let registry = self.home.saved_registry();
                let folders = recorded.chain(registry.workspaces().map(|it| it.path.clone())).chain(here);
                folders.map(|folder| (folder_hash(&folder), folder)).collect::<HashMap<_, _>>()
            });
            conversation.cwd = known.get(hash).cloned();
        }
    }
}
