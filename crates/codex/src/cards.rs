//! Codex's items as calls and results.

use gangway_driver_kit::host_tools::{self, SERVER};
use gangway_driver_kit::{items, text};
use gangway_stores::mapping::codex::{self as mapping, PATCH};
use gangway_transcript::{Action, Detail, Outcome, ToolCall, ToolResult};
use serde_json::{Map, Value, json};

pub(crate) const SHELL: &str = "exec_command";
/// Starts the name of every MCP tool.
pub(crate) const MCP: &str = "mcp__";
pub(crate) const NOT_RUN: &str = "The call was not run.";

pub(crate) fn call(id: &str, name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), action: mapping::action(name, &arguments), arguments }
}

/// The shell call in an item or an approval request. Both give the command as a quoted line that starts with the shell.
pub(crate) fn command(id: &str, about: &Value) -> ToolCall {
    let line = text(&about["command"]);
    let script = shlex::split(line).and_then(|words| mapping::command_line(&words.into()));
    call(id, SHELL, json!({ "cmd": script.as_deref().unwrap_or(line), "workdir": about["cwd"] }))
}

/// The call in a hook's input, and whether the tool is one of the host's.
pub(crate) fn hooked(input: &Value) -> (ToolCall, bool) {
    let (id, name, arguments) =
        (text(&input["tool_use_id"]), text(&input["tool_name"]), &input["tool_input"]);
    match (name, name.strip_prefix(&format!("{MCP}{SERVER}__"))) {
        (_, Some(host_name)) => (plain(id, host_name, arguments.clone()), true),
        ("Bash", _) => (call(id, SHELL, json!({ "cmd": arguments["command"] })), false),
        (PATCH, _) => (call(id, PATCH, json!({ "input": arguments["command"] })), false),
        _ => (call(id, name, arguments.clone()), false),
    }
}

fn plain(id: &str, name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments, action: None }
}

/// The cards for an item: one, or one for each part of a patch. `None` for an item that is no call.
pub(crate) fn calls(item: &Value) -> Option<Vec<ToolCall>> {
    let id = text(&item["id"]);
    Some(vec![match text(&item["type"]) {
        "commandExecution" => command(id, item),
        "fileChange" => return Some(changes(id, item)),
        "mcpToolCall" if item["server"] == SERVER => {
            plain(id, text(&item["tool"]), item["arguments"].clone())
        }
        "mcpToolCall" => plain(
            id,
            &format!("{MCP}{}__{}", text(&item["server"]), text(&item["tool"])),
            item["arguments"].clone(),
        ),
        "dynamicToolCall" => plain(id, text(&item["tool"]), item["arguments"].clone()),
        "collabAgentToolCall" => plain(id, text(&item["tool"]), json!({ "prompt": item["prompt"] })),
        "webSearch" => call(id, "web_search", json!({ "query": item["query"] })),
        "imageView" => call(id, "view_image", json!({ "path": item["path"] })),
        "imageGeneration" => plain(id, "image_generation", json!({ "prompt": item["revisedPrompt"] })),
        _ => return None,
    }])
}

fn changes(id: &str, item: &Value) -> Vec<ToolCall> {
    let as_stored = |change: &Value| {
        let (kind, diff) = (&change["kind"], &change["diff"]);
        let body = if kind["type"] == "update" { "unified_diff" } else { "content" };
        (
            text(&change["path"]).into(),
            json!({ "type": kind["type"], "move_path": kind["move_path"], body: diff }),
        )
    };
    let by_path: Map<_, _> = items(&item["changes"]).iter().map(as_stored).collect();
    let numbered = mapping::changed(&by_path.into(), true).into_iter().enumerate();
    numbered
        .map(|(nth, (call, _))| ToolCall {
            id: if nth == 0 { id.into() } else { format!("{id}-{nth}") },
            ..call
        })
        .collect()
}

/// The result of one of a completed item's cards.
pub(crate) fn result(item: &Value, call: &ToolCall) -> ToolResult {
    let succeeded = item["status"].is_null() || item["status"] == "completed";
    let said = |said: &str| ToolResult::text(&call.id, said, succeeded);
    match (&call.action, item["exitCode"].as_i64()) {
        _ if item["status"] == "declined" => said(NOT_RUN),
        (Some(Action::Shell { .. }), code) => {
            let output = text(&item["aggregatedOutput"]);
            ToolResult {
                detail: code.map(|code| Detail::Exit { code, output: output.into() }),
                ..said(output)
            }
        }
        _ if item["result"]["content"].is_array() => ToolResult {
            blocks: host_tools::blocks(items(&item["result"]["content"])),
            outcome: Outcome::of(succeeded),
            ..said("")
        },
        _ => {
            let words = [&item["error"]["message"], &item["savedPath"]].into_iter().find_map(Value::as_str);
            said(words.unwrap_or(if succeeded { "Done." } else { "The call failed." }))
        }
    }
}
