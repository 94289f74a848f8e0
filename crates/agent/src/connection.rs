//! Requests in both directions over one stream of JSON lines.
//!
//! A [`Dialect`] says how a protocol encodes its messages. The rest is common to all protocols: replies are routed to
//! their callers, dropping a call cancels it, and a request that the other side cancels has its task dropped.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet};

pub trait Dialect: Sized + 'static {
    type Request;
    type Notification;
    type Error: Send + 'static;

    /// `None` for a line to skip. Never skip a line whose id can be read: its sender would wait for ever.
    fn decode(line: &[u8]) -> Option<Incoming<Self>>;
    fn request(id: u64, method: &str, params: impl Serialize) -> impl Serialize;
    fn reply(id: &Value, reply: Result<Value, Self::Error>) -> Value;
    /// `None` if the protocol cannot withdraw a request.
    fn cancellation(id: u64) -> Option<Value>;
    /// An error that arises on this side.
    fn error(cause: &str) -> Self::Error;
}

pub enum Incoming<D: Dialect> {
    /// A request that cannot be read is answered with its error.
    Request {
        id: Value,
        request: Result<D::Request, D::Error>,
    },
    Reply {
        id: u64,
        reply: Result<Value, D::Error>,
    },
    Cancellation {
        id: Value,
    },
    Notification(D::Notification),
}

#[derive(Debug, PartialEq, Eq)]
pub enum CallError<Error> {
    Failed(Error),
    /// The other side is gone.
    Closed,
}

type Callers<Error> = HashMap<u64, oneshot::Sender<Result<Value, Error>>>;

pub struct Connection<D: Dialect> {
    lines: mpsc::UnboundedSender<Vec<u8>>,
    /// `None` once the other side is gone.
    callers: Arc<Mutex<Option<Callers<D::Error>>>>,
    next_id: Arc<AtomicU64>,
}

impl<D: Dialect> Clone for Connection<D> {
    fn clone(&self) -> Self {
        Self { lines: self.lines.clone(), callers: self.callers.clone(), next_id: self.next_id.clone() }
    }
}

impl<D: Dialect> Connection<D> {
    /// `output` is closed when the last clone is dropped.
    pub fn new(mut output: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        let (lines, mut outbox) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            // An empty line is the signal from `close`.
            while let Some(line) = outbox.recv().await.filter(|line| !line.is_empty()) {
                output.write_all(&line).await?;
                if outbox.is_empty() {
                    output.flush().await?;
                }
            }
            std::io::Result::Ok(())
        });
        Self { lines, callers: Arc::new(Mutex::new(Some(HashMap::new()))), next_id: Arc::default() }
    }

    /// Sends the request at once, so that nothing sent later overtakes it. Needs [`Self::serve`] to be running.
    pub fn call<Params: Serialize>(
        &self,
        method: &str,
        params: Params,
    ) -> impl Future<Output = Result<Value, CallError<D::Error>>> + use<D, Params> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (caller, reply) = oneshot::channel();
        let is_open = self.callers.lock().as_mut().map(|callers| callers.insert(id, caller)).is_some();
        if is_open {
            self.send(&D::request(id, method, params));
        }
        let cancel = CancelOnDrop { connection: self.clone(), id };
        async move {
            let _cancel = cancel;
            reply.await.map_err(|_| CallError::Closed)?.map_err(CallError::Failed)
        }
    }

    /// Sends a message that gets no reply.
    pub fn send(&self, message: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(message) {
            line.push(b'\n');
            // A failed send is ignored: `serve` notices when the other side is gone.
            let _ = self.lines.send(line);
        }
    }

    /// Closes the output once all that was sent is written.
    pub fn close(&self) {
        let _ = self.lines.send(Vec::new());
    }

    /// Reads until the other side closes. Each request gets a task, started in the order of arrival. When
    /// this future returns or is dropped, those tasks end and every open call fails.
    pub async fn serve<Reply: Future<Output = Result<Value, D::Error>> + Send + 'static>(
        &self,
        input: impl AsyncRead + Unpin,
        mut on_request: impl FnMut(&Value, D::Request) -> Reply,
        mut on_notification: impl FnMut(D::Notification),
    ) {
        let _close = CloseOnDrop(self);
        let mut lines = BufReader::new(input).split(b'\n');
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::<Value, AbortHandle>::new());
        loop {
            let line = tokio::select! {
                line = lines.next_segment() => line,
                Some(ended) = tasks.join_next_with_id() => {
                    let task = ended.as_ref().map_or_else(|error| error.id(), |(task, ())| *task);
                    for (id, _) in running.extract_if(|_, handle| handle.id() == task) {
                        if ended.is_err() {
                            self.send(&D::reply(&id, Err(D::error("a request panicked"))));
                        }
                    }
                    continue;
                }
            };
            let Ok(Some(line)) = line else { return };
            match D::decode(&line) {
                Some(Incoming::Request { id, request: Ok(request) }) => {
                    let (reply, connection) = (on_request(&id, request), self.clone());
                    let task_id = id.clone();
                    let answer = async move { connection.send(&D::reply(&task_id, reply.await)) };
                    running.insert(id, tasks.spawn(answer));
                }
                Some(Incoming::Request { id, request: Err(error) }) => self.send(&D::reply(&id, Err(error))),
                Some(Incoming::Reply { id, reply }) => {
                    if let Some(caller) = self.take_caller(id) {
                        let _ = caller.send(reply);
                    }
                }
                Some(Incoming::Cancellation { id }) => {
                    if let Some(task) = running.remove(&id) {
                        task.abort();
                    }
                }
                Some(Incoming::Notification(notification)) => on_notification(notification),
                None => {}
            }
        }
    }

    fn take_caller(&self, id: u64) -> Option<oneshot::Sender<Result<Value, D::Error>>> {
        self.callers.lock().as_mut()?.remove(&id)
    }
}

struct CancelOnDrop<D: Dialect> {
    connection: Connection<D>,
    id: u64,
}

impl<D: Dialect> Drop for CancelOnDrop<D> {
    fn drop(&mut self) {
        if let Some(cancellation) =
            self.connection.take_caller(self.id).and_then(|_| D::cancellation(self.id))
        {
            self.connection.send(&cancellation);
        }
    }
}

struct CloseOnDrop<'a, D: Dialect>(&'a Connection<D>);

impl<D: Dialect> Drop for CloseOnDrop<'_, D> {
    fn drop(&mut self) {
        self.0.callers.lock().take();
    }
}
