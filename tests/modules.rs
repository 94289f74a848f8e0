//! Rules about the source that the compiler does not check.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[cfg(test)]
fn files(path: &Path) -> Vec<(PathBuf, String)> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![(path.into(), std::fs::read_to_string(path).unwrap())],
    }
}

#[cfg(test)]
fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The modules that follow `crate::`, alone or in braces.
fn imports(source: &str) -> impl Iterator<Item = String> {
    let paths = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap_or_default().split(',').collect(),
        None => vec![rest],
    });
    paths.map(|path| path.trim().chars().take_while(|it| it.is_alphanumeric() || *it == '_').collect())
}

#[test]
fn the_modules_of_the_executable_import_in_one_direction() {
    let mut graph = BTreeMap::<String, BTreeSet<String>>::new();
    for (path, source) in files(Path::new("src")) {
        let module = path.iter().nth(1).unwrap().to_str().unwrap().trim_end_matches(".rs");
        graph.entry(module.into()).or_default().extend(imports(&source).filter(|name| name != module));
    }
    assert!(graph["engine"].contains("routes"));
    while let Some(leaf) =
        graph.keys().find(|name| graph[*name].iter().all(|it| !graph.contains_key(it))).cloned()
    {
        graph.remove(&leaf);
    }
    assert!(graph.is_empty(), "these modules are in a cycle, or import one: {:?}", graph.keys());
}

#[test]
fn the_live_core_and_the_plugin_name_no_agent() {
    let places = [
        "crates/agent",
        "crates/driver-kit",
        "src/live",
        "src/live.rs",
        "src/wire",
        "plugin/host",
        "plugin/client",
    ];
    for (path, source) in places.into_iter().flat_map(|place| files(Path::new(place))) {
        let source = source.to_lowercase();
        let named: Vec<_> =
            ["claude", "codex", "gemini", "opencode"].into_iter().filter(|it| source.contains(it)).collect();
        assert!(named.is_empty(), "{} names {named:?}", path.display());
    }
}

#[test]
fn the_page_translates_every_code_that_it_can_show() {
    let (manual, translations) = (read("docs/troubleshooting.md"), read("plugin/client/client.failures.js"));
    // These end the command line, or keep the plugin from loading.
    let never_in_page = [
        "DSH_NOT_FOUND",
        "DSH_UNSUPPORTED",
        "INVALID_CONFIG",
        "INVALID_PROFILE",
        "INVALID_MANIFEST",
        "KEY_MISSING",
        "AMBIGUOUS_KEY",
        "NOT_RESUMABLE",
        "RUN_FAILED",
        "WRONG_USAGE",
        "NO_HOME",
        "OUTPUT_FAILED",
    ];
    let first_cells = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    let is_code =
        |word: &&str| !word.is_empty() && word.chars().all(|it| it.is_ascii_uppercase() || it == '_');
    let codes: Vec<_> = first_cells.flat_map(|cell| cell.split('`')).filter(is_code).collect();
    let is_translated = |code: &str| {
        let ending = format!("_{}", code.trim_start_matches("CLAUDE_"));
        [code, &ending].iter().any(|key| translations.contains(&format!(" {key}: ")))
    };
    let missing: Vec<_> =
        codes.iter().filter(|code| !never_in_page.contains(code) && !is_translated(code)).collect();
    assert!(codes.len() > 50 && missing.is_empty(), "{missing:?} of {}", codes.len());
}

#[test]
fn the_page_has_words_for_every_reason_to_leave_something_out() {
    let source = read("crates/transcript/src/left_out.rs");
    let variants = source.lines().skip_while(|it| *it != "pub enum Reason {").take_while(|it| *it != "}");
    let reasons: Vec<_> = variants.filter_map(|line| line.trim().strip_suffix(',')).collect();
    let texts = read("plugin/client/client.strings.js").replace('-', "").to_lowercase();
    let has_words = |reason: &str| texts.contains(&format!("'leftout.{}':", reason.to_lowercase()));
    let missing: Vec<_> = reasons.iter().filter(|reason| !has_words(reason)).collect();
    assert!(reasons.len() > 10 && missing.is_empty(), "{missing:?} of {}", reasons.len());
}
