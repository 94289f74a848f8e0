//! The command line of a `claude` process.

use std::path::PathBuf;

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
}

const PROTOCOL: [&str; 7] = [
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
    pub(crate) fn command(&self) -> Result<Command, Failure> {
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
        command.args(PROTOCOL).args(self.start.arguments()).args(&self.arguments).current_dir(&self.cwd);
        // Left over when DSH itself was started from inside Claude Code.
        command.env_remove("CLAUDECODE").env_remove("CLAUDE_CODE_ENTRYPOINT");
        command.env("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
        Ok(command)
    }
}
