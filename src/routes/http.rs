//! JSON in, JSON or NDJSON out.

use std::collections::HashMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::error::Error;
use crate::rpc::Items;
use crate::settings::Changes;
use crate::wire::engine::{HttpPart, HttpRequest};

const JSON: &str = "application/json";
const NDJSON: &str = "application/x-ndjson";
/// The endings of the codes, each after an agent's prefix, that say why its thread cannot be used now.
const AGENT_CONFLICTS: [&str; 4] = ["_SESSION_PRESENT", "_SESSION_GONE", "_SESSION_BUSY", "_NO_TERMINAL"];

/// A request that is answered with `{error, message}`.
#[derive(Debug)]
pub struct Refusal {
    status: u16,
    error: String,
    message: String,
    /// The code of the engine's error, if one caused the refusal.
    code: Option<String>,
    allow: Option<&'static str>,
}

impl Refusal {
    pub fn new(status: u16, error: &str, message: impl Into<String>) -> Self {
        Self { status, error: error.into(), message: message.into(), code: None, allow: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, "invalid_request", message)
    }

    pub fn method_not_allowed(allow: &'static str) -> Self {
        Self { allow: Some(allow), ..Self::new(405, "method_not_allowed", format!("Use {allow}.")) }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let refusal = match error.code.as_str() {
            "UNKNOWN_SOURCE" | "INVALID_KEY" | "INVALID_QUERY" | "INVALID_AGENT" | "NAME_AN_AGENT" => {
                Self::invalid(error.message)
            }
            "NOT_FOUND" | "NOTHING_TO_UNDO" => Self::new(404, "not_found", error.message),
            "NOT_LINKED" | "APPROVAL_CLOSED" | "TURN_RUNNING" | "SESSION_BEHIND" | "EMPTY_CONVERSATION"
            | "FOLDER_MISSING" | "SUBAGENT_RUNNING" | "PREVIEW_OUTDATED" | "WORKSPACES_CHANGED"
            | "NO_MODEL" | "CHANGE_REFUSED" => Self::new(409, &error.code, error.message),
            code if AGENT_CONFLICTS.iter().any(|end| code.ends_with(end)) => {
                Self::new(409, code, error.message)
            }
            "CLAUDE_SESSION_IMPORT_UNAVAILABLE" => Self::new(503, &error.code, error.message),
            _ => Self::new(500, "internal_error", error.message),
        };
        Self { code: Some(error.code), ..refusal }
    }
}

impl HttpRequest {
    /// Requires the JSON content type, which a page on another site cannot send without a CORS preflight.
    pub fn json<Body: DeserializeOwned>(&self) -> Result<Body, Refusal> {
        let too_large =
            || Refusal::new(413, "payload_too_large", "The body is too large. Send less at a time.");
        let body = self.body.as_ref().ok_or_else(too_large)?;
        let media_type = self.header("content-type").split(';').next().unwrap_or_default();
        if !media_type.trim().eq_ignore_ascii_case(JSON) {
            return Err(Refusal::invalid(format!("Send the body as {JSON}.")));
        }
        let object: serde_json::Map<_, _> = serde_json::from_str(body)
            .map_err(|error| Refusal::invalid(format!("The body is not a JSON object: {error}.")))?;
        serde_path_to_error::deserialize(serde_json::Value::Object(object))
            .map_err(|error| Refusal::invalid(format!("The body is invalid: {error}.")))
    }

    pub fn accepts_ndjson(&self) -> bool {
        self.header("accept").contains(NDJSON)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone)]
pub struct Response(std::sync::Arc<Items<HttpPart>>);

impl Response {
    pub fn new(parts: Items<HttpPart>) -> Self {
        Self(parts.into())
    }

    pub fn json(&self, body: &impl Serialize) {
        self.head(200, JSON, None);
        self.line(body);
    }

    pub fn refuse(&self, refusal: &Refusal) {
        self.head(refusal.status, JSON, refusal.allow);
        let mut body = json!({ "error": refusal.error, "message": refusal.message });
        if let Some(code) = &refusal.code {
            body["code"] = code.as_str().into();
        }
        self.line(&body);
    }

    /// Asks the plugin to save these settings. It sends the reply that follows only if DSH has saved them.
    pub fn reconfigure_first(&self, changes: Changes) {
        self.0.send(HttpPart::Reconfigure { changes });
    }

    /// Starts an NDJSON reply. Call [`Self::line`] for each line.
    pub fn start_lines(&self) {
        self.head(200, NDJSON, None);
    }

    pub fn line(&self, value: &impl Serialize) {
        self.0.send(HttpPart::Body { text: format!("{}\n", json!(value)) });
    }

    fn head(&self, status: u16, content_type: &'static str, allow: Option<&'static str>) {
        let mut headers = HashMap::from([
            ("content-type", content_type),
            ("cache-control", "no-store"),
            ("x-content-type-options", "nosniff"),
        ]);
        headers.extend(allow.map(|method| ("allow", method)));
        self.0.send(HttpPart::Head { status, headers });
    }
}

#[test]
fn a_thread_that_cannot_be_used_is_a_conflict_with_every_agent() {
    for code in ["CLAUDE_SESSION_BUSY", "CODEX_SESSION_GONE", "PI_SESSION_PRESENT", "ACP_NO_TERMINAL"] {
        let refusal = Refusal::from(Error::new(code, ""));
        assert_eq!((refusal.status, refusal.error.as_str()), (409, code));
    }
}
