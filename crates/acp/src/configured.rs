//! An agent added in the configuration, about which Gangway knows only that it speaks the protocol.

use std::sync::Arc;

use gangway_agent::{Access, AgentInfo, Driver, Forking, Policy};
use gangway_driver_kit::{Fault, Program, Setup, Vendor};
use serde::{Deserialize, Serialize};

use crate::driver::Acp;
use crate::flavor::Flavor;

/// The prefix of each configured agent's id, which names both its mode in DSH and the agent in stored state.
pub const ID_PREFIX: &str = "acp-";

const VENDOR: Vendor = Vendor {
    tested: None,
    install: "Install it, or correct its `command` in `acpAgents`.",
    sign_in: "Sign in with its own command, in a terminal.",
    resume: None,
    homes: &[],
};

/// The agent's own mode for each of the host's permission levels. Only these modes hold a configured agent to a level.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Modes {
    plan: Option<String>,
    read_only: Option<String>,
    workspace_write: Option<String>,
    danger_full_access: Option<String>,
}

/// Makes the driver for a configured agent. Call it once for each agent, because it leaks the agent's [`AgentInfo`].
pub fn configured(id: &str, name: &str, modes: Modes, setup: Setup) -> Arc<dyn Driver> {
    let id = &*format!("{ID_PREFIX}{id}").leak();
    let info = Box::leak(Box::new(AgentInfo {
        id,
        source: id,
        name: name.to_owned().leak(),
        description: "An agent from your configuration, run through the Agent Client Protocol.",
        code_prefix: "ACP",
        forking: Forking::Never,
        resumes_anywhere: false,
    }));
    Acp::driver(Program { info, vendor: &VENDOR, setup }, move || modes.clone())
}

impl Flavor for Modes {
    fn modes(&self, policy: Policy, usual: Option<&str>) -> Result<Vec<String>, Fault> {
        let (mode, key) = match policy.access {
            _ if policy.plan => (self.plan.as_ref().or(self.read_only.as_ref()), "plan"),
            Access::ReadOnly => (self.read_only.as_ref(), "read-only"),
            Access::Workspace => (self.workspace_write.as_ref(), "workspace-write"),
            Access::Full => {
                let mode = self.danger_full_access.as_deref().or(usual);
                return Ok(Vec::from_iter(mode.map(String::from)));
            }
        };
        let unmapped = || Fault::Unguarded(policy, format!("its `modes` in `acpAgents` has no `{key}`"));
        Ok(vec![mode.ok_or_else(unmapped)?.clone()])
    }
}
