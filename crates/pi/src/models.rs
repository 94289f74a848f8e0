//! The models that pi can use, and keeping a process on the one that is picked. An id is `<provider>/<model>`.

use gangway_agent::{DEFAULT_MODEL, Model, Settings};
use gangway_driver_kit::{Fault, items, text};
use serde_json::{Value, json};

use crate::Client;
use crate::driver::INFO;

const LEVELS: [&str; 5] = ["off", "minimal", "low", "medium", "high"];
/// Thinking levels that a model has only if its `thinkingLevelMap` names them.
const TOP_LEVELS: [&str; 2] = ["xhigh", "max"];
const DEFAULT_LEVEL: &str = "medium";

fn id_of(model: &Value) -> String {
    format!("{}/{}", text(&model["provider"]), text(&model["id"]))
}

pub(crate) async fn list(client: Client) -> Result<Vec<Model>, Fault> {
    let current = id_of(&client.call("get_state", json!({})).await?["model"]);
    let available = client.call("get_available_models", json!({})).await?;
    let model = |it: &Value| {
        let is_offered = |level: &&str| match it["thinkingLevelMap"].get(level) {
            Some(mapped) => !mapped.is_null(),
            None => LEVELS.contains(level),
        };
        let levels = LEVELS.into_iter().chain(TOP_LEVELS).filter(|_| it["reasoning"] == true);
        Model {
            id: id_of(it),
            name: text(&it["name"]).into(),
            description: text(&it["provider"]).into(),
            efforts: levels.filter(is_offered).map(Into::into).collect(),
            context_window: it["contextWindow"].as_u64(),
        }
    };
    match items(&available["models"]) {
        [] => Err(Fault::SignedOut("it has no model".into())),
        models => Ok(Model::with_default(&INFO, models.iter().map(model).collect(), &current)),
    }
}

/// The model and thinking level of one process.
pub(crate) struct ModelChoice {
    model: String,
    /// The picker names a model, and not the default.
    is_picked: bool,
    /// `None` after a change of model, which also changes the level.
    level: Option<String>,
    pub context_window: Option<u64>,
    default_model: String,
    default_level: String,
    /// False until the defaults are known. A resumed session starts with its last model and level, which need
    /// not be the defaults.
    knows_defaults: bool,
}

impl ModelChoice {
    /// `state` is the reply to `get_state`.
    pub fn new(state: &Value, is_default: bool) -> Self {
        let (model, level) = (id_of(&state["model"]), text(&state["thinkingLevel"]).to_owned());
        Self {
            default_model: model.clone(),
            // A model that cannot think has the level `off`, whatever the default is.
            default_level: if state["model"]["reasoning"] == true {
                level.clone()
            } else {
                DEFAULT_LEVEL.into()
            },
            model,
            is_picked: false,
            level: Some(level),
            context_window: state["model"]["contextWindow"].as_u64(),
            knows_defaults: is_default,
        }
    }

    pub fn learn_defaults(&mut self, settings: &Value) {
        if std::mem::replace(&mut self.knows_defaults, true) {
            return;
        }
        if let (Some(provider), Some(model)) =
            (settings["defaultProvider"].as_str(), settings["defaultModel"].as_str())
        {
            self.default_model = format!("{provider}/{model}");
        }
        self.default_level = settings["defaultThinkingLevel"].as_str().unwrap_or(DEFAULT_LEVEL).into();
    }

    /// Takes note of pi's model, which an extension may have changed. A changed one becomes the default. Returns it if
    /// the picker names another, which the next prompt goes back to.
    pub fn follow(&mut self, state: &Value) -> Option<&str> {
        let model = id_of(&state["model"]);
        if model == self.model {
            return None;
        }
        self.context_window = state["model"]["contextWindow"].as_u64();
        (self.default_model, self.model) = (model.clone(), model);
        self.is_picked.then_some(&*self.model)
    }

    pub async fn apply(&mut self, client: &Client, settings: &Settings) -> Result<(), Fault> {
        self.is_picked = settings.model != DEFAULT_MODEL;
        let model = if self.is_picked { &settings.model } else { &self.default_model };
        if *model != self.model {
            let (provider, id) = model.split_once('/').unwrap_or_default();
            let set = client.try_call("set_model", json!({ "provider": provider, "modelId": id })).await?;
            self.context_window =
                set.map_err(|error| Fault::ModelUnavailable(error.message))?["contextWindow"].as_u64();
            (self.model, self.level) = (model.clone(), None);
        }
        let level = settings.effort.as_ref().unwrap_or(&self.default_level);
        if self.level.as_ref() != Some(level) {
            client.call("set_thinking_level", json!({ "level": level })).await?;
            self.level = Some(level.clone());
        }
        Ok(())
    }
}
