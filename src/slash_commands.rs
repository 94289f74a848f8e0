//! The commands that Gangway adds to the composer.

use crate::error::{Error, Result};
use crate::live::{resumable_thread, resume_command};
use crate::services::Services;
use crate::wire::engine::{CommandInfo, CommandParams};

impl Services {
    pub fn commands(&self) -> Vec<CommandInfo> {
        vec![
            CommandInfo {
                name: "terminal",
                description: "Continue this session in the agent's own terminal",
                hint: None,
                is_for_dsh_too: false,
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
                let line = self.terminal_command(command.session_id).await?;
                Ok(format!("Run this in a terminal:\n{line}"))
            }
            // The page opens its dialog instead of sending this.
            "rewind" => {
                Err(Error::new("NEEDS_PAGE", "Open this session in DSH's page, and send /rewind there."))
            }
            _ => {
                let handed = self.hand_over(command.session_id, command.input.trim(), false).await?;
                Ok(format!("{}\n{}", handed.message, handed.code))
            }
        }
    }

    /// Closes the session's thread. `name` is a DSH session's id or a key.
    pub async fn terminal_command(&self, name: String) -> Result<String> {
        let link = self.library.off_thread(move |library| resumable_thread(library, &name)).await?;
        let (driver, session_id) =
            (self.live.agents().of_source(&link.agent)?.clone(), link.session_id.clone());
        let agent = driver.info();
        let command =
            self.library.off_thread(move |library| resume_command(library, &*driver, &link)).await?;
        if self.live.release(&session_id).await {
            return Ok(command);
        }
        Err(agent
            .failure(
                "SESSION_BUSY",
                format!("{} is still working in this session. Wait for it, or stop it.", agent.name),
            )
            .into())
    }
}
