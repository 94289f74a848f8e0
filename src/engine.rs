//! The process behind the plugin: it serves the plugin's requests on its standard streams.

use std::sync::{Arc, OnceLock};

use gangway_dsh::{Chunk, Home};
use serde_json::Value;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::import::Filing;
use crate::library::Library;
use crate::mode::Mode;
use crate::routes::{self, Routes};
use crate::rpc::{Peer, Request};
use crate::wire::engine::*;

struct Engine {
    mode: Arc<Mode>,
    routes: Arc<Routes>,
}

impl Engine {
    fn start(params: StartParams, host: &Peer) -> Result<Self> {
        let config = Arc::new(Config::parse(params.config)?);
        let library = Arc::new(Library::open(Home::new(params.dsh_home.into()))?);
        let filing = Filing::start(library.clone(), host.clone());
        Ok(Self {
            mode: Mode::new(library.clone(), config.clone(), host.clone())?,
            routes: Arc::new(Routes::new(library, config, host.clone(), filing)),
        })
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

async fn handle(slot: Arc<OnceLock<Engine>>, host: Peer, request: Request) -> Result<Value> {
    if let Some(engine) = slot.get() {
        return dispatch(engine, request).await;
    }
    let engine = Engine::start(parse(&request.method, request.params)?, &host)?;
    slot.get_or_init(|| engine);
    Ok(serde_json::json!(StartReply { routes: routes::list() }))
}

/// Serde's own message would quote the input.
fn parse<Params: serde::de::DeserializeOwned>(method: &str, params: Value) -> Result<Params> {
    serde_path_to_error::deserialize(params)
        .map_err(|error| Error::internal(format!("`{}` of {method} is malformed", error.path())))
}

macro_rules! engine_methods {
    (|$engine:ident, $params:ident, $items:ident|
     $($name:literal ($param_type:ty) -> $reply:ty $(, streams $item:ty)? = $body:expr;)*) => {
        async fn dispatch($engine: &Engine, request: Request) -> Result<Value> {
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
    "http/request" (HttpRequest) -> (), streams HttpPart = engine.routes.serve(params, items).await;
    "mode/models" (NoParams) -> Vec<ModelInfo> = engine.mode.models().await;
    "mode/model" (ModelParams) -> ModelInfo = engine.mode.model(params.id).await;
    "mode/selection" (SelectionParams) -> SelectionFix = engine.mode.fix_selection(params);
    "mode/step" (StepParams) -> (), streams StepItem = engine.mode.step(params, items).await?;
    "mode/steer" (SteerParams) -> () = engine.mode.steer(params).await?;
    "mode/result" (ResultParams) -> ResultReply, streams LogRecord = engine.mode.result(params, items).await?;
    "mode/turnEnded" (SessionParams) -> () = engine.mode.turn_ended(&params.session_id).await?;
    "mode/aside" (AsideParams) -> Vec<Chunk> = engine.mode.aside(params).await?;
}
