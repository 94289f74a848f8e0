//! What the plugin asks of the engine, apart from live turns. The `engine` module lists the methods.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::live::Mode;

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StartParams {
    /// The plugin's version. It can differ from the engine's if DSH added the plugin from the repository.
    pub version: String,
    pub dsh_home: String,
    /// Where the profile keeps its sessions' logs.
    pub log_root: Option<String>,
    #[serde(default)]
    #[ts(type = "unknown")]
    pub config: Value,
}

#[derive(Debug, Serialize, TS)]
pub struct StartReply {
    pub routes: Vec<Route>,
    pub modes: Vec<Mode>,
    pub commands: Vec<CommandInfo>,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CommandInfo {
    pub name: &'static str,
    pub description: &'static str,
    pub hint: Option<String>,
    /// The command is also offered while DSH's own agent answers.
    pub is_for_dsh_too: bool,
}

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct CommandParams {
    pub session_id: String,
    pub name: String,
    pub input: String,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub path: &'static str,
    pub max_body_bytes: usize,
    /// False for a route whose callers the engine authorises itself, without DSH's login check.
    pub needs_login: bool,
}

/// A request that has passed DSH's origin check, and its login check if the route needs that.
#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct HttpRequest {
    pub remote_address: String,
    pub path: String,
    pub method: String,
    pub headers: HashMap<String, String>,
    /// Null if the body is longer than the route allows.
    pub body: Option<String>,
}

/// A part of a response: an optional `Reconfigure`, then one `Head`, then any number of `Body` parts.
#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum HttpPart {
    /// Settings to save. Saving ends this engine, so the plugin buffers the whole reply and sends
    /// it once DSH has saved.
    Reconfigure {
        #[ts(type = "Record<string, unknown>")]
        changes: BTreeMap<String, Value>,
    },
    Head {
        status: u16,
        headers: HashMap<&'static str, &'static str>,
    },
    Body {
        text: String,
    },
}
