//! The part of the configuration that the settings page changes. DSH saves it in the profile's `gangway` row.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

use crate::agents::Agent;
use crate::config::Config;

/// New values by key. Null puts a key back to its default.
pub type Changes = BTreeMap<String, Value>;

#[derive(Serialize, TS)]
#[ts(optional_fields)]
pub struct Setting {
    /// The key as in the YAML, with dots between the levels of a nested key.
    key: String,
    #[serde(flatten)]
    kind: Kind,
    /// Null if the profile leaves it out.
    #[ts(type = "any")]
    value: Value,
    #[ts(type = "any")]
    default: Value,
}

#[derive(Serialize, TS)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Kind {
    Choice { options: Vec<&'static str> },
    Switch,
    Number { least: u64 },
    Names,
    Command { agent: &'static str },
}

pub fn list(config: &Config) -> Vec<Setting> {
    let defaults = json!(Config::default());
    let setting = |key: &str, kind, default| Setting {
        key: key.into(),
        kind,
        value: key.split('.').fold(&config.written, |value, name| &value[name]).clone(),
        default,
    };
    let general = [
        ("follow", Kind::Choice { options: vec!["linked", "all", "off"] }),
        ("autoImport", Kind::Choice { options: vec!["off", "workspaces", "all"] }),
        ("autoCreateWorkspaces", Kind::Switch),
        ("redactIgnore", Kind::Names),
        ("contextBudgetTokens", Kind::Number { least: 1000 }),
        ("maxMessages", Kind::Number { least: 1 }),
    ];
    let commands = Agent::all().filter_map(|agent| {
        let (info, is_claude) = (agent.info()?, agent == Agent::CLAUDE);
        let (key, default) = match is_claude {
            true => ("claudeCodeExecutablePath".into(), config.claude_command.0.as_str()),
            false => (format!("agents.{}.command", info.source), info.source),
        };
        Some(setting(&key, Kind::Command { agent: info.name }, default.into()))
    });
    general.into_iter().map(|(key, kind)| setting(key, kind, defaults[key].clone())).chain(commands).collect()
}

/// What is wrong with each change that would keep the plugin from loading, or an agent from starting. Blocks.
pub fn problems(config: &Config, changes: &Changes) -> BTreeMap<String, String> {
    let settings = list(config);
    let problem = |key: &str, value: &Value| {
        let Some(setting) = settings.iter().find(|setting| setting.key == key) else {
            return Some("This page does not change it. Edit the profile's cordis.patch.yml.".into());
        };
        if value.is_null() {
            return None;
        }
        if let Err((_, cause)) =
            Config::check(key.rsplit('.').fold(value.clone(), |value, name| json!({ name: value })))
        {
            return Some(format!("This is invalid: {cause}."));
        }
        let is_name = |name: &Value| name.as_str().is_some_and(|name| !name.contains(['=', '$', ' ']));
        match setting.kind {
            Kind::Command { .. } if which::which(value.as_str()?).is_err() => {
                Some("There is no such program. Give a name on DSH's PATH, or a whole path.".into())
            }
            Kind::Names if !value.as_array()?.iter().all(is_name) => {
                Some("Give only the names of variables.".into())
            }
            _ => None,
        }
    };
    changes.iter().filter_map(|(key, value)| Some((key.clone(), problem(key, value)?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_offers_only_what_the_configuration_takes() {
        let config = Config::default();
        let is_taken = |key: &str, value| problems(&config, &[(key.into(), value)].into()).is_empty();
        for Setting { key, kind, default, .. } in list(&config) {
            match kind {
                Kind::Choice { options } => {
                    assert!(options.iter().all(|it| is_taken(&key, json!(it))), "{key}")
                }
                Kind::Number { least } => {
                    assert!(is_taken(&key, json!(least)) && !is_taken(&key, json!(least - 1)))
                }
                Kind::Command { .. } => {
                    assert!(is_taken(&key, json!(std::env::current_exe().unwrap())), "{key}")
                }
                Kind::Switch | Kind::Names => assert!(is_taken(&key, default), "{key}"),
            }
            assert!(is_taken(&key, Value::Null) && !is_taken(&key, json!("/no/such thing")), "{key}");
        }
        assert!(!is_taken("claudeArgs", json!([])) && !is_taken("redactIgnore", json!(["TOKEN=value"])));
    }
}
