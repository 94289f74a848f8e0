//! The process behind the plugin: it serves the plugin's requests on its standard streams.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use gangway_dsh::{Chunk, Home};
use parking_lot::Mutex;
use serde_json::Value;

use crate::adoption::Adoption;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::import::Importer;
use crate::library::Library;
use crate::mode::Mode;
use crate::routes::{self, LastScan};
use crate::rpc::{Peer, Request};
use crate::signals::Signal;
use crate::slash_commands::COMMANDS;
use crate::wire::engine::*;

/// How long DSH's start waits for unfinished imports, so that no page opens their sessions first.
const RESUME_PATIENCE: Duration = Duration::from_secs(10);

pub struct Services {
    pub library: Arc<Library>,
    pub config: Arc<Config>,
    pub host: Peer,
    pub mode: Arc<Mode>,
    pub importer: Arc<Importer>,
    pub adoption: Arc<Adoption>,
    pub last_scan: Mutex<Option<LastScan>>,
}

impl Services {
    fn start(params: StartParams, host: Peer) -> Result<Arc<Self>> {
        let (theirs, own) = (params.version, env!("CARGO_PKG_VERSION"));
        if theirs != own {
            let message = format!(
                "Gangway's plugin is {theirs} and its executable is {own}. Run `gangway install`, and restart DSH."
            );
            return Err(Error::new("VERSION_MISMATCH", message));
        }
        let config = Arc::new(Config::parse(params.config)?);
        let library = Arc::new(Library::open(Home::new(params.dsh_home.into()))?);
        library.redact_all_but(config.ignored_variables());
        let services = Arc::new(Self {
            mode: Mode::new(library.clone(), config.clone(), host.clone())?,
            importer: Importer::new(library.clone(), config.clone(), host.clone()),
            adoption: Adoption::start(library.clone(), config.clone(), host.clone()),
            last_scan: Mutex::default(),
            library,
            config,
            host,
        });
        tokio::spawn(services.clone().serve_signals());
        Ok(services)
    }

    async fn serve_signals(self: Arc<Self>) {
        let handle = |signal| {
            let services = self.clone();
            tokio::spawn(async move {
                match signal {
                    Signal::Imported => services.importer.file_waiting().await,
                    // The command line sees for itself whether the process has ended.
                    Signal::Release { session_id } => _ = services.mode.release(&session_id).await,
                }
            });
        };
        if let Err(error) = Signal::receive(&self.library.home, handle).await {
            tracing::warn!("imports from the command line wait for DSH's next start. {error}");
        }
    }
}

/// Runs until DSH closes the pipe, which it also does by dying.
pub async fn serve() {
    let host = Peer::new(tokio::io::stdout());
    let slot = Arc::new(OnceLock::new());
    host.serve(tokio::io::stdin(), |request| handle(slot.clone(), host.clone(), request)).await;
    if let Some(engine) = slot.get() {
        engine.mode.shut_down().await;
    }
}

async fn handle(slot: Arc<OnceLock<Arc<Services>>>, host: Peer, request: Request) -> Result<Value> {
    if let Some(engine) = slot.get() {
        return dispatch(engine, request).await;
    }
    let engine = Services::start(parse(&request.method, request.params)?, host)?;
    let engine = slot.get_or_init(|| engine);
    let _ = tokio::time::timeout(RESUME_PATIENCE, tokio::spawn(engine.importer.clone().resume())).await;
    Ok(serde_json::json!(StartReply { routes: routes::list(&engine.config), commands: COMMANDS.into() }))
}

/// Serde's own message would quote the input.
fn parse<Params: serde::de::DeserializeOwned>(method: &str, params: Value) -> Result<Params> {
    serde_path_to_error::deserialize(params)
        .map_err(|error| Error::internal(format!("`{}` of {method} is malformed", error.path())))
}

macro_rules! engine_methods {
    (|$engine:ident, $params:ident, $items:ident|
     $($name:literal ($param_type:ty) -> $reply:ty $(, streams $item:ty)? = $body:expr;)*) => {
        async fn dispatch($engine: &Arc<Services>, request: Request) -> Result<Value> {
            match request.method.as_str() {
                $($name => {
                    $(let $items = request.items::<$item>();)?
                    #[allow(unused_variables)]
                    let $params: $param_type = parse($name, request.params)?;
                    let reply: $reply = $body;
                    Ok(serde_json::json!(reply))
                })*
                unknown => Err(Error::internal(format!("there is no method {unknown}"))),
            }
        }

        #[cfg(test)]
        pub fn declare(file: &mut crate::wire::declarations::File) {
            file.method::<StartParams, StartReply, ()>("engine/start");
            $(#[allow(unused_parens)] file.method::<$param_type, $reply, ($($item)?)>($name);)*
        }
    };
}

engine_methods! { |engine, params, items|
    "http/request" (HttpRequest) -> (), streams HttpPart = engine.serve(params, items).await;
    "command/run" (CommandParams) -> String = engine.run_command(params).await?;
    "mode/models" (NoParams) -> Vec<ModelInfo> = engine.mode.models().await;
    "mode/model" (ModelParams) -> ModelInfo = engine.mode.model(params.id).await;
    "mode/selection" (SelectionParams) -> SelectionFix = engine.mode.fix_selection(params);
    "mode/step" (StepParams) -> (), streams StepItem = engine.mode.step(params, items).await?;
    "mode/steer" (SteerParams) -> () = engine.mode.steer(params).await?;
    "mode/result" (ResultParams) -> ResultReply, streams LogRecord = engine.mode.result(params, items).await?;
    "mode/turnEnded" (SessionParams) -> () = engine.mode.turn_ended(&params.session_id).await?;
    "mode/aside" (AsideParams) -> Vec<Chunk> = engine.mode.aside(params).await?;
}
