//! `gangway doctor`. It prints no title, message or secret, so that its output can go into a bug report.

use std::process::ExitCode;

use gangway_dsh::Home;
use gangway_stores::Environment;
use gangway_transcript::Secrets;
use serde::Serialize;
use serde_json::json;

use super::one_shot::OneShot;
use super::terminal;
use crate::agents::Agents;
use crate::config::Config;
use crate::error::Result;
use crate::install::{DshCommand, Profile};
use crate::library::Library;
use crate::paths;
use crate::shown::{plain, words};
use crate::state::{Stage, State};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Args {
    /// The DSH profile to check
    #[arg(long, default_value = "web")]
    profile: String,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    /// Part of Gangway cannot be used, or something waits for the person.
    Warning,
    Error,
}

#[derive(Serialize)]
struct Check {
    name: String,
    status: Level,
    /// What was found and, unless all is well, the fix.
    message: String,
}

#[derive(Default)]
struct Checks(Vec<Check>);

pub async fn run(args: Args) -> Result<ExitCode> {
    let home = paths::dsh_home()?;
    let (profile, mut checks) = (Profile::new(&home, &args.profile)?, Checks::default());
    checks.add(
        "gangway",
        Level::Ok,
        format!("{VERSION} on {} {}", std::env::consts::OS, std::env::consts::ARCH),
    );
    let config = checks.installation(&profile).await;
    checks.agents(&home, &config).await;
    checks.library(home, &config);
    // After the messages are redacted: a placeholder in a known sentence would give its word away.
    checks.secrets(&config);

    let is_well = checks.0.iter().all(|check| check.status != Level::Error);
    match args.json {
        true => terminal::print_json(&json!({ "ok": is_well, "checks": checks.0 })),
        false => {
            let rows = checks.0.into_iter().map(|it| [it.name, words(it.status), plain(&it.message)]);
            terminal::print_table(["CHECK", "STATUS", "DETAIL"], rows.collect())
        }
    }?;
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Checks {
    fn add(&mut self, name: &str, status: Level, message: impl Into<String>) {
        self.0.push(Check { name: name.into(), status, message: message.into() });
    }

    /// Returns the profile's configuration, or the default where that cannot be read.
    async fn installation(&mut self, profile: &Profile) -> Config {
        let dsh = DshCommand::find(profile.home());
        match &dsh {
            Ok(dsh) => self.add("dsh", Level::Ok, dsh.version().to_string()),
            Err(error) => self.add("dsh", Level::Error, &error.message),
        }
        let (install, place) =
            (format!("Run `gangway install --profile {}`.", profile.name()), profile.folder());
        let Some(version) = profile.plugin_version() else {
            self.add(
                "plugin",
                Level::Error,
                format!("It is not installed in {}. {install}", place.display()),
            );
            return Config::default();
        };
        match version == VERSION {
            true => self.add("plugin", Level::Ok, format!("{version} in {}", place.display())),
            false => self.add(
                "plugin",
                Level::Warning,
                format!("{version} differs from this command's {VERSION}. {install}"),
            ),
        }
        for other in profile.clashing_plugins().unwrap_or_default() {
            let fix = format!("dsh plugin --profile {} remove {other}", profile.name());
            self.add("plugin", Level::Error, format!("{other} serves the same routes. Run `{fix}`."));
        }
        if dsh.is_err() {
            return Config::default();
        }
        let config = OneShot::read_config(profile).await.map_err(|error| match error.code.as_str() {
            "INVALID_CONFIG" => error.message,
            // DSH's own complaint may quote the profile.
            _ => "DSH cannot load the profile. Run `dsh web` to see why.".into(),
        });
        config.map_err(|message| self.add("configuration", Level::Error, message)).unwrap_or_default()
    }

    async fn agents(&mut self, home: &Home, config: &Config) {
        // An agent may note the folder in which it ran, so it is the same one each time.
        let folder =
            Some(paths::data_folder(home)).filter(|it| it.is_dir()).unwrap_or_else(std::env::temp_dir);
        let agents = match Agents::new(config, &folder, &[]) {
            Ok(agents) => agents,
            Err(error) => return self.add("configuration", Level::Error, error.message),
        };
        let checking =
            agents.iter().cloned().map(|driver| tokio::spawn(async move { driver.checks().await }));
        for checks in checking.collect::<Vec<_>>() {
            for check in checks.await.unwrap_or_default() {
                self.add(&check.name, if check.is_ok { Level::Ok } else { Level::Warning }, check.message);
            }
        }
    }

    fn library(&mut self, home: Home, config: &Config) {
        let checked = Library::open_to_look(home).and_then(|library| {
            library.redact_all_but(config.ignored_variables());
            self.stores(&library);
            self.state(&library)?;
            self.0.iter_mut().for_each(|check| check.message = library.redacted(&check.message));
            Ok(())
        });
        checked.unwrap_or_else(|error| self.add("state", Level::Error, error.message));
    }

    fn secrets(&mut self, config: &Config) {
        let launches =
            config.agents.values().map(|it| &it.env).chain(config.acp_agents.iter().map(|it| &it.env));
        let mut secrets = Secrets::new(config.ignored_variables());
        secrets.learn(Environment::current().variables().chain(launches.flat_map(Clone::clone)));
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

    fn stores(&mut self, library: &Library) {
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
            listing.problems.into_iter().for_each(|problem| self.add(&name, Level::Warning, problem));
        }
    }

    fn state(&mut self, library: &Library) -> Result<()> {
        for file in State::set_aside(&library.home) {
            let message =
                format!("A damaged state.db was rebuilt from the logs. You may delete {}.", file.display());
            self.add("state", Level::Warning, message);
        }
        for import in library.state.uncommitted_imports()? {
            let (key, agent) = (&import.key, import.agent.name());
            match import.stage < Stage::Hydrated {
                true => self.add(
                    "import",
                    Level::Warning,
                    format!("{key} is unfinished. Run `gangway import {key} --with {agent}`."),
                ),
                false if library.home.log(&import.session_id).is_none() => {}
                false => self.add(
                    "import",
                    Level::Warning,
                    format!(
                        "{key} is not in its Workspace yet. Start DSH Web, with {} in place.",
                        import.cwd
                    ),
                ),
            }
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
                "The Claude session of {session} is gone. Its next prompt offers to go on from DSH's history, as does \
                 `gangway import {key} --with claude`, or `--with dsh`."
            );
            self.add("link", Level::Ok, message);
        }
        Ok(())
    }
}
