//! Two hooks of Gangway's in every thread. One closes the gaps in Codex's sandbox, and one redacts what tools return.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gangway_agent::{Access, Host};
use gangway_driver_kit::bridge::HOOK_ARGUMENT;
use gangway_driver_kit::{Gate, Program, Reach, items, refuse_placeholders, text};
use gangway_stores::mapping::codex::PATCH;
use gangway_stores::mapping::patch;
use gangway_transcript::{Redactor, ToolCall};
use serde_json::{Map, Value, json};

use crate::cards;
use crate::launch::PERSON_PATIENCE_SECONDS;

const EVENTS: [&str; 2] = ["PreToolUse", "PostToolUse"];

/// Declares the hooks for one process, and in no file.
pub(crate) fn arguments(program: &Program) -> impl Iterator<Item = String> {
    let executable = program.setup.executable.to_string_lossy();
    let executable = shlex::try_quote(&executable).unwrap_or_default().into_owned();
    EVENTS.into_iter().flat_map(move |event| {
        // Only exit code 2 blocks the call. Codex continues after a hook that fails in any other way, such as
        // one whose program is gone.
        let command = json!(format!("{executable} {HOOK_ARGUMENT} {event} || exit 2"));
        let hook = format!("{{type=\"command\",command={command},timeout={PERSON_PATIENCE_SECONDS}}}");
        ["-c".into(), format!("hooks.{event}=[{{hooks=[{hook}]}}]")]
    })
}

#[derive(Clone)]
pub(crate) struct Hooks {
    /// The hash of each of Gangway's hooks, by its key. Codex skips a hook until it is given that hash as trusted.
    trust: Arc<Map<String, Value>>,
    /// The user has a Codex rule or hook that can approve a call without asking.
    has_own_approvals: Arc<AtomicBool>,
    gate: Gate,
    host: Host,
    redactor: Arc<Redactor>,
}

impl Hooks {
    /// `listed` is the reply to `hooks/list`.
    pub fn new(listed: &Value, has_rules: bool, gate: Gate, host: Host, redactor: Arc<Redactor>) -> Self {
        let all = || items(&listed["data"][0]["hooks"]).iter().filter(|hook| hook["enabled"] == true);
        let own = all().filter(|hook| {
            hook["source"] == "sessionFlags" && text(&hook["command"]).contains(HOOK_ARGUMENT)
        });
        let trust =
            own.map(|hook| (text(&hook["key"]).into(), json!({ "trusted_hash": hook["currentHash"] })));
        let has_own_approvals = has_rules || all().any(|hook| hook["eventName"] == "permissionRequest");
        Self {
            trust: Arc::new(trust.collect()),
            has_own_approvals: Arc::new(has_own_approvals.into()),
            gate,
            host,
            redactor,
        }
    }

    pub fn trust(&self) -> &Map<String, Value> {
        &self.trust
    }

    /// False where the configuration turns hooks off.
    pub fn are_active(&self) -> bool {
        self.trust.len() == EVENTS.len()
    }

    /// Records that Codex is about to save an allow rule, which it will apply at every permission level.
    pub fn note_rule(&self) {
        self.has_own_approvals.store(true, Ordering::Relaxed);
    }

    /// Answers the `PreToolUse` hook. `sandbox` is the level at which the turn began, which Codex keeps until
    /// the turn ends.
    pub async fn before(self, call: ToolCall, is_host_tool: bool, sandbox: Access) -> Value {
        let level = self.host.policy().await.level();
        let may_skip_sandbox = level == Access::ReadOnly && self.has_own_approvals.load(Ordering::Relaxed);
        let is_sandbox_enough = level >= sandbox && !may_skip_sandbox;
        let reach = match call.name.as_str() {
            _ if is_host_tool => Reach::HostTool,
            cards::SHELL | PATCH if !is_sandbox_enough => Reach::of(&call),
            // MCP servers run outside the sandbox.
            name if name.starts_with(cards::MCP) && (level == Access::ReadOnly || !is_sandbox_enough) => {
                Reach::Anything
            }
            _ => Reach::Nothing,
        };
        let parts = call.arguments["input"].as_str().filter(|_| call.name == PATCH).and_then(patch::actions);
        let approval = self.gate.describe(&call, parts.unwrap_or_default());
        let checked = async {
            // The gate skips a call that is left to the sandbox, but such a call can still write a placeholder.
            if [cards::SHELL, PATCH].contains(&&*call.name) || call.name.starts_with(cards::MCP) {
                refuse_placeholders(&approval).await?;
            }
            self.gate.check(approval, reach).await
        };
        let Err(reason) = checked.await.map_err(|denial| denial.to_string()) else { return json!({}) };
        let denial = json!({ "hookEventName": EVENTS[0], "permissionDecision": "deny", "permissionDecisionReason": reason });
        json!({ "hookSpecificOutput": denial })
    }

    /// Answers the `PostToolUse` hook. Only "block" replaces the output in every mode, so that answer carries
    /// the redacted output, and is given only if there was a secret.
    pub fn after(&self, mut output: Value) -> Value {
        match self.redactor.json(&mut output) {
            true => {
                json!({ "decision": "block", "reason": output.as_str().map_or_else(|| output.to_string(), Into::into) })
            }
            false => json!({}),
        }
    }
}
