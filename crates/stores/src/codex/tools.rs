//! What the calls and results of Codex's own tools mean.

use gangway_transcript::{Action, Block, Detail, Outcome, Todo, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::line::{Executed, Payload, string};
use super::patch;
use crate::record;

pub const PATCH: &str = "apply_patch";
/// The tool with which a model runs a script that calls the other tools.
pub(super) const SCRIPT: &str = "exec";

pub(super) fn call(mut item: Box<Payload>) -> ToolCall {
    let name = item.name.as_str().unwrap_or(item.kind.trim_end_matches("_call")).to_owned();
    let arguments = match item.arguments {
        Value::String(text) => record::parse(text.as_bytes()).unwrap_or(Value::String(text)),
        Value::Null if item.input.is_null() => item.action.take(),
        Value::Null => json!({ "input": item.input }),
        arguments => arguments,
    };
    let id = string(if item.call_id.is_null() { item.id } else { item.call_id });
    ToolCall { id, action: action(&name, &arguments), name, arguments }
}

pub fn action(name: &str, arguments: &Value) -> Option<Action> {
    let text = |key: &str| arguments[key].as_str().map(str::to_owned);
    Some(match name {
        "exec_command" | "shell" | "shell_command" | "local_shell" | "container.exec" => {
            match &arguments["command"] {
                Value::Array(words) if words.first()? == PATCH => {
                    only(patch::actions(words.get(1)?.as_str()?)?)?
                }
                command => Action::Shell {
                    command: text("cmd").or_else(|| command_line(command))?,
                    description: None,
                    folder: text("workdir").or(text("working_directory")),
                },
            }
        }
        PATCH => only(patch::actions(arguments["input"].as_str()?)?)?,
        "view_image" => Action::ReadImage { path: text("path")? },
        "update_plan" => Action::Todos(Todo::list(&arguments["plan"], "step")?),
        "web_search" => Action::WebSearch { query: text("query")? },
        "spawn_agent" => Action::Subagent { description: text("task_name")?, prompt: text("message")? },
        _ => return None,
    })
}

/// An applied patch as a list of calls, one for each new file and each hunk.
pub(crate) fn patched(patch: &str) -> Option<Detail> {
    let actions = patch::actions(patch)?;
    Some(Detail::Calls(actions.into_iter().map(|it| applied(Some(it), Value::Null, true)).collect()))
}

pub(crate) fn only(actions: Vec<Action>) -> Option<Action> {
    let [action] = actions.try_into().ok()?;
    Some(action)
}

/// The script of `<shell> -c <script>`; any other list of words, quoted.
pub fn command_line(command: &Value) -> Option<String> {
    let Value::Array(words) = command else { return command.as_str().map(Into::into) };
    match words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?[..] {
        [shell, "-c" | "-lc", script] if shell.ends_with("sh") => Some(script.into()),
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}

/// `executed` holds the commands and patches that ran between the call and its output.
pub(super) fn result(
    call_id: String,
    call: Option<&ToolCall>,
    blocks: Vec<Block>,
    executed: Vec<(ToolCall, ToolResult)>,
) -> ToolResult {
    let text = blocks.first().and_then(Block::as_text).unwrap_or_default();
    let exit = exit(text);
    let (name, action) = call.map_or(("", None), |call| (&*call.name, call.action.as_ref()));
    let is_failure = match (&exit, action) {
        (Some((code, _)), _) => *code != 0,
        (None, Some(Action::ReadImage { .. })) => text.starts_with("unable to"),
        (None, _) => refused(text),
    };
    let detail = match (name, action, exit) {
        (_, Some(Action::Shell { .. }), Some((code, output))) => Some(Detail::Exit { code, output }),
        (SCRIPT, ..) => Some(Detail::Calls(executed)),
        (PATCH, None, _) if !is_failure => call.and_then(|call| patched(call.arguments["input"].as_str()?)),
        _ => None,
    };
    ToolResult { call_id, blocks, outcome: Outcome::of(!is_failure), detail }
}

/// Whether `output` is Codex's message for a call that did not complete. Outputs have no flag for failure.
pub(super) fn refused(output: &str) -> bool {
    const OPENINGS: [&str; 9] = [
        "aborted",
        "apply_patch verification failed",
        "exec command rejected",
        "exec_command failed",
        "execution error",
        "failed to parse",
        "patch rejected",
        "Script failed",
        "unsupported call",
    ];
    OPENINGS.iter().any(|opening| output.starts_with(opening)) || output.ends_with("aborted by user")
}

/// The exit code and the bare output: from a JSON string in older Codex releases, else from the header lines.
pub(super) fn exit(text: &str) -> Option<(i64, String)> {
    if text.starts_with(r#"{"output""#) {
        let mut wrapped: Value = record::parse(text.as_bytes()).ok()?;
        return Some((wrapped["metadata"]["exit_code"].as_i64()?, string(wrapped["output"].take())));
    }
    let (head, output) = text.split_once("\nOutput:\n")?;
    let code = |line: &str| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))?.parse().ok()
    };
    Some((head.lines().take(8).find_map(code)?, output.into()))
}

/// The calls that a script made. Only the screen's events record them.
pub(super) fn executed(item: Executed) -> Vec<(ToolCall, ToolResult)> {
    match item.kind.as_str() {
        "FileChange" => changed(&item.changes, item.status == "completed"),
        "CommandExecution" => {
            let action = command_line(&item.command).map(Action::shell);
            let arguments = json!({ "command": item.command });
            let call = ToolCall { id: String::new(), name: "exec_command".into(), arguments, action };
            let (output, code) = (string(item.aggregated_output), item.exit_code.as_i64());
            let result = ToolResult {
                call_id: String::new(),
                blocks: vec![Block::Text(output.clone())],
                outcome: Outcome::of(code == Some(0)),
                detail: code.map(|code| Detail::Exit { code, output }),
            };
            vec![(call, result)]
        }
        _ => Vec::new(),
    }
}

/// A call for each new file and each hunk. `changes` is by path.
pub fn changed(changes: &Value, succeeded: bool) -> Vec<(ToolCall, ToolResult)> {
    let of_file = |(path, change): (&String, &Value)| {
        let actions =
            match (change["type"].as_str(), change["content"].as_str(), change["unified_diff"].as_str()) {
                (Some("add"), Some(content), _) => {
                    Some(vec![Action::Write { path: path.clone(), content: content.into() }])
                }
                (Some("update"), _, Some(diff)) if change["move_path"].is_null() => patch::edits(path, diff),
                _ => None,
            };
        match actions {
            Some(actions) => {
                actions.into_iter().map(|it| applied(Some(it), Value::Null, succeeded)).collect()
            }
            None => vec![applied(None, json!({ path: change }), succeeded)],
        }
    };
    changes.as_object().into_iter().flatten().flat_map(of_file).collect()
}

fn applied(action: Option<Action>, arguments: Value, succeeded: bool) -> (ToolCall, ToolResult) {
    let call = ToolCall { id: String::new(), name: PATCH.into(), arguments, action };
    (
        call,
        ToolResult {
            call_id: String::new(),
            blocks: Vec::new(),
            outcome: Outcome::of(succeeded),
            detail: None,
        },
    )
}
