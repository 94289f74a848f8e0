//! Stops subagents. Each is a thread of its own, which works on when its parent is interrupted.

use std::collections::HashMap;

use gangway_driver_kit::{Fault, items, text};
use serde_json::{Value, json};

use crate::Client;

/// The running turn of each subagent, by its thread's id.
#[derive(Default)]
pub(crate) struct Subagents(HashMap<String, Turn>);

struct Turn {
    id: Value,
    is_stopping: bool,
}

impl Subagents {
    /// Takes a notification about a subagent's thread.
    pub async fn note(&mut self, client: &Client, method: &str, params: &Value) -> Result<(), Fault> {
        let thread_id = text(&params["threadId"]);
        match method {
            "turn/started" => {
                self.0
                    .insert(thread_id.into(), Turn { id: params["turn"]["id"].clone(), is_stopping: false });
            }
            "turn/completed" if self.0.remove(thread_id).is_some_and(|turn| turn.is_stopping) => {
                end_commands(client, thread_id).await?
            }
            _ => {}
        }
        Ok(())
    }

    pub async fn interrupt(&mut self, client: &Client) {
        for (thread_id, turn) in &mut self.0 {
            turn.is_stopping = true;
            // The request fails if the turn has just ended.
            let _ = client.call("turn/interrupt", json!({ "threadId": thread_id, "turnId": turn.id })).await;
        }
    }
}

/// An interrupt leaves commands running. A subagent that was closed meanwhile has none, and refuses these requests.
async fn end_commands(client: &Client, thread_id: &str) -> Result<(), Fault> {
    let running =
        client.try_call("thread/backgroundTerminals/list", json!({ "threadId": thread_id })).await?;
    for command in items(&running.unwrap_or_default()["data"]) {
        let params = json!({ "threadId": thread_id, "processId": command["processId"] });
        let _ = client.try_call("thread/backgroundTerminals/terminate", params).await?;
    }
    Ok(())
}
