//! The command line of a `claude` process.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use gangway_agent::Position;
use tokio::process::Command;

use crate::failure::Failure;
use crate::protocol::{Channel, Client};
use crate::{Options, blocking, checkpoints};

/// Variables to remove. They are inherited when DSH itself was started from inside Claude Code.
const INHERITED: [&str; 4] = ["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PID", "CLAUDE_PROJECT_DIR"];
const QUERY_PATIENCE: Duration = Duration::from_secs(20);
/// Claude has Glob and Grep only if they are allowed by name. Bare names would allow any folder.
const SEARCH_TOOLS: &str = "--allowedTools=Glob(./**),Grep(./**)";

/// The flags for one prompt on stdin, with no control channel.
pub(crate) const PRINT: [&str; 3] = ["--print", "--output-format=stream-json", "--verbose"];

pub(crate) const PROTOCOL: [&str; 8] = [
    "--output-format=stream-json",
    "--input-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--include-hook-events",
    "--permission-prompt-tool=stdio",
    "--permission-mode=default",
    // The default display withholds the text of thinking.
    "--thinking-display=summarized",
];

/// Which Claude session a process holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Target {
    pub position: Position,
    pub origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Origin {
    New,
    Resumed,
    /// A new session with the history of `parent`, up to and including the position's last message.
    Forked {
        parent: String,
    },
}

impl Target {
    fn arguments(&self) -> Vec<String> {
        let Position { thread_id: id, last_message } = &self.position;
        match &self.origin {
            Origin::New => vec![format!("--session-id={id}")],
            Origin::Resumed => vec![format!("--resume={id}")],
            Origin::Forked { parent } => vec![
                format!("--resume={parent}"),
                "--fork-session".into(),
                format!("--resume-session-at={}", last_message.as_deref().unwrap_or_default()),
                format!("--session-id={id}"),
            ],
        }
    }
}

impl Options {
    /// Without a target the process only answers control requests, and stores nothing.
    pub(crate) async fn command(
        &self,
        protocol: &[&str],
        target: Option<&Target>,
        cwd: &Path,
    ) -> Result<Command, Failure> {
        let mut command = self.program_in(cwd).await?;
        command.args(protocol).envs([("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1"), checkpoints::SWITCH]);
        match target {
            Some(target) => command.args(target.arguments()),
            None => command.args([
                "--no-session-persistence",
                "--strict-mcp-config",
                r#"--settings={"disableAllHooks":true}"#,
            ]),
        };
        command.arg(SEARCH_TOOLS);
        if let Some(names) = &self.setting_sources {
            command.arg(format!("--setting-sources={}", names.join(",")));
        }
        for plugin in self.plugins.iter().filter(|_| cwd != self.neutral_folder) {
            let flag = if plugin.loads_mcp_servers && target.is_some() {
                "--plugin-dir"
            } else {
                "--plugin-dir-no-mcp"
            };
            command.arg(format!("{flag}={}", plugin.path));
        }
        command.args(&self.arguments);
        Ok(command)
    }

    /// Starts a process only to put control requests to it. It runs no hook and no MCP server.
    pub(crate) async fn ask<T>(
        &self,
        cwd: &Path,
        arguments: &[String],
        question: impl AsyncFnOnce(&Channel) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut command = self.command(&PROTOCOL, None, cwd).await?;
        command.args(arguments);
        let client = Client::spawn(command, |_| async { serde_json::Value::Null })?;
        let answer = question(&client.channel).await;
        client.end().await;
        answer
    }

    /// What one of Claude's own subcommands prints, whatever its exit status.
    pub(crate) async fn query(&self, arguments: &[&str]) -> Result<Vec<u8>, Failure> {
        let mut command = self.program_in(&self.neutral_folder).await?;
        let output = command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
        match tokio::time::timeout(QUERY_PATIENCE, output).await {
            Ok(Ok(output)) => Ok(output.stdout),
            Ok(Err(error)) => Err(Failure::CannotStart { detail: error.to_string() }),
            Err(_) => Err(Failure::Silent { seconds: QUERY_PATIENCE.as_secs() }),
        }
    }

    /// The ids of the live processes that hold a session. A `claude` too old to list them gives none.
    pub(crate) async fn holders(&self, session_id: &str) -> Result<Vec<u64>, Failure> {
        let listed = self.query(&["agents", "--json"]).await?;
        let listed: Vec<serde_json::Value> = serde_json::from_slice(&listed).unwrap_or_default();
        Ok(listed
            .iter()
            .filter(|it| it["sessionId"] == session_id)
            .filter_map(|it| it["pid"].as_u64())
            .collect())
    }

    async fn program_in(&self, cwd: &Path) -> Result<Command, Failure> {
        let (name, folder) = (self.program.clone(), cwd.to_owned());
        let (program, has_folder) = blocking(move || (which::which(name), folder.is_dir())).await;
        let program = program.map_err(|_| Failure::NotFound { command: self.program.clone() })?;
        // A batch file runs through cmd.exe, which would interpret the arguments.
        if program
            .extension()
            .is_some_and(|end| ["cmd", "bat"].iter().any(|shim| end.eq_ignore_ascii_case(shim)))
        {
            return Err(Failure::BatchShim { command: program.display().to_string() });
        }
        if !has_folder {
            return Err(Failure::FolderGone { folder: cwd.display().to_string() });
        }
        let mut command = Command::new(program);
        command.current_dir(cwd);
        for name in INHERITED {
            command.env_remove(name);
        }
        Ok(command)
    }
}
