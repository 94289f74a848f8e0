//! What a call to one of Claude Code's own tools does.

use gangway_transcript::{Action, Todo, TodoStatus, ToolCall};
use serde_json::Value;

/// A call whose `action` is set if the tool is a known one and its input has the known shape.
pub fn tool_call(id: String, name: String, input: Value) -> ToolCall {
    ToolCall { id, action: action(&name, &input), name, arguments: input }
}

/// A call whose input has not streamed yet, with the kind of action that it will have.
pub fn announced_call(id: String, name: String) -> ToolCall {
    let required = "command file_path old_string new_string content pattern query url description prompt";
    let mut blank: Value = required.split(' ').map(|key| (key, "")).collect();
    blank["todos"] = Value::Array(Vec::new());
    ToolCall { id, action: action(&name, &blank), name, arguments: Value::Null }
}

fn action(name: &str, input: &Value) -> Option<Action> {
    let text = |key: &str| input[key].as_str().map(str::to_owned);
    Some(match name {
        "Bash" => Action::Shell { command: text("command")?, description: text("description") },
        "Read" => Action::read(text("file_path")?, input["offset"].as_u64(), input["limit"].as_u64()),
        "Edit" => Action::Edit {
            path: text("file_path")?,
            old: text("old_string")?,
            new: text("new_string")?,
            // Claude Code takes the word as well as the boolean.
            replace_all: input["replace_all"] == true || input["replace_all"] == "true",
        },
        "Write" => Action::Write { path: text("file_path")?, content: text("content")? },
        "Grep" => Action::Grep { pattern: text("pattern")?, path: text("path"), include: text("glob") },
        "Glob" => Action::Glob { pattern: text("pattern")?, path: text("path") },
        "WebSearch" => Action::WebSearch { query: text("query")? },
        "WebFetch" => Action::WebFetch { url: text("url")? },
        "TodoWrite" => Action::Todos(input["todos"].as_array()?.iter().map(todo).collect::<Option<_>>()?),
        "Agent" | "Task" => Action::Subagent { description: text("description")?, prompt: text("prompt")? },
        _ => return None,
    })
}

fn todo(item: &Value) -> Option<Todo> {
    let status = match item["status"].as_str()? {
        "pending" => TodoStatus::Pending,
        "in_progress" => TodoStatus::InProgress,
        "completed" => TodoStatus::Completed,
        _ => return None,
    };
    Some(Todo { content: item["content"].as_str()?.into(), status })
}
