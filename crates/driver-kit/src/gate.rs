//! Checks each of an agent's calls against the host's permission level at the moment of the call.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use gangway_agent::{Access, Approval, Host, Opening, Policy, Rule, Scope};
use gangway_transcript::{Action, ToolCall};
use parking_lot::Mutex;

use crate::{Denial, blocking, is_read_only, refuse_placeholders};

/// What a call can change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    Nothing,
    /// A call of one of the host's tools. The host applies its access level to these itself, but not its plan mode.
    HostTool,
    Files(Vec<String>),
    Anything,
}

impl Reach {
    /// The reach that the call's action implies. A call without an action can change anything.
    pub fn of(call: &ToolCall) -> Self {
        match &call.action {
            Some(Action::Shell { command, .. }) if is_read_only(command) => Self::Nothing,
            Some(Action::Edit { path, .. } | Action::Write { path, .. }) => Self::Files(vec![path.clone()]),
            Some(Action::Shell { .. } | Action::Subagent { .. }) | None => Self::Anything,
            Some(_) => Self::Nothing,
        }
    }
}

#[derive(Clone)]
pub struct Gate {
    host: Host,
    cwd: PathBuf,
    /// Names in the Workspace from which the agent loads settings or code. Writing them needs approval in
    /// Workspace write, as does any name with a leading dot.
    protected: &'static [&'static str],
    /// The calls that the person has approved in `check`, so that the agent's own request for the same call
    /// does not ask again.
    approved: Arc<Mutex<HashSet<String>>>,
    /// The rules allowed for the session. They are kept here because the agent would also apply its own in Read only.
    allowed: Arc<Mutex<Vec<Rule>>>,
}

impl Gate {
    pub fn new(host: Host, opening: &Opening, protected: &'static [&'static str]) -> Self {
        let allowed = Arc::new(Mutex::new(opening.allowed.clone()));
        Self { host, cwd: opening.cwd.clone(), protected, approved: Arc::default(), allowed }
    }

    /// Builds the approval request for a call. `parts` describe a call that does several things, and so has
    /// no action of its own.
    ///
    /// Allowing the call for the session allows the same command, the same file or the same input again.
    pub fn describe(&self, call: &ToolCall, parts: Vec<Action>) -> Approval {
        let mut call = call.clone();
        if let Some(Action::Shell { folder, .. }) = &mut call.action {
            folder.take_if(|folder| Path::new(folder) == self.cwd);
        }
        let mut approval = Approval::of(&call);
        let has_input = call.arguments.as_object().is_some_and(|input| !input.is_empty());
        if has_input {
            approval.for_session.push(Rule::Calls(approval.summary.clone()));
        }
        if approval.actions.is_empty() {
            approval.actions = parts;
        }
        for action in &mut approval.actions {
            if let Action::Edit { path, .. } | Action::Write { path, .. } = action {
                *path = self.cwd.join(&path).to_string_lossy().into();
            }
        }
        approval
    }

    /// Checks a call against the policy, and asks the person if need be. Runs for every call, before the
    /// agent's own rules.
    pub async fn check(&self, call: Approval, reach: Reach) -> Result<(), Denial> {
        let id = call.call_id.clone();
        self.approved.lock().remove(&id);
        if reach == Reach::Nothing {
            return Ok(());
        }
        refuse_placeholders(&call).await?;
        if !self.allows(self.host.policy().await, reach).await {
            self.ask(call).await?;
            self.approved.lock().insert(id);
        }
        Ok(())
    }

    /// Asks the person about a call that the agent's own rules leave to them. An approval from
    /// [`Self::check`] is reused once.
    pub async fn confirm(&self, call: Approval) -> Result<Scope, Denial> {
        if self.approved.lock().remove(&call.call_id) {
            return Ok(Scope::Once);
        }
        refuse_placeholders(&call).await?;
        self.ask(call).await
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

    async fn ask(&self, call: Approval) -> Result<Scope, Denial> {
        let rules = call.for_session.clone();
        let is_allowed = !rules.is_empty() && rules.iter().all(|rule| self.allowed.lock().contains(rule));
        if is_allowed && self.host.policy().await.level() > Access::ReadOnly {
            return Ok(Scope::Once);
        }
        let scope = Denial::unless_approved(self.host.approve(call).await)?;
        if scope == Scope::Session {
            self.allowed.lock().extend(rules);
        }
        Ok(scope)
    }
}

/// Whether writing `path` surely stays inside the Workspace, and changes nothing that a tool will run by itself.
fn is_plain_file_of(workspace: &Path, path: &str, protected: &[&str]) -> bool {
    // An agent may expand these prefixes or replace unusual spaces, and so write a different file from the
    // one checked here.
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
