//! Each agent's models, as DSH's picker lists them.

use std::collections::HashMap;
use std::sync::Arc;

use gangway_agent::{AgentInfo, DEFAULT_MODEL, Driver, Model};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::agents::Agents;
use crate::wire::live::{Effort, ModelContext, ModelInfo, Reasoning};

pub struct Catalog {
    /// By agent. Only a success is kept, so installing an agent needs no restart.
    listed: HashMap<&'static str, Arc<OnceCell<Vec<Model>>>>,
    /// By agent and model. A running thread knows its window better than a listing does.
    measured_windows: Mutex<HashMap<(&'static str, String), u64>>,
}

impl Catalog {
    pub fn new(agents: &Agents) -> Self {
        let listed = agents.iter().map(|driver| (driver.info().id, Arc::default())).collect();
        Self { listed, measured_windows: Mutex::default() }
    }

    /// Never empty: a prompt has to reach the step, which says what is wrong with the agent.
    pub async fn models(&self, driver: &Arc<dyn Driver>) -> Vec<ModelInfo> {
        let models = self.list(driver).await.unwrap_or_else(|| vec![driver.unlisted_model(DEFAULT_MODEL)]);
        models.into_iter().map(|model| self.describe(driver.info(), model)).collect()
    }

    pub async fn is_installed(&self, driver: &Arc<dyn Driver>) -> bool {
        self.list(driver).await.is_some()
    }

    async fn list(&self, driver: &Arc<dyn Driver>) -> Option<Vec<Model>> {
        let (cell, asked) = (self.listed[driver.info().id].clone(), driver.clone());
        // A task of its own, so that the work is kept if DSH stops waiting.
        let listing = tokio::spawn(async move { cell.get_or_try_init(|| asked.models()).await.cloned() });
        listing.await.ok()?.ok().filter(|models| !models.is_empty())
    }

    /// It never waits for the agent: DSH asks before it logs a prompt, and loses one that is stopped meanwhile.
    pub fn model(&self, driver: &Arc<dyn Driver>, id: &str) -> ModelInfo {
        let model =
            self.listed_model(driver.info(), id).cloned().unwrap_or_else(|| driver.unlisted_model(id));
        self.describe(driver.info(), model)
    }

    pub fn context_window(&self, agent: &'static AgentInfo, model: &str) -> Option<u64> {
        let measured = self.measured_windows.lock().get(&(agent.id, model.into())).copied();
        measured.or_else(|| self.listed_model(agent, model)?.context_window)
    }

    pub fn set_context_window(&self, agent: &'static AgentInfo, model: &str, tokens: u64) {
        self.measured_windows.lock().insert((agent.id, model.into()), tokens);
    }

    fn listed_model(&self, agent: &AgentInfo, id: &str) -> Option<&Model> {
        self.listed[agent.id].get()?.iter().find(|model| model.id == id)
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
