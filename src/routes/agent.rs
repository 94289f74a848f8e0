//! `/session-agent/*`: the usage of a session's agents, the prompts to rewind to, and handing over to another agent.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::error::Result;
use crate::handover::Offer;
use crate::rewind::RewindPoint;
use crate::services::Services;
use crate::state::Spent;
use crate::wire::host::ReadChoices;
use crate::wire::notice::PlanLimit;

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OffersBody {
    session_id: String,
    /// The code of the error that ended the session's last turn.
    code: String,
}

#[derive(Serialize, TS)]
pub struct OffersReply {
    offers: Vec<Offer>,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ChangeBody {
    session_id: String,
    agent: String,
    /// The agent continues the failed turn at once.
    retry: Option<bool>,
}

#[derive(Serialize, TS)]
pub struct ChangeReply {
    message: String,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SessionBody {
    pub(super) session_id: String,
}

#[derive(Serialize, TS)]
pub struct AgentStatus {
    /// The name of the agent that answers. Null for DSH's own.
    agent: Option<&'static str>,
    limits: Vec<PlanLimit>,
    /// The usage of each agent that took part, under its display name.
    spent: Vec<Spent>,
}

#[derive(Serialize, TS)]
pub struct PromptsReply {
    prompts: Vec<RewindPoint>,
}

impl Services {
    pub(super) async fn agent_status(&self, SessionBody { session_id }: SessionBody) -> Result<AgentStatus> {
        let agent =
            self.live.present_agent(&self.host.call(ReadChoices { session_id: session_id.clone() }).await?);
        let mut spent = self.library.off_thread(move |library| library.state.spent(&session_id)).await?;
        for total in &mut spent {
            if let Ok(driver) = self.live.agents().of_source(&total.agent) {
                total.agent = driver.info().name.into();
            }
        }
        let limits = agent.map(|agent| self.live.limits(agent)).unwrap_or_default();
        Ok(AgentStatus { agent: agent.map(|it| it.name), limits, spent })
    }

    pub(super) async fn list_prompts(&self, body: SessionBody) -> Result<PromptsReply> {
        Ok(PromptsReply { prompts: self.rewind_points(body.session_id).await? })
    }

    pub(super) async fn list_offers(&self, body: OffersBody) -> Result<OffersReply> {
        Ok(OffersReply { offers: self.offers(body.session_id, &body.code).await? })
    }

    pub(super) async fn change_agent(&self, body: ChangeBody) -> Result<ChangeReply> {
        Ok(ChangeReply {
            message: self.hand_over(body.session_id, &body.agent, body.retry == Some(true)).await?.message,
        })
    }
}
