//! The engine's long-lived services, which the routes and the plugin's requests share.

use std::sync::Arc;

use gangway_dsh::Home;
use parking_lot::Mutex;
use serde::Serialize;
use ts_rs::TS;

use crate::adoption::Adoption;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::follow::Follower;
use crate::import::Importer;
use crate::library::Library;
use crate::live::Live;
use crate::paths;
use crate::rpc::Peer;
use crate::runtime::blocking;
use crate::signals::Signal;
use crate::tickets::Tickets;
use crate::wire::choice::PrepareParams;
use crate::wire::engine::StartParams;
use crate::wire::host::ReadChoices;

pub struct Services {
    pub library: Arc<Library>,
    pub config: Arc<Config>,
    pub host: Peer,
    pub live: Arc<Live>,
    pub importer: Arc<Importer>,
    pub follower: Arc<Follower>,
    pub adoption: Arc<Adoption>,
    pub last_scan: Mutex<Option<LastScan>>,
    pub tickets: Tickets,
}

/// The latest listing for the import dialog.
#[derive(Clone, Serialize, TS)]
pub struct LastScan {
    pub at: i64,
    pub candidates: usize,
    pub problems: usize,
}

impl Services {
    pub async fn start(params: StartParams, host: Peer) -> Result<Arc<Self>> {
        let (theirs, own) = (params.version, env!("CARGO_PKG_VERSION"));
        if theirs != own {
            let message = format!(
                "Gangway's plugin is {theirs} and its executable is {own}. Run `gangway install`, and restart DSH."
            );
            return Err(Error::new("VERSION_MISMATCH", message));
        }
        let config = Arc::new(Config::parse(params.config)?);
        let library = Arc::new(
            blocking(|| {
                Library::open(paths::with_log_root(Home::new(params.dsh_home.into()), params.log_root))
            })
            .await?,
        );
        library.redact(config.secrets());
        let live = Arc::new(Live::start(&config, library.clone(), host.clone()).await?);
        let importer = Importer::new(library.clone(), config.clone(), host.clone());
        let services = Arc::new(Self {
            follower: Follower::new(
                library.clone(),
                config.clone(),
                host.clone(),
                live.clone(),
                importer.clone(),
            ),
            live,
            importer,
            adoption: Adoption::start(library.clone(), config.clone(), host.clone()),
            last_scan: Mutex::default(),
            tickets: Tickets::default(),
            library,
            config,
            host,
        });
        tokio::spawn(services.clone().serve_signals());
        Ok(services)
    }

    /// Brings a session's log up to date for the prompt that waits.
    pub async fn prepare_turn(&self, mut params: PrepareParams) -> Result<()> {
        let session_id = params.choices.session_id.clone();
        match self.follower.take_in_waiting(&session_id).await {
            Ok(true) => {
                params.choices = self.host.call(ReadChoices { session_id: session_id.clone() }).await?
            }
            Ok(false) => {}
            Err(error) => error.log(format_args!("{session_id} continues without its outside turns")),
        }
        if !self.live.is_changing(&params.choices) {
            return Ok(());
        }
        let is_dsh_taking_over = self.live.present_agent(&params.choices).is_none();
        self.live.show_change(params).await?;
        if is_dsh_taking_over { self.importer.fit_budget(&session_id).await } else { Ok(()) }
    }

    async fn serve_signals(self: Arc<Self>) {
        let handle = |signal| {
            let services = self.clone();
            tokio::spawn(async move {
                match signal {
                    Signal::Imported => {
                        services.library.state.changed.notify_one();
                        services.importer.file_waiting().await
                    }
                    // No reply is needed: the command line polls whether the agent's process has ended.
                    Signal::Release { session_id } => _ = services.live.release(&session_id).await,
                }
            });
        };
        if let Err(error) = Signal::receive(&self.library.home, handle).await {
            tracing::warn!("imports from the command line wait for DSH's next start. {error}");
        }
    }
}
