//! Each agent's models, as DSH's picker lists them. Asking an agent takes seconds, so the lists are remembered.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use gangway_agent::{AgentInfo, DEFAULT_MODEL, Driver, Model};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;

use crate::library::Library;
use crate::rpc::Peer;
use crate::wire::host::AnnounceModels;
use crate::wire::live::{Effort, ModelContext, ModelInfo, Reasoning};
use crate::{clock, paths};

const FILE: &str = "agents.json";
/// The pause after a failed listing. DSH asks at every pick, which would otherwise start a failing agent each time.
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// A cache of what earlier runs learned about each agent, by source name.
#[derive(Default, Serialize, Deserialize)]
pub struct AgentCache(BTreeMap<String, CachedAgent>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CachedAgent {
    models: Vec<Model>,
    listed_at: i64,
    /// Some session is or was in this agent's mode.
    was_used: bool,
}

impl AgentCache {
    pub fn read(library: &Library) -> Self {
        let bytes = std::fs::read(paths::data_folder(&library.home).join(FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn used_agents(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|(_, it)| it.was_used).map(|(source, _)| source.clone())
    }
}

enum Attempt {
    /// The sender is dropped when the attempt ends.
    Running(watch::Receiver<()>),
    Failed(Instant),
    Succeeded,
}

pub struct Catalog {
    library: Arc<Library>,
    host: Peer,
    cache: Mutex<AgentCache>,
    /// Each agent's latest attempt to list its models since the engine started.
    attempts: Mutex<HashMap<&'static str, Attempt>>,
    /// Background listings start one agent at a time.
    listing: Semaphore,
    saving: Semaphore,
    /// The context windows that running threads reported, by agent and model. They are more exact than a listing's.
    measured_windows: Mutex<HashMap<(&'static str, String), u64>>,
}

impl Catalog {
    pub fn new(library: Arc<Library>, host: Peer, cache: AgentCache) -> Arc<Self> {
        Arc::new(Self {
            library,
            host,
            cache: Mutex::new(cache),
            attempts: Mutex::default(),
            listing: Semaphore::new(1),
            saving: Semaphore::new(1),
            measured_windows: Mutex::default(),
        })
    }

    /// Never empty for an offered agent, even if listing fails: a prompt needs a model to reach the step, which then
    /// reports what is wrong.
    pub async fn models(self: &Arc<Self>, driver: &Arc<dyn Driver>) -> Vec<ModelInfo> {
        if !driver.is_offered().await {
            return Vec::new();
        }
        let agent = driver.info();
        if let Some(mut running) = self.renew(driver).filter(|_| driver.listing().is_awaited)
            && self.with_cached(agent, |it| it.models.is_empty())
        {
            let _ = running.changed().await;
        }
        let mut models = self.with_cached(agent, |it| it.models.clone());
        if models.is_empty() {
            models.push(driver.unlisted_model(DEFAULT_MODEL));
        }
        models.into_iter().map(|model| self.describe(agent, model)).collect()
    }

    /// Never waits for the agent: DSH asks before it logs a prompt, and loses a prompt that is stopped meanwhile.
    pub fn model(&self, driver: &Arc<dyn Driver>, id: &str) -> ModelInfo {
        let model = self.listed_model(driver.info(), id).unwrap_or_else(|| driver.unlisted_model(id));
        self.describe(driver.info(), model)
    }

    pub fn context_window(&self, agent: &'static AgentInfo, model: &str) -> Option<u64> {
        let measured = self.measured_windows.lock().get(&(agent.id, model.into())).copied();
        measured.or_else(|| self.listed_model(agent, model)?.context_window)
    }

    pub fn set_context_window(&self, agent: &'static AgentInfo, model: &str, tokens: u64) {
        self.measured_windows.lock().insert((agent.id, model.into()), tokens);
    }

    pub fn note_use(self: &Arc<Self>, agent: &AgentInfo) {
        if !self.with_cached(agent, |it| std::mem::replace(&mut it.was_used, true)) {
            self.save();
        }
    }

    pub fn remember(self: &Arc<Self>, agent: &AgentInfo, models: Vec<Model>) {
        let has_changed = self.with_cached(agent, |it| {
            it.listed_at = clock::now();
            std::mem::replace(&mut it.models, models) != it.models
        });
        self.save();
        if has_changed {
            let host = self.host.clone();
            tokio::spawn(async move { host.call(AnnounceModels {}).await });
        }
    }

    /// Starts listing the agent's models if that is due. Returns a receiver that closes when the listing ends.
    fn renew(self: &Arc<Self>, driver: &Arc<dyn Driver>) -> Option<watch::Receiver<()>> {
        let (agent, listing) = (driver.info(), driver.listing());
        let mut attempts = self.attempts.lock();
        let age = clock::now().abs_diff(self.with_cached(agent, |it| it.listed_at));
        match attempts.get(agent.id) {
            Some(Attempt::Running(running)) => return Some(running.clone()),
            Some(Attempt::Failed(at)) if listing.is_awaited || at.elapsed() > RETRY_AFTER => {}
            None if Duration::from_millis(age) >= listing.lasts => {}
            _ => return None,
        }
        let (until_done, running) = watch::channel(());
        let (catalog, driver) = (self.clone(), driver.clone());
        attempts.insert(agent.id, Attempt::Running(running.clone()));
        tokio::spawn(async move {
            let _permit = if listing.is_awaited { None } else { catalog.listing.acquire().await.ok() };
            let listed = driver.models().await;
            let attempt = if listed.is_ok() { Attempt::Succeeded } else { Attempt::Failed(Instant::now()) };
            if let Some(models) = listed.ok().filter(|models| !models.is_empty()) {
                catalog.remember(agent, models);
            }
            catalog.attempts.lock().insert(agent.id, attempt);
            drop(until_done);
        });
        Some(running)
    }

    fn save(self: &Arc<Self>) {
        let catalog = self.clone();
        tokio::spawn(async move {
            let _permit = catalog.saving.acquire().await;
            let bytes = serde_json::to_vec(&*catalog.cache.lock()).unwrap_or_default();
            catalog
                .library
                .off_thread(move |library| Ok(paths::replace_data_file(&library.home, FILE, &bytes)))
                .await
        });
    }

    fn with_cached<T>(&self, agent: &AgentInfo, access: impl FnOnce(&mut CachedAgent) -> T) -> T {
        access(self.cache.lock().0.entry(agent.source.into()).or_default())
    }

    fn listed_model(&self, agent: &AgentInfo, id: &str) -> Option<Model> {
        self.with_cached(agent, |it| it.models.iter().find(|model| model.id == id).cloned())
    }

    fn describe(&self, agent: &'static AgentInfo, model: Model) -> ModelInfo {
        let efforts: Vec<_> =
            model.efforts.into_iter().map(|id| Effort { name: effort_name(&id), id }).collect();
        ModelInfo {
            provider: agent.id,
            context: self
                .context_window(agent, &model.id)
                .map(|context_window| ModelContext { context_window }),
            id: model.id,
            name: model.name,
            description: model.description,
            input_modalities: vec!["text", "image"],
            reasoning: (!efforts.is_empty()).then_some(Reasoning { efforts }),
        }
    }
}

fn effort_name(id: &str) -> String {
    match id.split_at_checked(1) {
        _ if id == "xhigh" => "Extra high".into(),
        Some((first, rest)) => first.to_uppercase() + rest,
        None => id.into(),
    }
}
