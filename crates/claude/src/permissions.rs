//! Which calls Full access may allow without the person, and which calls can change something.
//!
//! Under Full access Claude runs in `acceptEdits`, not in its bypass mode: it refuses that mode to root, and
//! cannot be held to plan mode once bypass is available. It therefore asks more often than bypass mode would,
//! and Gangway approves the extra requests itself. The lists of reasons and of read-only tools name what is
//! safe, so anything that a later Claude adds is left to the person.

use std::path::{Component, Path, PathBuf};

use gangway_agent::Approval;
use gangway_claude_message::tool_call;
use gangway_driver_kit::is_read_only;
use serde::Deserialize;
use serde_json::Value;

use crate::remembering::Suggestions;

pub(crate) const FILE_EDITORS: [&str; 4] = ["Edit", "MultiEdit", "Write", "NotebookEdit"];
pub(crate) const SHELLS: [&str; 3] = ["Bash", "Monitor", "PowerShell"];
const READ_ONLY_TOOLS: &str = "Agent AskUserQuestion CronList EnterPlanMode ExitPlanMode Glob Grep ListAgents \
                               ListMcpResourcesTool LSP Read ReadMcpResourceTool ReportFindings Skill Task \
                               TaskCreate TaskGet TaskList TaskUpdate TodoWrite ToolSearch WebFetch WebSearch";
/// How Claude's reason starts for the one safety check that needs a person in every mode except bypass.
const BACKGROUND_OPERATOR: &str = "This command uses `&`";

/// A call that Claude is about to make.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct ToolRequest {
    pub tool_name: String,
    pub tool_use_id: String,
    #[serde(default, alias = "tool_input")]
    pub input: Value,
    /// Present only in a hook's input.
    pub permission_mode: Option<String>,
    permission_suggestions: Option<Vec<Value>>,
    #[serde(flatten)]
    why: WhyAsked,
}

/// What `can_use_tool` says about its cause.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct WhyAsked {
    decision_reason: Option<String>,
    decision_reason_type: Option<String>,
    /// Set if a safety check is among the causes, and `false` if that check needs a person.
    classifier_approvable: Option<bool>,
    matched_ask_rule: Option<Value>,
    requires_user_interaction: bool,
    default_to_no: bool,
    auto_mode_unchecked: bool,
    suppress_always_allow_rule: bool,
}

/// The parts of Claude's settings that affect these decisions. The default approves nothing without the person.
#[derive(Debug, Clone, Default)]
pub(crate) struct Rules {
    may_bypass: bool,
    ask_rules: Vec<String>,
    plans_folder: Option<PathBuf>,
}

impl Rules {
    /// `settings` is the reply to `get_settings`.
    pub fn new(settings: &Value, config_folder: &Path, cwd: &Path) -> Self {
        let (effective, applied) = (&settings["effective"], &settings["applied"]);
        let permissions = &effective["permissions"];
        let has_items = |list: &Value| list.as_array().is_some_and(|items| !items.is_empty());
        let folder_blocks = [
            &permissions["blockReadsOutsideWorkingDirectories"],
            &permissions["blockWritesOutsideWorkingDirectories"],
            &applied["outsideFileToolReadsBlocked"],
            &applied["outsideFileToolWritesBlocked"],
        ];
        Self {
            // A settings file that Claude skipped may hold the deny rule that would have stopped a call.
            may_bypass: permissions["disableBypassPermissionsMode"] != "disable"
                && !has_items(&settings["errors"])
                && folder_blocks.iter().all(|block| **block != true),
            ask_rules: Vec::deserialize(&permissions["ask"]).unwrap_or_default(),
            plans_folder: Some(match effective["plansDirectory"].as_str() {
                Some(folder) => cwd.join(folder),
                None => config_folder.join("plans"),
            }),
        }
    }

    /// Whether Claude's bypass mode would have run this call without asking.
    pub fn bypass_would_run(&self, request: &ToolRequest) -> bool {
        let (why, is_shell) = (&request.why, SHELLS.contains(&request.tool_name.as_str()));
        let is_routine = match why.decision_reason_type.as_deref() {
            None | Some("workingDir" | "subcommandResults") => true,
            Some("safetyCheck") => why.classifier_approvable.is_some(),
            // For a shell command, "other" means that Claude cannot analyse it. For an MCP tool, it means an
            // organisation's policy.
            Some("other") => is_shell,
            Some(_) => false,
        };
        let passes_safety_checks = why.classifier_approvable.is_none_or(|is_mild| {
            let is_background =
                why.decision_reason.as_ref().is_some_and(|it| it.starts_with(BACKGROUND_OPERATOR));
            is_mild || is_background
        });
        // These reasons summarise several parts of a command, and may hide that one part matches an ask rule.
        let is_summary = why.decision_reason_type.as_deref() == Some("subcommandResults")
            || why.classifier_approvable.is_some();
        let command = request.input["command"].as_str().unwrap_or_default();
        let may_hide_rule =
            is_shell && is_summary && self.ask_rules.iter().any(|rule| may_match(rule, command));
        self.may_bypass && !request.is_forced() && is_routine && passes_safety_checks && !may_hide_rule
    }

    /// Whether the call belongs to planning: it only reads, or it writes the plan.
    pub fn belongs_to_planning(&self, request: &ToolRequest) -> bool {
        match request.tool_name.as_str() {
            "Bash" => request.input["command"].as_str().is_some_and(is_read_only),
            "Write" | "Edit" => request.input["file_path"].as_str().is_some_and(|path| self.is_plan(path)),
            _ => request.is_read_only_tool(),
        }
    }

    fn is_plan(&self, path: &str) -> bool {
        let path = Path::new(path);
        path.parent().is_some_and(|folder| Some(folder) == self.plans_folder.as_deref())
            && path.extension().is_some_and(|extension| extension == "md")
            && !path.components().any(|part| part == Component::ParentDir)
    }
}

/// False only if no part of the command can match the rule: it is for another tool, or has a word that the
/// command lacks.
fn may_match(rule: &str, command: &str) -> bool {
    let (tool, pattern) = rule.split_once('(').unwrap_or((rule, ""));
    if SHELLS.contains(&tool) {
        let unquoted = command.replace(['"', '\'', '\\', '\n'], "").to_lowercase();
        let mut words = pattern.split(|character: char| !character.is_alphanumeric());
        return words.all(|word| unquoted.contains(&word.to_lowercase()));
    }
    // A rule about files also applies to shell commands that use those files.
    tool == "Read" || FILE_EDITORS.contains(&tool) || (tool.contains('*') && !tool.starts_with("mcp__"))
}

impl ToolRequest {
    /// False for every shell command, and for a tool that Gangway does not know.
    pub fn is_read_only_tool(&self) -> bool {
        // A subagent with `isolation` creates a git worktree, which is a change.
        READ_ONLY_TOOLS.split_whitespace().any(|name| name == self.tool_name)
            && self.input["isolation"].is_null()
    }

    /// A rule, a hook or the tool itself wants a person to decide, whatever the mode.
    pub fn is_forced(&self) -> bool {
        let why = &self.why;
        matches!(why.decision_reason_type.as_deref(), Some("rule" | "hook"))
            || why.matched_ask_rule.is_some()
            || why.requires_user_interaction
            || why.default_to_no
            || why.auto_mode_unchecked
    }

    /// Why Claude asks, for the person.
    fn reason(&self) -> Option<String> {
        if self.why.matched_ask_rule.is_some() || self.why.decision_reason_type.as_deref() == Some("rule") {
            return Some("An ask rule in your Claude settings matches it.".into());
        }
        self.why.decision_reason.as_deref().map(|text| anstream::adapter::strip_str(text).to_string())
    }

    /// An approval request that offers no lasting rule, so the call can only be allowed once.
    pub fn approval(&self) -> Approval {
        let call = tool_call(self.tool_use_id.clone(), self.tool_name.clone(), self.input.clone());
        Approval { reason: self.reason(), ..Approval::of(&call) }
    }

    /// The rules that Claude suggests remembering. Empty where a person must decide each time.
    pub fn suggestions(&self) -> Suggestions<'_> {
        let is_once = self.is_forced() || self.why.suppress_always_allow_rule;
        Suggestions::new(self.permission_suggestions.as_deref().filter(|_| !is_once).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rules(settings: Value) -> Rules {
        Rules::new(&settings, Path::new("/home/.claude"), Path::new("/shop"))
    }

    fn request(tool: &str, mut fields: Value) -> ToolRequest {
        (fields["tool_name"], fields["tool_use_id"]) = (tool.into(), "id".into());
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn only_the_reasons_that_bypass_mode_ignores_are_waived() {
        let reason = |kind: &str| json!({ "decision_reason_type": kind });
        let check = |kind: &str, is_mild: bool, text: &str| json!({ "decision_reason_type": kind, "classifier_approvable": is_mild, "decision_reason": text });
        let waived = [
            ("Bash", json!({})),
            ("Bash", reason("other")),
            ("Bash", reason("subcommandResults")),
            ("Write", reason("workingDir")),
            ("Write", check("safetyCheck", true, "a sensitive file")),
            ("Bash", check("safetyCheck", false, "This command uses `&` to keep running")),
        ];
        let kinds =
            "rule mode hook classifier asyncAgent sandboxOverride permissionPromptTool safetyCheck future";
        let flags = ["requires_user_interaction", "default_to_no", "auto_mode_unchecked"];
        let mut asked = vec![
            ("mcp__crm__send", reason("other")),
            ("Bash", check("safetyCheck", false, "Dangerous rm operation")),
            ("Bash", check("subcommandResults", false, "Dangerous rm operation")),
            ("Bash", json!({ "decision_reason_type": "other", "matched_ask_rule": {} })),
        ];
        asked.extend(kinds.split(' ').map(|kind| ("Bash", reason(kind))));
        asked.extend(flags.map(|flag| ("Bash", json!({ flag: true }))));
        for (expected, cases) in [(true, waived.to_vec()), (false, asked)] {
            for (tool, why) in cases {
                assert_eq!(
                    rules(json!({})).bypass_would_run(&request(tool, why.clone())),
                    expected,
                    "{tool} {why}"
                );
            }
        }
    }

    #[test]
    fn settings_that_forbid_bypassing_or_did_not_load_waive_nothing() {
        let permissions = |permissions| json!({ "effective": { "permissions": permissions } });
        for settings in [
            permissions(json!({ "disableBypassPermissionsMode": "disable" })),
            permissions(json!({ "blockReadsOutsideWorkingDirectories": true })),
            json!({ "errors": [{ "message": "Invalid or malformed JSON" }] }),
        ] {
            assert!(!rules(settings).bypass_would_run(&request("Bash", json!({}))));
        }
    }

    #[test]
    fn a_compound_command_is_not_waived_if_a_part_may_match_an_ask_rule() {
        for (rule, command, is_waived) in [
            ("Bash(git push:*)", "make && git 'pu'sh", false),
            ("Bash(git push:*)", "make && git commit", true),
            ("Bash(* --force)", "make && tool --force", false),
            ("Bash", "make && make test", false),
            ("Edit(secrets/**)", "make && make test", false),
            ("WebFetch", "make && make test", true),
        ] {
            let rules = rules(json!({ "effective": { "permissions": { "ask": [rule] } } }));
            let asked =
                json!({ "decision_reason_type": "subcommandResults", "input": { "command": command } });
            assert_eq!(rules.bypass_would_run(&request("Bash", asked)), is_waived, "{rule} {command}");
        }
    }

    #[test]
    fn planning_writes_only_the_plan() {
        let writes = |settings, path| {
            rules(settings).belongs_to_planning(&request("Write", json!({ "input": { "file_path": path } })))
        };
        let moved = || json!({ "effective": { "plansDirectory": "./docs/plans" } });
        assert!(writes(json!({}), "/home/.claude/plans/a.md") && writes(moved(), "/shop/docs/plans/a.md"));
        for path in ["/home/.claude/plans/../CLAUDE.md", "/home/.claude/plans/a.sh", "/shop/plans/a.md"] {
            assert!(!writes(json!({}), path), "{path}");
        }
    }
}
