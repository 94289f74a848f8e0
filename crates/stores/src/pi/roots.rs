//! Where pi's variables and settings put its sessions. Decided on every use, since settings change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::Environment;
use crate::jsonl::read_value;

pub(super) struct Roots<'a> {
    environment: &'a Environment,
    agent: PathBuf,
    /// From `PI_CODING_AGENT_SESSION_DIR`, which overrides every setting.
    chosen: Option<PathBuf>,
}

impl<'a> Roots<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        let variable = |name| environment.path(name).map(|path| environment.expand_tilde(path));
        let agent = variable("PI_CODING_AGENT_DIR").unwrap_or_else(|| environment.home().join(".pi/agent"));
        Self { environment, agent, chosen: variable("PI_CODING_AGENT_SESSION_DIR") }
    }

    pub fn main(&self) -> PathBuf {
        let configured = self.chosen.clone().or_else(|| self.setting(&self.agent));
        configured.unwrap_or_else(|| self.agent.join("sessions"))
    }

    /// Where pi keeps the sessions that run in a folder.
    pub fn of_folder(&self, cwd: &str) -> PathBuf {
        let configured = self.chosen.clone().or_else(|| self.setting(&Path::new(cwd).join(".pi")));
        let name = cwd.strip_prefix(['/', '\\']).unwrap_or(cwd).replace(['/', '\\', ':'], "-");
        match configured.or_else(|| self.setting(&self.agent)) {
            Some(folder) => Path::new(cwd).join(folder),
            None => self.agent.join("sessions").join(format!("--{name}--")),
        }
    }

    /// The provider and the model that the person has chosen.
    pub fn default_model(&self, cwd: &str) -> Option<[String; 2]> {
        [Path::new(cwd).join(".pi"), self.agent.clone()].into_iter().find_map(|folder| {
            let settings = read_value(&folder.join("settings.json"));
            Some([settings["defaultProvider"].as_str()?.into(), settings["defaultModel"].as_str()?.into()])
        })
    }

    /// The folders that projects' own settings name. pi lists its projects nowhere, so the candidates are
    /// `known`, the current folder, and those that the person was asked to trust.
    pub fn of_projects(&self, known: impl Iterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
        if self.chosen.is_some() {
            return BTreeSet::new();
        }
        let trust = read_value(&self.agent.join("trust.json"));
        let asked = trust.as_object().into_iter().flatten().map(|(folder, _)| folder.into());
        let projects: BTreeSet<_> = known.chain(asked).chain(std::env::current_dir()).collect();
        projects
            .iter()
            .filter_map(|project| Some(project.join(self.setting(&project.join(".pi"))?)))
            .collect()
    }

    /// The `sessionDir` setting in `folder`. Unreadable settings are ignored, as pi ignores them.
    fn setting(&self, folder: &Path) -> Option<PathBuf> {
        let settings = read_value(&folder.join("settings.json"));
        let folder = settings["sessionDir"].as_str().filter(|folder| !folder.is_empty())?;
        Some(self.environment.expand_tilde(folder.into()))
    }
}
