//! Puts the plugin, which is embedded in this executable, into a DSH profile.

mod dsh_command;
mod profile;

use std::fs;
use std::path::Path;

use gangway_dsh::Home;
use include_dir::{Dir, include_dir};
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::paths;
pub use dsh_command::DshCommand;
pub use profile::Profile;

static PLUGIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/plugin");
const OVERLAY: &str = include_str!("../plugin/pypi-overlay.yml");
/// The manifest is at the repository's root, so that DSH can also add the repository itself as a plugin.
const MANIFEST: &str = include_str!("../package.json");

/// Writes the plugin's JavaScript package, without the executable.
pub fn write_plugin(folder: &Path) -> Result<()> {
    let (mut manifest, code) = (manifest(), folder.join("plugin"));
    manifest.shift_remove("devDependencies");
    fs::create_dir_all(&code)
        .and_then(|()| PLUGIN.extract(code))
        .and_then(|()| fs::write(folder.join("package.json"), format!("{:#}\n", Value::Object(manifest))))
        .map_err(Error::file("write into", folder))
}

fn manifest() -> Map<String, Value> {
    serde_json::from_str(MANIFEST).unwrap_or_default()
}

/// Writes the patch that works around a broken import in DSH's PyPI build. The plugin has the same fix built in, so
/// this file is for profiles without the plugin, and for scripts that pass it to `dsh web --patch`.
pub fn write_overlay(home: &Home) -> Result<()> {
    let path = paths::create_data_folder(home)?.join("pypi-overlay.yml");
    fs::write(&path, OVERLAY).map_err(Error::file("write", &path))
}

/// The range of DSH releases that the plugin's manifest accepts, in npm's syntax.
fn supported_dsh() -> String {
    Value::Object(manifest())["engines"]["dsh"].as_str().unwrap_or_default().into()
}

#[test]
fn the_package_has_this_executables_version() {
    assert_eq!(manifest()["version"], env!("CARGO_PKG_VERSION"));
}
