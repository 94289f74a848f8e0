//! Whether Claude may use a tool.

use gangway_claude::{Permission, PermissionMode, Session, ToolRequest, Turns};
use serde_json::Value;

use super::Mode;
use super::conversation::Conversation;
use crate::wire::engine::Policy;
use crate::wire::host::RequestApproval;

pub fn permission_mode(policy: &Policy) -> PermissionMode {
    match policy.sandbox.as_str() {
        "workspace-write" | "danger-full-access" => PermissionMode::AcceptEdits,
        _ => PermissionMode::Default,
    }
}

impl Mode {
    pub(super) async fn decide(
        &self,
        conversation: &Conversation,
        session: &Session,
        request: ToolRequest,
    ) -> Permission {
        // Under full access DSH rejects every approval unasked, so that setting has to allow here.
        let policy = conversation.policy.lock().clone();
        let allowed = (policy.sandbox == "danger-full-access" && policy.approval == "never") || {
            let _question = Question::open(session).await;
            let approval = RequestApproval {
                session_id: conversation.id.clone(),
                call_id: request.tool_use_id,
                reason: reason(&request.tool_name, &request.input),
                tool_name: request.tool_name,
            };
            self.host.call(approval).await == Ok(true)
        };
        match allowed {
            true => Permission::Allow { updated_input: request.input },
            false => {
                Permission::Deny { message: "The user did not approve this call, so it was not run.".into() }
            }
        }
    }
}

/// DSH can ask the person only inside a turn. This waits for one, and keeps it open.
struct Question<'a>(&'a Session);

impl<'a> Question<'a> {
    async fn open(session: &'a Session) -> Self {
        session.update(Turns::open_question);
        let question = Self(session);
        session.until(|turns| turns.is_mid_turn().then_some(())).await;
        question
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        self.0.update(Turns::close_question);
    }
}

/// The panel may appear before the call's card, so this alone must say what is being approved.
fn reason(tool: &str, input: &Value) -> String {
    let subject = match tool {
        "Bash" => input["command"].as_str(),
        "Read" | "Edit" | "Write" => input["file_path"].as_str(),
        "WebFetch" => input["url"].as_str(),
        _ => None,
    };
    format!("{tool}: {}", subject.map_or_else(|| input.to_string(), Into::into))
}
