//! What the calls and results of Gemini CLI's own tools mean.

use gangway_transcript::{Action, Block, Detail, FileMatches, Outcome, Todo, ToolCall, ToolResult};
use serde_json::Value;

use super::message::{block, parts};

/// From a recorded call or a `functionCall` part.
pub(super) fn call(call: &Value) -> ToolCall {
    let (name, arguments) = (call["name"].as_str().unwrap_or_default(), &call["args"]);
    let id = call["id"].as_str().unwrap_or(name).into();
    ToolCall { id, name: name.into(), arguments: arguments.clone(), action: action(name, arguments) }
}

pub(super) fn action(name: &str, arguments: &Value) -> Option<Action> {
    let text = |key: &str| arguments[key].as_str().map(str::to_owned);
    let number = |key: &str| arguments[key].as_u64();
    let folder = || text("dir_path").or(text("directory")).or(text("path"));
    Some(match name {
        "run_shell_command" => {
            Action::Shell { command: text("command")?, description: text("description"), folder: folder() }
        }
        "read_file" => {
            // Older releases count from 0, and give a length.
            let first = number("start_line").or(number("offset").map(|offset| offset.saturating_add(1)));
            let length =
                number("end_line").map(|last| last.saturating_sub(first.unwrap_or(1).saturating_sub(1)));
            Action::read(text("file_path").or(text("absolute_path"))?, first, length.or(number("limit")))
        }
        "write_file" => Action::Write { path: text("file_path")?, content: text("content")? },
        "replace" => Action::Edit {
            path: text("file_path")?,
            old: text("old_string")?,
            new: text("new_string")?,
            replace_all: arguments["allow_multiple"] == true || number("expected_replacements") > Some(1),
        },
        "grep_search" | "search_file_content" => Action::Grep {
            pattern: text("pattern")?,
            path: folder(),
            include: text("include_pattern").or(text("include")),
        },
        "glob" => Action::Glob { pattern: text("pattern")?, path: folder() },
        "google_web_search" => Action::WebSearch { query: text("query")? },
        "write_todos" => Action::Todos(Todo::list(&arguments["todos"], "description")?),
        "invoke_agent" => Action::Subagent { description: text("agent_name")?, prompt: text("prompt")? },
        _ => return None,
    })
}

pub(super) fn result(call: ToolCall, response: &Value, siblings: &[Value], failed: bool) -> ToolResult {
    let body = &response["response"];
    let said = body.get("error").or(body.get("output")).unwrap_or(body);
    let text = said
        .as_str()
        .map_or_else(|| if said.is_null() { String::new() } else { said.to_string() }, Into::into);
    let attached: Vec<_> =
        parts(&response["parts"]).iter().chain(siblings).filter_map(|part| block(part).ok()).collect();
    let failed = failed || body.get("error").is_some();
    let detail =
        call.action.filter(|_| !failed && attached.is_empty()).and_then(|action| detail(&action, &text));
    let detail = detail.or_else(|| rejection(&call.name, &text));
    let failed = failed || matches!(detail, Some(Detail::Exit { code, .. }) if code != 0);
    let outcome = Outcome::of(!failed);
    ToolResult {
        call_id: call.id,
        blocks: [Block::Text(text)].into_iter().chain(attached).collect(),
        outcome,
        detail,
    }
}

fn rejection(tool: &str, text: &str) -> Option<Detail> {
    let words = text.strip_prefix("Plan rejected. User feedback: ").filter(|_| tool == "exit_plan_mode")?;
    let words = words.rsplit_once("\n\nThe plan is stored at").map_or(words, |(words, _)| words);
    Some(Detail::Rejection(words.into()))
}

fn detail(action: &Action, text: &str) -> Option<Detail> {
    match action {
        Action::Shell { .. } => exit(text),
        Action::Read { .. } => file(text),
        Action::Grep { .. } => matches(text),
        Action::Glob { .. } => {
            let (head, paths) = text.split_once(":\n")?;
            head.starts_with("Found ")
                .then(|| Detail::Paths { paths: paths.lines().map(Into::into).collect(), truncated: false })
        }
        _ => None,
    }
}

/// Parses `Output: <output>`, followed by lines such as `Exit Code: 1`. A successful command may have no code.
fn exit(text: &str) -> Option<Detail> {
    let text = text.trim_start_matches("<untrusted_context>\n").trim_end_matches("\n</untrusted_context>");
    let mut output = text.strip_prefix("Output: ").or_else(|| Some(text.split_once("\nOutput: ")?.1))?;
    let mut code = 0;
    // Strip the trailing lines from last to first, each at most once: the output itself may contain such lines.
    for fact in ["Process Group PGID", "Background PIDs", "Signal", "Exit Code", "Error"] {
        let Some((before, value)) =
            output.rsplit_once(&format!("\n{fact}: ")).filter(|(_, value)| !value.contains('\n'))
        else {
            continue;
        };
        match (fact, value) {
            ("Exit Code", _) => code = value.parse().ok()?,
            ("Process Group PGID", _) | (_, "(none)") => {}
            ("Error", _) => break,
            _ => return None,
        }
        output = before;
    }
    Some(Detail::Exit { code, output: if output == "(empty)" { String::new() } else { output.into() } })
}

fn file(text: &str) -> Option<Detail> {
    let Some((notice, shown)) = text.split_once("--- FILE CONTENT (truncated) ---\n") else {
        return Some(Detail::File {
            text: text.into(),
            first_line: 1,
            total_lines: text.lines().count() as u64,
        });
    };
    let (first, rest) = notice.split_once("Showing lines ")?.1.split_once('-')?;
    let total = rest.split_once(" of ")?.1.split_once(' ')?.0;
    Some(Detail::File {
        text: shown.into(),
        first_line: first.parse().ok()?,
        total_lines: total.parse().ok()?,
    })
}

/// Parses a heading, then for each file `File: <path>` and lines of `L<number>: <text>`, separated by `---`.
fn matches(text: &str) -> Option<Detail> {
    let (head, lines) = text.split_once('\n').filter(|(head, _)| head.starts_with("Found "))?;
    let mut files = Vec::<FileMatches>::new();
    for line in lines.lines().filter(|line| !["---", ""].contains(line)) {
        match line.strip_prefix("File: ") {
            Some(path) => files.push(FileMatches { path: path.into(), lines: Vec::new() }),
            None => {
                let (number, text) = line.strip_prefix('L')?.split_once(": ")?;
                files.last_mut()?.lines.push((number.parse().ok()?, text.into()));
            }
        }
    }
    Some(Detail::Matches { files, truncated: head.contains("limited to") })
}
