//! The rules that Claude suggests with a permission request. Accepting them stops it asking about similar calls.

use std::path::{Path, PathBuf};

use gangway_agent::{Rule, SavedRules, Scope};
use gangway_driver_kit::{items, read_text, text};
use serde_json::{Value, json};

use crate::protocol::flag_settings;

/// Only the suggestions that allow more calls or folders. Changes of permission mode are dropped, since the
/// host sets the mode.
pub(crate) struct Suggestions<'a>(Vec<&'a Value>);

impl<'a> Suggestions<'a> {
    pub fn new(suggested: &'a [Value]) -> Self {
        Self(suggested.iter().filter(|update| !rules_of(update).is_empty()).collect())
    }

    pub fn for_session(&self) -> Vec<Rule> {
        self.0.iter().flat_map(|update| rules_of(update)).collect()
    }

    /// The rules that "always" would save, and their file. `project` is the folder that holds the project's
    /// `.claude`, and `config_folder` is the user's own Claude folder.
    pub fn always(&self, project: &Path, config_folder: &Path) -> Option<SavedRules> {
        let saved = self.saved();
        let file = match text(&saved.first()?["destination"]) {
            "localSettings" => project.join(".claude/settings.local.json"),
            "projectSettings" => project.join(".claude/settings.json"),
            "userSettings" => config_folder.join("settings.json"),
            _ => return None,
        };
        Some(SavedRules { rules: saved.into_iter().flat_map(rules_of).collect(), file })
    }

    /// The `updatedPermissions` of the answer.
    pub fn accepted(&self, scope: Scope) -> Vec<Value> {
        let for_session = |update: &&Value| {
            let mut update = (*update).clone();
            update["destination"] = "session".into();
            update
        };
        match scope {
            Scope::Once => Vec::new(),
            Scope::Session => self.0.iter().map(for_session).collect(),
            Scope::Always => self.saved().into_iter().cloned().collect(),
        }
    }

    /// The suggestions to save in a settings file. The person is shown only one file, so only the first counts.
    fn saved(&self) -> Vec<&'a Value> {
        let file = self.0.iter().map(|update| &update["destination"]).find(|it| *it != "session");
        self.0.iter().filter(|update| Some(&update["destination"]) == file).copied().collect()
    }
}

fn rules_of(update: &Value) -> Vec<Rule> {
    let written = |rule: &Value| match (text(&rule["toolName"]), text(&rule["ruleContent"])) {
        (tool, "") => tool.into(),
        (tool, content) => {
            format!("{tool}({})", content.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)"))
        }
    };
    match text(&update["type"]) {
        "addRules" if update["behavior"] == "allow" => {
            items(&update["rules"]).iter().map(written).map(Rule::Calls).collect()
        }
        "addDirectories" => {
            items(&update["directories"]).iter().map(|it| Rule::Folder(text(it).into())).collect()
        }
        _ => Vec::new(),
    }
}

/// Where Claude keeps `.claude/settings.local.json` for a folder: in the main checkout of its git repository, if
/// it has one other than the home folder.
pub(crate) fn project_of(cwd: &Path, home: &Path) -> PathBuf {
    let root = cwd.ancestors().find(|folder| folder.join(".git").exists());
    let root = root.map(|root| main_checkout(root).unwrap_or_else(|| root.into()));
    root.filter(|root| root != home).unwrap_or_else(|| cwd.into())
}

fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let own = worktree.join(read_text(&worktree.join(".git"))?.strip_prefix("gitdir:")?.trim());
    let common = dunce::canonicalize(own.join(read_text(&own.join("commondir"))?.trim())).ok()?;
    Some(if common.ends_with(".git") { common.parent()?.into() } else { common })
}

/// Whether one of the session's rules may be why Claude would not ask about a call that only reads.
pub(crate) fn may_cover(rules: &[Rule], tool: &str, input: &Value, cwd: &Path) -> bool {
    let names = |tool: &str| {
        rules.iter().any(|rule| match rule {
            Rule::Calls(rule) => rule.split('(').next() == Some(tool),
            Rule::Folder(_) => tool == "Read",
        })
    };
    let places: &[&str] = match tool {
        "Read" | "Grep" | "LSP" => &["file_path", "filePath", "path"],
        "Glob" => &["path", "pattern"],
        _ => return names(tool),
    };
    // Claude reads inside its working folder without asking, so a rule matters only for a path outside it.
    let is_inside = |path: &str| {
        let full = cwd.join(path);
        let real = full.ancestors().find_map(|it| dunce::canonicalize(it).ok());
        let is_within =
            real.zip(dunce::canonicalize(cwd).ok()).is_some_and(|(real, cwd)| real.starts_with(cwd));
        is_within && !path.starts_with('~') && !path.contains("..")
    };
    (names("Read") || names(tool)) && !places.iter().all(|place| is_inside(text(&input[place])))
}

/// The flag settings that give a fresh process the session's rules. `settings` is the reply to `get_settings`.
pub(crate) fn restoring(allowed: Vec<Rule>, settings: &Value) -> Value {
    // The new `permissions` replace those of `--settings`, so start from those to keep their deny rules.
    let mut permissions = flag_settings(settings)["permissions"].as_object().cloned().unwrap_or_default();
    for rule in allowed {
        let (list, entry) = match rule {
            Rule::Calls(rule) => ("allow", rule),
            Rule::Folder(folder) => ("additionalDirectories", folder),
        };
        if let Value::Array(entries) = permissions.entry(list).or_insert(json!([])) {
            entries.push(entry.into());
        }
    }
    json!({ "permissions": permissions })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_what_is_shown_is_accepted() {
        let rule = json!({ "toolName": "Bash", "ruleContent": "echo (a)" });
        let suggested = [
            json!({ "type": "setMode", "mode": "acceptEdits", "destination": "session" }),
            json!({ "type": "addDirectories", "directories": ["/out"], "destination": "session" }),
            json!({ "type": "addRules", "behavior": "allow", "rules": [rule], "destination": "localSettings" }),
        ];
        let (suggestions, call) = (Suggestions::new(&suggested), Rule::Calls(r"Bash(echo \(a\))".into()));
        assert_eq!(suggestions.for_session(), [Rule::Folder("/out".into()), call.clone()]);
        let saved = SavedRules { rules: vec![call], file: "/shop/.claude/settings.local.json".into() };
        assert_eq!(suggestions.always(Path::new("/shop"), Path::new("/home")), Some(saved));
        assert_eq!(suggestions.accepted(Scope::Always), suggested[2..]);
        let destinations =
            |scope| suggestions.accepted(scope).iter().map(|it| it["destination"].clone()).collect::<Value>();
        assert_eq!(
            [Scope::Session, Scope::Once].map(destinations),
            [json!(["session", "session"]), json!([])]
        );
    }

    #[test]
    fn rules_are_saved_in_the_main_checkout_but_never_in_the_home_folder() {
        let folder = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(folder.path()).unwrap();
        for path in [".git", "shop/.git/worktrees/side", "side"] {
            std::fs::create_dir_all(home.join(path)).unwrap();
        }
        std::fs::write(home.join("side/.git"), "gitdir: ../shop/.git/worktrees/side\n").unwrap();
        std::fs::write(home.join("shop/.git/worktrees/side/commondir"), "../..\n").unwrap();
        assert_eq!(
            ["shop/src", "side/src", "notes"].map(|cwd| project_of(&home.join(cwd), &home)),
            ["shop", "shop", "notes"].map(|project| home.join(project))
        );
    }

    #[test]
    fn a_rule_for_reading_may_cover_only_its_tool_and_what_is_outside() {
        let shop = tempfile::tempdir().unwrap();
        let rules = ["Read(//out/**)", "WebFetch(domain:a.example)"].map(|it| Rule::Calls(it.into()));
        for (tool, input, expected) in [
            ("Read", json!({ "file_path": "/out/a" }), true),
            ("Glob", json!({ "pattern": "../*" }), true),
            ("WebFetch", json!({}), true),
            ("Read", json!({ "file_path": shop.path().join("a") }), false),
            ("Grep", json!({ "pattern": "/out" }), false),
            ("WebSearch", json!({}), false),
        ] {
            assert_eq!(may_cover(&rules, tool, &input, shop.path()), expected, "{tool} {input}");
            assert!(!may_cover(&[], tool, &input, shop.path()));
        }
    }

    #[test]
    fn restoring_keeps_the_permissions_of_the_command_line() {
        let flags =
            json!({ "source": "flagSettings", "settings": { "permissions": { "deny": ["WebFetch"] } } });
        assert_eq!(
            restoring(vec![Rule::Calls("Bash(make *)".into())], &json!({ "sources": [flags] })),
            json!({ "permissions": { "deny": ["WebFetch"], "allow": ["Bash(make *)"] } })
        );
    }
}
