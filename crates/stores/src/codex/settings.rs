//! Where Codex's settings put its databases.

use std::path::{Path, PathBuf};

use crate::{Environment, file};

pub(super) fn sqlite_home(home: &Path, environment: &Environment) -> PathBuf {
    let configured = top_level_string(&file::read_text(&home.join("config.toml")), "sqlite_home");
    let configured = configured.map(|folder| home.join(environment.expand_tilde(folder.into())));
    configured.or_else(|| environment.path("CODEX_SQLITE_HOME")).unwrap_or_else(|| home.into())
}

/// A one-line string before the first table of a TOML document.
fn top_level_string(toml: &str, key: &str) -> Option<String> {
    let mut is_in_text = false;
    let settings = toml.lines().map(str::trim).filter(|line| {
        let delimiters = line.matches(r#"""""#).count() + line.matches("'''").count();
        let toggles = delimiters % 2 == 1 && (is_in_text || !line.starts_with('#'));
        is_in_text ^= toggles;
        !is_in_text && !toggles
    });
    let mut pairs =
        settings.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    let value = pairs.find(|(name, _)| name.trim().trim_matches(['"', '\'']) == key)?.1.trim();
    match value.strip_prefix('\'') {
        Some(literal) => Some(literal.split_once('\'')?.0.into()),
        // TOML's basic strings escape as JSON's do.
        None => serde_json::Deserializer::from_str(value).into_iter().next()?.ok(),
    }
}
