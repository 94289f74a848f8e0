//! Claude Code's own commands, and the user's and the project's commands and skills.

use std::path::Path;

use gangway_agent::SlashCommand;
use gangway_driver_kit::{items, text};
use serde_json::{Value, json};

use crate::Options;
use crate::failure::Failure;

pub(crate) async fn probe(options: &Options, cwd: &Path) -> Result<Vec<SlashCommand>, Failure> {
    options
        .ask(cwd, &[], async |channel| {
            Ok(listed(&channel.request("initialize", json!({})).await?["commands"]))
        })
        .await
}

pub(crate) fn listed(commands: &Value) -> Vec<SlashCommand> {
    let command = |listed: &Value| {
        let hint = text(&listed["argumentHint"]);
        SlashCommand {
            trigger: format!("/{}", text(&listed["name"])),
            description: text(&listed["description"]).into(),
            hint: (listed["builtin"] != true || !hint.is_empty()).then(|| hint.into()),
        }
    };
    let is_internal = |listed: &Value| listed["builtin"] == true && text(&listed["name"]).starts_with('_');
    items(commands).iter().filter(|listed| !is_internal(listed)).map(command).collect()
}
