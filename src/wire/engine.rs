//! What the plugin asks of the engine, apart from live turns. The `engine` module lists the methods.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::live::Mode;

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StartParams {
    /// The plugin's. It can differ from the engine's where DSH added the repository.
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
    /// It is also offered while DSH's own agent answers.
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
    /// False where the engine decides who needs no login.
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
    /// Null if it is longer than the route allows.
    pub body: Option<String>,
}

/// One head, then any number of pieces. A change of settings may come before them.
#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum HttpPart {
    /// Saving ends this engine. So the plugin takes the whole reply first, and sends it once DSH has saved.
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
