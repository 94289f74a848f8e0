//! The settings page, and the hint on the first start.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::http::Response;
use crate::doctor::{self, Check, Checks, Level};
use crate::error::{Error, Result};
use crate::install::Profile;
use crate::library::{Filter, Library, Status};
use crate::paths;
use crate::runtime::blocking;
use crate::services::Services;
use crate::settings::{self, Changes, Setting};
use crate::wire::host::DescribeDsh;

/// A file in Gangway's data folder. It exists once the first-start hint has been shown.
const WELCOMED: &str = "welcomed";

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct EmptyBody {}

#[derive(Serialize, TS)]
pub struct SettingsReply {
    settings: Vec<Setting>,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SaveBody {
    #[ts(type = "Record<string, unknown>")]
    changes: Changes,
    /// The person has agreed that saving ends the running work.
    interrupt: Option<bool>,
}

#[derive(Default, Serialize, TS)]
pub struct SaveReply {
    saved: bool,
    /// What is wrong with each invalid change, by its key.
    problems: BTreeMap<String, String>,
    /// How many sessions and imports are running, which saving would end.
    running: usize,
}

#[derive(Serialize, TS)]
pub struct HealthReply {
    agents: Vec<AgentHealth>,
    checks: Vec<Check>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct AgentHealth {
    title: &'static str,
    is_installed: bool,
    version: Option<String>,
    /// Null if unknown.
    is_signed_in: Option<bool>,
    /// The first failed check, with its fix.
    problem: Option<Error>,
}

#[derive(Default, Serialize, TS)]
pub struct WelcomeReply {
    conversations: usize,
    agents: usize,
}

impl Services {
    pub(super) fn list_settings(&self) -> SettingsReply {
        SettingsReply { settings: settings::list(&self.config) }
    }

    pub(super) async fn save_settings(&self, body: SaveBody, response: &Response) -> Result<()> {
        let (config, changes) = (self.config.clone(), body.changes.clone());
        let mut reply = SaveReply {
            problems: blocking(move || Ok(settings::problems(&config, &changes))).await?,
            ..SaveReply::default()
        };
        if reply.problems.is_empty() && body.interrupt != Some(true) {
            reply.running =
                self.live.release_all().await + usize::from(self.importer.activity().is_importing());
        }
        reply.saved = reply.problems.is_empty() && reply.running == 0;
        if reply.saved {
            response.reconfigure_first(body.changes);
        }
        response.json(&reply);
        Ok(())
    }

    pub(super) async fn health(&self) -> Result<HealthReply> {
        let (found, mut agents) = (doctor::check_agents(self.live.agents()).await, Vec::new());
        for (driver, checks) in &found {
            let (agent, is_installed) = (driver.info(), driver.is_installed().await);
            let problem = checks.iter().find(|check| !check.is_ok || !is_installed).map(|check| Error {
                code: check.code.clone().unwrap_or_else(|| agent.failure("NOT_FOUND", "").code),
                message: self.library.redacted(&check.message),
            });
            let is_signed_out = problem.as_ref().is_some_and(|it| it.code.ends_with("SIGNED_OUT"));
            // For a working agent, the first check reports its version, and the second whether it is signed in.
            let version = checks
                .first()
                .map(|it| it.message.clone())
                .filter(|it| it.parse::<semver::Version>().is_ok());
            let is_signed_in = checks
                .get(1)
                .filter(|it| !it.is_skipped)
                .map(|it| it.is_ok)
                .filter(|is_ok| *is_ok || is_signed_out);
            agents.push(AgentHealth { title: agent.name, is_installed, version, is_signed_in, problem });
        }
        let (config, dsh) = (self.config.clone(), self.host.call(DescribeDsh {}).await?);
        let check = move |library: &Library| {
            let mut checks = Checks::of_executable();
            checks.add("dsh", Level::Ok, dsh.version);
            if let Some(profile) = dsh.profile.and_then(|name| Profile::new(&library.home, &name).ok())
                && let Some(version) = profile.plugin_version()
            {
                checks.add_plugin(&profile, &version, "Restart DSH.");
            }
            checks.add_library(library);
            checks.add_secrets(&config);
            Ok(checks.0)
        };
        Ok(HealthReply { agents, checks: self.library.off_thread(check).await? })
    }

    /// Counts the importable conversations for the first-start hint. After it has found some once, it returns zeros.
    pub(super) async fn welcome(&self, _: EmptyBody) -> Result<WelcomeReply> {
        let count = |library: &Library| {
            let mark = paths::data_folder(&library.home).join(WELCOMED);
            if mark.exists() || !library.state.imports()?.is_empty() {
                return Ok(WelcomeReply::default());
            }
            let filter = Filter {
                sources: library.agents_sources(),
                statuses: vec![Status::Ready],
                ..Filter::default()
            };
            let rows = library.list(&filter)?.sessions;
            if !rows.is_empty() {
                std::fs::write(&mark, "").map_err(Error::file("write", &mark))?;
            }
            let agents: HashSet<_> = rows.iter().map(|row| row.source).collect();
            Ok(WelcomeReply { conversations: rows.len(), agents: agents.len() })
        };
        self.library.off_thread(count).await
    }
}
