//! The messages for choosing a session's agent and model.

use gangway_dsh::Selection;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The modes and models that a session's log records, with DSH's defaults.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct Choices {
    pub session_id: String,
    /// Every mode that the session has been in, the present one last. A log may begin without naming one.
    pub presets: Vec<Option<String>>,
    /// The mode whose tools the session has.
    pub composed: Option<String>,
    /// What the picker names, unless that is just DSH's default.
    pub picked: Option<Selection>,
    /// The model was picked after the mode was.
    pub is_pick_later: bool,
    /// The latest request to each provider, the most recent last.
    pub used: Vec<Selection>,
    /// The providers that were asked or that answered, the most recent last. Imported turns count under their source.
    pub heard: Vec<String>,
    pub turns: u64,
    pub default: Selection,
    pub default_preset: Option<String>,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct SelectionParams {
    pub choices: Choices,
    /// The person has just picked a model, which DSH also saves as its default.
    pub is_pick: bool,
    /// Why DSH could not change the session's mode.
    pub obstacle: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SelectionFix {
    /// The mode to change to, once no turn runs.
    pub preset: Option<String>,
    pub select: Option<Selection>,
    pub save_default: Option<Selection>,
}

/// A session whose next turn is held back until the engine has answered.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct PrepareParams {
    pub choices: Choices,
    /// The name of the provider that is about to be asked.
    pub provider_name: Option<String>,
}
