//! `gangway doctor`

use std::process::ExitCode;

use serde_json::json;

use super::one_shot::OneShot;
use super::terminal;
use crate::agents::Agents;
use crate::config::Config;
use crate::doctor::{self, Checks, Level};
use crate::error::Result;
use crate::install::{DshCommand, Profile};
use crate::library::Library;
use crate::paths;
use crate::shown::{plain, words};

#[derive(clap::Args)]
pub struct Args {
    /// The DSH profile to check
    #[arg(long, default_value = "web")]
    profile: String,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let home = paths::dsh_home()?;
    let (profile, mut checks) = (Profile::new(&home, &args.profile)?, Checks::of_executable());
    let config = installation(&mut checks, &profile).await;
    // An agent may record each folder that it runs in, so always use the same one.
    let folder = Some(paths::data_folder(&home)).filter(|it| it.is_dir()).unwrap_or_else(std::env::temp_dir);
    match Agents::new(&config, &folder, &[]) {
        Ok(agents) => checks.add_agents(doctor::check_agents(&agents).await),
        Err(error) => checks.add("configuration", Level::Error, error.message),
    }
    match Library::open_to_look(home) {
        Ok(library) => {
            library.redact(config.secrets());
            checks.add_library(&library);
        }
        Err(error) => checks.add("state", Level::Error, error.message),
    }
    checks.add_secrets(&config);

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

/// Returns the profile's configuration, or the default where that cannot be read.
async fn installation(checks: &mut Checks, profile: &Profile) -> Config {
    let dsh = DshCommand::find(profile.home());
    match &dsh {
        Ok(dsh) => checks.add("dsh", Level::Ok, dsh.version().to_string()),
        Err(_) if profile.is_desktop() => {}
        Err(error) => checks.add("dsh", Level::Error, &error.message),
    }
    let (install, place) = (format!("Run `gangway install --profile {}`.", profile.name()), profile.folder());
    let Some(version) = profile.plugin_version() else {
        let fix = profile.where_else_installed().unwrap_or(install);
        checks.add("plugin", Level::Error, format!("It is not installed in {}. {fix}", place.display()));
        return Config::default();
    };
    checks.add_plugin(profile, &version, &install);
    // Only Desktop can evaluate its own profile, and its settings page shows these checks.
    if dsh.is_err() || profile.is_desktop() {
        return Config::default();
    }
    let config = OneShot::read_config(profile).await.map_err(|error| match error.code.as_str() {
        "INVALID_CONFIG" => error.message,
        // DSH's own error may quote secrets from the profile, so it is not shown.
        _ => "DSH cannot load the profile. Run `dsh web` to see why.".into(),
    });
    config.unwrap_or_else(|message| {
        checks.add("configuration", Level::Error, message);
        Config::default()
    })
}
