//! `gangway install` and `gangway uninstall`

use super::terminal;
use crate::error::Result;
use crate::install::{self, DshCommand, Profile};
use crate::paths;
use crate::shown::plain;

#[derive(clap::Args)]
pub struct Args {
    /// The DSH profile, under $DSH_HOME/profiles
    #[arg(long, default_value = "web")]
    profile: String,
}

pub fn install(args: &Args) -> Result<()> {
    let home = paths::dsh_home()?;
    let profile = Profile::new(&home, &args.profile)?;
    let dsh = DshCommand::find(&home)?;
    profile.install(&dsh)?;

    let (name, version) = (profile.name(), env!("CARGO_PKG_VERSION"));
    let start = if name == "web" { "dsh web".into() } else { format!("dsh --profile {name}") };
    let mut text = format!(
        "Gangway {version} is installed in {}.\nStart or restart DSH: {start}\n",
        profile.folder().display()
    );
    if let Some(overlay) = install::write_overlay(&home, &dsh)? {
        let overlay = shlex::try_quote(&overlay.to_string_lossy()).unwrap_or_default().into_owned();
        text += &format!(
            "\nIf your DSH comes from PyPI, its Web UI needs an overlay to load:\n  {start} --patch {overlay}\n"
        );
    }
    terminal::print(|out| write!(out, "{}", plain(&text)))?;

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

pub fn uninstall(args: &Args) -> Result<()> {
    let profile = Profile::new(&paths::dsh_home()?, &args.profile)?;
    let folder = plain(&profile.folder().display().to_string());
    let text = match profile.uninstall()? {
        true => format!("Gangway is removed from {folder}. Every session stays. Restart DSH."),
        false => format!("Gangway is not installed in {folder}."),
    };
    terminal::print(|out| writeln!(out, "{text}"))
}
