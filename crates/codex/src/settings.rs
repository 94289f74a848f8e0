//! The user's own Codex configuration, and the host's settings in Codex's words.

use std::path::{Path, PathBuf};

use gangway_agent::{Access, DEFAULT_MODEL, Model, Settings};
use gangway_driver_kit::{Fault, blocking, items, text};
use serde_json::{Value, json};

use crate::Client;
use crate::driver::INFO;

pub(crate) struct UserConfig {
    /// The configuration with all of its layers merged.
    config: Value,
    layers: Vec<Value>,
    default_model: String,
}

impl UserConfig {
    pub async fn read(client: &Client, cwd: &Path) -> Result<Self, Fault> {
        let reply = client.call("config/read", json!({ "cwd": cwd, "includeLayers": true })).await?;
        let (layers, config) = (items(&reply["layers"]).into(), reply["config"].clone());
        Ok(Self { default_model: text(&config["model"]).into(), config, layers })
    }

    /// Finds the default model. A new thread reports it, but a resumed one reports the model of its last turn.
    pub async fn settle_default(
        &mut self,
        client: &Client,
        of_new_thread: Option<&str>,
    ) -> Result<(), Fault> {
        match of_new_thread {
            Some(model) => self.default_model = model.into(),
            None if self.default_model.is_empty() => {
                self.default_model = built_in_default(&list(client).await?).into()
            }
            None => {}
        }
        Ok(())
    }

    pub async fn models(&self, client: &Client) -> Result<Vec<Model>, Fault> {
        let listed = list(client).await?;
        let model = |it: &Value| Model {
            id: text(&it["model"]).into(),
            name: text(&it["displayName"]).into(),
            description: text(&it["description"]).into(),
            efforts: items(&it["supportedReasoningEfforts"])
                .iter()
                .map(|it| text(&it["reasoningEffort"]).into())
                .collect(),
            context_window: None,
        };
        let default =
            Some(&*self.default_model).filter(|it| !it.is_empty()).unwrap_or(built_in_default(&listed));
        let is_shown = |it: &&Value| it["hidden"] != true || it["model"] == default;
        Ok(Model::with_default(&INFO, listed.iter().filter(is_shown).map(model).collect(), default))
    }

    pub fn provider(&self) -> Option<String> {
        self.config["model_provider"].as_str().map(Into::into)
    }

    /// The environment variables that the configuration sets for commands.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        let set = self.config["shell_environment_policy"]["set"].as_object().into_iter().flatten();
        set.map(|(name, value)| (name.clone(), text(value).into()))
    }

    /// Whether to turn on Codex's to-do tool, which is off unless requested. True unless the user has disabled it.
    pub fn offers_todos(&self) -> bool {
        self.layers.iter().all(|layer| layer["config"]["tools"]["update_plan"]["enabled"] != false)
    }

    /// Whether any layer has command rules. A command that a rule allows runs outside the sandbox, unasked.
    pub async fn has_rules(&self) -> bool {
        let folder = |layer: &Value| match layer["name"]["dotCodexFolder"].as_str() {
            Some(folder) => Some(PathBuf::from(folder)),
            None => Some(Path::new(layer["name"]["file"].as_str()?).parent()?.into()),
        };
        let folders: Vec<_> = self.layers.iter().filter_map(folder).collect();
        let has_any =
            |folder: &PathBuf| folder.join("rules").read_dir().is_ok_and(|mut files| files.next().is_some());
        blocking(move || folders.is_empty() || folders.iter().any(has_any)).await
    }

    /// The settings of a `turn/start`. All are sent each time, because one that is omitted keeps the last turn's value.
    pub fn turn(&self, Settings { model, effort, policy, .. }: &Settings) -> Value {
        let own = &self.config["sandbox_workspace_write"];
        let asking = match &self.config["approval_policy"] {
            granular @ Value::Object(_) => granular.clone(),
            _ => "on-request".into(),
        };
        // Codex's plan mode is only an instruction to the model, so `level` makes the sandbox read-only for it.
        let (sandbox, approval) = match policy.level() {
            Access::ReadOnly => (json!({ "type": "readOnly" }), asking),
            Access::Workspace => {
                let sandbox = json!({
                    "type": "workspaceWrite",
                    "writableRoots": items(&own["writable_roots"]),
                    "networkAccess": own["network_access"] == true,
                    "excludeSlashTmp": own["exclude_slash_tmp"] == true,
                    "excludeTmpdirEnvVar": own["exclude_tmpdir_env_var"] == true,
                });
                (sandbox, asking)
            }
            Access::Full => (json!({ "type": "dangerFullAccess" }), "never".into()),
        };
        let model = if model == DEFAULT_MODEL { &self.default_model } else { model };
        let effort = effort.as_deref().or(self.config["model_reasoning_effort"].as_str());
        json!({
            "sandboxPolicy": sandbox,
            "approvalPolicy": approval,
            // Otherwise Codex can be configured to have a model approve in the person's place.
            "approvalsReviewer": "user",
            "collaborationMode": {
                "mode": if policy.plan { "plan" } else { "default" },
                "settings": { "model": model, "reasoning_effort": effort, "developer_instructions": null },
            },
        })
    }
}

async fn list(client: &Client) -> Result<Vec<Value>, Fault> {
    Ok(items(&client.call("model/list", json!({ "includeHidden": true })).await?["data"]).into())
}

fn built_in_default(listed: &[Value]) -> &str {
    listed.iter().find(|it| it["isDefault"] == true).map_or("", |it| text(&it["model"]))
}
