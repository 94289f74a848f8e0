//! The agents that can answer in DSH, each made from its part of the configuration.

mod name;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gangway_agent::{AgentInfo, Driver, IdleLimits};
use gangway_claude::Claude;
use gangway_driver_kit::{Kind, Setup};
use gangway_stores::Environment;

use crate::config::{Config, Launch};
use crate::error::{Error, Result};
pub use name::{Agent, With, mode_of, resumes_anywhere, source_of};

/// The built-in agents, except Claude Code, which has configuration keys of its own.
const KINDS: &[Kind] = &[gangway_codex::KIND, gangway_acp::GEMINI, gangway_acp::OPENCODE, gangway_pi::KIND];

#[derive(Clone)]
pub struct Agents(Vec<Arc<dyn Driver>>);

impl Agents {
    /// `folder` is Gangway's data folder. An agent in `used` that is no longer configured keeps a driver without a
    /// command, since DSH cannot open a session whose mode is unknown.
    pub fn new(config: &Config, folder: &Path, used: &[String]) -> Result<Self> {
        check_names(config)?;
        // Read now, since an upgrade replaces the file under a running engine.
        let executable = std::env::current_exe().map_err(Error::internal)?;
        let setup = |command: &str, launch: &Launch| Setup {
            command: launch.command.as_ref().map_or(command, |it| &it.0).into(),
            arguments: launch.args.clone(),
            variables: launch.env.clone().into_iter().collect(),
            public_variables: config.ignored_variables(),
            idle_limits: IdleLimits {
                time: Duration::from_millis(config.agent_idle_ms),
                count: config.agent_max_idle,
            },
            executable: executable.clone(),
            folder: folder.into(),
        };
        let mut drivers: Vec<Arc<dyn Driver>> =
            vec![Arc::new(claude(config, executable.clone(), folder.into()))];
        drivers.extend(
            KINDS.iter().map(|kind| (kind.driver)(setup(kind.info.source, &config.launch_of(kind.info)))),
        );
        for agent in &config.acp_agents {
            let launch = Launch { command: None, args: agent.args.clone(), env: agent.env.clone() };
            let setup = setup(&agent.command.0, &launch);
            drivers.push(gangway_acp::configured(&agent.id.0, &agent.name.0, agent.modes.clone(), setup));
        }
        for id in used.iter().filter_map(|source| source.strip_prefix(gangway_acp::ID_PREFIX)) {
            if config.acp_agents.iter().all(|agent| agent.id.0 != id) {
                drivers.push(gangway_acp::configured(
                    id,
                    id,
                    Default::default(),
                    setup("", &Launch::default()),
                ));
            }
        }
        Ok(Self(drivers))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Driver>> {
        self.0.iter()
    }

    /// Finds a driver by the id of its DSH mode and provider.
    pub fn get(&self, id: &str) -> Result<&Arc<dyn Driver>> {
        self.iter().find(|driver| driver.info().id == id).ok_or_else(|| unknown(id))
    }

    /// Finds a driver by its source name, as used in keys and in `state.db`.
    pub fn of_source(&self, source: &str) -> Result<&Arc<dyn Driver>> {
        self.iter().find(|driver| driver.info().source == source).ok_or_else(|| unknown(source))
    }
}

/// Fails unless this agent can start a new thread from a session's history. Blocks.
pub fn require_for_history(config: &Config, agent: &'static AgentInfo) -> Result<()> {
    let launch = config.launch_of(agent);
    let command = launch.command.as_ref().map_or(agent.source, |it| &it.0);
    if Agent::Live(agent) == Agent::CLAUDE {
        config.require_claude_imports()
    } else if Agent::named(agent.source).is_some() && which::which(command).is_err() {
        Err(not_installed(agent))
    } else {
        Ok(())
    }
}

pub fn not_installed(agent: &AgentInfo) -> Error {
    agent
        .failure(
            "NOT_FOUND",
            format!("{} is not installed. `gangway doctor` says how to get it.", agent.name),
        )
        .into()
}

fn check_names(config: &Config) -> Result<()> {
    let known: Vec<_> = KINDS.iter().map(|kind| kind.info.source).collect();
    match config.agents.keys().find(|name| !known.contains(&name.as_str())) {
        Some(name) => {
            Err(Config::invalid(format!("agents.{name}"), &format!("expected one of {}", known.join(", "))))
        }
        None => Ok(()),
    }
}

fn unknown(name: &str) -> Error {
    Error::new("INVALID_AGENT", format!("Gangway does not run an agent `{name}`. Update Gangway."))
}

fn claude(config: &Config, executable: PathBuf, neutral_folder: PathBuf) -> Claude {
    let plugin = |it: &crate::config::Plugin| gangway_claude::Plugin {
        path: it.path.0.clone(),
        loads_mcp_servers: !it.skip_mcp_discovery,
    };
    let sources = config.claude_setting_sources.as_ref();
    Claude::new(gangway_claude::Options {
        program: config.claude_code_executable_path.as_ref().unwrap_or(&config.claude_command).0.clone(),
        arguments: config.claude_args.iter().map(|argument| argument.0.clone()).collect(),
        plugins: config.claude_plugins.iter().map(plugin).collect(),
        setting_sources: sources.map(|sources| sources.iter().map(|source| source.name().into()).collect()),
        is_text_only: config.is_text_only(),
        patience: Duration::from_millis(config.claude_request_timeout_ms.get()),
        idle_limits: IdleLimits {
            time: Duration::from_millis(config.claude_idle_ms),
            count: config.claude_max_idle,
        },
        environment: Environment::current(),
        public_variables: config.ignored_variables(),
        executable,
        neutral_folder,
    })
}
