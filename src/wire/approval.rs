//! An approval as Gangway's panel draws it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalView {
    /// Identifies the approval in a [`Remark`].
    pub id: String,
    pub agent: &'static str,
    pub tool: String,
    pub reason: Option<String>,
    pub effect: CallEffect,
    /// The rules that allowing the call for the session would add. Empty if that is not offered.
    pub for_session: Vec<RuleView>,
    pub always: Option<SavedRulesView>,
    /// The agent asks although the session has Full access.
    pub is_despite_full_access: bool,
}

#[derive(Debug, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum CallEffect {
    Command {
        command: String,
        purpose: Option<String>,
        folder: Option<String>,
    },
    Changes {
        diffs: Vec<Diff>,
        #[serde(rename = "isEverywhere")]
        is_everywhere: bool,
    },
    /// The call's input, where its effect is not known.
    Other {
        input: String,
    },
}

#[derive(Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub path: String,
    pub old_text: Option<String>,
    pub new_text: String,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RuleView {
    pub text: String,
    pub is_folder: bool,
}

#[derive(Debug, Serialize, TS)]
pub struct SavedRulesView {
    pub rules: Vec<RuleView>,
    pub file: String,
}

/// The details of an answer that DSH's plain yes or no cannot carry. The page sends them just before the answer.
#[derive(Debug, Default, Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct Remark {
    pub id: String,
    pub remember: Option<Remember>,
    /// Why the call is rejected, for the model.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Remember {
    Session,
    Always,
}
