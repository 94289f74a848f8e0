//! Claude Code as an installed agent.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gangway_agent::{
    AgentInfo, Check, Commands, Driver, Failure, Forking, Host, IdleLimits, Listing, Model, Opening,
    Restoration, Restored, SlashCommand, TerminalCommand,
};
use gangway_stores::{ClaudeFolder, Environment};

use crate::checkpoints::Checkpoints;
use crate::{blocking, commands, doctor, models, shell_filter, text_only, thread};

pub const INFO: AgentInfo = AgentInfo {
    id: "claude-code",
    source: "claude",
    name: "Claude Code",
    description: "Anthropic's coding agent, with your own sign-in, settings and tools.",
    code_prefix: "CLAUDE",
    forking: Forking::Anywhere,
    resumes_anywhere: true,
};

/// Not `Debug`: the arguments and the environment may hold secrets.
pub struct Options {
    /// A name on `PATH`, or a path.
    pub program: String,
    pub arguments: Vec<String>,
    pub plugins: Vec<Plugin>,
    /// Which of Claude's settings files to load. `None` leaves the choice to Claude.
    pub setting_sources: Option<Vec<String>>,
    /// One `claude --print` for each turn, in place of the control protocol.
    pub is_text_only: bool,
    /// How long Claude may work without any output.
    pub patience: Duration,
    pub idle_limits: IdleLimits,
    pub environment: Environment,
    /// Variables that are not secret, whatever their names.
    pub public_variables: Vec<String>,
    /// Gangway's own executable, which is also the shell filter.
    pub executable: PathBuf,
    /// Where `claude` runs when it holds no conversation. No project's settings apply there.
    pub neutral_folder: PathBuf,
}

pub struct Plugin {
    pub path: String,
    pub loads_mcp_servers: bool,
}

impl Options {
    pub(crate) fn folder(&self) -> ClaudeFolder {
        ClaudeFolder::new(&self.environment)
    }

    /// A variable of Gangway's own environment that is set and not empty.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.environment.variables().find(|it| it.0 == name && !it.1.is_empty()).map(|(_, value)| value)
    }
}

pub struct Claude {
    options: Arc<Options>,
    checkpoints: Arc<Checkpoints>,
}

impl Claude {
    pub fn new(options: Options) -> Self {
        Self { options: Arc::new(options), checkpoints: Arc::default() }
    }
}

#[async_trait]
impl Driver for Claude {
    fn info(&self) -> &'static AgentInfo {
        &INFO
    }

    fn idle_limits(&self) -> IdleLimits {
        self.options.idle_limits
    }

    async fn clean_up(&self) {
        blocking(shell_filter::remove_abandoned).await;
    }

    async fn is_installed(&self) -> bool {
        let program = self.options.program.clone();
        blocking(move || which::which(program).is_ok()).await
    }

    /// Offered even if `claude` is not installed, because other programs rely on its mode being there. A
    /// prompt then fails with advice on installing it.
    async fn is_offered(&self) -> bool {
        true
    }

    fn listing(&self) -> Listing {
        Listing { is_awaited: true, ..Listing::default() }
    }

    async fn models(&self) -> Result<Vec<Model>, Failure> {
        match self.options.is_text_only {
            true => Ok(models::aliases()),
            false => Ok(models::probe(&self.options).await?),
        }
    }

    fn unlisted_model(&self, id: &str) -> Model {
        models::unlisted(id)
    }

    async fn commands(&self, cwd: &Path) -> Result<Vec<SlashCommand>, Failure> {
        match self.options.is_text_only {
            true => Ok(Vec::new()),
            false => Ok(commands::probe(&self.options, cwd).await?),
        }
    }

    async fn restore_files(&self, restoration: Restoration) -> Result<Option<Restored>, Failure> {
        Ok(self.checkpoints.restore(&self.options, restoration).await?)
    }

    async fn run(&self, opening: Opening, host: Host, commands: Commands) -> Result<(), Failure> {
        match self.options.is_text_only {
            true => Ok(text_only::run(&self.options, opening, host, commands).await?),
            false => {
                Ok(thread::run(self.options.clone(), self.checkpoints.clone(), opening, host, commands)
                    .await?)
            }
        }
    }

    async fn has_thread(&self, thread_id: &str) -> bool {
        crate::transcript::is_stored(&self.options, thread_id).await
    }

    async fn is_thread_open(&self, thread_id: &str) -> Result<bool, Failure> {
        Ok(!self.options.holders(thread_id).await?.is_empty())
    }

    fn terminal_command(&self, thread_id: &str) -> Option<TerminalCommand> {
        const CONFIG_FOLDER: &str = "CLAUDE_CONFIG_DIR";
        Some(TerminalCommand {
            variables: self
                .options
                .variable(CONFIG_FOLDER)
                .map(|value| (CONFIG_FOLDER.into(), value))
                .into_iter()
                .collect(),
            program: self.options.program.clone(),
            arguments: vec!["--resume".into(), thread_id.into()],
        })
    }

    async fn checks(&self) -> Vec<Check> {
        doctor::checks(&self.options).await
    }
}
