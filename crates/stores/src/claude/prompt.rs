//! Tells the person's words from everything else that Claude Code stores under the user's role.

use anstream::adapter::strip_str;

/// Wrappers of context that Claude Code, an IDE or a hook adds to a prompt.
const INJECTED: [&str; 6] = [
    "system-reminder",
    "local-command-caveat",
    "ide_opened_file",
    "ide_selection",
    "session-start-hook",
    "user-prompt-submit-hook",
];
const OUTPUTS: [&str; 4] = ["local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"];
const NOTIFICATIONS: [&str; 3] = ["task-notification", "teammate-message", gangway_transcript::BRIEFING_TAG];
const INTERRUPTS: [&str; 2] = ["[Request interrupted by user]", "[Request interrupted by user for tool use]"];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Text<'a> {
    Words(&'a str),
    /// As typed: `/name arguments`.
    SlashCommand(String),
    /// Without the `!`.
    ShellCommand(&'a str),
    Output(String),
    Notification(&'a str),
    Interrupt,
}

/// `text` without the injected context at either end, or `None` if it has none.
pub(super) fn without_injected(text: &str) -> Option<&str> {
    let mut rest = text;
    while let Some(after) = INJECTED.iter().find_map(|tag| after_leading(rest, tag)) {
        rest = after.trim_start();
    }
    while let Some(before) = INJECTED.iter().find_map(|tag| before_trailing(rest, tag)) {
        rest = before.trim_end();
    }
    (rest.len() < text.len()).then_some(rest)
}

pub(super) fn classify(text: &str) -> Text<'_> {
    let opens_with = |tags: &[&str]| tags.iter().any(|tag| after_leading(text, tag).is_some());
    if INTERRUPTS.contains(&text.trim()) {
        Text::Interrupt
    } else if opens_with(&["command-name", "command-message"])
        && let Some(name) = inside(text, "command-name")
    {
        let arguments = inside(text, "command-args").unwrap_or_default();
        Text::SlashCommand(format!("/{} {arguments}", name.trim_start_matches('/')).trim_end().into())
    } else if opens_with(&["bash-input"]) {
        Text::ShellCommand(inside(text, "bash-input").unwrap_or_default())
    } else if opens_with(&OUTPUTS) {
        let streams = OUTPUTS.iter().filter_map(|tag| inside(text, tag)).filter(|stream| !stream.is_empty());
        Text::Output(strip_str(&streams.collect::<Vec<_>>().join("\n")).to_string())
    } else if opens_with(&NOTIFICATIONS) {
        Text::Notification(text)
    } else {
        Text::Words(text)
    }
}

/// What follows the element `tag`, if `text` opens with it.
fn after_leading<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let rest = text.trim_start().strip_prefix('<')?.strip_prefix(tag)?.strip_prefix(['>', ' '])?;
    Some(rest.split_once(&format!("</{tag}>"))?.1)
}

/// What precedes the element `tag`, if that starts a line and ends `text`.
fn before_trailing<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let rest = text.trim_end().strip_suffix('>')?.strip_suffix(tag)?.strip_suffix("</")?;
    Some(rest.rsplit_once(&format!("\n<{tag}>"))?.0)
}

fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0)
}
