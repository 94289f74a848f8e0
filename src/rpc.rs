//! The connection to the plugin: JSON-RPC 2.0 in both directions, a message a line.
//!
//! Two notifications go with it: `$/item` streams a value for a request that is still open, and `$/cancel`
//! withdraws a request.

use std::convert::Infallible;
use std::marker::PhantomData;

use gangway_agent::Connection;
use gangway_agent::connection::{CallError, Dialect, Incoming};
use gangway_transcript::json;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::error::{DSH_GONE, Error, Result};

/// JSON-RPC requires a numeric code. Gangway's own error code is in `data`.
const APPLICATION_ERROR: i32 = -32000;

/// The parameters of a method that the other side serves.
pub trait Method: Serialize {
    const NAME: &'static str;
    type Reply: DeserializeOwned;
}

#[derive(Clone)]
pub struct Peer(Connection<JsonRpc>);

pub struct Request {
    pub method: String,
    pub params: Value,
    id: Value,
    peer: Peer,
}

impl Request {
    pub fn items<Item>(&self) -> Items<Item> {
        Items { id: self.id.clone(), peer: self.peer.clone(), item: PhantomData }
    }
}

/// Streams values to whoever made a request.
pub struct Items<Item> {
    id: Value,
    peer: Peer,
    item: PhantomData<fn(Item)>,
}

impl<Item: Serialize> Items<Item> {
    pub fn send(&self, item: Item) {
        self.peer.0.send(
            &json!({ "jsonrpc": "2.0", "method": "$/item", "params": { "id": self.id, "item": item } }),
        );
    }
}

impl Peer {
    pub fn new(output: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        Self(Connection::new(output))
    }

    /// Dropping the call cancels it.
    pub async fn call<M: Method>(&self, params: M) -> Result<M::Reply> {
        match self.0.call(M::NAME, params).await {
            Ok(reply) => serde_json::from_value(reply)
                .map_err(|_| Error::internal(format!("DSH's reply to {} is malformed", M::NAME))),
            Err(CallError::Failed(error)) => Err(error),
            Err(CallError::Closed) => Err(Error::new(
                DSH_GONE,
                "DSH ended before the work was done. Try again; finished work is kept.",
            )),
        }
    }

    /// Reads until the other side closes. Requests start in the order in which they came.
    pub async fn serve<Reply: Future<Output = Result<Value>> + Send + 'static>(
        &self,
        input: impl AsyncRead + Unpin,
        handle: impl Fn(Request) -> Reply,
    ) {
        let on_request = |id: &Value, (method, params)| {
            handle(Request { method, params, id: id.clone(), peer: self.clone() })
        };
        self.0.serve(input, on_request, |never| match never {}).await;
    }
}

struct JsonRpc;

#[derive(Deserialize)]
struct Envelope {
    id: Option<u64>,
    method: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    id: Option<u64>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<WrappedError>,
}

#[derive(Deserialize)]
struct WrappedError {
    data: Error,
}

impl Dialect for JsonRpc {
    type Request = (String, Value);
    type Notification = Infallible;
    type Error = Error;

    fn decode(line: &[u8]) -> Option<Incoming<Self>> {
        let (id, method, body) = match json::from_slice(line) {
            Ok(Message { id, method, error: Some(error), .. }) => (id, method, Err(error.data)),
            Ok(Message { id, method: None, result, .. }) => (id, None, Ok(result)),
            Ok(Message { id, method, params, .. }) => (id, method, Ok(params)),
            Err(cause) => {
                // When DSH runs as a one-shot writer, it prints its own output to this stream too.
                // Such lines are skipped.
                let Envelope { id, method } = json::from_slice(line).ok()?;
                (id, method, Err(Error::internal(format!("a message from DSH cannot be read: {cause}"))))
            }
        };
        match (id, method) {
            (Some(id), Some(method)) => {
                Some(Incoming::Request { id: id.into(), request: body.map(|it| (method, it)) })
            }
            (Some(id), None) => Some(Incoming::Reply { id, reply: body }),
            (None, Some(method)) if method == "$/cancel" => {
                Some(Incoming::Cancellation { id: body.ok()?["id"].clone() })
            }
            (None, _) => None,
        }
    }

    fn request(id: u64, method: &str, params: impl Serialize) -> impl Serialize {
        // Not a `Value`: the parameters may hold a large part of a log that is JSON already.
        #[derive(Serialize)]
        struct Call<'a, Params> {
            jsonrpc: &'static str,
            id: u64,
            method: &'a str,
            params: Params,
        }
        Call { jsonrpc: "2.0", id, method, params }
    }

    fn reply(id: &Value, reply: Result<Value>) -> Value {
        match reply {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(error) => {
                let error = json!({ "code": APPLICATION_ERROR, "message": error.message, "data": error });
                json!({ "jsonrpc": "2.0", "id": id, "error": error })
            }
        }
    }

    fn cancellation(id: u64) -> Option<Value> {
        Some(json!({ "jsonrpc": "2.0", "method": "$/cancel", "params": { "id": id } }))
    }

    fn error(cause: &str) -> Error {
        Error::internal(cause)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};

    use super::*;

    #[derive(Serialize)]
    struct Ping;

    impl Method for Ping {
        const NAME: &'static str = "ping";
        type Reply = Value;
    }

    /// Returns a peer that never answers `wait` and panics on any other method, with the other side's two streams.
    fn connect() -> (Peer, DuplexStream, Lines<BufReader<DuplexStream>>) {
        let ((output, heard), (said, input)) = (duplex(4096), duplex(4096));
        let peer = Peer::new(output);
        let served = peer.clone();
        let handle = |request: Request| async move {
            assert_eq!(request.method, "wait");
            std::future::pending().await
        };
        tokio::spawn(async move { served.serve(input, handle).await });
        (peer, said, BufReader::new(heard).lines())
    }

    async fn next(heard: &mut Lines<BufReader<DuplexStream>>) -> Value {
        serde_json::from_str(&heard.next_line().await.unwrap().unwrap()).unwrap()
    }

    #[tokio::test]
    async fn a_reply_that_cannot_be_read_fails_its_call() {
        let deep = format!(r#""result":{}{}"#, "[".repeat(200), "]".repeat(200));
        for body in [&deep, r#""error":{"code":-32601}"#] {
            let (peer, mut said, mut heard) = connect();
            let call = tokio::spawn(async move { peer.call(Ping).await });
            let id = &next(&mut heard).await["id"];
            said.write_all(format!("not JSON\n{{\"id\":{id},{body}}}\n").as_bytes()).await.unwrap();
            assert_eq!(call.await.unwrap().unwrap_err().code, "INTERNAL");
        }
    }

    #[tokio::test]
    async fn a_dropped_call_is_cancelled_and_an_open_one_fails_at_the_end_of_input() {
        let (peer, said, mut heard) = connect();
        let calls = [peer.clone(), peer].map(|peer| tokio::spawn(async move { peer.call(Ping).await }));
        let (first, _) = (next(&mut heard).await, next(&mut heard).await);
        let [dropped, open] = calls;
        dropped.abort();
        assert_eq!(next(&mut heard).await["params"]["id"], first["id"]);
        drop(said);
        assert_eq!(open.await.unwrap().unwrap_err().code, "DSH_GONE");
    }

    #[tokio::test]
    async fn a_cancelled_request_gets_no_reply_and_one_that_panics_gets_an_error() {
        let (_peer, mut said, mut heard) = connect();
        let lines = [
            json!({ "id": 1, "method": "wait" }),
            json!({ "method": "$/cancel", "params": { "id": 1 } }),
            json!({ "id": 2, "method": "fail" }),
        ];
        said.write_all(lines.map(|line| format!("{line}\n")).concat().as_bytes()).await.unwrap();
        let reply = next(&mut heard).await;
        assert_eq!([&reply["id"], &reply["error"]["data"]["code"]], [&json!(2), &json!("INTERNAL")]);
    }
}
