//! What a call to one of Claude Code's own tools does.

use gangway_transcript::{Action, Question, Todo, ToolCall};
use serde_json::Value;

/// A call whose `action` is set if the tool is a known one and its input has the known shape.
pub fn tool_call(id: String, name: String, input: Value) -> ToolCall {
    ToolCall { id, action: action(&name, &input), name, arguments: input }
}

/// A call whose input has not streamed yet, with the kind of action that it will have.
pub fn announced_call(id: String, name: String) -> ToolCall {
    let required =
        "command file_path old_string new_string content pattern query url description prompt plan";
    let mut blank: Value = required.split(' ').map(|key| (key, "")).collect();
    blank["todos"] = Value::Array(Vec::new());
    blank["questions"] = Value::Array(Vec::new());
    ToolCall { id, action: action(&name, &blank), name, arguments: Value::Null }
}

fn action(name: &str, input: &Value) -> Option<Action> {
    let text = |key: &str| input[key].as_str().map(str::to_owned);
    Some(match name {
        "Bash" => Action::Shell { command: text("command")?, description: text("description"), folder: None },
        "Read" => Action::read(text("file_path")?, input["offset"].as_u64(), input["limit"].as_u64()),
        "Edit" => Action::Edit {
            path: text("file_path")?,
            old: text("old_string")?,
            new: text("new_string")?,
            // Claude Code accepts the string "true" as well as the boolean.
            replace_all: input["replace_all"] == true || input["replace_all"] == "true",
        },
        "Write" => Action::Write { path: text("file_path")?, content: text("content")? },
        "Grep" => Action::Grep { pattern: text("pattern")?, path: text("path"), include: text("glob") },
        "Glob" => Action::Glob { pattern: text("pattern")?, path: text("path") },
        "WebSearch" => Action::WebSearch { query: text("query")? },
        "WebFetch" => Action::WebFetch { url: text("url")? },
        "TodoWrite" => Action::Todos(Todo::list(&input["todos"], "content")?),
        "Agent" | "Task" => Action::Subagent { description: text("description")?, prompt: text("prompt")? },
        "AskUserQuestion" => Action::Ask(questions(input)?),
        "ExitPlanMode" => Action::Plan(text("plan")?),
        _ => return None,
    })
}

/// The questions in the input of `AskUserQuestion`.
pub fn questions(input: &Value) -> Option<Vec<Question>> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let question = |item: &Value| {
        let options = item["options"].as_array().into_iter().flatten();
        Some(Question {
            text: item["question"].as_str()?.into(),
            header: text(&item["header"]),
            multi_select: item["multiSelect"] == true,
            options: options.map(|option| (text(&option["label"]), text(&option["description"]))).collect(),
        })
    };
    input["questions"].as_array()?.iter().map(question).collect()
}
