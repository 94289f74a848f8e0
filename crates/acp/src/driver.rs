//! An installed agent that speaks the protocol.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gangway_agent::{
    AgentInfo, Check, Commands, Driver, ExportedThread, Failure, Host, IdleLimits, Intake, Listing, Model,
    Opening, SlashCommand, TerminalCommand,
};
use gangway_driver_kit::{Claim, Fault, Program, blocking};
use gangway_stores::{Conversation, find_thread};

use crate::flavor::Flavor;
use crate::launch;

/// How long a list of models is reused. Listing takes these agents seconds, and hundreds of MiB.
const LIST_LASTS: Duration = Duration::from_secs(24 * 3600);

pub(crate) struct Acp {
    program: Arc<Program>,
    flavor: Box<dyn Fn() -> Box<dyn Flavor> + Send + Sync>,
}

impl Acp {
    pub fn driver<F: Flavor + 'static>(
        program: Program,
        flavor: impl Fn() -> F + Send + Sync + 'static,
    ) -> Arc<dyn Driver> {
        Arc::new(Self { program: Arc::new(program), flavor: Box::new(move || Box::new(flavor())) })
    }
}

pub(crate) async fn stored(agent: &'static AgentInfo, session_id: &str) -> Option<Conversation> {
    let id = session_id.to_owned();
    blocking(move || find_thread(agent.source, &id)).await
}

#[async_trait]
impl Driver for Acp {
    fn info(&self) -> &'static AgentInfo {
        self.program.info
    }

    fn idle_limits(&self) -> IdleLimits {
        self.program.setup.idle_limits
    }

    async fn is_installed(&self) -> bool {
        self.program.is_installed().await
    }

    fn listing(&self) -> Listing {
        Listing { lasts: LIST_LASTS, ..Listing::default() }
    }

    async fn models(&self) -> Result<Vec<Model>, Failure> {
        (self.flavor)().models(&self.program).await.map_err(|fault| self.program.failure(fault))
    }

    async fn commands(&self, cwd: &Path) -> Result<Vec<SlashCommand>, Failure> {
        (self.flavor)().commands(&self.program, cwd).await.map_err(|fault| self.program.failure(fault))
    }

    async fn run(&self, opening: Opening, host: Host, commands: Commands) -> Result<(), Failure> {
        launch::run(self.program.clone(), (self.flavor)(), opening, host, commands).await
    }

    async fn has_thread(&self, thread_id: &str) -> bool {
        stored(self.info(), thread_id).await.is_some()
    }

    async fn is_thread_open(&self, thread_id: &str) -> Result<bool, Failure> {
        Ok(Claim::is_taken(&self.program, thread_id).await)
    }

    fn terminal_command(&self, thread_id: &str) -> Option<TerminalCommand> {
        self.program.terminal_command(thread_id)
    }

    async fn take_in(&self, intake: Intake) -> Result<(), Failure> {
        (self.flavor)()
            .take_in(&self.program, intake)
            .await
            .map_err(|fault| self.program.export_failure(fault))
    }

    async fn take_out(&self, thread: &ExportedThread) -> Result<(), Failure> {
        (self.flavor)()
            .take_out(&self.program, thread)
            .await
            .map_err(|fault| self.program.export_failure(fault))
    }

    async fn checks(&self) -> Vec<Check> {
        let (program, mut flavor) = (&*self.program, (self.flavor)());
        if program.vendor.tested.is_some() {
            return program.checks(flavor.check_sign_in(program)).await;
        }
        let found = program.is_installed().await.then(|| "found".into());
        vec![Check::new(program.info.source, found.ok_or_else(|| program.failure(Fault::NotFound)))]
    }
}
