//! Answers an agent's request for permission.

use std::sync::Arc;

use gangway_agent::{Host, Verdict};
use gangway_driver_kit::{Denial, Gate, Reach, items};
use gangway_transcript::ToolCall;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::flavor::Permission;

/// Why calls were declined. The protocol's answer has no field for a reason, so the reasons are sent as the
/// next prompt.
#[derive(Clone, Default)]
pub(crate) struct Reasons(Arc<Mutex<Vec<String>>>);

impl Reasons {
    pub fn take(&self) -> Option<String> {
        let reasons = std::mem::take(&mut *self.0.lock());
        (!reasons.is_empty()).then(|| reasons.join("\n\n"))
    }

    fn add(&self, reason: String) {
        self.0.lock().push(reason);
    }
}

/// A call that the agent asks permission for, and how to handle the request.
pub(crate) struct PermissionRequest {
    pub call: ToolCall,
    pub is_host_tool: bool,
    pub permission: Permission,
}

/// Answers a request with `allow_once` or `reject_once`. The lasting options are never chosen, since they
/// name neither their rule nor where it is saved.
pub(crate) async fn decide(
    gate: Gate,
    host: Host,
    reasons: Reasons,
    PermissionRequest { call, is_host_tool, permission }: PermissionRequest,
    options: Value,
) -> Value {
    let approval = gate.describe(&call, Vec::new());
    let summary = approval.summary.clone();
    let explain = |denial: &Denial| {
        if let Some(reason) = denial.explanation() {
            reasons.add(format!("About `{summary}`: {reason}"));
        }
    };
    let is_granted = match permission {
        Permission::Ask if is_host_tool => {
            gate.check(approval, Reach::HostTool).await.inspect_err(explain).is_ok()
        }
        Permission::Refuse(reason) => {
            host.notice(reason);
            false
        }
        Permission::Ask => gate.confirm(approval).await.inspect_err(explain).is_ok(),
        Permission::Grant | Permission::EnterPlanMode => true,
        Permission::ReviewPlan(plan) => {
            let verdict = host.review_plan(call.id, plan).await;
            if let Verdict::Rejected(Some(words)) = &verdict {
                reasons.add(format!("The user did not approve the plan, and said: {words}"));
            }
            verdict.is_approved()
        }
    };
    let kind = if is_granted { "allow_once" } else { "reject_once" };
    match items(&options).iter().find(|option| option["kind"] == kind) {
        Some(option) => json!({ "outcome": { "outcome": "selected", "optionId": option["optionId"] } }),
        None => {
            if is_granted {
                host.notice("The call was not run: the agent offers no approval that holds only once.");
            }
            json!({ "outcome": { "outcome": "cancelled" } })
        }
    }
}
