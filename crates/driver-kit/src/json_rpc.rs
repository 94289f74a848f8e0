//! JSON-RPC 2.0 as agents use it: the `jsonrpc` field is always written, but never required.

use gangway_agent::connection::{Dialect, Incoming};
use gangway_transcript::json;
use serde::Serialize;
use serde_json::{Value, json};

use crate::RpcError;

/// The notifications by which protocols withdraw a request. Each names it in `requestId`.
const WITHDRAWALS: [&str; 2] = ["serverRequest/resolved", "$/cancel_request"];

pub struct JsonRpc;

impl JsonRpc {
    pub fn notification(method: &str, params: Value) -> Value {
        json!({ "jsonrpc": "2.0", "method": method, "params": params })
    }
}

impl Dialect for JsonRpc {
    type Request = (String, Value);
    type Notification = (String, Value);
    type Error = RpcError;

    fn decode(line: &[u8]) -> Option<Incoming<Self>> {
        // An unreadable line becomes a notification without a method, so that it is counted as unknown.
        let unreadable = || Some(Incoming::Notification(Default::default()));
        let Ok(Value::Object(mut message)) = json::from_slice(line) else { return unreadable() };
        let mut take = |key| message.remove(key).unwrap_or_default();
        Some(match (take("method"), take("id"), take("params")) {
            (Value::String(method), Value::Null, mut params) => match params.get_mut("requestId") {
                Some(id) if WITHDRAWALS.contains(&&*method) => Incoming::Cancellation { id: id.take() },
                _ => Incoming::Notification((method, params)),
            },
            (Value::String(method), id, params) => Incoming::Request { id, request: Ok((method, params)) },
            (_, id, _) => {
                let Some(id) = id.as_u64() else { return unreadable() };
                let reply = match take("error") {
                    Value::Null => Ok(take("result")),
                    error => Err(RpcError {
                        code: error["code"].as_i64().unwrap_or_default(),
                        message: crate::text(&error["message"]).into(),
                        data: error["data"].clone(),
                    }),
                };
                Incoming::Reply { id, reply }
            }
        })
    }

    fn request(id: u64, method: &str, params: impl Serialize) -> impl Serialize {
        json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
    }

    fn reply(id: &Value, reply: Result<Value, RpcError>) -> Value {
        match reply {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(error) => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": error.code, "message": error.message } })
            }
        }
    }

    fn cancellation(_: u64) -> Option<Value> {
        None
    }

    fn error(cause: &str) -> RpcError {
        RpcError::new(cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_no_message_has_no_method_and_fails_no_call() {
        for line in ["Loading…", "[1]", "{}", r#"{"id":"theirs","result":1}"#, r#"{"method":7}"#] {
            let decoded = JsonRpc::decode(line.as_bytes());
            assert!(
                matches!(decoded, Some(Incoming::Notification((method, _))) if method.is_empty()),
                "{line}"
            );
        }
        let withdrawal = br#"{"method":"serverRequest/resolved","params":{"requestId":0}}"#;
        assert!(matches!(JsonRpc::decode(withdrawal), Some(Incoming::Cancellation { id }) if id == 0));
        let error = JsonRpc::decode(br#"{"id":3,"error":"odd"}"#);
        assert!(matches!(error, Some(Incoming::Reply { id: 3, reply: Err(_) })));
    }
}
