//! Gangway's own files, and the identity of folders.

use std::path::{Path, PathBuf};

use gangway_dsh::Home;

use crate::error::{Error, Result};

pub fn dsh_home() -> Result<Home> {
    Home::from_env().ok_or_else(|| Error::new("NO_HOME", "There is no home folder. Set DSH_HOME."))
}

pub fn data_folder(home: &Home) -> PathBuf {
    home.path().join("gangway")
}

/// The same as [`data_folder`], made if need be.
pub fn create_data_folder(home: &Home) -> Result<PathBuf> {
    let folder = data_folder(home);
    std::fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
    Ok(folder)
}

/// The one spelling of a folder that exists: two paths are the same folder exactly when these are equal.
pub fn canonical_folder(path: impl AsRef<Path>) -> Option<String> {
    let path = path.as_ref();
    let canonical = dunce::canonicalize(path).ok().filter(|it| path.is_absolute() && it.is_dir())?;
    canonical.into_os_string().into_string().ok()
}

/// Folders that are gone are compared as they are written.
pub fn same_folder(a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
    a.as_ref() == b.as_ref() || canonical_folder(a).is_some_and(|a| Some(a) == canonical_folder(b))
}
