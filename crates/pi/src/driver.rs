//! pi as an installed agent.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use gangway_agent::{
    AgentInfo, Check, Commands, Driver, Failure, Forking, Host, IdleLimits, Model, Opening, SlashCommand,
    TerminalCommand,
};
use gangway_driver_kit::{Claim, Fault, Kind, Program, Vendor, query};
use serde_json::json;
use tokio::process::Command;

use crate::{Client, launch, models, reports};

pub const KIND: Kind = Kind {
    info: &INFO,
    driver: |setup| Arc::new(Pi(Arc::new(Program { info: &INFO, vendor: &VENDOR, setup }))),
};

pub(crate) const INFO: AgentInfo = AgentInfo {
    id: "pi-cli",
    source: "pi",
    name: "pi",
    description: "A minimal coding agent, with your own providers, settings and extensions.",
    code_prefix: "PI",
    forking: Forking::AtPositions,
    resumes_anywhere: false,
};

const VENDOR: Vendor = Vendor {
    tested: Some("1.10.0"),
    install: "Run `npm install -g @earendil-works/pi-coding-agent@latest`, with Node 22.19 or later.",
    sign_in: "Run `pi` in a terminal, and send `/login`.",
    resume: Some("--session"),
    homes: &["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"],
};

struct Pi(Arc<Program>);

impl Pi {
    async fn command_without_session(&self, cwd: &Path) -> Result<Command, Fault> {
        let mut command = self.0.command(cwd).await?;
        command.args(launch::RPC).args(["--no-session", "--no-mcp"]);
        Ok(command)
    }

    async fn list(&self) -> Result<Vec<Model>, Fault> {
        query(&self.0, self.command_without_session(&self.0.setup.folder).await?, models::list).await
    }
}

#[async_trait]
impl Driver for Pi {
    fn info(&self) -> &'static AgentInfo {
        self.0.info
    }

    fn idle_limits(&self) -> IdleLimits {
        self.0.setup.idle_limits
    }

    async fn is_installed(&self) -> bool {
        self.0.is_installed().await
    }

    async fn models(&self) -> Result<Vec<Model>, Failure> {
        self.list().await.map_err(|fault| self.0.failure(fault))
    }

    async fn commands(&self, cwd: &Path) -> Result<Vec<SlashCommand>, Failure> {
        let ask = |client: Client| async move { client.call("get_commands", json!({})).await };
        let listed = async { query(&self.0, self.command_without_session(cwd).await?, ask).await };
        listed.await.map(|it| reports::commands(&it)).map_err(|fault| self.0.failure(fault))
    }

    async fn run(&self, opening: Opening, host: Host, commands: Commands) -> Result<(), Failure> {
        launch::run(self.0.clone(), opening, host, commands).await
    }

    async fn has_thread(&self, thread_id: &str) -> bool {
        launch::session_file(thread_id).await.is_ok()
    }

    async fn is_thread_open(&self, thread_id: &str) -> Result<bool, Failure> {
        Ok(Claim::is_taken(&self.0, thread_id).await)
    }

    fn terminal_command(&self, thread_id: &str) -> Option<TerminalCommand> {
        self.0.terminal_command(thread_id)
    }

    async fn checks(&self) -> Vec<Check> {
        self.0.checks(async { self.list().await.map(|_| Some("has models")) }).await
    }
}
