//! Puts the plugin, which is embedded in this executable, into a DSH profile.

mod dsh_command;
mod profile;

use std::fs;
use std::path::{Path, PathBuf};

use gangway_dsh::Home;
use include_dir::{Dir, include_dir};

use crate::error::{Error, Result};
use crate::paths;
pub use dsh_command::DshCommand;
pub use profile::Profile;

static PLUGIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/plugin");
const OVERLAY: &str = include_str!("install/pypi-overlay.yml");
/// The release whose PyPI build lacks a module that its Web UI imports.
const OVERLAY_VERSION: &str = "0.2.1-rc.2";

/// Writes the plugin's JavaScript package, without the executable.
pub fn write_plugin(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| PLUGIN.extract(folder))
        .map_err(Error::file("write into", folder))
}

/// Writes the overlay, if this DSH may need it. Nothing that DSH prints tells its PyPI build from the others.
pub fn write_overlay(home: &Home, dsh: &DshCommand) -> Result<Option<PathBuf>> {
    if dsh.version().to_string() != OVERLAY_VERSION {
        return Ok(None);
    }
    let path = paths::create_data_folder(home)?.join("pypi-overlay.yml");
    fs::write(&path, OVERLAY).map_err(Error::file("write", &path))?;
    Ok(Some(path))
}

/// The DSH releases that the plugin's own manifest accepts, as npm writes a range.
fn supported_dsh() -> String {
    let manifest = PLUGIN
        .get_file("package.json")
        .map(|file| serde_json::from_slice::<serde_json::Value>(file.contents()));
    manifest
        .and_then(Result::ok)
        .and_then(|it| it["engines"]["dsh"].as_str().map(Into::into))
        .unwrap_or_default()
}
