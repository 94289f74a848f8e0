//! Which agent answers a session: following the picker, showing a change, and making one on request.

use gangway_agent::AgentInfo;
use uuid::Uuid;

use super::Live;
use crate::error::{Error, Result};
use crate::wire::choice::{Choices, PrepareParams, SelectionFix, SelectionParams};
use crate::wire::host::{FollowUp, PickModel, PostNotice};
use crate::wire::live::RETRY_PREFIX;
use crate::wire::notice::Notice;

/// What the chat calls DSH's own agent.
pub const DSH_NAME: &str = "DSH";

/// One of Gangway's agents, or `None` for DSH's own.
pub type Answerer = Option<&'static AgentInfo>;

impl Live {
    pub async fn fix_selection(&self, params: SelectionParams) -> Result<SelectionFix> {
        let fix = self.selector.lock().fix(&params);
        if let (Some(reason), Some(picked)) = (params.obstacle, params.choices.picked) {
            let notice = Notice::ChangeRefused { agent: name(self.answerer(Some(&picked.provider))), reason };
            let id = Uuid::new_v4().to_string();
            self.context.host.call(PostNotice::new(&params.choices.session_id, &id, notice)).await?;
        }
        Ok(fix)
    }

    pub fn present_agent(&self, choices: &Choices) -> Answerer {
        self.answerer(self.selector.lock().present(choices))
    }

    /// The agent that the picker names, which may still be waiting for a turn to end.
    pub fn picked_agent(&self, choices: &Choices) -> Answerer {
        choices
            .picked
            .as_ref()
            .map_or_else(|| self.present_agent(choices), |it| self.answerer(Some(&it.provider)))
    }

    /// The agent that had the latest turn.
    pub fn previous_agent(&self, choices: &Choices) -> Answerer {
        self.answerer(self.selector.lock().previous(choices))
    }

    /// Whether the next turn goes to another agent than the last one did.
    pub fn is_changing(&self, choices: &Choices) -> bool {
        let present = self.present_agent(choices);
        choices.turns > 0 && self.previous_agent(choices) != present && self.picked_agent(choices) == present
    }

    /// Posts the change of agent in the chat. This waits for the next prompt, so that an undone pick leaves no trace.
    pub async fn show_change(&self, PrepareParams { choices, provider_name }: PrepareParams) -> Result<()> {
        let agent = self.present_agent(&choices);
        let provider = &choices.picked.as_ref().unwrap_or(&choices.default).provider;
        let new_provider =
            (!choices.heard.contains(provider)).then(|| provider_name.unwrap_or_else(|| provider.clone()));
        let id = format!("agent-{}-{provider}", choices.turns);
        let notice = Notice::AgentChanged { agent: name(agent), new_provider };
        self.context.host.call(PostNotice::new(&choices.session_id, &id, notice)).await
    }

    /// The agents that could answer in the session: DSH's own if it has a model, and those that are installed.
    pub async fn available_agents(&self, choices: &Choices) -> Vec<Answerer> {
        let has_own_model = self.selector.lock().model_for(None, choices).is_some();
        let mut agents = Vec::from_iter(has_own_model.then_some(None));
        for driver in self.agents().iter() {
            if driver.is_installed().await {
                agents.push(Some(driver.info()));
            }
        }
        agents
    }

    /// Picks the agent's model, as the person could. With `retries` that agent continues the failed turn.
    pub async fn change_agent(&self, choices: &Choices, agent: Answerer, retries: bool) -> Result<()> {
        let Some(selection) = self.selector.lock().model_for(agent.map(|it| it.id), choices) else {
            let message = "Gangway knows no model of DSH's own yet. Pick one in the model menu.";
            return Err(Error::new("NO_MODEL", message));
        };
        let follow_up = retries.then(|| FollowUp {
            message_id: format!("{RETRY_PREFIX}{}-{}", choices.session_id, choices.turns),
            summary: format!("{} takes over the failed turn", name(agent)),
            text: "The previous turn failed before it was done, and the user has asked you to take it over. \
                   Answer their last message, continuing from whatever was already done."
                .into(),
        });
        let pick = PickModel { session_id: choices.session_id.clone(), selection, follow_up };
        if !self.context.host.call(pick).await? {
            let message = "DSH could not change this session's agent. The chat says why.";
            return Err(Error::new("CHANGE_REFUSED", message));
        }
        Ok(())
    }

    fn answerer(&self, id: Option<&str>) -> Answerer {
        self.agents().get(id?).ok().map(|driver| driver.info())
    }
}

fn name(agent: Answerer) -> String {
    agent.map_or(DSH_NAME, |agent| agent.name).into()
}
