//! `gangway install` and `gangway uninstall`

use std::path::Path;

use super::terminal;
use crate::error::{Error, Result};
use crate::install::{self, DshCommand, Profile};
use crate::paths;

#[derive(clap::Args)]
pub struct Args {
    /// The DSH profile, under $DSH_HOME/profiles; `desktop` is that of DSH Desktop
    #[arg(long, default_value = "web")]
    profile: String,
}

pub fn install(args: &Args) -> Result<()> {
    let home = paths::dsh_home()?;
    let profile = Profile::new(&home, &args.profile)?;
    // Desktop brings a DSH of its own.
    let dsh = (!profile.is_desktop()).then(|| DshCommand::find(&home)).transpose().map_err(|error| {
        let others = other_profiles(&profile).map(|others| format!("\n\n{others}")).unwrap_or_default();
        Error { message: error.message + &others, ..error }
    })?;
    if let Some(dsh) = &dsh {
        profile.create(dsh)?;
    }
    let verb = if profile.has_plugin() { "Updated" } else { "Installed" };
    profile.install()?;
    install::write_overlay(&home)?;

    let (name, version) = (profile.name(), env!("CARGO_PKG_VERSION"));
    let sections = [
        Some(format!(
            "{verb} the plugin and the executable of Gangway {version} in {}.\nYour cordis.patch.yml is unchanged.",
            profile.folder().display()
        )),
        Some(dsh.map_or("Restart DSH Desktop.".into(), |dsh| how_to_start(&profile, &dsh))),
        which::which("gangway").is_err().then(|| how_to_reach(&profile)),
        other_profiles(&profile),
    ];
    let text = sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    terminal::print_line(&text)?;

    for other in profile.clashing_plugins()? {
        terminal::note(&format!(
            "\nwarning: {other} is installed too. It serves the same routes, so only one of the two can load.\n  \
             1. dsh plugin --profile {name} remove {other}\n  \
             2. In {}, move its settings to the row `gangway`; the keys are the same.\n  \
             3. Restart DSH.",
            profile.folder().join("cordis.patch.yml").display(),
        ));
    }
    Ok(())
}

fn how_to_start(profile: &Profile, dsh: &DshCommand) -> String {
    let home = (!dsh.runs_as_typed()).then(|| format!("DSH_HOME={} ", quoted(profile.home().path())));
    let choice =
        if profile.name() == "web" { "web".into() } else { format!("--profile {}", quoted(profile.name())) };
    format!("Start or restart DSH:\n  {}dsh {choice}", home.unwrap_or_default())
}

fn how_to_reach(profile: &Profile) -> String {
    match cfg!(windows) {
        true => format!(
            "To run `gangway` from anywhere, add this folder to PATH:\n  {}",
            profile.bin_folder().display()
        ),
        false => format!(
            "To run `gangway` from anywhere, add this to your shell's startup file:\n  export PATH={}:\"$PATH\"",
            quoted(profile.bin_folder())
        ),
    }
}

fn other_profiles(profile: &Profile) -> Option<String> {
    let line = |other: &Profile| {
        let label = if other.is_desktop() { "desktop (DSH Desktop)" } else { other.name() };
        let command = format!("gangway install --profile {}", quoted(other.name()));
        match other.plugin_version() {
            _ if other.is_headless() => format!("\n  {label}: has no Web UI, so it needs no plugin"),
            Some(version) => format!("\n  {label}, which has Gangway {version}: {command}"),
            None => format!("\n  {label}: {command}"),
        }
    };
    let lines: String = profile.siblings().iter().map(line).collect();
    (!lines.is_empty()).then(|| format!("Other profiles:{lines}"))
}

fn quoted(word: impl AsRef<Path>) -> String {
    shlex::try_quote(&word.as_ref().to_string_lossy()).unwrap_or_default().into_owned()
}

pub fn uninstall(args: &Args) -> Result<()> {
    let profile = Profile::new(&paths::dsh_home()?, &args.profile)?;
    let folder = profile.folder().display().to_string();
    let text = match profile.uninstall()? {
        true => format!("Gangway is removed from {folder}. Every session stays. Restart DSH."),
        false => format!(
            "Gangway is not installed in {folder}. {}",
            profile.where_else_installed().unwrap_or_default()
        ),
    };
    terminal::print_line(text.trim_end())
}
