//! JSON-RPC 2.0 in both directions, a message a line.
//!
//! Two notifications go with it: `$/item` streams a value for a request that is still open, and `$/cancel`
//! withdraws a request. Dropping a call cancels it, and a cancelled request's task is dropped.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gangway_transcript::json;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet};

use crate::error::{Error, Result};

/// JSON-RPC wants a number. The code that means something is in `data`.
const APPLICATION_ERROR: i32 = -32000;

/// The parameters of a method that the other side serves.
pub trait Method: Serialize {
    const NAME: &'static str;
    type Reply: DeserializeOwned;
}

type Waiting = HashMap<u64, oneshot::Sender<Result<Value>>>;

#[derive(Clone)]
pub struct Peer {
    lines: mpsc::UnboundedSender<Vec<u8>>,
    /// `None` once the other side is gone.
    waiting: Arc<Mutex<Option<Waiting>>>,
    next_id: Arc<AtomicU64>,
}

pub struct Request {
    pub method: String,
    pub params: Value,
    id: u64,
    peer: Peer,
}

impl Request {
    pub fn items<Item>(&self) -> Items<Item> {
        Items { id: self.id, peer: self.peer.clone(), item: PhantomData }
    }
}

/// Streams values to whoever made a request.
pub struct Items<Item> {
    id: u64,
    peer: Peer,
    item: PhantomData<fn(Item)>,
}

impl<Item: Serialize> Items<Item> {
    pub fn send(&self, item: Item) {
        self.peer.send(
            &json!({ "jsonrpc": "2.0", "method": "$/item", "params": { "id": self.id, "item": item } }),
        );
    }
}

#[derive(Deserialize)]
struct Incoming {
    id: Option<u64>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<IncomingError>,
}

#[derive(Deserialize)]
struct IncomingError {
    data: Error,
}

impl Peer {
    pub fn new(mut output: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        let (lines, mut outbox) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            while let Some(line) = outbox.recv().await {
                output.write_all(&line).await?;
                if outbox.is_empty() {
                    output.flush().await?;
                }
            }
            std::io::Result::Ok(())
        });
        Self { lines, waiting: Arc::new(Mutex::new(Some(HashMap::new()))), next_id: Arc::default() }
    }

    pub async fn call<M: Method>(&self, params: M) -> Result<M::Reply> {
        #[derive(Serialize)]
        struct Call<M> {
            jsonrpc: &'static str,
            id: u64,
            method: &'static str,
            params: M,
        }
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = oneshot::channel();
        self.waiting.lock().as_mut().ok_or_else(gone)?.insert(id, sender);
        let _cancel = CancelOnDrop { peer: self, id };
        self.send(&Call { jsonrpc: "2.0", id, method: M::NAME, params });
        let value = reply.await.map_err(|_| gone())??;
        serde_json::from_value(value)
            .map_err(|_| Error::internal(format!("DSH's reply to {} is malformed", M::NAME)))
    }

    /// Reads until the other side closes. Requests start in the order in which they came.
    pub async fn serve<Reply: Future<Output = Result<Value>> + Send + 'static>(
        &self,
        input: impl AsyncRead + Unpin,
        handle: impl Fn(Request) -> Reply,
    ) {
        let mut lines = BufReader::new(input).split(b'\n');
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::<u64, AbortHandle>::new());
        loop {
            let line = tokio::select! {
                line = lines.next_segment() => line,
                Some(ended) = tasks.join_next_with_id() => {
                    let task = ended.as_ref().map_or_else(|error| error.id(), |(task, ())| *task);
                    for (id, _) in running.extract_if(|_, handle| handle.id() == task) {
                        if ended.is_err() {
                            self.reply(id, Err(Error::internal("a request panicked")));
                        }
                    }
                    continue;
                }
            };
            let Ok(Some(line)) = line else { break };
            // DSH's own output shares the stream when it runs as a one-shot writer.
            let Ok(message) = json::from_slice::<Incoming>(&line) else { continue };
            match (message.id, message.method) {
                (Some(id), Some(method)) => {
                    let reply = handle(Request { method, params: message.params, id, peer: self.clone() });
                    let peer = self.clone();
                    running.insert(id, tasks.spawn(async move { peer.reply(id, reply.await) }));
                }
                (Some(id), None) => {
                    if let Some(waiter) = self.stop_waiting(id) {
                        let _ =
                            waiter.send(message.error.map_or(Ok(message.result), |error| Err(error.data)));
                    }
                }
                (None, Some(method)) if method == "$/cancel" => {
                    let task = message.params["id"].as_u64().and_then(|id| running.remove(&id));
                    task.iter().for_each(AbortHandle::abort);
                }
                (None, _) => {}
            }
        }
        self.waiting.lock().take();
    }

    fn reply(&self, id: u64, reply: Result<Value>) {
        self.send(&match reply {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(error) => {
                let error = json!({ "code": APPLICATION_ERROR, "message": error.message, "data": error });
                json!({ "jsonrpc": "2.0", "id": id, "error": error })
            }
        });
    }

    fn send(&self, message: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(message) {
            line.push(b'\n');
            // `serve` notices when the other side is gone.
            let _ = self.lines.send(line);
        }
    }

    fn stop_waiting(&self, id: u64) -> Option<oneshot::Sender<Result<Value>>> {
        self.waiting.lock().as_mut()?.remove(&id)
    }
}

struct CancelOnDrop<'a> {
    peer: &'a Peer,
    id: u64,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.peer.stop_waiting(self.id).is_some() {
            self.peer.send(&json!({ "jsonrpc": "2.0", "method": "$/cancel", "params": { "id": self.id } }));
        }
    }
}

fn gone() -> Error {
    Error::new("DSH_GONE", "DSH ended before the work was done. Try again; finished work is kept.")
}
