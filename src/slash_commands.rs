//! The commands that Gangway adds to the composer.

use crate::error::{Error, Result};
use crate::services::Services;
use crate::shown;
use crate::wire::engine::{CommandInfo, CommandParams};

impl Services {
    pub fn commands(&self) -> Vec<CommandInfo> {
        vec![
            CommandInfo {
                name: "terminal",
                description: "Continue this session in an agent's own terminal",
                hint: Some(format!("[{}]", self.terminal_names().join("|"))),
                is_for_dsh_too: true,
            },
            CommandInfo {
                name: "rewind",
                description: "Go back to an earlier prompt, in the files or the conversation",
                hint: None,
                is_for_dsh_too: false,
            },
            CommandInfo {
                name: "handover",
                description: "Continue this session with another agent",
                hint: Some(self.agent_names().join("|")),
                is_for_dsh_too: true,
            },
        ]
    }

    /// Returns what to tell the person. DSH clips it to one row, and unfolds it only if it has several lines.
    pub async fn run_command(&self, command: CommandParams) -> Result<String> {
        match command.name.as_str() {
            "terminal" => {
                let report = self.open_in_terminal(command.session_id, command.input.trim()).await?;
                let counts = shown::left_out(&report.left_out);
                let caveat = if counts.is_empty() { String::new() } else { format!(" (left out: {counts})") };
                Ok(format!("Run this in a terminal{caveat}:\n{}", report.command))
            }
            // The page intercepts `/rewind` and opens its dialog, so only other clients get here.
            "rewind" => {
                Err(Error::new("NEEDS_PAGE", "Open this session in DSH's page, and send /rewind there."))
            }
            _ => {
                let confirmation = self.hand_over(command.session_id, command.input.trim(), false).await?;
                Ok(format!("{}\n{}", confirmation.message, confirmation.code))
            }
        }
    }
}
