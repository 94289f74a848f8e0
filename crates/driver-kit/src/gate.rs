//! Holds an agent's calls to the host's permission level, as that is at the moment of each call.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use gangway_agent::{Access, Approval, Host, Policy, Verdict};
use gangway_transcript::{Action, ToolCall};
use parking_lot::Mutex;

use crate::{blocking, is_read_only};

pub const NOT_APPROVED: &str = "The user did not approve this call, so it was not run.";

/// What a call can change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    Nothing,
    /// The host holds its own tools to its access level, but its plan mode stops none of them.
    HostTool,
    Files(Vec<String>),
    Anything,
}

impl Reach {
    /// As far as the call's action tells.
    pub fn of(call: &ToolCall) -> Self {
        match &call.action {
            Some(Action::Shell { command, .. }) if is_read_only(command) => Self::Nothing,
            Some(Action::Edit { path, .. } | Action::Write { path, .. }) => Self::Files(vec![path.clone()]),
            Some(Action::Shell { .. } | Action::Subagent { .. }) | None => Self::Anything,
            Some(_) => Self::Nothing,
        }
    }
}

/// An error is the reason to deny a call, in words for the model.
#[derive(Clone)]
pub struct Gate {
    host: Host,
    cwd: PathBuf,
    /// Names in the Workspace, besides those with a leading dot, from which the agent takes settings or code.
    protected: &'static [&'static str],
    /// The calls that the person has approved here, so that the agent's own request asks nobody.
    approved: Arc<Mutex<HashSet<String>>>,
}

impl Gate {
    pub fn new(host: Host, cwd: PathBuf, protected: &'static [&'static str]) -> Self {
        Self { host, cwd, protected, approved: Arc::default() }
    }

    /// Before any call, and before the agent's own rules.
    pub async fn check(&self, call: &ToolCall, reach: Reach) -> Result<(), String> {
        self.approved.lock().remove(&call.id);
        if reach == Reach::Nothing || self.allows(self.host.policy().await, reach).await {
            return Ok(());
        }
        self.ask(call, None).await?;
        self.approved.lock().insert(call.id.clone());
        Ok(())
    }

    /// When the agent's own rules leave a call to the person. An approval in [`Self::check`] counts once.
    pub async fn confirm(&self, call: &ToolCall, reason: Option<String>) -> Result<(), String> {
        let is_approved = self.approved.lock().remove(&call.id);
        if is_approved { Ok(()) } else { self.ask(call, reason).await }
    }

    pub fn forget_approvals(&self) {
        self.approved.lock().clear();
    }

    async fn allows(&self, policy: Policy, reach: Reach) -> bool {
        let (cwd, protected) = (self.cwd.clone(), self.protected);
        match (policy.level(), reach) {
            (Access::Full, _) => true,
            (_, Reach::HostTool) => !policy.plan,
            (Access::Workspace, Reach::Files(paths)) if !paths.is_empty() => {
                blocking(move || paths.iter().all(|path| is_plain_file_of(&cwd, path, protected))).await
            }
            _ => false,
        }
    }

    async fn ask(&self, call: &ToolCall, reason: Option<String>) -> Result<(), String> {
        let subject = match &call.action {
            Some(Action::Shell { command, folder: Some(folder), .. }) if Path::new(folder) != self.cwd => {
                format!("{command} (in {folder})")
            }
            Some(Action::Shell { command, .. }) => command.clone(),
            Some(Action::Read { path, .. } | Action::Edit { path, .. } | Action::Write { path, .. }) => {
                path.clone()
            }
            _ => call.arguments.as_str().map_or_else(|| call.arguments.to_string(), Into::into),
        };
        let summary = format!("{}: {subject}", call.name);
        match self
            .host
            .approve(Approval { call_id: call.id.clone(), tool: call.name.clone(), summary, reason })
            .await
        {
            Verdict::Approved => Ok(()),
            Verdict::Rejected(Some(words)) => Err(format!("{NOT_APPROVED} They said: {words}")),
            Verdict::Rejected(None) | Verdict::Dismissed => Err(NOT_APPROVED.into()),
        }
    }
}

/// Whether writing `path` surely stays inside the Workspace, and changes nothing that a tool will run by itself.
fn is_plain_file_of(workspace: &Path, path: &str, protected: &[&str]) -> bool {
    // An agent may expand or replace these, and then write another file than the one that is judged here.
    let is_literal = !path.starts_with(['~', '@']) && !path.starts_with("file:");
    let has_odd_space = path.chars().any(|it| it.is_whitespace() && it != ' ');
    let full = workspace.join(path);
    let real = || {
        let existing = full.ancestors().find(|it| it.symlink_metadata().is_ok())?;
        let real = dunce::canonicalize(existing).ok()?.join(full.strip_prefix(existing).ok()?);
        Some(real.strip_prefix(dunce::canonicalize(workspace).ok()?).ok()?.to_owned())
    };
    let is_ordinary = |part: Component| {
        let name = part.as_os_str().to_string_lossy().to_lowercase();
        !name.starts_with('.') && !protected.contains(&&*name)
    };
    is_literal
        && !has_odd_space
        && full.components().all(|part| part != Component::ParentDir)
        && real().is_some_and(|inside| inside.components().all(is_ordinary))
}

#[cfg(all(test, unix))]
mod tests {
    use super::is_plain_file_of;

    #[test]
    fn only_ordinary_files_inside_the_workspace_are_written_unasked() {
        let home = tempfile::tempdir().unwrap();
        let shop = home.path().join("shop");
        std::fs::create_dir_all(shop.join(".git")).unwrap();
        for (link, target) in [("out", ".."), ("dangling", "../new.txt"), ("vcs", ".git"), ("here", ".")] {
            std::os::unix::fs::symlink(target, shop.join(link)).unwrap();
        }
        let absolute = format!("{}/a.txt", shop.display());
        for path in ["a.txt", "./src/new/my file.rs", "here/a.txt", &absolute] {
            assert!(is_plain_file_of(&shop, path, &["agent.json"]), "{path}");
        }
        let others = "../a new/../../a /etc/a out/a dangling vcs/config .git/hooks/a sub/Agent.json ~/a @/etc/a file:///a";
        for path in others.split(' ').chain(["a\u{a0}b"]) {
            assert!(!is_plain_file_of(&shop, path, &["agent.json"]), "{path}");
        }
    }
}
