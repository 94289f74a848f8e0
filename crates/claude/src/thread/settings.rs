//! Keeps a process's model, effort and permission mode equal to the host's, whichever side changes them.

use std::time::Duration;

use gangway_agent::{DEFAULT_MODEL, Output, Settings};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::Options;
use crate::failure::Failure;
use crate::frame::LocalCommand;
use crate::models::{self, OfferedModels};
use crate::protocol::{Channel, PermissionMode};
use crate::translate::Translator;

/// How long the end of a turn waits for Claude to measure its context. If the window's size does not come,
/// the next turn asks again.
const WINDOW_PATIENCE: Duration = Duration::from_secs(2);

/// What is in force in one process.
#[derive(Default)]
pub(super) struct AppliedSettings {
    offer: OfferedModels,
    /// A resumed session starts with the model that it last used, and not with the default.
    has_restored_model: bool,
    /// What [`DEFAULT_MODEL`] stands for.
    default_model: String,
    /// The host's name for the model. `None` while it has to be set.
    model: Option<String>,
    /// Claude's name for the model.
    resolved_model: String,
    effort: Option<String>,
    permission_mode: Option<PermissionMode>,
    window: Option<ContextWindow>,
}

struct ContextWindow {
    tokens: Option<u64>,
    /// Claude revises the size after its first response, when it knows what the endpoint offers.
    is_final: bool,
}

impl AppliedSettings {
    pub fn new(offer: OfferedModels, has_restored_model: bool) -> Self {
        Self { offer, has_restored_model, default_model: DEFAULT_MODEL.into(), ..Self::default() }
    }

    /// Takes in the reply to `get_settings`.
    pub fn observe(&mut self, options: &Options, settings: &Value) {
        let (applied, is_first) = (applied_model(settings), self.resolved_model.is_empty());
        self.default_model = models::configured_default(options, settings);
        if is_first && (!self.has_restored_model || self.stands_for(DEFAULT_MODEL, applied)) {
            self.model = Some(DEFAULT_MODEL.into());
        } else if applied != self.resolved_model {
            // Something else has changed the model, such as a fallback after an error.
            self.model = None;
        }
        self.resolved_model = applied.into();
    }

    pub async fn apply(&mut self, channel: &Channel, settings: &Settings) -> Result<(), Failure> {
        if self.model.as_ref() != Some(&settings.model) {
            channel.request("set_model", json!({ "model": self.claude_name(&settings.model) })).await?;
            self.resolved_model = applied_model(&channel.get_settings().await?).into();
            (self.model, self.window) = (Some(settings.model.clone()), None);
        }
        if self.effort != settings.effort {
            channel.apply_flag_settings(json!({ "effortLevel": settings.effort })).await?;
            self.effort.clone_from(&settings.effort);
        }
        let mode = settings.policy.into();
        if self.permission_mode != Some(mode) {
            channel.request("set_permission_mode", json!({ "mode": mode })).await?;
            self.permission_mode = Some(mode);
        }
        Ok(())
    }

    /// Makes the next `apply` set the mode again. Claude may have entered or left plan mode in a part of a
    /// turn that the host never showed.
    pub fn forget_permission_mode(&mut self) {
        self.permission_mode = None;
    }

    /// The changes of model, effort and context size that the host must be told before the turn ends.
    pub async fn after_turn(&mut self, channel: &Channel, translator: &mut Translator) -> Vec<Output> {
        let mut outputs = Vec::new();
        for command in translator.take_local_commands() {
            outputs.extend(self.follow(channel, command).await);
        }
        if translator.take_compaction() {
            let measured = timeout(WINDOW_PATIENCE, models::context_tokens(channel, "totalTokens")).await;
            outputs.extend(measured.ok().flatten().map(Output::context_size));
        }
        let is_final = translator.has_responded();
        if self.window.as_ref().is_none_or(|window| window.is_final != is_final) {
            let measured = timeout(WINDOW_PATIENCE, models::context_window(channel)).await;
            self.window = measured.ok().map(|tokens| ContextWindow { tokens, is_final });
        }
        outputs.extend(self.window.as_ref().and_then(|window| window.tokens).map(Output::ContextWindow));
        outputs
    }

    /// Reports the effect of Claude's own `/model` or `/effort`, so that the host's picker shows the same choice.
    async fn follow(
        &mut self,
        channel: &Channel,
        LocalCommand { command, args }: LocalCommand,
    ) -> Option<Output> {
        if !matches!(command.as_str(), "model" | "effort") {
            return None;
        }
        let (settings, named) = (channel.get_settings().await.ok()?, args.trim());
        let applied = applied_model(&settings);
        if command == "effort" && settings["applied"]["effort"] == named {
            self.effort = Some(named.into());
        } else if command == "effort" && named == "auto" {
            self.effort = None;
        } else if self.stands_for(named, applied) {
            self.model = Some(named.into());
        } else if applied != self.resolved_model {
            let offered = self.offer.ids().find(|id| self.stands_for(id, applied));
            self.model = Some(offered.unwrap_or(applied).into());
        } else {
            return None;
        }
        (self.resolved_model, self.window) = (applied.into(), None);
        Some(Output::ModelChosen { model: self.model.clone()?, effort: self.effort.clone() })
    }

    fn claude_name<'a>(&'a self, model: &'a str) -> &'a str {
        if model == DEFAULT_MODEL { &self.default_model } else { model }
    }

    fn stands_for(&self, model: &str, applied: &str) -> bool {
        self.offer.resolves_to(self.claude_name(model), applied)
    }
}

fn applied_model(settings: &Value) -> &str {
    settings["applied"]["model"].as_str().unwrap_or(DEFAULT_MODEL)
}
