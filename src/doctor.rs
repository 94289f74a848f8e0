//! The checks of `gangway doctor` and of the settings page. They hold no title, message or secret,
//! so they can go into a bug report.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::Arc;

use gangway_agent::Driver;
use gangway_stores::Environment;
use serde::Serialize;
use ts_rs::TS;

use crate::agents::Agents;
use crate::config::Config;
use crate::error::Result;
use crate::install::Profile;
use crate::library::Library;
use crate::state::State;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(rename = "CheckLevel")]
pub enum Level {
    Ok,
    /// Part of Gangway cannot be used, or something waits for the person.
    Warning,
    Error,
}

#[derive(Serialize, TS)]
pub struct Check {
    pub name: String,
    pub status: Level,
    /// What was found and, unless all is well, the fix.
    pub message: String,
}

pub struct Checks(pub Vec<Check>);

pub type AgentChecks = Vec<(Arc<dyn Driver>, Vec<gangway_agent::Check>)>;

/// Checks the agents concurrently, since each check has to start its agent.
pub async fn check_agents(agents: &Agents) -> AgentChecks {
    let check = |driver: &Arc<dyn Driver>| {
        let driver = driver.clone();
        tokio::spawn(async move { driver.checks().await })
    };
    let (running, mut results) = (agents.iter().map(check).collect::<Vec<_>>(), Vec::new());
    for (driver, checks) in agents.iter().zip(running) {
        results.push((driver.clone(), checks.await.unwrap_or_default()));
    }
    results
}

impl Checks {
    /// Reports this executable's version, and warns of any other version on `PATH`. Blocks.
    pub fn of_executable() -> Self {
        let mut checks = Self(Vec::new());
        checks.add(
            "gangway",
            Level::Ok,
            format!("{VERSION} on {} {}", std::env::consts::OS, std::env::consts::ARCH),
        );
        let on_path: BTreeSet<_> = which::which_all("gangway").into_iter().flatten().collect();
        for path in on_path {
            let printed =
                Command::new(&path).arg("--version").stdin(Stdio::null()).output().map(|it| it.stdout);
            let printed = String::from_utf8_lossy(printed.as_deref().unwrap_or_default()).into_owned();
            if let Some(other) = printed.trim().strip_prefix("gangway ").filter(|other| *other != VERSION) {
                let message = format!(
                    "{} is version {other}, and this is {VERSION}. Remove the older one, and run `gangway install` with the newer.",
                    path.display()
                );
                checks.add("gangway", Level::Warning, message);
            }
        }
        checks
    }

    pub fn add(&mut self, name: &str, status: Level, message: impl Into<String>) {
        self.0.push(Check { name: name.into(), status, message: message.into() });
    }

    /// Checks a profile that has `version` of the plugin. `fix` says what to do if that is not this executable's.
    pub fn add_plugin(&mut self, profile: &Profile, version: &str, fix: &str) {
        match version == VERSION {
            true => self.add("plugin", Level::Ok, format!("{version} in {}", profile.folder().display())),
            false => self.add(
                "plugin",
                Level::Warning,
                format!("{version} differs from this executable's {VERSION}. {fix}"),
            ),
        }
        for other in profile.clashing_plugins().unwrap_or_default() {
            let fix = format!("dsh plugin --profile {} remove {other}", profile.name());
            self.add("plugin", Level::Error, format!("{other} serves the same routes. Run `{fix}`."));
        }
    }

    pub fn add_agents(&mut self, agents: AgentChecks) {
        for check in agents.into_iter().flat_map(|(_, checks)| checks) {
            self.add(&check.name, if check.is_ok { Level::Ok } else { Level::Warning }, check.message);
        }
    }

    /// Checks the stores and `state.db`, then redacts every check added so far.
    pub fn add_library(&mut self, library: &Library) {
        self.add_stores(library);
        if let Err(error) = self.add_state(library) {
            self.add("state", Level::Error, error.message);
        }
        for check in &mut self.0 {
            check.message = library.redacted(&check.message);
        }
    }

    /// Call this after [`Self::add_library`], which redacts. A placeholder in one of these fixed sentences would reveal
    /// which word is the secret.
    pub fn add_secrets(&mut self, config: &Config) {
        let mut secrets = config.secrets();
        secrets.learn(Environment::current().variables());
        let message = match Vec::from_iter(secrets.variables().iter().map(String::as_str))[..] {
            [] => "No variable counts as secret.".into(),
            ref names => format!("These variables count as secret: {}", names.join(", ")),
        };
        self.add("secrets", Level::Ok, message);
        for name in secrets.word_variables() {
            let message = format!(
                "The value of {name} looks like an ordinary word, and is replaced wherever it stands in tool output \
                 and imports. If it is no secret, add {name} to `redactIgnore`."
            );
            self.add("secrets", Level::Warning, message);
        }
    }

    fn add_stores(&mut self, library: &Library) {
        library.cache();
        for store in library.stores.iter() {
            let (name, listing) = (format!("{} store", store.id), store.list());
            let hidden = listing.conversations.iter().filter(|it| it.hidden.is_some()).count();
            let roots =
                store.roots().iter().map(|root| root.display().to_string()).collect::<Vec<_>>().join(", ");
            self.add(
                &name,
                Level::Ok,
                format!("{} listed, {hidden} hidden, in {roots}", listing.conversations.len() - hidden),
            );
            for problem in listing.problems {
                self.add(&name, Level::Warning, problem);
            }
        }
    }

    fn add_state(&mut self, library: &Library) -> Result<()> {
        for file in State::damaged_files(&library.home) {
            let message =
                format!("A damaged state.db was rebuilt from the logs. You may delete {}.", file.display());
            self.add("state", Level::Warning, message);
        }
        for import in library.state.uncommitted_imports()? {
            let (key, agent) = (&import.key, import.agent.name());
            let message = if !import.has_whole_log() {
                format!("{key} is unfinished. Run `gangway import {key} --with {agent}`.")
            } else if library.home.log(&import.session_id).is_some() {
                format!("{key} is not in its Workspace yet. Start DSH Web, with {} in place.", import.cwd)
            } else {
                continue;
            };
            self.add("import", Level::Warning, message);
        }
        for update in library.state.updates()?.iter().filter(|update| !update.is_written) {
            self.add(
                "import",
                Level::Warning,
                format!("{} has new turns that wait for DSH Web to add them.", update.key),
            );
        }
        for link in library.stranded_links()? {
            let (key, session) = (link.key(), link.session_id);
            let message = format!(
                "The Claude session of {session} is gone. Its next prompt offers to continue from DSH's history, as does \
                 `gangway import {key} --with claude`, or `--with dsh`."
            );
            self.add("link", Level::Ok, message);
        }
        Ok(())
    }
}
