//! The commands that Gangway adds to the composer of a Claude Code session.

use crate::engine::Services;
use crate::error::{Error, Result};
use crate::import::Request;
use crate::mode::{resumable_link, resume_command};
use crate::state::Agent;
use crate::wire::engine::{CommandInfo, CommandParams};

pub const COMMANDS: [CommandInfo; 2] = [
    CommandInfo {
        name: "terminal",
        description: "Go on with this Claude Code session in a terminal",
        hint: None,
    },
    CommandInfo {
        name: "handover",
        description: "Go on after Claude Code has deleted this session",
        hint: Some("claude|dsh"),
    },
];

impl Services {
    /// Returns what to tell the person. DSH clips it to one row, and unfolds it only if it has several lines.
    pub async fn run_command(&self, command: CommandParams) -> Result<String> {
        match command.name.as_str() {
            "terminal" => {
                let line = self.terminal_command(&command.session_id).await?;
                Ok(format!("Run this in a terminal:\n{line}"))
            }
            _ => self.hand_over(&command.session_id, command.input.trim()).await,
        }
    }

    /// Releases the session's process. `name` is a DSH session's id or a key.
    pub async fn terminal_command(&self, name: &str) -> Result<String> {
        let link = resumable_link(&self.library, name)?;
        let command = resume_command(&self.library, &self.config, &link)?;
        self.mode.release(&link.dsh_session_id).await?;
        Ok(command)
    }

    async fn hand_over(&self, session_id: &str, to: &str) -> Result<String> {
        let usage =
            "Send `/handover claude` for a new Claude session, or `/handover dsh` for DSH's own agent.";
        let agent: Agent =
            clap::ValueEnum::from_str(to, true).map_err(|_| Error::new("INVALID_AGENT", usage))?;
        let unlinked = || {
            Error::new(
                "NOT_LINKED",
                "No Claude session belongs to this one yet. Send a message to start one.",
            )
        };
        let key = self.library.state.link_of_dsh(session_id)?.ok_or_else(unlinked)?.key();
        if self.library.find_if_present(&key)?.is_some() {
            return Err(Error::new(
                "CLAUDE_SESSION_PRESENT",
                "Claude Code still has this conversation. Send a message to go on.",
            ));
        }
        let mut report = self
            .importer
            .import(Request { keys: vec![key], agent: Some(agent), ..Request::default() }, drop)
            .await?;
        match (report.errors.pop(), agent) {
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
