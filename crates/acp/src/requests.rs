//! Answers an agent's request for permission.

use gangway_agent::{Host, Verdict};
use gangway_driver_kit::{Gate, Reach, items};
use gangway_transcript::ToolCall;
use serde_json::{Value, json};

use crate::flavor::Permission;

/// Only an option that holds once is ever chosen, since the agent would save any other.
pub(crate) async fn decide(
    gate: Gate,
    host: Host,
    (call, is_host_tool, permission): (ToolCall, bool, Permission),
    options: Value,
) -> Value {
    let is_granted = match permission {
        Permission::Ask if is_host_tool => gate.check(&call, Reach::HostTool).await.is_ok(),
        Permission::Refuse(reason) => {
            host.notice(reason);
            false
        }
        Permission::Ask => gate.confirm(&call, None).await.is_ok(),
        Permission::Grant | Permission::EnterPlanMode => true,
        Permission::ReviewPlan(plan) => {
            let verdict = host.review_plan(call.id, plan).await;
            if let Verdict::Rejected(Some(words)) = &verdict {
                host.notice(format!(
                    "The agent is told only that the plan was declined. Send this as a message: {words}"
                ));
            }
            verdict == Verdict::Approved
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
