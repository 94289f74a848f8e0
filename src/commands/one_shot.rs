//! A temporary, minimal DSH process that only writes logs, for imports from the command line.
//!
//! It is built from a few rows of the user's own profile, so it stores sessions exactly where DSH Web does.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::time::timeout;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::import::Dsh;
use crate::install::{self, DshCommand, Profile};
use crate::paths;
use crate::rpc::Peer;
use crate::wire::host::{ReadConfig, ReadLogRoot};

const PROFILE: &str = "gangway-import";
const ROWS: [&str; 6] = [
    "session",
    "session-persistence-jsonl",
    "attachment-local",
    "session-projection",
    "session-title",
    "token-meter",
];
const BOOT_PATIENCE: Duration = Duration::from_secs(60);

pub struct OneShot {
    dsh: Dsh,
    child: Child,
    _profile: TemporaryProfile,
}

/// Removed when it is dropped, so that a failed start leaves no profile behind.
struct TemporaryProfile {
    folder: PathBuf,
    /// Keeps two commands from sharing the profile.
    _lock: fs::File,
}

impl Drop for TemporaryProfile {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl OneShot {
    pub async fn start(profile: &Profile) -> Result<Self> {
        let command = DshCommand::find(profile.home())?;
        let patch = patch(&command.dump_config(profile.name())?);
        let lock = paths::lock(profile.home(), "profile.lock")?;
        let folder = profile.home().profile(PROFILE);
        let temporary = TemporaryProfile { folder: folder.clone(), _lock: lock };
        install::write_plugin(&folder.join("gangway"))?;
        let manifest = r#"{"private": true, "dsh": {"profile": {"bundles": []}}}"#;
        for (name, text) in [("package.json", manifest), ("cordis.patch.yml", &patch)] {
            fs::write(folder.join(name), text).map_err(Error::file("write into", &folder))?;
        }

        let mut command = Command::from(command.with(["--profile", PROFILE]));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        // Ctrl+C must not end it in the middle of a log. It ends by itself when its input closes.
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn().map_err(|cause| failed(&cause.to_string()))?;
        let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), mut stderr) = streams.ok_or_else(|| Error::internal("DSH has no pipes"))?;
        let complaints = tokio::spawn(async move {
            let mut text = String::new();
            stderr.read_to_string(&mut text).await.map(|_| text)
        });
        let host = Peer::new(stdin);
        let served = host.clone();
        tokio::spawn(async move {
            served.serve(stdout, |_| async { Err(Error::internal("no engine runs here")) }).await
        });

        let Ok(Ok(config)) = timeout(BOOT_PATIENCE, host.call(ReadConfig {})).await else {
            let _ = child.kill().await;
            return Err(failed(complaints.await.ok().and_then(Result::ok).unwrap_or_default().trim()));
        };
        paths::with_log_root(profile.home().clone(), host.call(ReadLogRoot {}).await?);
        let dsh = Dsh { host, config: Arc::new(Config::parse(config)?), runtime: Handle::current() };
        Ok(Self { dsh, child, _profile: temporary })
    }

    /// Starts a temporary DSH to read the configuration, because only DSH can evaluate a profile.
    pub async fn read_config(profile: &Profile) -> Result<Config> {
        let reader = Self::start(profile).await?;
        let config = Config::clone(&reader.dsh.config);
        reader.stop().await;
        Ok(config)
    }

    pub fn dsh(&self) -> Dsh {
        self.dsh.clone()
    }

    /// Every log is flushed and closed by now, so nothing is lost, whatever fails here.
    pub async fn stop(mut self) {
        let _ = self.child.kill().await;
    }
}

fn failed(cause: &str) -> Error {
    Error::new(
        "DSH_FAILED",
        format!("DSH did not start to write the import ({cause}). Check that `dsh web` starts."),
    )
}

/// Copies rows as text, since they may hold `!!js` expressions that only DSH can evaluate.
fn patch(dump: &str) -> String {
    let row = |id: &str| {
        let head = format!("- id: {id}");
        let mut lines = dump.lines().skip_while(move |line| *line != head);
        lines.next().into_iter().chain(lines.take_while(|line| line.is_empty() || line.starts_with(' ')))
    };
    let settings = row("gangway").skip_while(|line| !line.starts_with("  config:")).enumerate();
    let settings = settings.take_while(|(at, line)| *at == 0 || line.is_empty() || line.starts_with("   "));
    let writer = ["- id: gangway", "  name: ./gangway/plugin/host/writer.js"]
        .into_iter()
        .chain(settings.map(|(_, line)| line));
    let rows = ROWS.into_iter().flat_map(row).chain(writer);
    rows.fold("- insert:\n".into(), |patch, line| patch + "  " + line + "\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_users_own_storage_and_settings_carry_over() {
        let dump = "# == base\n- id: llm\n  name: llm\n- id: session-persistence-jsonl\n  name: store\n  config:\n    \
                    root: !!js dshHomePath('elsewhere')\n# == patched\n- id: gangway\n  name: dsh-gangway\n  config:\n    \
                    maxMessages: 5\n  disabled: true\n- id: session-title-llm\n  name: titles\n";
        insta::assert_snapshot!(super::patch(dump), @r"
        - insert:
          - id: session-persistence-jsonl
            name: store
            config:
              root: !!js dshHomePath('elsewhere')
          - id: gangway
            name: ./gangway/plugin/host/writer.js
            config:
              maxMessages: 5
        ");
    }
}
