//! Puts Codex's own requests for approval to the person.

use std::path::PathBuf;

use gangway_agent::{Approval, Rule, SavedRules, Scope};
use gangway_driver_kit::{CallIds, Gate, items, text};
use gangway_stores::mapping::codex::PATCH;
use gangway_transcript::ToolCall;
use serde_json::{Value, json};

use crate::hooks::Hooks;
use crate::{Client, cards};

/// Answers one request, whose parameters are `params`.
pub(crate) struct Approver {
    pub client: Client,
    pub gate: Gate,
    pub params: Value,
}

impl Approver {
    /// Decides on a command. If the person allows it always, Codex saves the command's prefix to `rules_file`.
    pub async fn command(self, hooks: Hooks, rules_file: Option<PathBuf>) -> Value {
        let Self { params, gate, .. } = &self;
        let call = match &params["networkApprovalContext"] {
            Value::Null => cards::command(text(&params["itemId"]), params),
            network => cards::call(&CallIds::fresh(), "network", network.clone()),
        };
        let mut approval = gate.describe(&call, Vec::new());
        let prefix = &params["proposedExecpolicyAmendment"];
        if params["kind"] == "writeStdin" || !params["additionalPermissions"].is_null() {
            // The request is for more than the command shows, so it can only be allowed once.
            approval.for_session.clear();
        } else if !items(prefix).is_empty() {
            let words: Vec<_> = items(prefix).iter().map(Value::to_string).collect();
            let rule =
                Rule::Calls(format!("prefix_rule(pattern=[{}], decision=\"allow\")", words.join(", ")));
            approval.always = rules_file.map(|file| SavedRules { rules: vec![rule], file });
        }
        match self.confirm(approval).await {
            Some(Scope::Always) => {
                hooks.note_rule();
                json!({ "decision": { "acceptWithExecpolicyAmendment": { "execpolicy_amendment": prefix } } })
            }
            scope => decision(scope),
        }
    }

    /// Decides on a patch. The request does not describe the changes, so they come from the earlier `item`.
    pub async fn patch(self, item: Value) -> Value {
        let paths: Vec<_> = items(&item["changes"]).iter().map(|change| text(&change["path"])).collect();
        let id = text(&self.params["itemId"]).into();
        let call = ToolCall { id, name: PATCH.into(), arguments: paths.join(", ").into(), action: None };
        // A deletion or a move has no action, and then the changes are shown as Codex gives them.
        let parts: Option<_> = cards::calls(&item).into_iter().flatten().map(|part| part.action).collect();
        let rule = |path| Rule::Calls(format!("{PATCH} {path}"));
        let for_session = paths.iter().filter(|_| parts.is_some()).map(rule).collect();
        let approval = self.gate.describe(&call, parts.unwrap_or_default());
        decision(self.confirm(Approval { input: item["changes"].clone(), for_session, ..approval }).await)
    }

    /// Decides on a request for more access, such as to the network, until the turn ends.
    pub async fn permissions(self) -> Value {
        let (id, wanted) = (text(&self.params["itemId"]).into(), &self.params["permissions"]);
        let call =
            ToolCall { id, name: "request_permissions".into(), arguments: wanted.clone(), action: None };
        let scope = self.confirm(self.gate.describe(&call, Vec::new())).await;
        json!({ "permissions": if scope.is_some() { wanted.clone() } else { json!({}) }, "scope": "turn" })
    }

    /// Decides on an MCP call. The request does not name the call, so `call` is the match among the open calls, if any.
    pub async fn mcp_tool(self, call: Option<ToolCall>) -> Value {
        let (server, message) = (text(&self.params["serverName"]), text(&self.params["message"]));
        let described = || ToolCall {
            id: CallIds::fresh(),
            name: server.into(),
            arguments: message.into(),
            action: None,
        };
        match self.confirm(self.gate.describe(&call.unwrap_or_else(described), Vec::new())).await {
            Some(_) => json!({ "action": "accept", "content": {} }),
            None => json!({ "action": "decline" }),
        }
    }

    /// Asks the person. Codex's answer format has no field for a reason, so the reason for a denial is sent
    /// first, as a steer.
    async fn confirm(&self, approval: Approval) -> Option<Scope> {
        let Self { client, gate, params } = self;
        let confirmed =
            gate.confirm(Approval { reason: params["reason"].as_str().map(Into::into), ..approval }).await;
        if let Some(words) = confirmed.as_ref().err().and_then(|denial| denial.explanation()) {
            let input = json!([{ "type": "text", "text": words }]);
            let steer =
                json!({ "threadId": params["threadId"], "expectedTurnId": params["turnId"], "input": input });
            // The steer fails only if the turn is over.
            let _ = client.call("turn/steer", steer).await;
        }
        confirmed.ok()
    }
}

/// Declining a call lets the turn continue.
fn decision(scope: Option<Scope>) -> Value {
    json!({ "decision": if scope.is_some() { "accept" } else { "decline" } })
}
