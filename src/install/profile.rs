//! A DSH profile, and the plugin's place in it.
//!
//! The package goes into `vendor/` and is named as a `file:` dependency, which a later pnpm run keeps. A copy
//! goes into `node_modules`, so no pnpm is needed now. The user's `cordis.patch.yml` is never touched.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use gangway_dsh::Home;
use serde_json::{Value, json};

use super::{DshCommand, write_plugin};
use crate::error::{Error, Result};

const PACKAGE: &str = "dsh-gangway";
const PLACES: [&str; 2] = ["vendor", "node_modules"];
const CLASHING: [&str; 2] = ["relay-dsh-plugin-claude", "dsh-session-adopt"];
/// DSH Desktop makes and runs this profile itself, and the `dsh` command refuses to.
const DESKTOP: &str = "desktop";
/// The bundles of the profiles that have no Web UI, in which the plugin cannot load.
const HEADLESS: [&str; 4] = [
    "@deepseek-ai/dsh-headless",
    "@deepseek-ai/dsh-acp-app",
    "@deepseek-ai/dsh-sdk-app",
    "@deepseek-ai/dsh-sdk-minimal",
];
const BUNDLES: &str = "/dsh/profile/bundles";

pub struct Profile {
    home: Home,
    name: String,
}

impl Profile {
    pub fn new(home: &Home, name: &str) -> Result<Self> {
        if !name.starts_with(char::is_alphanumeric) || name.contains(['/', '\\', ':']) {
            let message = format!(
                "`{name}` is not a profile's name. Name a folder under $DSH_HOME/profiles, such as `web`."
            );
            return Err(Error::new("INVALID_PROFILE", message));
        }
        Ok(Self { home: home.clone(), name: name.into() })
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn folder(&self) -> PathBuf {
        self.home.profile(&self.name)
    }

    pub fn is_desktop(&self) -> bool {
        self.name == DESKTOP
    }

    /// The home's other profiles, by name.
    pub fn siblings(&self) -> Vec<Self> {
        let folders = gangway_dsh::children(&self.home.path().join("profiles"));
        let names = folders.filter_map(|folder| Some(folder.file_name()?.to_str()?.to_owned()));
        let mut others: Vec<_> = names.filter_map(|name| Self::new(&self.home, &name).ok()).collect();
        others.retain(|other| other.name != self.name && other.manifest_path().exists());
        others.sort_by(|a, b| a.name.cmp(&b.name));
        others
    }

    /// For a message about a missing plugin: where else the plugin is, and how to name that profile.
    pub fn where_else_installed(&self) -> Option<String> {
        let other = self.siblings().into_iter().find(Self::has_plugin)?.name;
        Some(format!("It is installed in the profile `{other}`: add `--profile {other}`."))
    }

    pub fn is_headless(&self) -> bool {
        self.manifest().is_ok_and(|manifest| HEADLESS.iter().any(|name| has_bundle(&manifest, name)))
    }

    /// Where [`Self::install`] puts the executable.
    pub fn bin_folder(&self) -> PathBuf {
        self.folder().join(PLACES[0]).join(PACKAGE).join("bin")
    }

    pub fn has_plugin(&self) -> bool {
        self.manifest().is_ok_and(|manifest| has_bundle(&manifest, PACKAGE))
    }

    /// False if no patch file of the person's mentions Gangway, which saves starting DSH to evaluate them.
    pub fn may_have_settings(&self) -> bool {
        let patches = [&self.folder(), self.home.path()].map(|folder| folder.join("cordis.patch.yml"));
        patches.iter().any(|patch| fs::read_to_string(patch).is_ok_and(|text| text.contains("gangway")))
    }

    pub fn plugin_version(&self) -> Option<String> {
        let manifest =
            fs::read(self.folder().join("node_modules").join(PACKAGE).join("package.json")).ok()?;
        serde_json::from_slice::<Value>(&manifest).ok()?["version"]
            .as_str()
            .filter(|_| self.has_plugin())
            .map(Into::into)
    }

    pub fn clashing_plugins(&self) -> Result<Vec<&'static str>> {
        let manifest = self.manifest()?;
        Ok(CLASHING.into_iter().filter(|name| has_bundle(&manifest, name)).collect())
    }

    /// Has DSH make the profile, unless it exists.
    pub fn create(&self, dsh: &DshCommand) -> Result<()> {
        if !self.manifest_path().exists()
            && let Err(error) = dsh.dump_config(&self.name)
        {
            // `create_profile` would overwrite whatever an existing folder holds.
            if self.folder().exists() { Err(error) } else { dsh.create_profile(&self.name) }?;
        }
        Ok(())
    }

    pub fn install(&self) -> Result<()> {
        if self.is_desktop() && !self.manifest_path().exists() {
            let message =
                "DSH Desktop has not made its profile yet. Open it once, quit it, and install again.";
            return Err(Error::new("INVALID_MANIFEST", message));
        }
        if self.is_headless() {
            let message = format!(
                "The profile `{}` has no Web UI, so it needs no plugin. Install into `web`.",
                self.name
            );
            return Err(Error::new("INVALID_PROFILE", message));
        }
        let mut manifest = self.manifest()?;
        // Both are built before either is swapped in, because this executable may be running from one of them.
        let places = PLACES.map(|place| self.folder().join(place).join(PACKAGE));
        let built = places.iter().map(|place| build_package_beside(place)).collect::<Result<Vec<_>>>()?;
        for (fresh, place) in built.iter().zip(&places) {
            remove(place)?;
            fs::rename(fresh, place).map_err(Error::file("write", place))?;
        }
        if !has_bundle(&manifest, PACKAGE)
            && let Some(Value::Array(bundles)) = manifest.pointer_mut(BUNDLES)
        {
            bundles.push(PACKAGE.into());
        }
        manifest["dependencies"][PACKAGE] = json!(format!("file:{}/{PACKAGE}", PLACES[0]));
        self.save(&manifest)
    }

    /// Returns whether the plugin was there.
    pub fn uninstall(&self) -> Result<bool> {
        if !self.manifest_path().exists() {
            return Ok(false);
        }
        let before = self.manifest()?;
        let mut manifest = before.clone();
        if let Some(Value::Array(bundles)) = manifest.pointer_mut(BUNDLES) {
            bundles.retain(|name| name != PACKAGE);
        }
        if let Some(Value::Object(dependencies)) = manifest.get_mut("dependencies") {
            dependencies.shift_remove(PACKAGE);
        }
        if manifest != before {
            self.save(&manifest)?;
        }
        for place in PLACES.map(|place| self.folder().join(place)) {
            remove(&place.join(PACKAGE))?;
            // Removes the folder only if no other package is in it.
            let _ = fs::remove_dir(place);
        }
        Ok(manifest != before)
    }

    fn manifest_path(&self) -> PathBuf {
        self.folder().join("package.json")
    }

    /// Reads the manifest, and checks that the bundles are a list and that `dependencies`, if present, is an object.
    fn manifest(&self) -> Result<Value> {
        let path = self.manifest_path();
        let invalid = |cause: &str| {
            Error::new(
                "INVALID_MANIFEST",
                format!("{} is not a DSH profile ({cause}). Repair it first.", path.display()),
            )
        };
        let text = fs::read_to_string(&path).map_err(Error::file("read", &path))?;
        let manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| invalid(&cause.to_string()))?;
        match (manifest.pointer(BUNDLES), &manifest["dependencies"]) {
            (Some(Value::Array(_)), Value::Object(_) | Value::Null) => Ok(manifest),
            _ => Err(invalid("`dsh.profile.bundles` must be a list, and `dependencies` an object")),
        }
    }

    fn save(&self, manifest: &Value) -> Result<()> {
        let path = self.manifest_path();
        // Replaces the file atomically. A symbolic link, as into a dotfiles repository, is followed and kept.
        let replace = || {
            let target = fs::canonicalize(&path)?;
            let mut file = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
            writeln!(file, "{manifest:#}")?;
            file.as_file().set_permissions(target.metadata()?.permissions())?;
            file.persist(target).map(drop).map_err(|error| error.error)
        };
        replace().map_err(Error::file("write", &path))
    }
}

fn has_bundle(manifest: &Value, name: &str) -> bool {
    manifest
        .pointer(BUNDLES)
        .and_then(Value::as_array)
        .is_some_and(|bundles| bundles.iter().any(|it| it == name))
}

/// Builds the package beside `place`, since a running engine cannot be overwritten. Returns the new folder.
fn build_package_beside(place: &Path) -> Result<PathBuf> {
    let fresh = place.with_file_name(format!(".{PACKAGE}.new"));
    remove(&fresh)?;
    write_plugin(&fresh)?;
    let engine = fresh.join("bin").join(format!("gangway{}", env::consts::EXE_SUFFIX));
    let copy = || fs::create_dir(fresh.join("bin")).and_then(|()| fs::copy(env::current_exe()?, &engine));
    copy().map_err(Error::file("write", &engine))?;
    Ok(fresh)
}

fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::file("remove", folder)(error)),
        _ => Ok(()),
    }
}
