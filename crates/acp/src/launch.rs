//! Starts an agent, and opens a session in it.

use std::sync::Arc;

use gangway_agent::{Commands, Event, Failure, Host, Opening, Position, Start};
use gangway_driver_kit::host_tools::SERVER;
use gangway_driver_kit::{Bridge, Claim, Fault, Gate, Inbox, Launch, Program, RpcError, drive, text};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::Client;
use crate::choices::Choices;
use crate::driver::stored;
use crate::flavor::Flavor;
use crate::thread::{AcpThread, Parts};
use crate::updates::Updates;

const AUTHENTICATION_REQUIRED: i64 = -32000;

struct Prepared {
    program: Arc<Program>,
    flavor: Box<dyn Flavor>,
    opening: Opening,
    host: Host,
    bridge: Bridge,
    /// Already taken for a session that is resumed. A new session is claimed once it has an id.
    claim: Option<Claim>,
}

pub(crate) async fn run(
    program: Arc<Program>,
    flavor: Box<dyn Flavor>,
    opening: Opening,
    host: Host,
    commands: Commands,
) -> Result<(), Failure> {
    let inbox = Inbox::default();
    let prepared = Prepared::new(program.clone(), flavor, opening, host.clone(), &inbox).await;
    let (prepared, command) = prepared.map_err(|fault| program.failure(fault))?;
    let launch = Launch { command, inbox, tools: prepared.bridge.tools().clone() };
    drive(&program, launch, host, commands, |client| prepared.open(client)).await
}

/// Returns the agent's capabilities.
pub(crate) async fn greet(client: &Client) -> Result<Value, Fault> {
    let about = json!({ "name": "gangway", "version": env!("CARGO_PKG_VERSION") });
    let hello = json!({ "protocolVersion": 1, "clientCapabilities": {}, "clientInfo": about });
    Ok(client.call("initialize", hello).await?["agentCapabilities"].clone())
}

/// An agent that passes on a provider's refusal may use its HTTP status as the code.
pub(crate) fn fault(error: RpcError) -> Fault {
    let (detail, status) = (error.detail(), error.data["statusCode"].as_u64().or(error.code.try_into().ok()));
    match error.code == AUTHENTICATION_REQUIRED {
        true => Fault::SignedOut(detail),
        false => Fault::of_status(status, detail),
    }
}

impl Prepared {
    async fn new(
        program: Arc<Program>,
        mut flavor: Box<dyn Flavor>,
        opening: Opening,
        host: Host,
        inbox: &Inbox,
    ) -> Result<(Self, Command), Fault> {
        let mut command = program.command(&opening.cwd).await?;
        let claim = match &opening.start {
            Start::Resume(Position { thread_id, .. }) => {
                // Check the store first, because the agent's own error for a missing session explains nothing.
                if flavor.quirks().has_store && stored(program.info, thread_id).await.is_none() {
                    return Err(Fault::Resume("its session is gone".into()));
                }
                Some(Claim::take(&program, thread_id).await?)
            }
            _ => None,
        };
        flavor.prepare(&program, &mut command, &opening.cwd).await?;
        let bridge = Bridge::open(&host, &opening.tools, inbox).await?;
        bridge.introduce(&program, &mut command);
        host.emit(Event::Secrets(program.redactor([bridge.secret()])));
        Ok((Self { program, flavor, opening, host, bridge, claim }, command))
    }

    async fn open(self, client: Client) -> Result<AcpThread, Fault> {
        let Self { program, mut flavor, opening, host, bridge, claim } = self;
        let capabilities = greet(&client).await?;
        let gate = Gate::new(host.clone(), &opening, flavor.quirks().protected);
        let has_tools = !opening.tools.is_empty();
        let takes_tools = capabilities["mcpCapabilities"]["http"] == true;
        let headers = json!([{ "name": "Authorization", "value": bridge.authorization() }]);
        let server = (has_tools && takes_tools)
            .then(|| json!({ "type": "http", "name": SERVER, "url": bridge.mcp_url(), "headers": headers }));
        let mut params = json!({ "cwd": opening.cwd, "mcpServers": Vec::from_iter(server) });

        let resume = match capabilities["sessionCapabilities"]["resume"].is_object() {
            true => Some("session/resume"),
            false => (capabilities["loadSession"] == true).then_some("session/load"),
        };
        let (method, resumed) = match opening.start {
            Start::Resume(position) => {
                params["sessionId"] = position.thread_id.clone().into();
                (resume.ok_or_else(|| Fault::Resume("it resumes no sessions".into()))?, Some(position))
            }
            _ => ("session/new", None),
        };
        let session = client.try_call(method, params).await?.map_err(|error| match fault(error) {
            Fault::Turn(detail) if resumed.is_some() => Fault::Resume(detail),
            Fault::Turn(detail) => Fault::CannotStart(detail),
            other => other,
        })?;
        let position = resumed.unwrap_or_else(|| Position {
            thread_id: text(&session["sessionId"]).into(),
            last_message: None,
        });
        let claim = match claim {
            Some(claim) => claim,
            None => Claim::take(&program, &position.thread_id).await?,
        };
        let mut choices = Choices::of(&session);
        flavor.opened(&position.thread_id, &bridge, &mut choices).await?;

        host.emit(Event::Opened { position: position.clone(), held: Vec::new() });
        let (name, quirks) = (program.info.name, flavor.quirks());
        if !quirks.has_store {
            host.emit(Event::Models(choices.models(program.info)));
        }
        let mut caveats = Vec::new();
        if has_tools && !takes_tools {
            caveats.push(format!("{name} takes no MCP server over HTTP, so it lacks DSH's tools."));
        }
        if resume.is_none() {
            caveats.push(format!(
                "{name} resumes no sessions. Whenever it starts, it is told this conversation anew."
            ));
        }
        let updates = Updates::new(flavor, choices, bridge.tools().clone(), host.clone());
        let parts = Parts {
            gate,
            redactor: program.redactor([bridge.secret()]),
            caveats,
            can_resume: resume.is_some(),
            takes_images: capabilities["promptCapabilities"]["image"] == true,
            program,
            host,
            client,
            bridge,
            _claim: claim,
        };
        Ok(AcpThread::new(parts, position, updates))
    }
}
