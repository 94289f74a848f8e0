//! The effects of the rewound turns that restoring the files does not undo.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use gangway_driver_kit::is_read_only;
use serde::Serialize;
use ts_rs::TS;

use crate::wire::rewind::{LoggedCall, LoggedTurn};

#[derive(Debug, Default, PartialEq, Eq, Serialize, TS)]
pub struct Losses {
    /// The calls whose changes no checkpoint covers: commands that are not read-only, MCP tools and patches.
    calls: Vec<String>,
    /// Files that were edited without a checkpoint.
    files: BTreeSet<String>,
}

impl Losses {
    /// `restored_from` has, for each provider that restores its own edits, the first turn for which it does.
    pub fn of(
        cwd: &str,
        turns: &[LoggedTurn],
        restored_from: &HashMap<&str, usize>,
        restored: &BTreeSet<String>,
    ) -> Self {
        let (mut losses, earliest) = (Self::default(), restored_from.values().min());
        for (at, turn) in turns.iter().enumerate() {
            let has_checkpoint =
                turn.provider.as_deref().and_then(|it| restored_from.get(it)).is_some_and(|from| *from <= at);
            for LoggedCall { name, command, path, is_nested } in &turn.calls {
                match (name.as_str(), command, path) {
                    ("edit" | "write", _, Some(path)) => {
                        let path = shown_path(cwd, path);
                        let is_overwritten =
                            restored.contains(&path) && earliest.is_some_and(|from| *from <= at);
                        let is_undone = is_overwritten || (has_checkpoint && !is_nested);
                        if !is_undone {
                            losses.files.insert(path);
                        }
                    }
                    (_, Some(command), _) if !is_read_only(command) => losses.add_call(command),
                    (name, ..) if name.starts_with("mcp_") || name.ends_with("patch") => {
                        losses.add_call(name)
                    }
                    _ => {}
                }
            }
        }
        losses
    }

    fn add_call(&mut self, call: &str) {
        if self.calls.iter().all(|known| known != call) {
            self.calls.push(call.into());
        }
    }
}

pub fn shown_path(cwd: &str, path: &str) -> String {
    let full = Path::new(cwd).join(path);
    full.strip_prefix(cwd).unwrap_or(&full).to_string_lossy().into()
}

#[test]
fn what_no_checkpoint_covers_is_named() {
    let edit = |path: &str, is_nested| LoggedCall {
        name: "edit".into(),
        path: Some(path.into()),
        is_nested,
        command: None,
    };
    let run = |command: &str| LoggedCall {
        name: "bash".into(),
        command: Some(command.into()),
        ..Default::default()
    };
    let turn =
        |provider: &str, calls| LoggedTurn { provider: Some(provider.into()), calls, ..Default::default() };
    let turns = [
        turn("other", vec![edit("early.txt", false), run("ls")]),
        turn("keeper", vec![edit("/shop/early.txt", false), edit("/shop/same.txt", false), run("make")]),
        turn("keeper", vec![edit("/shop/nested.txt", true), edit("/shop/both.txt", false), run("make")]),
        turn("other", vec![edit("./both.txt", false), edit("/etc/late.txt", false)]),
    ];
    let restored = ["early.txt", "both.txt"].map(String::from).into();
    assert_eq!(
        Losses::of("/shop", &turns, &[("keeper", 1)].into(), &restored),
        Losses {
            calls: vec!["make".into()],
            files: ["early.txt", "nested.txt", "/etc/late.txt"].map(String::from).into()
        }
    );
}
