//! The rules that Claude suggests with a request, by which it stops asking about calls like that one.

use std::path::{Path, PathBuf};

use gangway_agent::{Rule, SavedRules, Scope};
use gangway_driver_kit::{items, text};
use serde_json::{Value, json};

/// Only those that add to what is allowed. The permission mode is the host's to set.
pub(crate) struct Suggestions<'a>(Vec<&'a Value>);

impl<'a> Suggestions<'a> {
    pub fn new(suggested: &'a [Value]) -> Self {
        Self(suggested.iter().filter(|update| !rules_of(update).is_empty()).collect())
    }

    pub fn for_session(&self) -> Vec<Rule> {
        self.0.iter().flat_map(|update| rules_of(update)).collect()
    }

    /// `project` is the folder of the project's `.claude`, and `config_folder` the user's own.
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

    /// Those for one file, since the person is shown one.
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

/// Where Claude keeps `.claude/settings.local.json` for a folder: at the root of its git repository, if it has one.
pub(crate) fn project_of(cwd: &Path) -> PathBuf {
    cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd).into()
}

/// The flag settings that give a fresh process the session's rules. `settings` is the reply to `get_settings`.
pub(crate) fn restoring(allowed: Vec<Rule>, settings: &Value) -> Value {
    // The new `permissions` replace those of `--settings`, which may deny something.
    let flags = items(&settings["sources"]).iter().find(|source| source["source"] == "flagSettings");
    let mut permissions =
        flags.and_then(|it| it["settings"]["permissions"].as_object()).cloned().unwrap_or_default();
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
    fn restoring_keeps_the_permissions_of_the_command_line() {
        let flags =
            json!({ "source": "flagSettings", "settings": { "permissions": { "deny": ["WebFetch"] } } });
        assert_eq!(
            restoring(vec![Rule::Calls("Bash(make *)".into())], &json!({ "sources": [flags] })),
            json!({ "permissions": { "deny": ["WebFetch"], "allow": ["Bash(make *)"] } })
        );
    }
}
