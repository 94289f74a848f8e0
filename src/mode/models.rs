//! The models and effort levels that the user's own `claude` offers.

use gangway_claude::{Failure, Model, Session, Start};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{MODE_ID, Mode};
use crate::paths;
use crate::wire::engine::{Effort, ModelContext, ModelInfo, Reasoning};

pub const DEFAULT_MODEL: &str = "default";
/// For a model that `claude` did not list. DSH fails a request whose effort its model lacks.
const EVERY_EFFORT: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];

/// Only a success is kept, so installing `claude` needs no restart.
pub type Cache = OnceCell<Vec<ModelInfo>>;

impl Mode {
    /// Never empty: a prompt has to reach the step, which says what is wrong with `claude`.
    pub async fn models(&self) -> Vec<ModelInfo> {
        if self.config.is_text_only() {
            let alias = |value: &str| describe(Model { value: value.into(), ..Model::default() }, None);
            return [DEFAULT_MODEL, "opus", "sonnet", "haiku"].map(alias).into();
        }
        match self.models.get_or_try_init(|| self.probe()).await {
            Ok(models) if !models.is_empty() => models.clone(),
            _ => vec![unlisted(DEFAULT_MODEL.into())],
        }
    }

    pub async fn model(&self, id: String) -> ModelInfo {
        self.models().await.into_iter().find(|model| model.id == id).unwrap_or_else(|| unlisted(id))
    }

    async fn probe(&self) -> Result<Vec<ModelInfo>, Failure> {
        let launch = self.config.launch(paths::data_folder(&self.library.home), Start::Detached);
        let (session, greeting) = Session::start(&launch, None, |_, _| async { Value::Null }).await?;
        // A task of its own, so that the process ends even if DSH stops waiting.
        let probing = tokio::spawn(async move {
            let mut models = Vec::<ModelInfo>::new();
            for model in greeting.models {
                if !model.value.is_empty() && models.iter().all(|known| known.id != model.value) {
                    let window = context_window(&session, &model.value).await;
                    models.push(describe(model, window));
                }
            }
            session.stop().await;
            models
        });
        Ok(probing.await.unwrap_or_default())
    }
}

async fn context_window(session: &Session, model: &str) -> Option<u64> {
    if model != DEFAULT_MODEL {
        session.request(json!({ "subtype": "set_model", "model": model })).await.ok()?;
    }
    let usage = session.request(json!({ "subtype": "get_context_usage", "detail": "summary" })).await.ok()?;
    usage["maxTokens"].as_u64().filter(|tokens| *tokens > 0)
}

fn unlisted(value: String) -> ModelInfo {
    let display_name = if value == DEFAULT_MODEL { "Claude Code".into() } else { String::new() };
    let supported_effort_levels = EVERY_EFFORT.map(Into::into).into();
    describe(Model { value, display_name, supported_effort_levels, ..Model::default() }, None)
}

fn describe(model: Model, window: Option<u64>) -> ModelInfo {
    let effort = |id: String| {
        let name = match id.split_at_checked(1) {
            _ if id == "xhigh" => "Extra high".into(),
            Some((first, rest)) => first.to_uppercase() + rest,
            None => id.clone(),
        };
        Effort { id, name }
    };
    let efforts: Vec<_> = model.supported_effort_levels.into_iter().map(effort).collect();
    ModelInfo {
        provider: MODE_ID,
        name: if model.display_name.is_empty() { model.value.clone() } else { model.display_name },
        id: model.value,
        description: model.description,
        input_modalities: vec!["text", "image"],
        context: window.map(|context_window| ModelContext { context_window }),
        reasoning: (!efforts.is_empty()).then_some(Reasoning { efforts }),
    }
}
