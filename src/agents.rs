//! The agents that can answer in DSH, each made from its part of the configuration.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_agent::{Driver, IdleLimits};
use gangway_claude::Claude;
use gangway_stores::Environment;

use crate::config::Config;
use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Agents(Vec<Arc<dyn Driver>>);

impl Agents {
    /// `neutral_folder` is where an agent runs when it holds no conversation.
    pub fn new(config: &Config, neutral_folder: PathBuf) -> Result<Self> {
        Ok(Self(vec![Arc::new(claude(config, neutral_folder)?)]))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Driver>> {
        self.0.iter()
    }

    /// By the id of its mode and provider.
    pub fn get(&self, id: &str) -> Result<&Arc<dyn Driver>> {
        self.iter().find(|driver| driver.info().id == id).ok_or_else(|| unknown(id))
    }

    /// By its name in keys and stored state.
    pub fn of_source(&self, source: &str) -> Result<&Arc<dyn Driver>> {
        self.iter().find(|driver| driver.info().source == source).ok_or_else(|| unknown(source))
    }
}

fn unknown(name: &str) -> Error {
    Error::new("INVALID_AGENT", format!("Gangway does not run an agent `{name}`. Update Gangway."))
}

fn claude(config: &Config, neutral_folder: PathBuf) -> Result<Claude> {
    let plugin = |it: &crate::config::Plugin| gangway_claude::Plugin {
        path: it.path.0.clone(),
        loads_mcp_servers: !it.skip_mcp_discovery,
    };
    let sources = config.claude_setting_sources.as_ref();
    Ok(Claude::new(gangway_claude::Options {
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
        // Read now, since an upgrade replaces the file under a running engine.
        executable: std::env::current_exe().map_err(Error::internal)?,
        neutral_folder,
    }))
}
