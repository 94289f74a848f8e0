//! Whether Claude may use a tool.

use gangway_claude::{Permission, PermissionMode, Session, ToolRequest};
use serde_json::{Value, json};

use super::Mode;
use super::conversation::{Conversation, OpenTurn};
use crate::wire::engine::Policy;
use crate::wire::host::{ReadPolicy, RequestApproval};

const NOT_APPROVED: &str = "The user did not approve this call, so it was not run.";
const FILTER_LOST: &str = "A temporary file that the user's hooks need was deleted, so no call can run until the user sends another message.";
const ALLOW: &str = "Allow once";

impl Policy {
    pub fn permission_mode(&self) -> PermissionMode {
        if self.plan { PermissionMode::Plan } else { self.mode_after_plan() }
    }

    pub fn mode_after_plan(&self) -> PermissionMode {
        if self.is_read_only() { PermissionMode::Default } else { PermissionMode::AcceptEdits }
    }

    /// A setting that Gangway does not know counts as the strictest.
    pub fn is_read_only(&self) -> bool {
        !matches!(self.sandbox.as_str(), "workspace-write" | "danger-full-access")
    }

    /// DSH rejects every approval unasked at this level.
    fn is_full_access(&self) -> bool {
        self.sandbox == "danger-full-access" && self.approval == "never"
    }
}

impl Mode {
    /// Answers when Claude's own rules leave a call to the person.
    pub(super) async fn decide(
        &self,
        conversation: &Conversation,
        session: &Session,
        request: ToolRequest,
    ) -> Permission {
        let policy = self.policy(conversation).await;
        let approved = conversation.approved.lock().remove(&request.tool_use_id);
        let allowed = match request.tool_name.as_str() {
            "AskUserQuestion" => return self.ask_questions(conversation, session, request).await,
            "ExitPlanMode" => return self.review_plan(conversation, session, request).await,
            tool => {
                // DSH applies its own permissions when it runs one of its tools.
                let is_dsh_tool = conversation.dsh_tools.lock().dsh_name(tool).is_some();
                let rules = conversation.rules.lock().clone();
                let is_waived = policy.is_full_access()
                    && rules.bypass_would_run(&request)
                    && (!policy.plan || rules.is_planning(&request));
                is_dsh_tool
                    || is_waived
                    || approved.as_ref() == Some(&request.input)
                    || self.ask_approval(conversation, session, &request).await
            }
        };
        if allowed { Permission::allow(request.input) } else { Permission::deny(NOT_APPROVED) }
    }

    /// Answers a hook that runs before Claude's own rules, which could allow a change unasked.
    pub(super) async fn guard_changes(
        &self,
        conversation: &Conversation,
        session: &Session,
        hook: &str,
        request: ToolRequest,
    ) -> Value {
        let deny = |reason| json!({ "hookSpecificOutput": { "hookEventName": hook, "permissionDecision": "deny", "permissionDecisionReason": reason } });
        if conversation.redaction.has_lost_filter() {
            return deny(FILTER_LOST);
        }
        if request.is_read_only_tool() || conversation.dsh_tools.lock().dsh_name(&request.tool_name).is_some()
        {
            return json!({});
        }
        let policy = self.policy(conversation).await;
        let plans = policy.plan || request.permission_mode.as_deref() == Some("plan");
        if !policy.is_read_only() && (!plans || conversation.rules.lock().is_planning(&request)) {
            return json!({});
        }
        if self.ask_approval(conversation, session, &request).await {
            conversation.approved.lock().insert(request.tool_use_id, request.input);
            return json!({});
        }
        deny(NOT_APPROVED)
    }

    /// Read for each call, since a background task may outlast the setting that it started under.
    pub(super) async fn policy(&self, conversation: &Conversation) -> Policy {
        self.host.call(ReadPolicy { session_id: conversation.id.clone() }).await.unwrap_or_default()
    }

    async fn ask_approval(
        &self,
        conversation: &Conversation,
        session: &Session,
        request: &ToolRequest,
    ) -> bool {
        if self.policy(conversation).await.is_full_access() {
            let question = json!([{
                "id": "approval",
                "header": "Approval",
                "question": request.why.decision_reason.as_deref().unwrap_or("Allow this call?"),
                "detail": format!("    {}", request.summary().replace('\n', "\n    ")),
                "options": [{ "label": ALLOW }, { "label": "Reject" }],
            }]);
            let given = self.ask(conversation, session, request, question).await;
            return matches!(given.as_deref(), Some([answer]) if answer.selected == [ALLOW] && answer.custom.is_none());
        }
        let _turn = OpenTurn::hold(session).await;
        let approval = RequestApproval {
            session_id: conversation.id.clone(),
            call_id: request.tool_use_id.clone(),
            reason: request.summary(),
            tool_name: request.tool_name.clone(),
        };
        self.host.call(approval).await == Ok(true)
    }
}
