//! Whether Claude may use a tool.

use gangway_claude::{Permission, PermissionMode, Session, ToolRequest};
use serde_json::{Value, json};

use super::Mode;
use super::conversation::{Conversation, OpenTurn};
use crate::wire::engine::Policy;
use crate::wire::host::{ReadPolicy, RequestApproval};

const NOT_APPROVED: &str = "The user did not approve this call, so it was not run.";
pub const FILE_EDITORS: [&str; 4] = ["Edit", "MultiEdit", "Write", "NotebookEdit"];
/// Any other tool may change something, a shell command or a tool that is new to Gangway included.
const HARMLESS: &str = "Agent AskUserQuestion CronList EnterPlanMode ExitPlanMode Glob Grep ListAgents \
                        ListMcpResourcesTool LSP Read ReadMcpResourceTool ReportFindings Skill Task TaskCreate \
                        TaskGet TaskList TaskUpdate TodoWrite ToolSearch WebFetch WebSearch";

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

    /// Under full access DSH rejects every approval unasked, so that setting has to allow here.
    fn allows_unasked(&self, tool: &str) -> bool {
        self.sandbox == "danger-full-access"
            && self.approval == "never"
            && !(self.plan && FILE_EDITORS.contains(&tool))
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
                is_dsh_tool
                    || policy.allows_unasked(tool)
                    || approved.as_ref() == Some(&request.input)
                    || self.ask_approval(conversation, session, &request).await
            }
        };
        if allowed { Permission::allow(request.input) } else { Permission::deny(NOT_APPROVED) }
    }

    /// Answers a hook that runs before Claude's own rules, which could allow a change unasked.
    pub(super) async fn guard_read_only(
        &self,
        conversation: &Conversation,
        session: &Session,
        hook: &str,
        request: ToolRequest,
    ) -> Value {
        let tool = request.tool_name.as_str();
        // An isolated subagent gets a new git worktree.
        let is_harmless = (HARMLESS.split(' ').any(|name| name == tool)
            && request.input["isolation"].is_null())
            || conversation.dsh_tools.lock().dsh_name(tool).is_some();
        if is_harmless || !self.policy(conversation).await.is_read_only() {
            return json!({});
        }
        if self.ask_approval(conversation, session, &request).await {
            conversation.approved.lock().insert(request.tool_use_id, request.input);
            return json!({});
        }
        let denial = json!({ "hookEventName": hook, "permissionDecision": "deny", "permissionDecisionReason": NOT_APPROVED });
        json!({ "hookSpecificOutput": denial })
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
        let _turn = OpenTurn::hold(session).await;
        let approval = RequestApproval {
            session_id: conversation.id.clone(),
            call_id: request.tool_use_id.clone(),
            reason: reason(&request.tool_name, &request.input),
            tool_name: request.tool_name.clone(),
        };
        self.host.call(approval).await == Ok(true)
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
