//! Keeps the placeholders of redaction out of the person's files. A model that has read a placeholder takes
//! it for the real text, and may write it back.

use std::path::Path;

use gangway_agent::Approval;
use gangway_transcript::{Action, placeholders};

use crate::{Denial, blocking, is_read_only};

/// Denies a call that would write a placeholder. A file that really contains one, such as a manual, may keep
/// it but not gain more.
pub async fn refuse_placeholders(call: &Approval) -> Result<(), Denial> {
    let first_in = |text: &str| placeholders(text).next().map(str::to_owned);
    // The raw JSON can be searched, since JSON escapes no character of a placeholder.
    let mut found = call.actions.is_empty().then(|| first_in(&call.input.to_string())).flatten();
    for action in &call.actions {
        found = found.or(match action {
            Action::Shell { command, .. } => first_in(command).filter(|_| !is_read_only(command)),
            Action::Write { path, content } => added(&current_text(path, content).await, content),
            Action::Edit { path, old, new, .. } => {
                added(&current_text(path, old).await, old).or_else(|| added(old, new))
            }
            _ => None,
        });
    }
    found.map_or(Ok(()), |variable| Err(Denial::Placeholder(variable)))
}

/// The variable of a placeholder that `after` has more often than `before`.
fn added(before: &str, after: &str) -> Option<String> {
    let count = |text: &str, variable: &str| placeholders(text).filter(|it| *it == variable).count();
    placeholders(after).find(|variable| count(after, variable) > count(before, variable)).map(Into::into)
}

/// The file's text, which is read only if `written` has a placeholder to compare.
async fn current_text(path: &str, written: &str) -> String {
    if placeholders(written).next().is_none() {
        return String::new();
    }
    let path = path.to_owned();
    blocking(move || read_text(Path::new(&path))).await.unwrap_or_default()
}

/// Reads a regular text file of up to 4 MiB. `None` for anything else.
pub fn read_text(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= 4 << 20)?;
    std::fs::read_to_string(path).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn only_a_placeholder_that_is_new_to_its_file_is_refused() {
        let (folder, marker) = (tempfile::tempdir().unwrap(), "[REDACTED_ENV:DB_PASSWORD]");
        let file = |name: &str, text: &str| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name).display().to_string()
        };
        let (config, manual) = (file("config", "postgres"), file("manual", marker));
        let write = |path: &str, content: &str| Action::Write { path: path.into(), content: content.into() };
        let edit = |path: &str| Action::Edit {
            path: path.into(),
            old: marker.into(),
            new: "x".into(),
            replace_all: false,
        };
        for (action, is_refused) in [
            (Some(write(&config, marker)), true),
            (Some(write(&format!("{config}.new"), marker)), true),
            (Some(edit(&config)), true),
            (Some(write(&manual, &marker.repeat(2))), true),
            (Some(Action::shell(format!("echo '{marker}' > config"))), true),
            (None, true),
            (Some(write(&config, "[REDACTED_ENV:<NAME>]")), false),
            (Some(write(&manual, marker)), false),
            (Some(edit(&manual)), false),
            (Some(Action::shell(format!("grep -rF '{marker}' ."))), false),
        ] {
            let call =
                Approval { actions: Vec::from_iter(action), input: json!([marker]), ..Approval::default() };
            let expected = is_refused.then(|| Denial::Placeholder("DB_PASSWORD".into()));
            assert_eq!(refuse_placeholders(&call).await.err(), expected, "{call:?}");
        }
    }
}
