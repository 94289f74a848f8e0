//! The life of one agent process: opening its thread, serving it, and saying why it ended.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gangway_agent::{Command, Commands, Event, Failure, Host, Output, Settings};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::bridge::TOOL_CALL;
use crate::{Client, Fault, HostTools, Inbox, Message, Outgoing, Program, Protocol, Reply, RpcError};

/// An agent that has not stopped this long after an interrupt has its process ended.
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(5);
/// How often an interrupt is repeated, since an agent ignores one that comes before its turn has begun.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub enum Ending {
    /// The host is done with the thread, or only a fresh process can continue it.
    Closed,
    Failed(Fault),
}

impl From<Fault> for Ending {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

/// An agent's open thread. No method may wait for the model or the person.
#[async_trait]
pub trait Thread: Send {
    /// Handles a notification from the agent. Returns false for an unknown one.
    async fn notified(&mut self, method: &str, params: Value) -> Result<bool, Ending>;

    async fn requested(&mut self, method: &str, params: Value, reply: Reply);

    async fn done(&mut self, name: &str, result: Result<Value, RpcError>) -> Result<(), Ending>;

    /// Applies the settings, then sends the prompts, which get one answer together. After a fault that leaves
    /// the process alive, the prompts are reported as refused.
    async fn submit(&mut self, settings: Settings, prompts: Vec<Outgoing>) -> Result<(), Ending>;

    async fn steer(&mut self, prompt: Outgoing) -> Result<(), Ending>;

    /// Takes back a steer. Returns false if the agent already has it.
    async fn withdraw(&mut self, prompt_id: &str) -> bool;

    /// Asks the agent to stop, and drops the prompts that it has not taken. Called repeatedly until
    /// `is_working` is false.
    async fn interrupt(&mut self);

    fn is_working(&self) -> bool;

    /// Ends a background task. Only a thread that reports tasks needs to implement this.
    async fn stop_task(&mut self, _id: &str) -> Result<(), Fault> {
        Ok(())
    }

    /// The id of the card for an MCP call of a host's tool, given that call's parameters.
    fn card_of_tool_call(&mut self, _params: &Value) -> Option<String> {
        None
    }
}

/// What is needed to start a thread's process.
pub struct Launch {
    pub command: tokio::process::Command,
    pub inbox: Inbox,
    /// The host's tools that a [`Bridge`](crate::Bridge) serves.
    pub tools: Arc<HostTools>,
}

/// Runs a thread until `commands` closes or the process ends. `open` opens the thread in the new process.
///
/// `open` must emit `Opened` after its last `await`, since a command that arrives before it returns is lost.
pub async fn drive<P: Protocol, T: Thread, Opened: Future<Output = Result<T, Fault>>>(
    program: &Program,
    Launch { command, inbox, tools }: Launch,
    host: Host,
    mut commands: Commands,
    open: impl FnOnce(Client<P>) -> Opened,
) -> Result<(), Failure> {
    let (client, running) = Client::spawn(command, &inbox).map_err(|fault| program.failure(fault))?;
    // This future owns the inbox, so that the agent's requests fail at once if the thread does not open.
    let opening = async { open(client.clone()).await.map(|thread| (thread, inbox)) };
    let opened = tokio::select! {
        opened = opening => Some(opened),
        None = commands.recv() => None,
    };
    let (thread, inbox) = match opened.transpose() {
        Ok(Some(opened)) => opened,
        Ok(None) => {
            running.end().await;
            return Ok(());
        }
        Err(fault) => return Err(program.failure(start_fault(program, fault, running.end().await).await)),
    };
    let mut event_loop = EventLoop { program, host, client, tools, thread, inbox, unknown_messages: 0 };
    let ending = event_loop.serve(&mut commands).await;
    event_loop.client.stop_asking();
    if event_loop.unknown_messages > 0 {
        tracing::warn!(
            "{} unknown messages from {} were skipped",
            event_loop.unknown_messages,
            program.info.name
        );
    }
    let status = running.end().await;
    match ending {
        Ending::Closed => Ok(()),
        Ending::Failed(Fault::Exited(_)) => Err(program.failure(Fault::Exited(status))),
        Ending::Failed(fault) => Err(program.failure(fault)),
    }
}

/// Starts the agent only to ask it something.
pub async fn query<P: Protocol, T, Answer: Future<Output = Result<T, Fault>>>(
    program: &Program,
    command: tokio::process::Command,
    ask: impl FnOnce(Client<P>) -> Answer,
) -> Result<T, Fault> {
    listen(program, command, |client, _| ask(client)).await
}

/// As [`query`], for an answer that comes as a notification.
pub async fn listen<P: Protocol, T, Answer: Future<Output = Result<T, Fault>>>(
    program: &Program,
    command: tokio::process::Command,
    ask: impl FnOnce(Client<P>, Inbox) -> Answer,
) -> Result<T, Fault> {
    let inbox = Inbox::default();
    let (client, running) = Client::spawn(command, &inbox)?;
    let answer = ask(client, inbox).await;
    let status = running.end().await;
    match answer {
        Err(fault) => Err(start_fault(program, fault, status).await),
        answer => answer,
    }
}

/// Explains a failed start. An old release fails at whatever feature it lacks, so the version is checked
/// here, and not before every start.
async fn start_fault(program: &Program, fault: Fault, status: String) -> Fault {
    let detail = match fault {
        Fault::Exited(_) => status,
        Fault::Refused(detail) | Fault::CannotStart(detail) => detail,
        other => return other,
    };
    if program.vendor.tested.is_some()
        && let Err(too_old @ Fault::TooOld(_)) = program.version().await
    {
        return too_old;
    }
    Fault::CannotStart(detail)
}

struct EventLoop<'a, P: Protocol, T> {
    program: &'a Program,
    host: Host,
    client: Client<P>,
    tools: Arc<HostTools>,
    thread: T,
    inbox: Inbox,
    unknown_messages: u64,
}

impl<P: Protocol, T: Thread> EventLoop<'_, P, T> {
    async fn serve(&mut self, commands: &mut Commands) -> Ending {
        loop {
            let handled = tokio::select! {
                biased;
                message = self.inbox.next() => self.receive(message).await,
                command = commands.recv() => match command {
                    Some(command) => self.obey(command).await,
                    None => Err(Ending::Closed),
                },
            };
            if let Err(ending) = handled {
                return ending;
            }
        }
    }

    async fn receive(&mut self, message: Message) -> Result<(), Ending> {
        match message {
            Message::Notification { method, params } => {
                self.unknown_messages += u64::from(!self.thread.notified(&method, params).await?);
            }
            Message::Request { method, params, reply } if method == TOOL_CALL => {
                let (tools, host) = (self.tools.clone(), self.host.clone());
                let card = self.thread.card_of_tool_call(&params["params"]);
                self.client.answer(reply, async move { tools.serve(&host, params, card).await });
            }
            Message::Request { method, params, reply } => self.thread.requested(&method, params, reply).await,
            Message::Done { name, result } => self.thread.done(name, result).await?,
            Message::Ended => return Err(Fault::Exited(String::new()).into()),
        }
        Ok(())
    }

    async fn obey(&mut self, command: Command) -> Result<(), Ending> {
        let (prompt_ids, sent) = match command {
            Command::Submit(submission) => {
                let prompt_ids = submission.prompt_ids();
                let (empty, prompts): (Vec<_>, _) =
                    submission.prompts.into_iter().map(Outgoing::from).partition(Outgoing::is_empty);
                let sent = self.thread.submit(submission.settings, prompts).await;
                if sent.is_ok() {
                    self.skip_empty(empty);
                }
                (prompt_ids, sent)
            }
            Command::Steer(prompt) => match Outgoing::from(prompt) {
                empty if empty.is_empty() => {
                    self.skip_empty(vec![empty]);
                    return Ok(());
                }
                steer => (vec![steer.id.clone()], self.thread.steer(steer).await),
            },
            Command::Withdraw { prompt_id } => {
                if !self.thread.withdraw(&prompt_id).await {
                    let name = self.program.info.name;
                    self.host.notice(format!("{name} already had the message that you removed or edited."));
                }
                return Ok(());
            }
            Command::Interrupt => return self.interrupt().await,
            Command::StopTask { id } => return Ok(self.thread.stop_task(&id).await?),
            Command::Title { .. } => return Ok(()),
        };
        match sent {
            Err(Ending::Failed(fault)) if !fault.ends_process() && !prompt_ids.is_empty() => {
                self.host.emit(Event::Refused { prompt_ids, failure: self.program.failure(fault) });
                Ok(())
            }
            other => other,
        }
    }

    /// Reports empty prompts as taken, without sending them, so that the host does not wait for them.
    fn skip_empty(&self, prompts: Vec<Outgoing>) {
        let ends_turn = !prompts.is_empty() && !self.thread.is_working();
        self.host.show(prompts.into_iter().map(|prompt| Output::PromptTaken(prompt.id)));
        if ends_turn {
            self.host.show([Output::TurnEnd(None)]);
        }
    }

    async fn interrupt(&mut self) -> Result<(), Ending> {
        let deadline = Instant::now() + INTERRUPT_PATIENCE;
        while self.thread.is_working() {
            timeout_at(deadline, self.thread.interrupt()).await.map_err(|_| Ending::Closed)?;
            self.client.stop_asking();
            let next_attempt = Instant::now() + INTERRUPT_INTERVAL;
            while self.thread.is_working()
                && let Ok(message) = timeout_at(next_attempt, self.inbox.next()).await
            {
                self.receive(message).await?;
            }
            if self.thread.is_working() && Instant::now() > deadline {
                return Err(Ending::Closed);
            }
        }
        self.client.stop_asking();
        self.host.emit(Event::Interrupted);
        Ok(())
    }
}
