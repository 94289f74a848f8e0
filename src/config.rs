//! The `config` of the profile's `gangway` row. DSH replaces that object whole, so the defaults live here.

use std::collections::BTreeMap;
use std::num::NonZero;

use gangway_transcript::Secrets;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The configuration as the profile has it, without defaults, for the settings page.
    #[serde(skip)]
    pub written: Value,
    pub claude_backend: Backend,
    pub claude_command: Text,
    pub claude_code_executable_path: Option<Text>,
    /// May hold secrets, so no status shows it.
    #[serde(skip_serializing)]
    pub claude_args: Vec<Argument>,
    pub claude_plugins: Vec<Plugin>,
    pub claude_setting_sources: Option<Vec<SettingSource>>,
    pub claude_request_timeout_ms: NonZero<u64>,
    pub claude_idle_ms: u64,
    pub claude_max_idle: usize,
    /// `agents` and `acp_agents` may hold secrets, so no status shows them.
    #[serde(skip_serializing)]
    pub agents: BTreeMap<String, Launch>,
    #[serde(skip_serializing)]
    pub acp_agents: Vec<AcpAgent>,
    pub agent_idle_ms: u64,
    pub agent_max_idle: usize,
    pub redact_ignore: Vec<Text>,
    pub follow: Follow,
    pub auto_import: AutoImport,
    pub import_enabled: bool,
    #[serde(skip_serializing)]
    pub claude_import_token: Option<Text>,
    pub max_messages: NonZero<u64>,
    pub max_candidates: NonZero<usize>,
    pub context_budget_tokens: AtLeast<1000>,
    pub poll_interval_ms: AtLeast<60_000>,
    pub active_window_ms: u64,
    pub auto_create_workspaces: bool,
    pub include_subagents: bool,
    pub startup_scan: bool,
    pub startup_delay_ms: u64,
    pub watch: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            written: Value::Null,
            claude_backend: Backend::Auto,
            claude_command: Text("claude".into()),
            claude_code_executable_path: None,
            claude_args: Vec::new(),
            claude_plugins: Vec::new(),
            claude_setting_sources: None,
            claude_request_timeout_ms: const { NonZero::new(30 * 60_000).unwrap() },
            claude_idle_ms: 10 * 60_000,
            claude_max_idle: 8,
            agents: BTreeMap::new(),
            acp_agents: Vec::new(),
            agent_idle_ms: 5 * 60_000,
            agent_max_idle: 2,
            redact_ignore: Vec::new(),
            follow: Follow::Linked,
            auto_import: AutoImport::Off,
            import_enabled: true,
            claude_import_token: None,
            max_messages: const { NonZero::new(100_000).unwrap() },
            max_candidates: const { NonZero::new(500).unwrap() },
            // DSH estimates four characters per token. Chinese needs 2.4 times as many tokens,
            // which still fits a 1M window.
            context_budget_tokens: AtLeast(300_000),
            poll_interval_ms: AtLeast(2 * 3_600_000),
            active_window_ms: 6 * 3_600_000,
            auto_create_workspaces: true,
            include_subagents: false,
            startup_scan: true,
            startup_delay_ms: 2500,
            watch: true,
        }
    }
}

impl Config {
    pub fn parse(value: Value) -> Result<Self> {
        Self::check(value).map_err(|(key, cause)| Self::invalid(key, &cause))
    }

    /// Fails with the key that is invalid, and why.
    pub fn check(written: Value) -> Result<Self, (String, String)> {
        if written.is_null() {
            return Ok(Self::default());
        }
        let config: Self = serde_path_to_error::deserialize(&written).map_err(|error| {
            let cause = error.inner().to_string();
            // Keep only what was expected: serde quotes the wrong value, and this message goes to DSH's log.
            let expected = cause.rfind("expected ").filter(|_| cause.starts_with("invalid "));
            (error.path().to_string(), cause[expected.unwrap_or(0)..].to_owned())
        })?;
        let ids: Vec<_> = config.acp_agents.iter().map(|agent| &agent.id.0).collect();
        match (0..ids.len()).find(|at| ids[..*at].contains(&ids[*at])) {
            Some(at) => Err((format!("acpAgents[{at}].id"), "an earlier agent has it".into())),
            None => Ok(Self { written, ..config }),
        }
    }

    pub fn invalid(key: impl std::fmt::Display, cause: &str) -> Error {
        let message =
            format!("Gangway's `{key}` is invalid: {cause}. Correct it in the profile's cordis.patch.yml.");
        Error::new("INVALID_CONFIG", message)
    }

    pub fn launch_of(&self, agent: &gangway_agent::AgentInfo) -> Launch {
        self.agents.get(agent.source).cloned().unwrap_or_default()
    }

    pub fn is_text_only(&self) -> bool {
        self.claude_backend == Backend::Cli
    }

    pub fn require_claude_imports(&self) -> Result<()> {
        if self.is_text_only() { Err(gangway_claude::imports_need_protocol().into()) } else { Ok(()) }
    }

    pub fn ignored_variables(&self) -> Vec<String> {
        self.redact_ignore.iter().map(|name| name.0.clone()).collect()
    }

    /// The secrets among the variables that agents are started with.
    pub fn secrets(&self) -> Secrets {
        let launches = self.agents.values().map(|it| &it.env).chain(self.acp_agents.iter().map(|it| &it.env));
        let mut secrets = Secrets::new(self.ignored_variables());
        secrets.learn(launches.flat_map(Clone::clone));
        secrets
    }
}

/// How a built-in agent is started.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Launch {
    pub command: Option<Text>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AcpAgent {
    pub id: Identifier,
    pub name: Text,
    pub command: Text,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub modes: gangway_acp::Modes,
}

/// A configured agent's id. Its characters are restricted because it goes into mode ids, keys and a folder name.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Identifier(pub String);

impl TryFrom<String> for Identifier {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        match (1..=40).contains(&id.len())
            && id.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
        {
            true => Ok(Self(id)),
            false => Err("it must be 1 to 40 lowercase letters, digits, hyphens or underscores"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Auto,
    Sdk,
    Cli,
}

/// Which sessions are updated automatically when their source gains turns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Follow {
    Off,
    /// Sessions follow their linked threads.
    Linked,
    /// Sessions also follow the conversations that they were imported from.
    All,
}

/// Which new conversations are imported automatically.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AutoImport {
    Off,
    /// Those whose folder is a Workspace.
    Workspaces,
    All,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SettingSource {
    User,
    Project,
    Local,
}

impl SettingSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
            Self::Local => "local",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Plugin {
    r#type: PluginType,
    pub path: Text,
    #[serde(default)]
    pub skip_mcp_discovery: bool,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum PluginType {
    Local,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub struct AtLeast<const MIN: u64>(pub u64);

impl<const MIN: u64> TryFrom<u64> for AtLeast<MIN> {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, Self::Error> {
        if number < MIN { Err(format!("it must be at least {MIN}")) } else { Ok(Self(number)) }
    }
}

/// A string that is not blank.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Text(pub String);

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("it must not be empty") } else { Ok(Self(text)) }
    }
}

/// An argument for `claude` that leaves the protocol and the choice of session alone.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Argument(pub String);

impl TryFrom<String> for Argument {
    type Error = String;

    fn try_from(argument: String) -> Result<Self, Self::Error> {
        const RESERVED: &str = "-r --resume -c --continue --session-id --fork-session --input-format \
                                --output-format --permission-prompt-tool --no-session-persistence";
        match RESERVED.split(' ').find(|flag| argument.split('=').next() == Some(flag)) {
            Some(flag) => Err(format!("Gangway decides {flag} itself")),
            None => Ok(Self(argument)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_invalid_value_is_refused_by_its_key() {
        let plugin = |plugin| json!({ "claudePlugins": [{ "type": "local", "path": "a" }, plugin] });
        let acp = |id: &str, modes| json!({ "id": id, "name": "Acme", "command": "acme", "modes": modes });
        for (config, expected) in [
            (json!({ "acpAgents": [acp("../a", json!({}))] }), "`acpAgents[0].id`"),
            (json!({ "acpAgents": [acp("a", json!({})), acp("a", json!({}))] }), "`acpAgents[1].id`"),
            (
                json!({ "acpAgents": [acp("a", json!({ "readonly": "ask" }))] }),
                "expected one of `plan`, `read-only`",
            ),
            (
                json!({ "agents": { "codex": { "env": { "KEY": 1234 } } } }),
                "`agents.codex.env.KEY` is invalid: expected",
            ),
            (plugin(json!({ "type": "git", "path": "b" })), "`claudePlugins[1].type`"),
            (plugin(json!({ "type": "local", "path": " " })), "`claudePlugins[1].path`"),
            (
                plugin(json!({ "type": "local", "path": "b", "skipMcpDiscovery": "yes" })),
                ".skipMcpDiscovery`",
            ),
            (plugin(json!({ "type": "local", "path": "b", "name": "c" })), "unknown field `name`"),
            (json!({ "claudeBackend": "api" }), "`claudeBackend`"),
            (json!({ "claudeArgs": ["--resume=x"] }), "`claudeArgs[0]` is invalid: Gangway decides --resume"),
            (json!({ "claudeArgs": "--key=hunter2" }), "`claudeArgs` is invalid: expected a sequence."),
            (json!({ "claudeRequestTimeoutMs": 0 }), "`claudeRequestTimeoutMs`"),
            (json!({ "claudeSettingSources": ["policy"] }), "`claudeSettingSources[0]`"),
            (json!({ "follow": true }), "`follow`"),
            (json!({ "autoImport": "some" }), "`autoImport`"),
            (json!({ "claudeMaxIdle": -1 }), "`claudeMaxIdle`"),
            (json!({ "pollIntervalMs": 59_999 }), "`pollIntervalMs` is invalid: it must be at least 60000"),
            (json!({ "maxCandidates": 0 }), "`maxCandidates`"),
        ] {
            let message = Config::parse(config).err().unwrap().message;
            assert!(message.contains(expected), "{message}");
        }
    }
}
