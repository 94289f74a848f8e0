//! Tool calls and results in the shapes that DSH draws as cards.
//!
//! The browser picks a card by the tool's name, its arguments and the result's `meta`. Whatever has no
//! [`Action`] keeps its own name and gets the generic card.

use std::path::Path;

use gangway_transcript::{
    Action, Answer, Block, Detail, Outcome, Question, Todo, TodoStatus, ToolCall, ToolResult,
};
use serde_json::{Value, json};

use crate::ContentBlock;

pub fn call(call: &ToolCall) -> ContentBlock {
    let (name, arguments) = name_and_arguments(call);
    ContentBlock::ToolCall { id: call.id.clone(), name: name.to_owned(), arguments: arguments.to_string() }
}

pub fn name_and_arguments(call: &ToolCall) -> (&str, Value) {
    let Some(action) = &call.action else { return (&call.name, call.arguments.clone()) };
    let (name, mut arguments) = match action {
        Action::Shell { command, description, folder } => {
            // The terminal card needs a description. Falling back on the command avoids inventing one.
            let described = description.iter().chain([command]).flat_map(|text| text.lines());
            let description = described.map(str::trim).find(|line| !line.is_empty());
            ("bash", json!({ "command": command, "description": description, "workdir": folder }))
        }
        Action::Read { path, offset, limit } => {
            let positive = |count: &Option<u64>| count.filter(|count| *count > 0);
            ("read", json!({ "file_path": path, "offset": positive(offset), "limit": positive(limit) }))
        }
        Action::ReadImage { path } => ("read_image", json!({ "file_path": path })),
        Action::Edit { path, old, new, replace_all } => {
            let all = replace_all.then_some(true);
            ("edit", json!({ "file_path": path, "old_string": old, "new_string": new, "replace_all": all }))
        }
        Action::Write { path, content } => ("write", json!({ "file_path": path, "content": content })),
        Action::Grep { pattern, path, include } => {
            ("grep", json!({ "pattern": pattern, "path": path, "include": include }))
        }
        Action::Glob { pattern, path } => ("glob", json!({ "pattern": pattern, "path": path })),
        Action::WebSearch { query } => ("web_search", json!({ "queries": [query] })),
        Action::WebFetch { url } => ("web_fetch", json!({ "url": url })),
        Action::Todos(list) => ("todo_write", json!({ "todos": todos(list) })),
        Action::Subagent { description, prompt } => {
            ("subagent", json!({ "description": description, "prompt": prompt }))
        }
        Action::Ask(list) => ("ask_user_question", json!({ "questions": questions(list, "multi_select") })),
        Action::Plan(plan) => ("exit_plan_mode", json!({ "plan": plan })),
    };
    if let Some(fields) = arguments.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    (name, arguments)
}

/// The reverse of [`name_and_arguments`], for the calls that run a command or name a file.
pub fn action(name: &str, arguments: &Value) -> Option<Action> {
    let text = |key: &str| arguments[key].as_str().map(str::to_owned);
    Some(match name {
        "bash" => Action::Shell {
            command: text("command")?,
            description: text("description"),
            folder: text("workdir"),
        },
        "read" => Action::read(text("file_path")?, arguments["offset"].as_u64(), arguments["limit"].as_u64()),
        "read_image" => Action::ReadImage { path: text("file_path")? },
        "edit" => Action::Edit {
            path: text("file_path")?,
            old: text("old_string")?,
            new: text("new_string")?,
            replace_all: arguments["replace_all"] == true,
        },
        "write" => Action::Write { path: text("file_path")?, content: text("content")? },
        _ => return None,
    })
}

pub fn todos(list: &[Todo]) -> Value {
    let status = |status| match status {
        TodoStatus::Pending => "pending",
        TodoStatus::InProgress => "in_progress",
        TodoStatus::Completed => "completed",
    };
    list.iter().map(|todo| json!({ "content": todo.content, "status": status(todo.status) })).collect()
}

/// A question's id is its position. `multi_select_key` is a parameter because the card and the question panel
/// name that field differently.
pub fn questions(list: &[Question], multi_select_key: &str) -> Value {
    let question = |(id, it): (usize, &Question)| {
        let option =
            |(label, description): &(String, String)| json!({ "label": label, "description": description });
        let options: Value = it.options.iter().map(option).collect();
        let id = id.to_string();
        json!({ "id": id, "question": it.text, "header": it.header, "options": options, multi_select_key: it.multi_select })
    };
    list.iter().enumerate().map(question).collect()
}

fn answers(list: Vec<Answer>) -> Block {
    let answer = |(id, Answer { selected, custom }): (usize, _)| {
        let mut answer = json!({ "id": id.to_string(), "selected": selected });
        if let Some(custom) = custom {
            answer["custom"] = custom.into();
        }
        answer
    };
    Block::Text(json!({ "answers": list.into_iter().enumerate().map(answer).collect::<Value>() }).to_string())
}

#[derive(Debug, Clone, PartialEq)]
pub struct ResultCard {
    pub blocks: Vec<Block>,
    pub is_error: bool,
    pub meta: Option<Value>,
}

pub fn result(action: Option<&Action>, result: ToolResult) -> ResultCard {
    let ToolResult { blocks, outcome, detail, .. } = result;
    let drawn = |blocks, meta| ResultCard { blocks, is_error: false, meta };
    match (action, detail) {
        (Some(Action::Shell { .. }), Some(Detail::Exit { code: 0, output })) => drawn(
            vec![Block::Text(if output.trim().is_empty() { "(no output)".into() } else { output })],
            None,
        ),
        // To DSH a nonzero exit code is not an error. Marked as one, the result would lose its terminal card.
        (Some(Action::Shell { .. }), Some(Detail::Exit { code, output })) => {
            drawn(vec![Block::Text(format!("{}\n[exit code: {code}]", output.trim_end()))], None)
        }
        _ if outcome != Outcome::Success => ResultCard { blocks, is_error: true, meta: None },
        (Some(Action::Read { path, .. }), Some(Detail::File { text, first_line, total_lines })) => {
            drawn(enveloped(path, "file", blocks), Some(file_meta(path, &text, first_line, total_lines)))
        }
        (Some(Action::ReadImage { path } | Action::Read { path, .. }), _)
            if blocks.iter().any(|block| matches!(block, Block::Image(_))) =>
        {
            drawn(enveloped(path, "image", blocks), Some(json!({ "path": path })))
        }
        (_, Some(Detail::Answers(list))) => drawn(vec![answers(list)], None),
        (Some(action), detail) => drawn(blocks, meta(action, detail)),
        (None, _) => drawn(blocks, None),
    }
}

/// The file cards appear only for a result whose text is wrapped like this.
fn enveloped(path: &str, kind: &str, blocks: Vec<Block>) -> Vec<Block> {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in blocks {
        match block {
            Block::Text(text) => texts.push(text),
            other => images.push(other),
        }
    }
    let mut text = texts.join("\n");
    let heading = format!("<path>{path}</path>\n<type>{kind}</type>");
    // OpenCode's results are already wrapped.
    if !(text.starts_with(&heading) && text.ends_with("</content>")) {
        text = format!("{heading}\n<content>\n{text}\n</content>");
    }
    [Block::Text(text)].into_iter().chain(images).collect()
}

fn file_meta(path: &str, text: &str, first_line: u64, total_lines: u64) -> Value {
    let offset = first_line.clamp(1, u32::MAX.into());
    let lines: Vec<Value> = (offset..)
        .zip(text.lines())
        .map(|(number, text)| json!({ "number": number, "text": text }))
        .collect();
    let total = total_lines.max(offset - 1 + lines.len() as u64);
    let mut meta = json!({ "path": path, "offset": offset, "totalLines": total, "lines": lines });
    if let Some(extension) = Path::new(path).extension().and_then(|extension| extension.to_str()) {
        meta["lang"] = extension.to_lowercase().into();
    }
    meta
}

fn meta(action: &Action, detail: Option<Detail>) -> Option<Value> {
    let diff = |path: &str, old: &str, new: &str| json!({ "path": path, "oldText": old, "newText": new });
    Some(match (action, detail) {
        (Action::Edit { path, .. } | Action::Write { path, .. }, Some(Detail::Diff(hunks))) => {
            let diffs: Vec<_> = hunks.iter().map(|hunk| diff(path, &hunk.old, &hunk.new)).collect();
            json!({ "path": path, "diffs": diffs })
        }
        (Action::Edit { path, old, new, .. }, _) => json!({ "path": path, "diffs": [diff(path, old, new)] }),
        (Action::Grep { .. }, Some(Detail::Matches { files, truncated })) => {
            let total: usize = files.iter().map(|file| file.lines.len()).sum();
            let hit = |(number, line): &(u64, String)| json!({ "lineNumber": number, "line": line });
            let files: Vec<_> = files
                .iter()
                .map(|file| json!({ "path": file.path, "matches": file.lines.iter().map(hit).collect::<Value>() }))
                .collect();
            json!({ "shape": "matches", "files": files, "total": total, "truncated": truncated })
        }
        (Action::Glob { .. }, Some(Detail::Paths { paths, truncated })) => {
            json!({ "shape": "paths", "total": paths.len(), "paths": paths, "truncated": truncated })
        }
        (Action::WebSearch { .. }, Some(Detail::Links(links))) => {
            let sources: Value =
                links.iter().map(|link| json!({ "url": link.url, "title": link.title })).collect();
            json!({ "sources": sources, "truncated": false })
        }
        (Action::WebFetch { url }, Some(Detail::Fetched { status })) => {
            json!({ "url": url, "statusCode": status, "truncated": false })
        }
        _ => return None,
    })
}
