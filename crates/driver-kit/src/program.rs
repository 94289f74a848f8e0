//! An agent's executable, as the person has installed and configured it.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use gangway_agent::{AgentInfo, Check, Driver, IdleLimits, TerminalCommand};
use gangway_transcript::{Redactor, Secrets};
use semver::Version;
use tokio::process::Command;

use crate::{Fault, blocking};

const COMPLAINT_CHARS: usize = 300;
pub const QUERY_PATIENCE: Duration = Duration::from_secs(30);

/// An agent that Gangway knows by name.
pub struct Kind {
    pub info: &'static AgentInfo,
    pub driver: fn(Setup) -> Arc<dyn Driver>,
}

/// Not `Debug`: the arguments and variables may hold secrets.
#[derive(Clone)]
pub struct Setup {
    /// A name on `PATH`, or a path.
    pub command: String,
    pub arguments: Vec<String>,
    /// Added to Gangway's own environment.
    pub variables: Vec<(String, String)>,
    /// Variables that are not secret, whatever their names.
    pub public_variables: Vec<String>,
    pub idle_limits: IdleLimits,
    /// Gangway's own executable, which also serves as a hook.
    pub executable: PathBuf,
    /// Gangway's own folder. An agent runs here when it holds no conversation.
    pub folder: PathBuf,
}

/// Facts from an agent's own documentation: how to install it, sign in and resume a thread.
pub struct Vendor {
    /// The release that the driver is tested against.
    pub tested: Option<&'static str>,
    /// How to install or update the agent, in whole sentences.
    pub install: &'static str,
    /// How to sign in, in whole sentences.
    pub sign_in: &'static str,
    /// The argument before a thread's id that resumes it in a terminal.
    pub resume: Option<&'static str>,
    /// The variables that move the agent's store.
    pub homes: &'static [&'static str],
}

pub struct Program {
    pub info: &'static AgentInfo,
    pub vendor: &'static Vendor,
    pub setup: Setup,
}

impl Program {
    pub async fn is_installed(&self) -> bool {
        let name = self.setup.command.clone();
        blocking(move || which::which(name).is_ok()).await
    }

    /// The command that starts the agent in `cwd`, with the person's own arguments and variables.
    pub async fn command(&self, cwd: &Path) -> Result<Command, Fault> {
        let (name, folder) = (self.setup.command.clone(), cwd.to_owned());
        let (program, has_folder) = blocking(move || (which::which(name), folder.is_dir())).await;
        let mut command = Command::new(program.map_err(|_| Fault::NotFound)?);
        if !has_folder {
            return Err(Fault::FolderGone(cwd.display().to_string()));
        }
        command.current_dir(cwd).args(&self.setup.arguments).envs(self.setup.variables.iter().cloned());
        Ok(command)
    }

    /// What one of the agent's own subcommands prints.
    pub async fn output(&self, arguments: &[&str]) -> Result<String, Fault> {
        let output =
            output_within(self.command(&self.setup.folder).await?.args(arguments), QUERY_PATIENCE).await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// As [`Self::output`], in a project's folder, and for a subcommand whose exit status counts.
    pub async fn run(
        &self,
        cwd: &Path,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
        patience: Duration,
    ) -> Result<String, Fault> {
        let output = output_within(self.command(cwd).await?.args(arguments), patience).await?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let complaint = anstream::adapter::strip_str(&String::from_utf8_lossy(&output.stderr)).to_string();
        let complaint = complaint.split_whitespace().collect::<Vec<_>>().join(" ");
        Err(Fault::Refused(format!("{}; {complaint:.COMPLAINT_CHARS$}", output.status)))
    }

    /// The installed version. Fails if it is older than the tested release.
    pub async fn version(&self) -> Result<Version, Fault> {
        let printed = self.output(&["--version"]).await?;
        let version = printed.split_whitespace().find_map(|word| word.parse::<Version>().ok());
        let version = version.ok_or_else(|| Fault::CannotStart("it printed no version".into()))?;
        match self.vendor.tested.and_then(|tested| tested.parse::<Version>().ok()) {
            Some(tested) if version < tested => Err(Fault::TooOld(version)),
            _ => Ok(version),
        }
    }

    /// Checks the version, and then the sign-in. `sign_in` yields `None` for an agent that cannot be asked about it.
    pub async fn checks(
        &self,
        sign_in: impl Future<Output = Result<Option<&'static str>, Fault>>,
    ) -> Vec<Check> {
        let (source, describe) = (self.info.source, |fault| self.failure(fault));
        match self.version().await {
            // A missing agent is not a failure, since each one is optional.
            Err(Fault::NotFound) => {
                vec![Check::new(
                    source,
                    Ok(format!("Not installed, so not offered. {}", self.vendor.install)),
                )]
            }
            Err(fault) => vec![Check::new(source, Err(describe(fault)))],
            Ok(version) => {
                let (name, agent) = (format!("{source} sign-in"), self.info.name);
                let unknown = format!("not checked, since {agent} tells only as it starts a session");
                let sign_in = match sign_in.await.transpose() {
                    Some(found) => Check::new(name, found.map(Into::into).map_err(describe)),
                    None => Check { is_skipped: true, ..Check::new(name, Ok(unknown)) },
                };
                vec![Check::new(source, Ok(version.to_string())), sign_in]
            }
        }
    }

    pub fn terminal_command(&self, thread_id: &str) -> Option<TerminalCommand> {
        let moves_store =
            |(name, value): &(String, String)| self.vendor.homes.contains(&&**name) && !value.is_empty();
        // A launcher such as `npx` needs its arguments. The agent's own are left out, as they may hold secrets.
        let is_launcher = Path::new(&self.setup.command).file_stem().is_none_or(|it| it != self.info.source);
        // `/terminal` puts this command into DSH's log.
        let redacted = |mut argument| {
            self.redactor([]).text(&mut argument);
            argument
        };
        let own = self.setup.arguments.iter().filter(|_| is_launcher).cloned().map(redacted);
        Some(TerminalCommand {
            variables: self.variables().filter(moves_store).collect(),
            program: self.setup.command.clone(),
            arguments: own.chain([self.vendor.resume?.into(), thread_id.into()]).collect(),
        })
    }

    /// The environment that the agent gets. Later entries win.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        let own = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        own.chain(self.setup.variables.iter().cloned())
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.variables().filter(|it| it.0 == name).last().map(|(_, value)| value).filter(|it| !it.is_empty())
    }

    /// A redactor for the secrets in the agent's environment and in `more` variables.
    pub fn redactor(&self, more: impl IntoIterator<Item = (String, String)>) -> Arc<Redactor> {
        let mut secrets = Secrets::new(self.setup.public_variables.clone());
        secrets.learn(self.variables().chain(more));
        Arc::new(Redactor::new(&secrets))
    }

    /// Writes a file for the agent to load. It is rewritten for every process, so that an edit cannot persist.
    pub async fn provide(&self, name: &'static str, content: &'static str) -> Result<PathBuf, Fault> {
        let folder = self.own_folder();
        let write = move || {
            std::fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(content.as_bytes())?;
            file.persist(folder.join(name))?;
            std::io::Result::Ok(folder.join(name))
        };
        blocking(write).await.map_err(|error| Fault::CannotStart(format!("cannot write {name}: {error}")))
    }

    pub(crate) fn own_folder(&self) -> PathBuf {
        self.setup.folder.join("agents").join(self.info.source)
    }
}

async fn output_within(command: &mut Command, patience: Duration) -> Result<Output, Fault> {
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(patience, output).await.map_err(|_| Fault::Silent)?;
    output.map_err(|error| Fault::CannotStart(error.to_string()))
}
