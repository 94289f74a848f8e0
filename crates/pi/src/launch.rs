//! Starts pi with Gangway's extension, on the right session.

use std::path::PathBuf;
use std::sync::Arc;

use gangway_agent::{Commands, Event, Failure, Host, Opening, Position, Report, Start};
use gangway_driver_kit::{
    Claim, Fault, FileStamp, Gate, Inbox, Launch, Program, blocking, drive, items, text,
};
use gangway_stores::find_thread;
use serde_json::json;
use tokio::process::Command;

use crate::Client;
use crate::driver::INFO;
use crate::models::ModelChoice;
use crate::protocol::{EXTENSION, instruct_extension, set_up_extension};
use crate::requests::Responder;
use crate::thread::{Parts, PiThread};

pub(crate) const RPC: [&str; 2] = ["--mode", "rpc"];

pub(crate) async fn run(
    program: Arc<Program>,
    opening: Opening,
    host: Host,
    commands: Commands,
) -> Result<(), Failure> {
    let (command, claim) = prepare(&program, &opening).await.map_err(|fault| program.failure(fault))?;
    let launch = Launch { command, inbox: Inbox::default(), tools: Arc::default() };
    host.emit(Event::Secrets(program.redactor([])));
    drive(&program.clone(), launch, host.clone(), commands, |client| {
        open(program, opening, host, client, claim)
    })
    .await
}

/// Fails if the session has no file. Given a missing path, pi would silently start an empty session.
pub(crate) async fn session_file(thread_id: &str) -> Result<PathBuf, Fault> {
    let id = thread_id.to_owned();
    let found = blocking(move || find_thread(INFO.source, &id)).await;
    found.map(|thread| thread.path).ok_or_else(|| Fault::Resume("its session file is gone".into()))
}

async fn prepare(program: &Program, opening: &Opening) -> Result<(Command, Option<Claim>), Fault> {
    let mut command = program.command(&opening.cwd).await?;
    command.args(RPC).arg("-e").arg(program.provide("extension.mjs", include_str!("extension.mjs")).await?);
    if let Start::Resume(from) | Start::Fork { parent: from, .. } = &opening.start {
        command.arg("--session").arg(session_file(&from.thread_id).await?);
    }
    match &opening.start {
        Start::Resume(position) => Ok((command, Some(Claim::take(program, &position.thread_id).await?))),
        _ => Ok((command, None)),
    }
}

async fn open(
    program: Arc<Program>,
    opening: Opening,
    host: Host,
    client: Client,
    claim: Option<Claim>,
) -> Result<PiThread, Fault> {
    let commands = client.call("get_commands", json!({})).await?;
    if !items(&commands["commands"]).iter().any(|it| it["name"] == EXTENSION && it["source"] == "extension") {
        return Err(Fault::CannotStart("it did not load the extension that guards its tools".into()));
    }
    host.report([Report::Commands(crate::reports::commands(&commands))]);
    if let Start::Fork { parent, .. } = &opening.start {
        // An extension may ask before a fork, and no question can be shown until the thread is open.
        client
            .declining_requests(instruct_extension(&client, json!({ "forkAt": parent.last_message })))
            .await?;
    }
    set_up_extension(&client, &opening.tools, false).await?;

    let state = client.call("get_state", json!({})).await?;
    let thread_id = text(&state["sessionId"]).to_owned();
    let last_message = match &opening.start {
        Start::New => None,
        Start::Resume(own) if own.thread_id == thread_id => own.last_message.clone(),
        Start::Fork { parent, .. } if parent.thread_id != thread_id => parent.last_message.clone(),
        Start::Resume(_) => return Err(Fault::Resume("it opened another session".into())),
        Start::Fork { .. } => {
            return Err(Fault::Resume("it did not fork the session, which an extension may prevent".into()));
        }
    };
    let claim = match claim {
        Some(claim) => claim,
        None => Claim::take(&program, &thread_id).await?,
    };
    let position = Position { thread_id, last_message };
    let file = FileStamp::of(text(&state["sessionFile"]).into()).await;
    host.emit(Event::Opened { position: position.clone(), held: Vec::new() });
    if file.exists() {
        host.emit(Event::Persisted { thread_id: position.thread_id.clone() });
    }
    let is_default =
        opening.start == Start::New || program.setup.arguments.iter().any(|it| it.starts_with("--model"));
    let responder = Responder {
        host: host.clone(),
        gate: Gate::new(host.clone(), &opening, &[]),
        redactor: program.redactor([]),
    };
    let claims = [(position.thread_id.clone(), claim)].into();
    let parts = Parts { program, host, client, responder, tools: opening.tools, claims };
    Ok(PiThread::new(parts, position, file, ModelChoice::new(&state, is_default)))
}
