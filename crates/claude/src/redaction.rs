//! Keeps a session's secrets out of what its tools return.
//!
//! Three layers share one list of values: the `PostToolUse` callback, the shell filter for output that
//! bypasses the callback, and the host's last pass over each result.

use std::sync::Arc;

use gangway_driver_kit::items;
use gangway_transcript::{Redactor, Secrets};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::Options;
use crate::failure::Failure;
use crate::protocol::flag_settings;
use crate::shell_filter::{Endpoint, OWN_PREFIX, PREFIX};

pub(crate) struct Redaction {
    secrets: Arc<Mutex<Secrets>>,
    redactor: Mutex<Arc<Redactor>>,
    /// `None` on a system that has no filter.
    filter: Option<Arc<Endpoint>>,
}

impl Redaction {
    /// Learns the environment's secrets, and sets the filter as the shell prefix of the process that
    /// `command` will start.
    pub async fn new(options: &Options, command: &mut Command) -> Result<Self, Failure> {
        let mut secrets = Secrets::new(options.public_variables.clone());
        secrets.learn(options.environment.variables());
        let redactor = Mutex::new(Arc::new(Redactor::new(&secrets)));
        let secrets = Arc::new(Mutex::new(secrets));
        let filter = Endpoint::new(&options.executable, secrets.clone()).map(Arc::new);
        if let Some(filter) = &filter {
            command
                .env(PREFIX, filter.program())
                .env(OWN_PREFIX, options.variable(PREFIX).unwrap_or_default());
        }
        let redaction = Self { secrets, redactor, filter };
        redaction.restore_filter().await?;
        Ok(redaction)
    }

    pub fn redactor(&self) -> Arc<Redactor> {
        self.redactor.lock().clone()
    }

    pub async fn has_lost_filter(&self) -> bool {
        let Some(filter) = self.filter.clone() else { return false };
        crate::blocking(move || !filter.is_intact()).await
    }

    pub async fn restore_filter(&self) -> Result<(), Failure> {
        let Some(filter) = self.filter.clone() else { return Ok(()) };
        let program = filter.program().display().to_string();
        let restored = crate::blocking(move || filter.restore()).await;
        restored.map_err(|error| Failure::NoFilter { program, detail: error.to_string() })
    }

    /// The answer to the `PostToolUse` callback. An empty one leaves the output to Claude and to other hooks.
    pub fn of_tool_output(&self, mut output: Value) -> Value {
        match self.redactor().json(&mut output) {
            true => {
                json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "updatedToolOutput": output } })
            }
            false => json!({}),
        }
    }

    /// Learns the secrets in Claude's settings. `settings` is the reply to `get_settings`, and `global_env`
    /// the `env` of `.claude.json`.
    ///
    /// Tools keep seeing an old value for a while after the settings change, so no value is ever forgotten.
    pub fn learn(&self, options: &Options, settings: &Value, global_env: &Value) {
        let (mut secrets, effective) = (self.secrets.lock(), &settings["effective"]);
        let listed = items(&effective["sandbox"]["credentials"]["envVars"]);
        for name in listed.iter().filter_map(|entry| entry["name"].as_str()) {
            secrets.list(name);
        }
        secrets.learn(
            options.environment.variables().chain(variables(global_env)).chain(variables(&effective["env"])),
        );
        *self.redactor.lock() = Arc::new(Redactor::new(&secrets));
    }

    /// A shell prefix in the user's settings would replace the filter. Returns the flag settings that restore
    /// the filter and have it run the user's prefix, or `None` if no change is needed.
    pub fn reclaim_prefix(&self, settings: &Value, global_env: &Value) -> Option<Value> {
        let filter = self.filter.as_ref()?.program().display().to_string();
        let sources = items(&settings["sources"]);
        let environments =
            [global_env].into_iter().chain(sources.iter().map(|source| &source["settings"]["env"]));
        let own = environments.filter_map(|env| env[PREFIX].as_str()).rfind(|prefix| *prefix != filter)?;
        let mut env = flag_settings(settings)["env"].as_object().cloned().unwrap_or_default();
        let claim = [(PREFIX, filter.as_str()), (OWN_PREFIX, own)];
        if claim.iter().all(|(name, value)| env.get(*name).is_some_and(|set| set == value)) {
            return None;
        }
        env.extend(claim.map(|(name, value)| (name.into(), value.into())));
        Some(json!({ "env": env }))
    }
}

/// Claude Code takes numbers and booleans as values too.
fn variables(env: &Value) -> impl Iterator<Item = (String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let set = env.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    set.map(move |(name, value)| (name.clone(), text(value)))
}
