//! What `apply_patch` does, as writes and edits.

use gangway_transcript::{Action, Detail};

/// An action for each new file and each hunk. `None` if the patch also deletes or moves a file.
pub fn actions(patch: &str) -> Option<Vec<Action>> {
    let body = patch.trim().strip_prefix("*** Begin Patch")?.strip_suffix("*** End Patch")?;
    let mut actions = Vec::new();
    for section in body.split("\n*** ").skip(1) {
        let (head, lines) = section.split_once('\n').unwrap_or((section, ""));
        match head.trim_end().split_once(": ") {
            Some(("Add File", path)) => {
                let content = lines.lines().map(|line| Some(format!("{}\n", line.strip_prefix('+')?)));
                actions.push(Action::Write { path: path.into(), content: content.collect::<Option<_>>()? });
            }
            // The first hunk may leave out its `@@`.
            Some(("Update File", path)) => actions.extend(edits(path, &format!("@@\n{lines}"))?),
            None if head.trim_end() == "End of File" && lines.is_empty() => {}
            _ => return None,
        }
    }
    Some(actions)
}

pub(super) fn edits(path: &str, unified_diff: &str) -> Option<Vec<Action>> {
    let Detail::Diff(hunks) = Detail::unified_diff(unified_diff)? else { return None };
    let edits = hunks.into_iter().map(|it| Action::Edit {
        path: path.into(),
        old: it.old,
        new: it.new,
        replace_all: false,
    });
    Some(edits.collect())
}
