//! The user's `dsh`, once it is known to be a supported release.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use gangway_dsh::Home;
use semver::{Version, VersionReq};

use super::supported_dsh;
use crate::error::{Error, Result};

const HOW_TO_GET: &str = "pipx install --force deepseek-harness-runtime-bin==0.2.1rc2";

pub struct DshCommand {
    program: PathBuf,
    home: Home,
    version: Version,
}

impl DshCommand {
    pub fn find(home: &Home) -> Result<Self> {
        let missing = |_| {
            Error::new(
                "DSH_NOT_FOUND",
                format!("`dsh` is not on PATH. Install DSH, for example: {HOW_TO_GET}"),
            )
        };
        let program = which::which("dsh").map_err(missing)?;
        let mut dsh = Self { program, home: home.clone(), version: Version::new(0, 0, 0) };
        let printed = dsh.output(["--version"])?;
        let version = printed.split_whitespace().find_map(|word| word.trim_start_matches('v').parse().ok());
        dsh.version = version.filter(is_supported).ok_or_else(|| {
            let (found, range) = (printed.trim(), supported_dsh());
            let message = format!(
                "DSH {found} is not supported; Gangway needs {range}. Install one, for example: {HOW_TO_GET}"
            );
            Error::new("DSH_UNSUPPORTED", message)
        })?;
        Ok(dsh)
    }

    pub fn version(&self) -> &Version {
        &self.version
    }

    /// The profile's rows as YAML. As a side effect, DSH creates a missing profile if it has a template of that name.
    pub fn dump_config(&self, profile: &str) -> Result<String> {
        self.output(["--profile", profile, "--dump-config"])
    }

    /// Creates a profile with a custom name from DSH's `web` template.
    pub fn create_profile(&self, profile: &str) -> Result<()> {
        self.output(["--profile", profile, "--from-default-profile", "web", "--dump-config"]).map(drop)
    }

    /// Whether a plain `dsh` works in the person's shell. The launcher from PyPI refuses to run without `DSH_HOME`.
    pub fn runs_as_typed(&self) -> bool {
        let mut command = Command::new(&self.program);
        std::env::var_os("DSH_HOME").is_some_and(|home| !home.is_empty())
            || command.arg("--version").stdin(Stdio::null()).output().is_ok_and(|it| it.status.success())
    }

    pub fn with<const N: usize>(&self, arguments: [&str; N]) -> Command {
        let mut command = Command::new(&self.program);
        // The PyPI launcher refuses to fall back to ~/.dsh.
        command.args(arguments).env("DSH_HOME", self.home.path());
        command
    }

    fn output<const N: usize>(&self, arguments: [&str; N]) -> Result<String> {
        let failed = |cause: &str| {
            let command = arguments.join(" ");
            Error::new(
                "DSH_FAILED",
                format!("`dsh {command}` failed. Fix that, then try again. It said: {cause}"),
            )
        };
        let output =
            self.with(arguments).stdin(Stdio::null()).output().map_err(|cause| failed(&cause.to_string()))?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(failed(String::from_utf8_lossy(&output.stderr).trim())),
        }
    }
}

/// Like DSH's own version check, this accepts the pre-releases of a supported release.
fn is_supported(version: &Version) -> bool {
    let Ok(range) = VersionReq::parse(&supported_dsh().replace(' ', ", ")) else { return false };
    let release = Version::new(version.major, version.minor, version.patch);
    let is_lower_bound = range.comparators.first().is_some_and(|it| {
        (it.major, it.minor, it.patch) == (release.major, Some(release.minor), Some(release.patch))
    });
    range.matches(if is_lower_bound { version } else { &release })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_tested_series_is_supported() {
        let supported = |version: &str| super::is_supported(&version.parse().unwrap());
        assert!(["0.2.1-rc.2", "0.2.1", "0.2.4-rc.1"].into_iter().all(supported));
        assert!(!["0.1.9", "0.2.0", "0.2.1-rc.1", "0.3.0-rc.1", "1.0.0"].into_iter().any(supported));
    }
}
