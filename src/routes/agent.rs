//! Going on with another agent.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::error::Result;
use crate::handover::Offer;
use crate::services::Services;

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OffersBody {
    session_id: String,
    /// Of the error with which the session's last turn ended.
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
    /// The agent goes on with the failed turn at once.
    retry: Option<bool>,
}

#[derive(Serialize, TS)]
pub struct ChangeReply {
    message: String,
}

impl Services {
    pub(super) async fn list_offers(&self, body: OffersBody) -> Result<OffersReply> {
        Ok(OffersReply { offers: self.offers(body.session_id, &body.code).await? })
    }

    pub(super) async fn change_agent(&self, body: ChangeBody) -> Result<ChangeReply> {
        Ok(ChangeReply {
            message: self.hand_over(body.session_id, &body.agent, body.retry == Some(true)).await?,
        })
    }
}
