//! A session's model, effort and mode. The protocol has an older and a newer way to list and set them.

use gangway_agent::{AgentInfo, DEFAULT_MODEL, Model, Settings};
use gangway_driver_kit::{Fault, items, text};
use serde_json::{Value, json};

use crate::Client;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    Model,
    Effort,
    Mode,
}

#[derive(Default)]
struct Choice {
    /// The id of the config option. `None` if the choice is set in the older way, with a method of its own.
    config_id: Option<String>,
    current: String,
    /// What the agent's own settings choose.
    usual: String,
    values: Vec<Model>,
}

#[derive(Default)]
pub(crate) struct Choices {
    by_subject: [Option<Choice>; 3],
    /// The effort that Gangway last set. An agent may report a current effort even though none is set.
    effort: Option<String>,
    refused_modes: Vec<String>,
}

impl Choices {
    /// Reads the choices from `session`, the reply that opened the session.
    pub fn of(session: &Value) -> Self {
        let mut choices = Self::default();
        for (subject, field, current, listed, id) in [
            (Subject::Model, "models", "currentModelId", "availableModels", "modelId"),
            (Subject::Mode, "modes", "currentModeId", "availableModes", "id"),
        ] {
            choices.by_subject[subject as usize] = session[field][current].as_str().map(|current| Choice {
                config_id: None,
                current: current.into(),
                usual: current.into(),
                values: items(&session[field][listed]).iter().map(|it| value(it, id)).collect(),
            });
        }
        choices.read_options(&session["configOptions"]);
        choices
    }

    pub fn read_options(&mut self, options: &Value) {
        let Some(options) = options.as_array() else { return };
        let earlier_effort = self.by_subject[Subject::Effort as usize].take();
        for option in options {
            let subject = match option["category"].as_str().unwrap_or(text(&option["id"])) {
                "model" => Subject::Model,
                "thought_level" => Subject::Effort,
                "mode" => Subject::Mode,
                _ => continue,
            };
            let grouped = items(&option["options"]).iter();
            let values = grouped
                .flat_map(|it| it["options"].as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
            let current = text(&option["currentValue"]).to_owned();
            let earlier =
                self.get(subject).or(earlier_effort.as_ref().filter(|_| subject == Subject::Effort));
            self.by_subject[subject as usize] = Some(Choice {
                config_id: Some(text(&option["id"]).into()),
                usual: earlier.map_or(&current, |it| &it.usual).clone(),
                current,
                values: values.map(|it| value(it, "value")).collect(),
            });
        }
    }

    pub fn usual(&self, subject: Subject) -> Option<&str> {
        self.get(subject).map(|choice| &*choice.usual)
    }

    /// Corrects the default. A resumed session starts with its last value, which need not be what the agent's
    /// settings choose.
    pub fn set_usual(&mut self, subject: Subject, id: &str) {
        if let Some(choice) = &mut self.by_subject[subject as usize] {
            choice.usual = id.into();
        }
    }

    /// The current mode, or `""` if it is not known.
    pub fn mode(&self) -> &str {
        self.get(Subject::Mode).map_or("", |choice| &choice.current)
    }

    pub fn note_mode(&mut self, id: &str) {
        if let Some(choice) = &mut self.by_subject[Subject::Mode as usize] {
            choice.current = id.into();
        }
    }

    /// Handles a report of the mode that cannot be trusted: unless `id` is already current, the mode becomes
    /// unknown and will be set again.
    pub fn doubt_mode_unless(&mut self, id: &str) {
        if !self.is_current(Subject::Mode, id) {
            self.note_mode("");
        }
    }

    /// The effort levels of the current model.
    pub fn efforts(&self) -> Vec<String> {
        let values = self.get(Subject::Effort).into_iter().flat_map(|choice| &choice.values);
        values.map(|effort| effort.id.clone()).filter(|id| id != DEFAULT_MODEL).collect()
    }

    pub fn listed_models(&self) -> Vec<Model> {
        self.get(Subject::Model).map(|choice| choice.values.clone()).unwrap_or_default()
    }

    pub fn models(&self, agent: &AgentInfo) -> Vec<Model> {
        let models = self.listed_models().into_iter().map(|model| Model { efforts: self.efforts(), ..model });
        Model::with_default(agent, models.collect(), self.usual(Subject::Model).unwrap_or_default())
    }

    pub async fn apply(
        &mut self,
        client: &Client,
        session_id: &str,
        settings: &Settings,
    ) -> Result<(), Fault> {
        let model = Some(&*settings.model).filter(|id| *id != DEFAULT_MODEL).or(self.usual(Subject::Model));
        if let Some(model) = model.filter(|id| !self.is_current(Subject::Model, id)).map(str::to_owned) {
            self.set(client, session_id, Subject::Model, &model).await?.map_err(Fault::ModelUnavailable)?;
            self.effort = None;
        }
        let Some(choice) = self.get(Subject::Effort) else { return Ok(()) };
        let unset =
            choice.values.iter().map(|it| &it.id).find(|id| *id == DEFAULT_MODEL).unwrap_or(&choice.usual);
        let effort = settings.effort.as_ref().unwrap_or(unset).clone();
        if self.effort.as_ref() != Some(&effort) {
            // A refusal matters only if the person chose the effort.
            if let Err(detail) = self.set(client, session_id, Subject::Effort, &effort).await?
                && settings.effort.is_some()
            {
                return Err(Fault::Refused(detail));
            }
            self.effort = Some(effort);
        }
        Ok(())
    }

    /// Enters the first of `modes` that the agent accepts, and returns any refusals not reported before. The
    /// inner error is the refusal of the last mode.
    pub async fn enter_mode(
        &mut self,
        client: &Client,
        session_id: &str,
        modes: Vec<String>,
    ) -> Result<Result<Vec<String>, String>, Fault> {
        let (mut refusals, count) = (Vec::new(), modes.len());
        for (nth, mode) in modes.into_iter().enumerate() {
            let is_last = nth + 1 == count;
            if self.is_current(Subject::Mode, &mode) {
                break;
            } else if self.refused_modes.contains(&mode) && !is_last {
                continue;
            }
            match self.set(client, session_id, Subject::Mode, &mode).await? {
                Ok(()) => break,
                Err(detail) if is_last => return Ok(Err(format!("it refused its mode `{mode}` ({detail})"))),
                Err(detail) => {
                    refusals.push(detail);
                    self.refused_modes.push(mode);
                }
            }
        }
        Ok(Ok(refusals))
    }

    /// The inner error is the agent's refusal.
    pub async fn set(
        &mut self,
        client: &Client,
        session_id: &str,
        subject: Subject,
        id: &str,
    ) -> Result<Result<(), String>, Fault> {
        let Some(choice) = &mut self.by_subject[subject as usize] else {
            return Ok(Err("it offers no choice".into()));
        };
        if subject == Subject::Mode && choice.values.iter().all(|mode| mode.id != id) {
            return Ok(Err("it has no such mode".into()));
        }
        let (method, mut params) = match (&choice.config_id, subject) {
            (Some(option), _) => ("session/set_config_option", json!({ "configId": option, "value": id })),
            (None, Subject::Mode) => ("session/set_mode", json!({ "modeId": id })),
            (None, _) => ("session/set_model", json!({ "modelId": id })),
        };
        params["sessionId"] = session_id.into();
        let reply = match client.try_call(method, params).await? {
            Ok(reply) => reply,
            Err(error) => return Ok(Err(error.detail())),
        };
        choice.current = id.into();
        self.read_options(&reply["configOptions"]);
        Ok(Ok(()))
    }

    fn get(&self, subject: Subject) -> Option<&Choice> {
        self.by_subject[subject as usize].as_ref()
    }

    fn is_current(&self, subject: Subject, id: &str) -> bool {
        self.get(subject).is_some_and(|choice| choice.current == id)
    }
}

fn value(listed: &Value, id: &str) -> Model {
    let (id, description) = (text(&listed[id]), text(&listed["description"]).into());
    Model {
        id: id.into(),
        name: listed["name"].as_str().unwrap_or(id).into(),
        description,
        ..Model::default()
    }
}
