//! What decides where agents keep their stores.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Not `Debug`: variables hold secrets.
#[derive(Clone)]
pub struct Environment {
    home: PathBuf,
    variables: HashMap<OsString, OsString>,
}

impl Environment {
    /// A home and no variables.
    pub fn new(home: impl Into<PathBuf>) -> Self {
        Self { home: home.into(), variables: HashMap::new() }
    }

    pub fn current() -> Self {
        Self { home: std::env::home_dir().unwrap_or_default(), variables: std::env::vars_os().collect() }
    }

    pub fn with(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Every variable, as text.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.variables
            .iter()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
    }

    /// A variable that names a path. An empty value counts as unset, as it does for the agents.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.variables.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    pub(crate) fn expand_tilde(&self, path: PathBuf) -> PathBuf {
        path.strip_prefix("~").map(|rest| self.home.join(rest)).unwrap_or(path)
    }
}
