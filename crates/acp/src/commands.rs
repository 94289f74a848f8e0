//! The commands that an agent lists for a session.

use gangway_agent::SlashCommand;
use gangway_driver_kit::{items, text};
use serde_json::Value;

use crate::flavor::Quirks;

pub(crate) const UPDATE: &str = "available_commands_update";

/// The commands in an update. A name with a space is a subcommand, and is left out because it is typed as its
/// command's argument.
pub(crate) fn listed(update: &Value, quirks: Quirks) -> Vec<SlashCommand> {
    let command = |command: &Value| SlashCommand {
        trigger: format!("/{}", text(&command["name"])),
        description: text(&command["description"]).into(),
        hint: Some(text(&command["input"]["hint"]).into()),
    };
    let listed = items(&update["availableCommands"]).iter().filter(|it| !text(&it["name"]).contains(' '));
    quirks.compacts.then(SlashCommand::compact).into_iter().chain(listed.map(command)).collect()
}
