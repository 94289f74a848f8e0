//! The process behind the plugin: it serves the plugin's requests on its standard streams.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use gangway_dsh::Chunk;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::rpc::{Peer, Request};
use crate::services::Services;
use crate::wire::choice::*;
use crate::wire::engine::*;
use crate::wire::live::*;
use crate::{routes, runtime};

/// How long DSH's start waits for unfinished imports, so that no page opens their sessions first.
const RESUME_PATIENCE: Duration = Duration::from_secs(10);
/// The plugin restarts an engine that does not answer this method.
const PING: &str = "engine/ping";

/// Runs until DSH closes the pipe, which it also does by dying.
pub async fn serve() {
    runtime::forbid_blocking();
    let host = Peer::new(tokio::io::stdout());
    let slot = Arc::new(OnceLock::new());
    tokio::select! {
        () = host.serve(tokio::io::stdin(), |request| handle(slot.clone(), host.clone(), request)) => {}
        // Ctrl+C in DSH's terminal does not reach the agents, which have process groups of their own.
        Ok(()) = tokio::signal::ctrl_c() => {}
    }
    if let Some(engine) = slot.get() {
        engine.live.shut_down().await;
    }
}

async fn handle(slot: Arc<OnceLock<Arc<Services>>>, host: Peer, request: Request) -> Result<Value> {
    if request.method == PING {
        return Ok(Value::Null);
    }
    if let Some(engine) = slot.get() {
        return dispatch(engine, request).await;
    }
    let engine = Services::start(parse(&request.method, request.params)?, host).await?;
    let engine = slot.get_or_init(|| engine);
    let _ = tokio::time::timeout(RESUME_PATIENCE, tokio::spawn(engine.importer.clone().resume())).await;
    tokio::spawn(engine.follower.clone().run());
    let (routes, commands) = (routes::list(&engine.config), engine.commands());
    Ok(serde_json::json!(StartReply { routes, modes: engine.live.modes(), commands }))
}

/// The error names only the field, because serde's own message would quote the input.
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
        fn declare(file: &mut crate::wire::declarations::File) {
            file.method::<StartParams, StartReply, ()>("engine/start");
            $(#[allow(unused_parens)] file.method::<$param_type, $reply, ($($item)?)>($name);)*
        }
    };
}

engine_methods! { |engine, params, items|
    "http/request" (HttpRequest) -> (), streams HttpPart = engine.serve(params, items).await;
    "command/run" (CommandParams) -> String = engine.run_command(params).await?;
    "live/models" (AgentParams) -> Vec<ModelInfo> = engine.live.models(params).await?;
    "live/model" (ModelParams) -> ModelInfo = engine.live.model(params)?;
    "live/commands" (MenuParams) -> Vec<MenuEntry> = engine.live.commands(params)?;
    "live/stopTask" (TaskParams) -> () = engine.live.stop_task(params);
    "live/selection" (SelectionParams) -> SelectionFix = engine.live.fix_selection(params).await?;
    "live/showChange" (PrepareParams) -> () = engine.live.show_change(params).await?;
    "turn/prepare" (PrepareParams) -> () = engine.prepare_turn(params).await?;
    "live/checkFolder" (FolderParams) -> () = engine.live.check_folder(params).await?;
    "live/step" (StepParams) -> (), streams StepItem = engine.live.step(params, items).await?;
    "live/steer" (SteerParams) -> () = engine.live.steer(params);
    "live/withdraw" (WithdrawParams) -> () = engine.live.withdraw(params);
    "live/result" (ResultParams) -> ResultReply, streams LogRecord = engine.live.result(params, items).await?;
    "live/turnStopping" (SessionParams) -> () = engine.live.turn_stopping(params).await?;
    "live/turnEnded" (TurnEndParams) -> () = engine.live.turn_ended(params);
    "live/aside" (AsideParams) -> Vec<Chunk> = engine.live.aside(params).await?;
}

#[test]
fn the_plugin_is_typed_against_the_current_wire() {
    let mut file = crate::wire::declarations::File::default();
    file.interface("EngineMethods", declare);
    file.interface("HostMethods", crate::wire::host::declare);
    file.interface("Routes", routes::declare);
    file.assert_is_current();
}
