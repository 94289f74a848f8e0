//! An HTTP endpoint for one thread. Through it the agent calls the host's tools, and the agent's hooks call the driver.
//!
//! It listens on loopback only, and answers only requests that carry the thread's secret.

use std::io::Read;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use gangway_agent::{Host, HostTool};
use serde_json::Value;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::process::Command;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use uuid::Uuid;

use crate::client::forward;
use crate::{Fault, HostTools, Inbox, Message, Program};

/// The first argument with which Gangway's executable acts as a hook. The second is the hook's name.
pub const HOOK_ARGUMENT: &str = "--agent-hook";
/// The method under which a call of a host's tool reaches the inbox. A hook's is `hook/<name>`.
pub(crate) const TOOL_CALL: &str = "bridge/tool";
const URL_VARIABLE: &str = "GANGWAY_BRIDGE_URL";
const SECRET_VARIABLE: &str = "GANGWAY_BRIDGE_TOKEN";
const MAX_BODY_BYTES: usize = 64 << 20;

/// The running server. Dropping it stops the server.
pub struct Bridge {
    url: String,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

struct Shared {
    secret: String,
    host: Host,
    tools: Arc<HostTools>,
    inbox: mpsc::UnboundedSender<Message>,
    greeting: watch::Sender<Option<Value>>,
}

impl Bridge {
    pub async fn open(host: &Host, tools: &[HostTool], inbox: &Inbox) -> Result<Self, Fault> {
        let refused =
            |error: std::io::Error| Fault::CannotStart(format!("cannot listen on loopback: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(refused)?;
        let url = format!("http://{}", listener.local_addr().map_err(refused)?);
        let shared = Arc::new(Shared {
            secret: Uuid::new_v4().simple().to_string(),
            host: host.clone(),
            tools: Arc::default(),
            inbox: inbox.sender.clone(),
            greeting: watch::Sender::default(),
        });
        shared.tools.offer(tools);
        let router = Router::new()
            .route("/mcp", post(mcp))
            .route("/greeting", post(greeting))
            .route("/hook/{name}", post(hook))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(from_fn_with_state(shared.clone(), authorise))
            .with_state(shared.clone());
        let server = tokio::spawn(async { _ = axum::serve(listener, router).await });
        Ok(Self { url, shared, server })
    }

    pub fn mcp_url(&self) -> String {
        format!("{}/mcp", self.url)
    }

    /// The value of the `Authorization` header.
    pub fn authorization(&self) -> String {
        format!("Bearer {}", self.shared.secret)
    }

    /// The variable that holds the secret, for a redactor to learn.
    pub fn secret(&self) -> (String, String) {
        (SECRET_VARIABLE.into(), self.shared.secret.clone())
    }

    pub fn tools(&self) -> &Arc<HostTools> {
        &self.shared.tools
    }

    /// Tells a process's hooks where to call, and exempts loopback from any proxy. A proxy would see the
    /// secret, and could not reach the bridge.
    pub fn introduce(&self, program: &Program, command: &mut Command) {
        command.env(URL_VARIABLE, &self.url).env(SECRET_VARIABLE, &self.shared.secret);
        let exempt = program.variable("no_proxy").or(program.variable("NO_PROXY"));
        if exempt.as_deref() != Some("*") {
            let hosts =
                exempt.into_iter().chain([Ipv4Addr::LOCALHOST.to_string()]).collect::<Vec<_>>().join(",");
            command.env("no_proxy", &hosts).env("NO_PROXY", &hosts);
        }
    }

    /// Waits for what the agent's plugin posts once it has loaded. The greeting bypasses the inbox, so it
    /// works while the thread is still opening.
    pub async fn greeting(&self) -> Value {
        let mut greeting = self.shared.greeting.subscribe();
        greeting.wait_for(Option::is_some).await.ok().and_then(|it| it.clone()).unwrap_or_default()
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn authorise(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let given =
        request.headers().get(header::AUTHORIZATION).and_then(|it| it.as_bytes().strip_prefix(b"Bearer "));
    match given.is_some_and(|given| given.ct_eq(shared.secret.as_bytes()).into()) {
        true => next.run(request).await,
        false => StatusCode::UNAUTHORIZED.into_response(),
    }
}

/// Serves MCP. Only tool calls go through the inbox, because an agent lists the tools while its thread is
/// still opening.
async fn mcp(State(shared): State<Arc<Shared>>, Json(message): Json<Value>) -> Response {
    if message["method"] == "tools/call" {
        return through_inbox(&shared, TOOL_CALL.into(), message).await;
    }
    let is_notification = message["id"].is_null();
    let reply = shared.tools.serve(&shared.host, message, None).await;
    if is_notification { StatusCode::ACCEPTED.into_response() } else { Json(reply).into_response() }
}

async fn greeting(State(shared): State<Arc<Shared>>, Json(body): Json<Value>) -> Json<Value> {
    shared.greeting.send_replace(Some(body));
    Json(Value::Null)
}

async fn hook(
    State(shared): State<Arc<Shared>>,
    Path(name): Path<String>,
    Json(body): Json<Value>,
) -> Response {
    through_inbox(&shared, format!("hook/{name}"), body).await
}

async fn through_inbox(shared: &Shared, method: String, params: Value) -> Response {
    match forward(Some(&shared.inbox), (method, params)).await {
        Ok(answer) => Json(answer).into_response(),
        Err(_) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

/// If this process was started as a hook, passes its input to the driver and prints the answer.
///
/// Without an answer it exits with 2, which blocks the call.
pub fn run_if_hook() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let name = arguments.next().filter(|it| it == HOOK_ARGUMENT).and(arguments.next())?;
    let call = || {
        let mut body = Vec::new();
        std::io::stdin().read_to_end(&mut body).ok()?;
        let request = minreq::post(format!("{}/hook/{}", std::env::var(URL_VARIABLE).ok()?, name.to_str()?))
            .with_header("authorization", format!("Bearer {}", std::env::var(SECRET_VARIABLE).ok()?))
            .with_header("content-type", "application/json");
        let response = request.with_body(body).send().ok().filter(|it| it.status_code == 200)?;
        std::io::Write::write_all(&mut std::io::stdout(), response.as_bytes()).ok()
    };
    if call().is_none() {
        eprintln!("Gangway did not let this call through.");
        return Some(ExitCode::from(2));
    }
    Some(ExitCode::SUCCESS)
}
