//! Codex as an installed agent.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use gangway_agent::{
    AgentInfo, Check, Commands, Driver, Failure, Forking, Host, IdleLimits, Intake, Model, Opening,
    SlashCommand, TerminalCommand,
};
use gangway_driver_kit::{Fault, Kind, Program, Vendor, blocking, query};
use gangway_stores::find_thread;

use crate::settings::UserConfig;
use crate::{Client, launch, reports};

pub const KIND: Kind = Kind {
    info: &INFO,
    driver: |setup| Arc::new(Codex(Arc::new(Program { info: &INFO, vendor: &VENDOR, setup }))),
};

pub(crate) const INFO: AgentInfo = AgentInfo {
    id: "codex-cli",
    source: "codex",
    name: "Codex",
    description: "OpenAI's coding agent, with your own sign-in, settings and tools.",
    code_prefix: "CODEX",
    forking: Forking::AtPositions,
    resumes_anywhere: true,
};

const HOME: &str = "CODEX_HOME";
const VENDOR: Vendor = Vendor {
    tested: Some("0.177.3"),
    install: "Run `npm install -g @openai/codex@latest`.",
    sign_in: "Run `codex login` in a terminal.",
    resume: Some("resume"),
    homes: &[HOME, "CODEX_SQLITE_HOME"],
};

pub(crate) fn home(program: &Program) -> Option<PathBuf> {
    program.variable(HOME).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".codex")))
}

struct Codex(Arc<Program>);

impl Codex {
    async fn ask<T>(&self, question: impl AsyncFnOnce(&Client) -> Result<T, Fault>) -> Result<T, Fault> {
        let mut command = self.0.command(&self.0.setup.folder).await?;
        command.arg(launch::SERVER);
        query(&self.0, command, |client| async move {
            launch::greet(&client).await?;
            question(&client).await
        })
        .await
    }
}

#[async_trait]
impl Driver for Codex {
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
        let folder = self.0.setup.folder.clone();
        let listed =
            self.ask(async move |client| UserConfig::read(client, &folder).await?.models(client).await);
        listed.await.map_err(|fault| self.0.failure(fault))
    }

    async fn commands(&self, cwd: &Path) -> Result<Vec<SlashCommand>, Failure> {
        let params = serde_json::json!({ "cwds": [cwd] });
        let listed = self.ask(async move |client| client.call("skills/list", params).await).await;
        listed.map(|it| reports::commands(&it)).map_err(|fault| self.0.failure(fault))
    }

    async fn run(&self, opening: Opening, host: Host, commands: Commands) -> Result<(), Failure> {
        launch::run(self.0.clone(), opening, host, commands).await
    }

    async fn has_thread(&self, thread_id: &str) -> bool {
        let id = thread_id.to_owned();
        blocking(move || find_thread(INFO.source, &id).is_some()).await
    }

    /// Codex locks a file for as long as a process has the thread loaded.
    async fn is_thread_open(&self, thread_id: &str) -> Result<bool, Failure> {
        let Some((home, id)) = home(&self.0).zip(thread_id.parse::<uuid::Uuid>().ok()) else {
            return Ok(false);
        };
        let lock = home.join(format!("thread-writer-locks/{id}.lock"));
        Ok(blocking(move || File::open(lock).is_ok_and(|file| file.try_lock_shared().is_err())).await)
    }

    fn terminal_command(&self, thread_id: &str) -> Option<TerminalCommand> {
        self.0.terminal_command(thread_id)
    }

    /// Codex's picker shows only the threads that it has indexed, and naming one indexes it.
    async fn take_in(&self, intake: Intake) -> Result<(), Failure> {
        let named = self.ask(async move |client| {
            let provider = UserConfig::read(client, &intake.cwd).await?.provider();
            let Some(thread) = intake.written(provider).await else { return Ok(()) };
            // A repeated export must not undo the person's rename.
            let stored = client.call("thread/read", serde_json::json!({ "threadId": thread.id })).await?;
            if stored["thread"]["name"].is_string() {
                return Ok(());
            }
            let params = serde_json::json!({ "threadId": thread.id, "name": thread.title });
            client.call("thread/name/set", params).await.map(drop)
        });
        named.await.map_err(|fault| self.0.export_failure(fault))
    }

    async fn checks(&self) -> Vec<Check> {
        self.0
            .checks(self.ask(async |client| launch::require_sign_in(client).await.map(|()| Some("ready"))))
            .await
    }
}
