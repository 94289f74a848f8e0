//! Keeps a conversation's secrets out of what its tools return.
//!
//! Three layers share one list of values: the `PostToolUse` callback, the shell filter for the paths that
//! bypass it, and a last pass over each result before DSH stores it.

use std::sync::Arc;

use gangway_claude::{Launch, Session};
use gangway_transcript::{Redactor, Secrets};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Mode;
use super::conversation::Conversation;
use super::process::Sent;
use crate::error::Result;
use crate::shell_filter::{Endpoint, OWN_PREFIX, PREFIX};

pub struct Redaction {
    secrets: Arc<Mutex<Secrets>>,
    redactor: Mutex<Arc<Redactor>>,
    filter: Mutex<Option<Endpoint>>,
}

impl Redaction {
    pub fn new(ignored: Vec<String>) -> Self {
        Self {
            secrets: Arc::new(Mutex::new(Secrets::new(ignored))),
            redactor: Mutex::default(),
            filter: Mutex::default(),
        }
    }

    pub fn redactor(&self) -> Arc<Redactor> {
        self.redactor.lock().clone()
    }

    pub fn has_lost_filter(&self) -> bool {
        self.filter.lock().as_ref().is_some_and(|filter| !filter.is_intact())
    }

    pub fn restore_filter(&self) -> Result<()> {
        self.filter.lock().as_mut().map_or(Ok(()), Endpoint::restore)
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

    fn learn(&self, variables: impl Iterator<Item = (String, String)>) {
        let mut secrets = self.secrets.lock();
        secrets.learn(variables);
        *self.redactor.lock() = Arc::new(Redactor::new(&secrets));
    }
}

impl Mode {
    /// Makes Gangway the shell prefix of a process that is about to start.
    pub(super) fn filter_shell(&self, conversation: &Conversation, launch: &mut Launch) -> Result<()> {
        let (redaction, environment) = (&conversation.redaction, &self.library.environment);
        redaction.learn(environment.variables());
        let mut filter = redaction.filter.lock();
        *filter = Endpoint::open(&self.executable, redaction.secrets.clone())?;
        if let Some(filter) = &*filter {
            let own = environment.variables().find(|(name, _)| name == PREFIX).unwrap_or_default().1;
            launch.variables = vec![(PREFIX, filter.program().into()), (OWN_PREFIX, own.into())];
        }
        Ok(())
    }

    /// Tools keep seeing an old value for a while after the settings change, so no value is ever forgotten.
    pub(super) async fn learn_secrets(
        &self,
        conversation: &Conversation,
        sent: &mut Sent,
        session: &Session,
        settings: &Value,
    ) -> Result<()> {
        let redaction = &conversation.redaction;
        let (effective, global) = (&settings["effective"], self.claude_folder.global_env());
        let listed = effective["sandbox"]["credentials"]["envVars"].as_array().into_iter().flatten();
        listed
            .filter_map(|entry| entry["name"].as_str())
            .for_each(|name| redaction.secrets.lock().list(name));
        let configured = variables(&global).chain(variables(&effective["env"]));
        redaction.learn(self.library.environment.variables().chain(configured));

        // A prefix in the user's settings has replaced Gangway's, which takes its place again and runs it.
        let Some(filter) = redaction.filter.lock().as_ref().map(|it| it.program().display().to_string())
        else {
            return Ok(());
        };
        let sources = settings["sources"].as_array().map(Vec::as_slice).unwrap_or_default();
        let prefixes = [&global].into_iter().chain(sources.iter().map(|source| &source["settings"]["env"]));
        let own = prefixes.filter_map(|env| env[PREFIX].as_str()).rfind(|prefix| *prefix != filter);
        if own.is_some() && own != sent.own_shell_prefix.as_deref() {
            let flags = sources.iter().find(|source| source["source"] == "flagSettings");
            let mut env = flags.and_then(|it| it["settings"]["env"].as_object()).cloned().unwrap_or_default();
            env.extend([(PREFIX.into(), json!(filter)), (OWN_PREFIX.into(), json!(own))]);
            session.request(json!({ "subtype": "apply_flag_settings", "settings": { "env": env } })).await?;
            sent.own_shell_prefix = own.map(Into::into);
        }
        Ok(())
    }
}

/// Claude Code takes numbers and booleans as values too.
fn variables(env: &Value) -> impl Iterator<Item = (String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let set = env.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    set.map(move |(name, value)| (name.clone(), text(value)))
}
