//! What pi says about its commands and what a session has used.

use gangway_agent::{SlashCommand, Spending};
use gangway_driver_kit::{items, text};
use gangway_stores::mapping::pi_message;
use serde::Deserialize;
use serde_json::Value;

use crate::protocol::EXTENSION;

/// `listed` is the reply to `get_commands`.
pub(crate) fn commands(listed: &Value) -> Vec<SlashCommand> {
    let command = |command: &Value| SlashCommand {
        trigger: format!("/{}", text(&command["name"])),
        description: text(&command["description"]).into(),
        hint: Some(text(&command["argumentHint"]).into()),
    };
    let listed = items(&listed["commands"]).iter().filter(|it| it["name"] != EXTENSION).map(command);
    [SlashCommand::compact()].into_iter().chain(listed).collect()
}

/// `stats` is the reply to `get_session_stats`. pi reports a cost of zero for a model without prices, so zero
/// counts as unknown.
pub(crate) fn spending(stats: &Value) -> Spending {
    Spending {
        thread_id: text(&stats["sessionId"]).into(),
        tokens: pi_message::Tokens::deserialize(&stats["tokens"]).ok().map(Into::into),
        dollars: stats["cost"].as_f64().filter(|cost| *cost > 0.0),
    }
}
