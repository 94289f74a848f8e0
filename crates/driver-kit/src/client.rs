//! The connection to a running agent. Everything that the agent sends reaches one inbox, in the order of arrival.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use gangway_agent::connection::{CallError, Dialect};
use gangway_agent::{Connection, Process};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{sleep, timeout};

use crate::Fault;

/// Long, because an agent may install packages as it starts.
const CALL_PATIENCE: Duration = Duration::from_secs(120);
/// How long an agent gets to exit after its input closes, before it is signalled. An agent that exits by itself
/// also ends its running commands.
const GRACE: Duration = Duration::from_secs(2);

/// A dialect whose messages are a name and its parameters.
pub trait Protocol:
    Dialect<Request = (String, Value), Notification = (String, Value), Error = RpcError>
{
}

impl<D: Dialect<Request = (String, Value), Notification = (String, Value), Error = RpcError>> Protocol for D {}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Value,
}

impl RpcError {
    pub fn new(message: &str) -> Self {
        Self { code: -32603, message: message.into(), data: Value::Null }
    }

    /// The error's cause, from `data.details` if the agent puts it there, and otherwise the message.
    pub fn detail(&self) -> String {
        self.data["details"].as_str().unwrap_or(&self.message).into()
    }
}

/// Answers an agent's request. Dropping it fails the request, which no agent treats as an approval.
pub type Reply = oneshot::Sender<Value>;

#[derive(Debug)]
pub enum Message {
    Notification {
        method: String,
        params: Value,
    },
    Request {
        method: String,
        params: Value,
        reply: Reply,
    },
    /// The result of a [`Client::call_later`] or a [`Client::later`].
    Done {
        name: &'static str,
        result: Result<Value, RpcError>,
    },
    /// The process is gone.
    Ended,
}

pub struct Inbox {
    pub(crate) sender: mpsc::UnboundedSender<Message>,
    receiver: mpsc::UnboundedReceiver<Message>,
}

impl Default for Inbox {
    fn default() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { sender, receiver }
    }
}

impl Inbox {
    /// Skips all messages up to the notification whose parameters are wanted.
    pub async fn notification(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Result<Value, Fault> {
        loop {
            match timeout(CALL_PATIENCE, self.next()).await.map_err(|_| Fault::Silent)? {
                Message::Notification { params, .. } if is_wanted(&params) => return Ok(params),
                Message::Ended => return Err(Fault::Exited(String::new())),
                _ => {}
            }
        }
    }

    pub async fn next(&mut self) -> Message {
        self.receiver.recv().await.unwrap_or(Message::Ended)
    }
}

/// Puts a request into an inbox at once, and waits for its answer. With no inbox, the request fails.
pub(crate) fn forward(
    inbox: Option<&mpsc::UnboundedSender<Message>>,
    (method, params): (String, Value),
) -> impl Future<Output = Result<Value, RpcError>> + use<> {
    let (reply, answer) = oneshot::channel();
    let _ = inbox.map(|inbox| inbox.send(Message::Request { method, params, reply }));
    async {
        answer
            .await
            .map_err(|_| RpcError { code: -32601, ..RpcError::new("Gangway does not serve this request") })
    }
}

pub struct Client<P: Protocol> {
    connection: Connection<P>,
    inbox: mpsc::UnboundedSender<Message>,
    /// The tasks that wait for the person.
    asking: Arc<Mutex<JoinSet<()>>>,
    is_declining: Arc<AtomicBool>,
}

impl<P: Protocol> Clone for Client<P> {
    fn clone(&self) -> Self {
        Self {
            connection: self.connection.clone(),
            inbox: self.inbox.clone(),
            asking: self.asking.clone(),
            is_declining: self.is_declining.clone(),
        }
    }
}

/// Dropping this ends the process.
pub(crate) struct Running {
    keep_running: oneshot::Sender<()>,
    reader: JoinHandle<String>,
}

impl Running {
    /// Ends the process, and says how it ended.
    pub async fn end(self) -> String {
        drop(self.keep_running);
        self.reader.await.unwrap_or_default()
    }
}

impl<P: Protocol> Client<P> {
    pub(crate) fn spawn(command: Command, inbox: &Inbox) -> Result<(Self, Running), Fault> {
        let (mut process, stdin, stdout) =
            Process::spawn(command).map_err(|error| Fault::CannotStart(error.to_string()))?;
        let client = Self {
            connection: Connection::new(stdin),
            inbox: inbox.sender.clone(),
            asking: Arc::default(),
            is_declining: Arc::default(),
        };
        let Self { connection, inbox, is_declining, .. } = client.clone();
        let (keep_running, dropped) = oneshot::channel();
        let reader = tokio::spawn(async move {
            let on_notification = |(method, params)| _ = inbox.send(Message::Notification { method, params });
            let on_request =
                |_: &Value, request| forward((!is_declining.load(Relaxed)).then_some(&inbox), request);
            let closing = async {
                let _ = dropped.await;
                connection.close();
                sleep(GRACE).await;
            };
            tokio::select! {
                () = connection.serve(stdout, on_request, on_notification) => {}
                () = process.exited() => {}
                () = closing => {}
            }
            let _ = inbox.send(Message::Ended);
            process.end().await
        });
        Ok((client, Running { keep_running, reader }))
    }

    /// The outer error means that the process exited or did not answer. The inner one is the agent's own error reply.
    pub async fn try_call(&self, method: &str, params: Value) -> Result<Result<Value, RpcError>, Fault> {
        match timeout(CALL_PATIENCE, self.connection.call(method, params)).await {
            Ok(Ok(reply)) => Ok(Ok(reply)),
            Ok(Err(CallError::Failed(error))) => Ok(Err(error)),
            // The exit status is filled in by the code that ends the process.
            Ok(Err(CallError::Closed)) => Err(Fault::Exited(String::new())),
            Err(_) => Err(Fault::Silent),
        }
    }

    /// For a request that the agent answers at once. The thread handles no other message meanwhile.
    pub async fn call(&self, method: &str, params: Value) -> Result<Value, Fault> {
        self.try_call(method, params)
            .await?
            .map_err(|error| Fault::Refused(format!("{method}: {}", error.detail())))
    }

    /// For a request that may take as long as a turn. The answer reaches the inbox as [`Message::Done`],
    /// after the messages that came before it.
    pub fn call_later(&self, method: &'static str, params: Value) {
        let (answer, inbox) = (self.connection.call(method, params), self.inbox.clone());
        tokio::spawn(async move {
            let result = match answer.await {
                Ok(reply) => Ok(reply),
                Err(CallError::Failed(error)) => Err(error),
                Err(CallError::Closed) => return,
            };
            let _ = inbox.send(Message::Done { name: method, result });
        });
    }

    /// Fails the agent's requests for as long as `work` runs.
    pub async fn declining_requests<T>(&self, work: impl Future<Output = T>) -> T {
        self.is_declining.store(true, Relaxed);
        let result = work.await;
        self.is_declining.store(false, Relaxed);
        result
    }

    pub fn send(&self, message: &Value) {
        self.connection.send(message);
    }

    /// Answers a request in the background, unless the agent withdraws it first.
    pub fn answer(&self, mut reply: Reply, answer: impl Future<Output = Value> + Send + 'static) {
        self.ask(async move {
            tokio::select! {
                answer = answer => drop(reply.send(answer)),
                () = reply.closed() => {}
            }
        });
    }

    /// Runs `work`, which waits for the person, in the background. Its result reaches the inbox as [`Message::Done`].
    pub fn later(&self, name: &'static str, work: impl Future<Output = Value> + Send + 'static) {
        let inbox = self.inbox.clone();
        self.ask(async move { _ = inbox.send(Message::Done { name, result: Ok(work.await) }) });
    }

    /// Cancels every task that [`Self::answer`] and [`Self::later`] have started.
    pub fn stop_asking(&self) {
        self.asking.lock().abort_all();
    }

    fn ask(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut asking = self.asking.lock();
        while asking.try_join_next().is_some() {}
        asking.spawn(work);
    }
}
