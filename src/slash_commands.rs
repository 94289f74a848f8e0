//! The commands that Gangway adds to the composer of an agent's session.

use crate::agents::Agents;
use crate::error::{Error, Result};
use crate::import::Request;
use crate::live::{resumable_thread, resume_command};
use crate::services::Services;
use crate::state::Agent;
use crate::wire::engine::{CommandInfo, CommandParams};

pub fn list(agents: &Agents) -> Vec<CommandInfo> {
    let choices: Vec<_> =
        agents.iter().map(|driver| driver.info().source).chain([Agent::Dsh.name()]).collect();
    vec![
        CommandInfo {
            name: "terminal",
            description: "Continue this session in the agent's own terminal",
            hint: None,
        },
        CommandInfo {
            name: "handover",
            description: "Continue after the agent has deleted its session",
            hint: Some(choices.join("|")),
        },
    ]
}

impl Services {
    /// Returns what to tell the person. DSH clips it to one row, and unfolds it only if it has several lines.
    pub async fn run_command(&self, command: CommandParams) -> Result<String> {
        match command.name.as_str() {
            "terminal" => {
                let line = self.terminal_command(command.session_id).await?;
                Ok(format!("Run this in a terminal:\n{line}"))
            }
            _ => self.hand_over(command.session_id, command.input.trim()).await,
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

    async fn hand_over(&self, session_id: String, to: &str) -> Result<String> {
        let usage =
            "Send `/handover claude` for a new Claude session, or `/handover dsh` for DSH's own agent.";
        let agent: Agent =
            clap::ValueEnum::from_str(to, true).map_err(|_| Error::new("INVALID_AGENT", usage))?;
        let key = self.library.off_thread(move |library| {
            let unlinked = "No Claude session belongs to this one yet. Send a message to start one.";
            let link = library.state.latest_link_of_session(&session_id)?;
            let key = link.ok_or_else(|| Error::new("NOT_LINKED", unlinked))?.key();
            let present = "Claude Code still has this conversation. Send a message to go on.";
            library
                .find_if_present(&key)?
                .map_or(Ok(key), |_| Err(Error::new("CLAUDE_SESSION_PRESENT", present)))
        });
        let request = Request { keys: vec![key.await?], agent: Some(agent), ..Request::default() };
        match (self.importer.import(request, drop).await?.errors.pop(), agent) {
            (Some(failed), _) => Err(Error::new(&failed.code, failed.message)),
            (None, Agent::Claude) => {
                Ok("Your next message starts a new Claude session.\nIt is given this history.".into())
            }
            (None, Agent::Dsh) => {
                Ok("This Workspace now has a session of the same title.\nDSH's agent goes on there.".into())
            }
        }
    }
}
