//! The models and effort levels that the user's own `claude` offers, and which of them Default stands for.

use gangway_agent::{DEFAULT_MODEL, Model};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::protocol::Channel;
use crate::{INFO, Options};

const EVERY_EFFORT: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];

/// The models in Claude's reply to `initialize`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct OfferedModels {
    models: Vec<OfferedModel>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OfferedModel {
    value: String,
    resolved_model: String,
    display_name: String,
    description: String,
    supported_effort_levels: Vec<String>,
}

impl OfferedModels {
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.models.iter().map(|model| model.value.as_str())
    }

    /// Whether the alias or model `name` is the model that Claude reports as `applied`.
    pub fn resolves_to(&self, name: &str, applied: &str) -> bool {
        // `[1m]` chooses a context window, not another model.
        let bare = |name: &str| name.split('[').next().unwrap_or_default().to_owned();
        let offered = self.models.iter().find(|model| bare(&model.value) == bare(name));
        bare(offered.map_or(name, |model| &model.resolved_model)) == bare(applied)
    }
}

/// The model with which a new session starts. `settings` is the reply to `get_settings`.
pub(crate) fn configured_default(options: &Options, settings: &Value) -> String {
    const VARIABLE: &str = "ANTHROPIC_MODEL";
    let (arguments, effective) = (&options.arguments, &settings["effective"]);
    let from_arguments =
        arguments.iter().enumerate().rev().find_map(|(at, argument)| match argument.as_str() {
            "--model" => arguments.get(at + 1).cloned(),
            other => other.strip_prefix("--model=").map(Into::into),
        });
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    (from_arguments.or_else(|| text(&effective["env"][VARIABLE])))
        .or_else(|| options.variable(VARIABLE))
        .or_else(|| text(&effective["model"]))
        .unwrap_or(DEFAULT_MODEL.into())
}

pub(crate) async fn probe(options: &Options) -> Result<Vec<Model>, Failure> {
    options.ask(&options.neutral_folder, &[], async |channel| list(options, channel).await).await
}

async fn list(options: &Options, channel: &Channel) -> Result<Vec<Model>, Failure> {
    let offer: OfferedModels =
        serde_json::from_value(channel.request("initialize", json!({})).await?).unwrap_or_default();
    let default = configured_default(options, &channel.get_settings().await?);
    let mut models = Vec::<Model>::new();
    for mut offered in offer.models {
        if offered.value.is_empty() || models.iter().any(|known| known.id == offered.value) {
            continue;
        }
        let is_default = offered.value == DEFAULT_MODEL;
        if is_default && default != DEFAULT_MODEL {
            offered.description = format!("The model that your Claude settings choose (currently {default})");
        }
        let is_set =
            is_default || channel.request("set_model", json!({ "model": offered.value })).await.is_ok();
        models.push(Model {
            name: if offered.display_name.is_empty() { offered.value.clone() } else { offered.display_name },
            id: offered.value,
            description: offered.description,
            efforts: offered.supported_effort_levels,
            context_window: if is_set { context_window(channel).await } else { None },
        });
    }
    Ok(models)
}

/// The size of the context window, as `/context` shows it.
pub(crate) async fn context_window(channel: &Channel) -> Option<u64> {
    context_tokens(channel, "maxTokens").await
}

pub(crate) async fn context_tokens(channel: &Channel, figure: &str) -> Option<u64> {
    let usage = channel.request("get_context_usage", json!({ "detail": "summary" })).await.ok()?;
    usage[figure].as_u64().filter(|tokens| *tokens > 0)
}

/// The standard model aliases, for a `claude` that cannot be asked for its list.
pub(crate) fn aliases() -> Vec<Model> {
    let alias = |id: &str| Model { id: id.into(), name: id.into(), ..Model::default() };
    [DEFAULT_MODEL, "opus", "sonnet", "haiku"].map(alias).into()
}

pub(crate) fn unlisted(id: &str) -> Model {
    let name = if id == DEFAULT_MODEL { INFO.name } else { id };
    Model {
        id: id.into(),
        name: name.into(),
        efforts: EVERY_EFFORT.map(Into::into).into(),
        ..Model::default()
    }
}
