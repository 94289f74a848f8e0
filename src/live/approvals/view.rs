//! What an approval shows, with no secret in it.

use std::path::Path;

use gangway_agent::{AgentInfo, Approval, Rule};
use gangway_driver_kit::read_text;
use gangway_transcript::{Action, Redactor};
use serde_json::Value;

use crate::wire::approval::{ApprovalView, CallEffect, Diff, RuleView, SavedRulesView};

/// Blocks, since it reads the files that the call would overwrite.
pub fn view(id: String, agent: &'static AgentInfo, approval: Approval, redactor: &Redactor) -> ApprovalView {
    let Approval { tool, reason, mut actions, mut input, for_session, always, .. } = approval;
    let redacted = |mut text: String| {
        redactor.text(&mut text);
        text
    };
    let rules = |rules: Vec<Rule>| {
        let shown = rules.into_iter().map(|rule| match rule {
            Rule::Calls(text) => RuleView { text: redacted(text), is_folder: false },
            Rule::Folder(text) => RuleView { text: redacted(text), is_folder: true },
        });
        shown.collect()
    };
    let old_texts: Vec<_> = actions.iter().map(|action| overwritten(action).map(redacted)).collect();
    for action in &mut actions {
        action.visit_texts(&mut |text| _ = redactor.text(text));
    }
    redactor.json(&mut input);
    ApprovalView {
        id,
        agent: agent.name,
        tool,
        reason: reason.map(redacted),
        effect: effect(&actions, old_texts).unwrap_or_else(|| CallEffect::Other { input: readable(&input) }),
        for_session: rules(for_session),
        always: always
            .map(|it| SavedRulesView { rules: rules(it.rules), file: it.file.display().to_string() }),
        is_despite_full_access: false,
    }
}

fn overwritten(action: &Action) -> Option<String> {
    let Action::Write { path, .. } = action else { return None };
    read_text(Some(Path::new(path)).filter(|path| path.is_absolute())?)
}

fn effect(actions: &[Action], old_texts: Vec<Option<String>>) -> Option<CallEffect> {
    if let [Action::Shell { command, description, folder }] = actions {
        return Some(CallEffect::Command {
            command: command.clone(),
            purpose: description.clone(),
            folder: folder.clone(),
        });
    }
    let diff = |(action, old_text): (&Action, _)| match action.clone() {
        Action::Edit { path, old, new, .. } => Some(Diff { path, old_text: Some(old), new_text: new }),
        Action::Write { path, content } => Some(Diff { path, old_text, new_text: content }),
        _ => None,
    };
    let diffs: Vec<_> = actions.iter().zip(old_texts).map(diff).collect::<Option<_>>()?;
    let is_everywhere = actions.iter().any(|it| matches!(it, Action::Edit { replace_all: true, .. }));
    (!diffs.is_empty()).then_some(CallEffect::Changes { diffs, is_everywhere })
}

/// Formats a call's input with a line for each field. Strings keep their line breaks, which JSON would escape.
fn readable(input: &Value) -> String {
    match input {
        Value::String(text) => text.clone(),
        Value::Object(fields) => {
            let line = |(name, value): (&String, &Value)| match value {
                Value::String(text) => format!("{name}: {text}"),
                other => format!("{name}: {other}"),
            };
            fields.iter().map(line).collect::<Vec<_>>().join("\n")
        }
        Value::Array(items) => items.iter().map(readable).collect::<Vec<_>>().join("\n\n"),
        other => other.to_string(),
    }
}
