//! Answers what a `claude` process asks: whether a call may run, the person's answers, and the host's tools.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gangway_agent::{Access, Approval, Host, Policy, Rule, Scope, Verdict};
use gangway_driver_kit::{
    ABOUT_PLACEHOLDERS, Denial, Elicitation, HostTools, blocking, host_tools, refuse_placeholders,
};
use gangway_transcript::placeholders;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use crate::host_tools::{call_id, host_name};
use crate::permissions::{Rules, ToolRequest};
use crate::protocol::{Hook, PermissionMode, Request};
use crate::redaction::Redaction;
use crate::remembering::may_cover;

const FILTER_LOST: &str = "A temporary file that the user's hooks need was deleted, so no call can run until \
                           the user sends another message.";

/// The parameters of `initialize`.
pub(crate) fn subscriptions() -> Value {
    // The timeout is about 23 days, because a callback may wait for the person.
    let callback = |on_failure| json!([{ "hookCallbackIds": ["gangway"], "timeout": 2_000_000, "onFailure": on_failure }]);
    json!({
        "hooks": {
            "PreToolUse": callback("block"),
            "PreSkillShellCommand": callback("block"),
            "PostToolUse": callback("continue"),
        },
        "sdkMcpServers": [host_tools::SERVER],
        "askWhenAutoModeCannotCheck": true,
        // Without this flag, an interrupt also kills every background subagent.
        "perTaskStopAffordance": true,
    })
}

/// Shared by the tasks that answer one process's requests.
pub(crate) struct Responder {
    host: Host,
    pub redaction: Redaction,
    pub tools: HostTools,
    rules: Mutex<Arc<Rules>>,
    /// The inputs that the person approved in the hook, by call id, so that Claude's own request for the same
    /// call does not ask again.
    approved: Mutex<HashMap<String, Value>>,
    /// What the person has allowed for the session. Claude applies these rules at every permission level.
    remembered: Mutex<Vec<Rule>>,
    open_requests: watch::Sender<usize>,
    has_explained_placeholders: AtomicBool,
    folders: Folders,
}

/// The session's working folder, and the folders of Claude's project and user settings.
pub(crate) struct Folders {
    pub cwd: PathBuf,
    pub project: PathBuf,
    pub user: PathBuf,
}

impl Responder {
    pub fn new(host: Host, redaction: Redaction, folders: Folders) -> Self {
        let (tools, rules, approved, remembered, open_requests, has_explained_placeholders) =
            Default::default();
        Self {
            host,
            redaction,
            tools,
            rules,
            approved,
            remembered,
            open_requests,
            has_explained_placeholders,
            folders,
        }
    }

    pub fn set_rules(&self, rules: Rules) {
        *self.rules.lock() = Arc::new(rules);
    }

    /// How many requests are being answered. While there are any, Claude is waiting, so its silence is no timeout.
    pub fn open_requests(&self) -> watch::Receiver<usize> {
        self.open_requests.subscribe()
    }

    pub fn remember(&self, rules: Vec<Rule>) {
        self.remembered.lock().extend(rules);
    }

    pub fn forget_approvals(&self) {
        self.approved.lock().clear();
    }

    pub async fn answer(self: Arc<Self>, request: Request) -> Value {
        let _open = OpenRequest::new(&self.open_requests);
        match request {
            Request::CanUseTool(request) => match request.tool_name.as_str() {
                "AskUserQuestion" => self.ask_questions(request).await,
                "ExitPlanMode" => self.review_plan(request).await,
                _ => self.decide(request).await,
            },
            Request::McpMessage { message } => {
                let call_id = call_id(&message);
                json!({ "mcp_response": self.tools.serve(&self.host, message, call_id).await })
            }
            Request::HookCallback { input: Hook::PreToolUse(request) } => {
                hook_decision("PreToolUse", self.guard(request).await)
            }
            Request::HookCallback { input: Hook::PreSkillShellCommand(request) } => {
                hook_decision("PreSkillShellCommand", self.guard(request).await)
            }
            Request::HookCallback { input: Hook::PostToolUse { tool_response } } => {
                self.redact_output(tool_response)
            }
            Request::Elicitation { mcp_server_name: server, message, url, requested_schema: schema } => {
                Elicitation { server: &server, message: &message, url: url.as_deref(), schema: &schema }
                    .ask(&self.host)
                    .await
            }
        }
    }

    /// Runs before Claude's own rules, which could allow a change unasked. The error is the reason to deny.
    async fn guard(&self, request: ToolRequest) -> Result<(), String> {
        if self.redaction.has_lost_filter().await {
            return Err(FILTER_LOST.into());
        }
        let (approval, only_reads) = (request.approval(), request.is_read_only_tool());
        if !only_reads {
            refuse_placeholders(&approval).await.map_err(|denial| denial.to_string())?;
        } else if !self.may_be_remembered(&request).await {
            return Ok(());
        }
        let policy = self.host.policy().await;
        let is_planning = policy.plan || request.permission_mode.as_deref() == Some("plan");
        // The host applies its access level to its own tools itself, but not its plan mode.
        let is_read_only = policy.access == Access::ReadOnly && !self.is_host_tool(&request);
        if is_read_only || (is_planning && (only_reads || !self.rules().belongs_to_planning(&request))) {
            self.approve(approval).await?;
            self.approved.lock().insert(request.tool_use_id, request.input);
        }
        Ok(())
    }

    async fn may_be_remembered(&self, request: &ToolRequest) -> bool {
        let (rules, cwd, request) =
            (self.remembered.lock().clone(), self.folders.cwd.clone(), request.clone());
        blocking(move || may_cover(&rules, &request.tool_name, &request.input, &cwd)).await
    }

    /// Answers when Claude's own rules leave a call to the person.
    async fn decide(&self, request: ToolRequest) -> Value {
        let (policy, rules) = (self.host.policy().await, self.rules());
        let is_approved = self.approved.lock().remove(&request.tool_use_id).as_ref() == Some(&request.input);
        // The host applies its own permissions when it runs one of its tools.
        let is_left_to_host = self.is_host_tool(&request) && !request.is_forced();
        let is_waived = policy.access == Access::Full
            && rules.bypass_would_run(&request)
            && (!policy.plan || rules.belongs_to_planning(&request));
        if is_approved || is_left_to_host || is_waived {
            return allow(request.input);
        }
        let (suggestions, Folders { project, user, .. }) = (request.suggestions(), &self.folders);
        let (for_session, always) = (suggestions.for_session(), suggestions.always(project, user));
        match self.approve(Approval { for_session, always, ..request.approval() }).await {
            Ok(scope) => {
                if scope == Scope::Session {
                    self.remember(suggestions.for_session());
                }
                allow_and_update(request.input.clone(), suggestions.accepted(scope))
            }
            Err(reason) => deny(&reason),
        }
    }

    async fn approve(&self, approval: Approval) -> Result<Scope, String> {
        Denial::unless_approved(self.host.approve(approval).await).map_err(|denial| denial.to_string())
    }

    /// Redacts a tool's output. The first result with a placeholder also explains placeholders to the model.
    fn redact_output(&self, output: Value) -> Value {
        let has_placeholder = |output: &Value| placeholders(&output.to_string()).next().is_some();
        let is_due = !self.has_explained_placeholders.load(Ordering::Relaxed);
        // The output may already have a placeholder, from the shell filter.
        let was_filtered = is_due && has_placeholder(&output);
        let mut answer = self.redaction.of_tool_output(output);
        if is_due && (was_filtered || has_placeholder(&answer)) {
            self.has_explained_placeholders.store(true, Ordering::Relaxed);
            answer["hookSpecificOutput"]["hookEventName"] = "PostToolUse".into();
            answer["hookSpecificOutput"]["additionalContext"] = ABOUT_PLACEHOLDERS.into();
        }
        answer
    }

    async fn ask_questions(&self, mut request: ToolRequest) -> Value {
        let questions = gangway_claude_message::questions(&request.input).filter(|list| !list.is_empty());
        let Some(questions) = questions else { return deny("The questions are malformed.") };
        let Some(answers) = self.host.ask(request.tool_use_id, questions.clone()).await else {
            return deny("The user dismissed the questions without answering.");
        };
        let answered = questions.into_iter().zip(answers).filter_map(|(question, answer)| {
            let parts: Vec<_> = answer.selected.into_iter().chain(answer.custom).collect();
            (!parts.is_empty()).then(|| (question.text, parts.join(", ").into()))
        });
        request.input["answers"] = answered.collect::<Map<_, _>>().into();
        allow(request.input)
    }

    async fn review_plan(&self, request: ToolRequest) -> Value {
        let plan = request.input["plan"].as_str().filter(|plan| !plan.trim().is_empty()).map(Into::into);
        match self.host.review_plan(request.tool_use_id, plan).await {
            Verdict::Approved(_) => {
                let mode = PermissionMode::from(Policy { plan: false, ..self.host.policy().await });
                let leave = json!({ "type": "setMode", "mode": mode, "destination": "session" });
                allow_and_update(request.input, vec![leave])
            }
            Verdict::Rejected(Some(words)) => {
                deny(&format!("The user did not approve the plan, and said: {words}"))
            }
            Verdict::Rejected(None) => deny("The user did not approve the plan. Keep planning."),
            // The turn ends, so that the person can type what to change.
            Verdict::Dismissed => json!({
                "behavior": "deny",
                "message": "The user did not approve the plan, and will say what to change.",
                "interrupt": true,
            }),
        }
    }

    fn rules(&self) -> Arc<Rules> {
        self.rules.lock().clone()
    }

    fn is_host_tool(&self, request: &ToolRequest) -> bool {
        host_name(&request.tool_name).is_some_and(|name| self.tools.offers(name))
    }
}

fn allow(input: Value) -> Value {
    allow_and_update(input, Vec::new())
}

fn allow_and_update(input: Value, permissions: Vec<Value>) -> Value {
    json!({ "behavior": "allow", "updatedInput": input, "updatedPermissions": permissions })
}

fn deny(message: &str) -> Value {
    json!({ "behavior": "deny", "message": message })
}

/// A hook's answer. Passing the hook does not approve the call: Claude's own rules still apply.
fn hook_decision(hook: &str, passed: Result<(), String>) -> Value {
    let Err(reason) = passed else { return json!({}) };
    json!({ "hookSpecificOutput": { "hookEventName": hook, "permissionDecision": "deny", "permissionDecisionReason": reason } })
}

/// Counts a request until its task ends or is dropped.
struct OpenRequest<'a>(&'a watch::Sender<usize>);

impl<'a> OpenRequest<'a> {
    fn new(count: &'a watch::Sender<usize>) -> Self {
        count.send_modify(|count| *count += 1);
        Self(count)
    }
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
