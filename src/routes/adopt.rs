//! `/session-adopt/*`

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::adoption::{Activity, Scope, Summary, Trigger};
use crate::config::Config;
use crate::error::Result;
use crate::services::Services;

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct AdoptBody {
    scope: Option<AdoptScope>,
    /// With the scope `all`: only these folders get a Workspace for their older sessions.
    create_in: Option<Vec<String>>,
    /// The scan was triggered by a page becoming visible, and not by the person.
    became_visible: Option<bool>,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "lowercase")]
enum AdoptScope {
    All,
    Active,
}

#[derive(Serialize, TS)]
pub struct AdoptStatus {
    #[ts(type = "{ importEnabled: boolean }")]
    config: Config,
    #[serde(flatten)]
    activity: Activity,
}

impl Services {
    pub(super) async fn adopt(&self, body: AdoptBody) -> Result<Summary> {
        let scope = match body.scope {
            None | Some(AdoptScope::All) => body.create_in.map_or(Scope::All, Scope::AllCreating),
            Some(AdoptScope::Active) => Scope::Active,
        };
        if body.became_visible == Some(true) {
            return self.adoption.scan(scope, Trigger::Visible).await;
        }
        self.importer.file_waiting().await;
        self.adoption.scan(scope, Trigger::Manual).await
    }

    pub(super) fn adopt_status(&self) -> AdoptStatus {
        AdoptStatus { config: Config::clone(&self.config), activity: self.adoption.activity() }
    }
}
