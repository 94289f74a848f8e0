//! Starts `codex app-server`, and opens a thread in it.

use std::sync::Arc;

use gangway_agent::{Commands, Event, Failure, Host, Opening, Position, Report, Start};
use gangway_driver_kit::host_tools::SERVER as TOOL_SERVER;
use gangway_driver_kit::{Bridge, Fault, Gate, Inbox, JsonRpc, Launch, Program, drive, text};
use serde_json::{Value, json};

use crate::hooks::{self, Hooks};
use crate::settings::UserConfig;
use crate::thread::{CodexThread, Parts};
use crate::{Client, reports};

pub(crate) const SERVER: &str = "app-server";
/// The timeout for hooks and the host's tools. It is long because either may wait for the person.
pub(crate) const PERSON_PATIENCE_SECONDS: u64 = 7 * 24 * 3600;

pub(crate) async fn run(
    program: Arc<Program>,
    opening: Opening,
    host: Host,
    commands: Commands,
) -> Result<(), Failure> {
    let inbox = Inbox::default();
    let mut command = program.command(&opening.cwd).await.map_err(|fault| program.failure(fault))?;
    let bridge = Bridge::open(&host, &opening.tools, &inbox).await.map_err(|fault| program.failure(fault))?;
    bridge.introduce(&program, &mut command);
    command.args(hooks::arguments(&program)).arg(SERVER);
    host.emit(Event::Secrets(program.redactor([bridge.secret()])));
    let launch = Launch { command, inbox, tools: bridge.tools().clone() };
    drive(&program.clone(), launch, host.clone(), commands, |client| {
        open(program, opening, host, client, bridge)
    })
    .await
}

pub(crate) async fn greet(client: &Client) -> Result<(), Fault> {
    let about = json!({ "name": "gangway", "version": env!("CARGO_PKG_VERSION") });
    client
        .call("initialize", json!({ "clientInfo": about, "capabilities": { "experimentalApi": true } }))
        .await?;
    client.send(&JsonRpc::notification("initialized", Value::Null));
    Ok(())
}

/// Fails early if Codex is signed out. A thread would still start, and its turn would fail only after many retries.
pub(crate) async fn require_sign_in(client: &Client) -> Result<(), Fault> {
    let reply = client.call("account/read", json!({})).await?;
    match reply["account"].is_null() && reply["requiresOpenaiAuth"] == true {
        true => Err(Fault::SignedOut("it has no account".into())),
        false => Ok(()),
    }
}

pub(crate) async fn report_commands(client: &Client, host: &Host) -> Result<(), Fault> {
    let listed = client.try_call("skills/list", json!({})).await?;
    host.report(listed.map(|it| Report::Commands(reports::commands(&it))));
    Ok(())
}

async fn open(
    program: Arc<Program>,
    opening: Opening,
    host: Host,
    client: Client,
    bridge: Bridge,
) -> Result<CodexThread, Fault> {
    greet(&client).await?;
    require_sign_in(&client).await?;
    report_commands(&client, &host).await?;
    let mut user_config = UserConfig::read(&client, &opening.cwd).await?;
    let listed_hooks = client.call("hooks/list", json!({ "cwds": [opening.cwd] })).await?;
    let redactor = program.redactor(user_config.variables().chain([bridge.secret()]));
    host.emit(Event::Secrets(redactor.clone()));
    let rules_file = crate::driver::home(&program).map(|home| home.join("rules/default.rules"));
    let gate = Gate::new(host.clone(), &opening, &[]);
    let hooks =
        Hooks::new(&listed_hooks, user_config.has_rules().await, gate.clone(), host.clone(), redactor);

    let mut config = json!({
        "hooks.state": hooks.trust(),
        // Otherwise a steer cuts off the response, and the model loses text that the chat shows.
        "features.instant_interrupt": false,
        "tools.update_plan.enabled": user_config.offers_todos(),
    });
    if !opening.tools.is_empty() {
        config[format!("mcp_servers.{TOOL_SERVER}")] = json!({
            "url": bridge.mcp_url(),
            "http_headers": { "Authorization": bridge.authorization() },
            "required": true,
            "omit_tools_from": ["deferred"],
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": PERSON_PATIENCE_SECONDS,
        });
    }
    // Open read-only: with a sandbox that can write, Codex would save the folder as trusted. Each turn sets
    // its own sandbox.
    let mut params = json!({ "cwd": opening.cwd, "sandbox": "read-only", "approvalPolicy": "on-request", "config": config });
    let (method, from) = match &opening.start {
        Start::New => ("thread/start", None),
        Start::Resume(position) => ("thread/resume", Some(position)),
        Start::Fork { parent, .. } => {
            params["lastTurnId"] = parent.last_message.clone().into();
            ("thread/fork", Some(parent))
        }
    };
    if let Some(position) = from {
        (params["threadId"], params["excludeTurns"]) = (position.thread_id.clone().into(), true.into());
    }
    let opened = client.try_call(method, params).await?.map_err(|error| match from {
        _ if error.message.contains("active writer") => Fault::Busy,
        Some(_) => Fault::Resume(error.message),
        None => Fault::CannotStart(error.message),
    })?;
    user_config.settle_default(&client, from.is_none().then(|| text(&opened["model"]))).await?;

    let thread_id = text(&opened["thread"]["id"]).to_owned();
    let position =
        Position { thread_id: thread_id.clone(), last_message: from.and_then(|it| it.last_message.clone()) };
    host.emit(Event::Opened { position: position.clone(), held: Vec::new() });
    if from.is_some() {
        host.emit(Event::Persisted { thread_id });
    }
    Ok(CodexThread::new(
        Parts { program, host, client, bridge, user_config, gate, hooks, rules_file },
        position,
    ))
}
