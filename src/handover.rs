//! Hands a session to another agent on request: by `/handover`, or by one click after a turn has failed.

use gangway_dsh::Log;
use serde::Serialize;
use ts_rs::TS;

use crate::agents::{self, Agent};
use crate::error::{Error, Result};
use crate::live::{Answerer, DSH_NAME};
use crate::runtime::blocking;
use crate::services::Services;
use crate::state::ThreadLink;
use crate::wire::choice::Choices;
use crate::wire::host::ReadChoices;

/// The suffixes of the error codes that a change of agent can get around. DSH's own codes have no agent prefix.
const FAILURES_OF_ONE_AGENT: [&str; 19] = [
    "PLAN_LIMIT",
    "RATE_LIMITED",
    "OVERLOADED",
    "SIGNED_OUT",
    "FORBIDDEN",
    "BILLING",
    "NOT_FOUND",
    "RESUME_FAILED",
    "IMPORTED_FAILURE",
    "AUTH",
    "QUOTA",
    "RATE_LIMIT",
    "SERVER",
    "TIMEOUT",
    "TRANSPORT",
    "MISSING_CREDENTIAL",
    "INVALID_CREDENTIAL",
    "ACCOUNT_SIGN_IN_REQUIRED",
    "ACCOUNT_TOKEN_INVALID",
];

/// An agent that can take over a failed turn.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    /// The agent's name, as `/handover` takes it.
    agent: &'static str,
    title: &'static str,
    /// The agent has deleted its thread, and would start a new one from DSH's history.
    starts_over: bool,
}

/// The message that confirms a hand-over. The page translates it by its code.
pub struct Confirmation {
    pub code: &'static str,
    pub message: String,
}

impl Services {
    /// The agents that could continue after a turn that failed with `code`.
    pub async fn offers(&self, session_id: String, code: &str) -> Result<Vec<Offer>> {
        if !FAILURES_OF_ONE_AGENT.iter().any(|ending| code.ends_with(ending)) {
            return Ok(Vec::new());
        }
        let choices = self.host.call(ReadChoices { session_id }).await?;
        let (failed, mut offers) = (self.live.previous_agent(&choices), Vec::new());
        for agent in self.live.available_agents(&choices).await {
            let starts_over = match self.thread_status(&choices, agent).await? {
                ThreadStatus::Gone => true,
                ThreadStatus::Unknown => agent == failed && code.ends_with("RESUME_FAILED"),
                ThreadStatus::None | ThreadStatus::Stored => false,
            };
            if agent != failed || starts_over {
                let (agent, title) = agent.map_or((Agent::Dsh.name(), DSH_NAME), |it| (it.source, it.name));
                offers.push(Offer { agent, title, starts_over });
            }
        }
        Ok(offers)
    }

    /// `to` is an agent's source name. With `retries`, that agent continues the failed turn at once.
    pub async fn hand_over(&self, session_id: String, to: &str, retries: bool) -> Result<Confirmation> {
        let agent = self.answerer(to)?;
        let choices = self.host.call(ReadChoices { session_id }).await?;
        if let Some(agent) = agent
            && !self.live.agents().get(agent.id)?.is_offered().await
        {
            return Err(agents::not_installed(agent));
        }
        let is_same = self.live.present_agent(&choices) == agent && self.live.picked_agent(&choices) == agent;
        let is_present = is_same && !retries;
        let reply = match (agent, self.thread_status(&choices, agent).await?) {
            (Some(agent), thread)
                if thread == ThreadStatus::Gone || (thread == ThreadStatus::Unknown && is_same) =>
            {
                let config = self.config.clone();
                blocking(move || agents::require_for_history(&config, agent)).await?;
                let link = ThreadLink::for_whole_log(&choices.session_id, agent.source);
                self.library.off_thread(move |library| library.state.link(&link)).await?;
                let message = format!(
                    "Your next message starts a new {} session.\nIt is given this history.",
                    agent.name
                );
                Confirmation { code: "STARTS_OVER", message }
            }
            (Some(agent), ThreadStatus::Stored) if is_present => {
                let message =
                    format!("{} still has this conversation. Send a message to continue.", agent.name);
                return Err(agent.failure("SESSION_PRESENT", message).into());
            }
            (Some(agent), ThreadStatus::None) if is_present => {
                let message = format!("{} already answers here. Send a message to start.", agent.name);
                return Err(Error::new("NOT_LINKED", message));
            }
            _ => Confirmation {
                code: "HANDED_OVER",
                message: format!("{} answers your next message.", agent.map_or(DSH_NAME, |it| it.name)),
            },
        };
        self.live.change_agent(&choices, agent, retries).await?;
        Ok(reply)
    }

    /// The names that [`Self::hand_over`] takes.
    pub fn agent_names(&self) -> Vec<&'static str> {
        self.live.offered_at_start().map(|agent| agent.source).chain([Agent::Dsh.name()]).collect()
    }

    fn answerer(&self, name: &str) -> Result<Answerer> {
        let name = name.to_lowercase();
        match self.live.agents().of_source(&name) {
            Ok(driver) => Ok(Some(driver.info())),
            Err(_) if name == Agent::Dsh.name() => Ok(None),
            Err(_) => {
                let message =
                    format!("Name the agent that is to continue: {}.", self.agent_names().join(" or "));
                Err(Error::new("INVALID_AGENT", message))
            }
        }
    }

    async fn thread_status(&self, choices: &Choices, agent: Answerer) -> Result<ThreadStatus> {
        let Some(agent) = agent else { return Ok(ThreadStatus::None) };
        let session_id = choices.session_id.clone();
        // Only the agent that answers here can have failed to fork, and finding out reads the whole log.
        let answers_here =
            [self.live.previous_agent(choices), self.live.present_agent(choices)].contains(&Some(agent));
        self.library
            .off_thread(move |library| {
                let link = library.state.link_of_session(&session_id, agent.source)?;
                let has_replied =
                    |log: Log| log.digest().replay_states.iter().any(|it| it.agent == agent.source);
                Ok(match link.filter(|it| it.is_stored) {
                    Some(_) if library.stores.get(agent.source).is_none() => ThreadStatus::Unknown,
                    Some(link) if library.thread(&link)?.is_some() => ThreadStatus::Stored,
                    Some(_) => ThreadStatus::Gone,
                    None if answers_here && library.home.log(&session_id).is_some_and(has_replied) => {
                        ThreadStatus::Unknown
                    }
                    None => ThreadStatus::None,
                })
            })
            .await
    }
}

/// The state of an agent's thread for a session.
#[derive(PartialEq, Eq)]
enum ThreadStatus {
    None,
    Stored,
    Gone,
    /// Only a failed turn can tell whether the thread is gone: Gangway cannot read this agent's store, or the session is
    /// a branch that has yet to fork its parent's thread.
    Unknown,
}
