//! The command line of a `claude` process.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::Failure;

/// Which conversation a process holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Start {
    New {
        id: String,
    },
    Resume {
        id: String,
    },
    /// A new session `id` with the history of `parent` through the message `at`.
    Fork {
        id: String,
        parent: String,
        at: String,
    },
    /// None: the process only answers control requests, and stores nothing.
    Detached,
}

impl Start {
    pub fn session_id(&self) -> Option<&str> {
        match self {
            Self::New { id } | Self::Resume { id } | Self::Fork { id, .. } => Some(id),
            Self::Detached => None,
        }
    }

    fn arguments(&self) -> Vec<String> {
        match self {
            Self::New { id } => vec![format!("--session-id={id}")],
            Self::Resume { id } => vec![format!("--resume={id}")],
            Self::Fork { id, parent, at } => vec![
                format!("--resume={parent}"),
                "--fork-session".into(),
                format!("--resume-session-at={at}"),
                format!("--session-id={id}"),
            ],
            Self::Detached => {
                let no_hooks = r#"--settings={"disableAllHooks":true}"#;
                ["--no-session-persistence", "--strict-mcp-config", no_hooks].map(Into::into).into()
            }
        }
    }
}

#[derive(Debug, Clone)]
pub struct Launch {
    /// A name on `PATH`, or a path.
    pub program: String,
    pub cwd: PathBuf,
    pub start: Start,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, OsString)>,
    /// How long Claude may work without any output.
    pub patience: Duration,
}

/// Left over when DSH itself was started from inside Claude Code.
const INHERITED: [&str; 4] = ["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PID", "CLAUDE_PROJECT_DIR"];
const QUERY_PATIENCE: Duration = Duration::from_secs(20);

/// One prompt on stdin, and no control channel.
pub(crate) const PRINT: [&str; 3] = ["--print", "--output-format=stream-json", "--verbose"];

pub(crate) const PROTOCOL: [&str; 7] = [
    "--output-format=stream-json",
    "--input-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-prompt-tool=stdio",
    "--permission-mode=default",
    // The default display withholds the text of thinking.
    "--thinking-display=summarized",
];

impl Launch {
    pub(crate) fn command(&self, protocol: &[&str]) -> Result<Command, Failure> {
        let mut command = self.program()?;
        command.args(protocol).args(self.start.arguments()).args(&self.arguments);
        command.envs(self.variables.iter().cloned()).env("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
        Ok(command)
    }

    /// What one of Claude's own subcommands prints, whatever its exit status.
    pub async fn query(&self, arguments: &[&str]) -> Result<Vec<u8>, Failure> {
        let output = self.program()?.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
        match tokio::time::timeout(QUERY_PATIENCE, output).await {
            Ok(Ok(output)) => Ok(output.stdout),
            Ok(Err(error)) => Err(Failure::CannotStart { detail: error.to_string() }),
            Err(_) => Err(Failure::Silent { seconds: QUERY_PATIENCE.as_secs() }),
        }
    }

    /// The ids of the live processes that hold a session. A `claude` too old to list them gives none.
    pub async fn holders(&self, session_id: &str) -> Result<Vec<u64>, Failure> {
        let listed = self.query(&["agents", "--json"]).await?;
        let listed: Vec<serde_json::Value> = serde_json::from_slice(&listed).unwrap_or_default();
        Ok(listed
            .iter()
            .filter(|it| it["sessionId"] == session_id)
            .filter_map(|it| it["pid"].as_u64())
            .collect())
    }

    fn program(&self) -> Result<Command, Failure> {
        let program =
            which::which(&self.program).map_err(|_| Failure::NotFound { command: self.program.clone() })?;
        // cmd.exe would interpret the arguments.
        if program
            .extension()
            .is_some_and(|end| ["cmd", "bat"].iter().any(|shim| end.eq_ignore_ascii_case(shim)))
        {
            return Err(Failure::BatchShim { command: program.display().to_string() });
        }
        if !self.cwd.is_dir() {
            return Err(Failure::FolderGone { folder: self.cwd.display().to_string() });
        }
        let mut command = Command::new(program);
        command.current_dir(&self.cwd);
        INHERITED.iter().for_each(|name| _ = command.env_remove(name));
        Ok(command)
    }
}
