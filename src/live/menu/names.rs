//! Gives each of an agent's commands a name that DSH accepts, and that hides no other command.

use std::collections::HashSet;

use gangway_agent::SlashCommand;

use crate::wire::live::MenuEntry;

/// DSH's page adds these commands itself, and its whole menu fails if the host registers one of them too.
const PAGE_COMMANDS: [&str; 2] = ["model", "file"];
/// An agent's commands may replace these: DSH's versions only act on the context of DSH's own agent.
const OVERRIDDEN: [&str; 2] = ["compact", "context"];

/// `taken` names the session's other commands. An agent's command with such a name is prefixed with `source`.
pub fn entries(source: &str, mut commands: Vec<SlashCommand>, taken: Vec<String>) -> Vec<MenuEntry> {
    let mut taken: HashSet<_> =
        taken.into_iter().filter(|name| !OVERRIDDEN.contains(&name.as_str())).collect();
    taken.extend(PAGE_COMMANDS.map(Into::into));
    // Commands whose names are already valid go first, so that a renamed command cannot take one of those names.
    commands.sort_by_key(|command| plain(&command.trigger) != own_name(&command.trigger));
    let entry = |SlashCommand { trigger, description, hint }: SlashCommand| {
        let plain = plain(&trigger);
        let prefixed = format!("{source}-{plain}").trim_end_matches('-').to_owned();
        let numbered = (2..).map(|number| format!("{prefixed}-{number}"));
        let mut names = [plain, prefixed.clone()].into_iter().chain(numbered);
        let name = names
            .find(|name| name.starts_with(|it: char| it.is_ascii_lowercase()) && taken.insert(name.clone()))
            .unwrap_or_default();
        let description = match description.trim() {
            "" => trigger.clone(),
            words if name == own_name(&trigger) => words.into(),
            words => format!("{trigger} · {words}"),
        };
        let hint = hint.map(|hint| if hint.trim().is_empty() { "…".into() } else { hint });
        MenuEntry { name, description, hint, trigger }
    };
    commands.into_iter().map(entry).collect()
}

fn own_name(trigger: &str) -> &str {
    trigger.strip_prefix(['/', '$']).unwrap_or(trigger)
}

fn plain(trigger: &str) -> String {
    let words =
        trigger.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

#[test]
fn every_command_gets_a_valid_name_of_its_own() {
    let triggers =
        ["/ops:Ship", "/ops-ship", "/model", "/plan", "/compact", "$tidy", "/部署", "/回滚", "/2fa"];
    let commands =
        triggers.map(|it| SlashCommand { trigger: it.into(), description: "Do".into(), hint: None });
    let entries = entries("acme", commands.into(), vec!["plan".into(), "compact".into()]);
    let entry = |trigger| entries.iter().find(|it| it.trigger == trigger).unwrap();
    assert_eq!(
        triggers.map(|it| entry(it).name.as_str()),
        [
            "acme-ops-ship",
            "ops-ship",
            "acme-model",
            "acme-plan",
            "compact",
            "tidy",
            "acme",
            "acme-2",
            "acme-2fa"
        ]
    );
    assert_eq!(["/部署", "$tidy"].map(|it| entry(it).description.as_str()), ["/部署 · Do", "Do"]);
}
