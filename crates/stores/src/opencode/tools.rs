//! What the calls and results of OpenCode's own tools mean, in both generations.

use gangway_transcript::{Action, Block, Detail, FileMatches, Outcome, Todo, ToolCall, ToolResult};
use serde_json::Value;

use crate::codex::{self, patch};

const REJECTED: &str =
    "The user rejected permission to use this specific tool call with the following feedback: ";

pub(super) fn call(part: &Value) -> ToolCall {
    let either = |first: &str, second: &str| {
        part[first].as_str().or(part[second].as_str()).unwrap_or_default().to_owned()
    };
    let (name, arguments) = (either("tool", "name"), part["state"]["input"].clone());
    let patched = || codex::tools::only(patch::actions(patch_of(&name, &arguments)?)?);
    ToolCall {
        id: either("callID", "id"),
        action: action(&name, &arguments).or_else(patched),
        name,
        arguments,
    }
}

/// OpenCode gives OpenAI's models a tool that takes Codex's patches.
fn patch_of<'a>(name: &str, arguments: &'a Value) -> Option<&'a str> {
    arguments["patchText"].as_str().filter(|_| matches!(name, "apply_patch" | "patch"))
}

pub fn action(name: &str, arguments: &Value) -> Option<Action> {
    let text = |key: &str| arguments[key].as_str().map(str::to_owned);
    let path = || text("filePath").or(text("path"));
    Some(match name {
        "bash" | "shell" => Action::Shell {
            command: text("command")?,
            description: text("description"),
            folder: text("workdir"),
        },
        "read" => Action::read(path()?, arguments["offset"].as_u64(), arguments["limit"].as_u64()),
        "write" => Action::Write { path: path()?, content: text("content")? },
        "edit" => {
            let replace_all = arguments["replaceAll"] == true;
            Action::Edit { path: path()?, old: text("oldString")?, new: text("newString")?, replace_all }
        }
        "grep" => Action::Grep { pattern: text("pattern")?, path: path(), include: text("include") },
        "glob" => Action::Glob { pattern: text("pattern")?, path: path() },
        "webfetch" => Action::WebFetch { url: text("url")? },
        "websearch" => Action::WebSearch { query: text("query")? },
        "todowrite" => Action::Todos(Todo::list(&arguments["todos"], "content")?),
        "task" | "subagent" => {
            Action::Subagent { description: text("description")?, prompt: text("prompt")? }
        }
        _ => return None,
    })
}

pub fn result(call: &ToolCall, blocks: Vec<Block>, failed: bool, metadata: &Value) -> ToolResult {
    let text = blocks.first().and_then(Block::as_text).unwrap_or_default();
    let truncated = metadata["truncated"] == true;
    let detail = call.action.as_ref().filter(|_| !failed).and_then(|action| match action {
        Action::Shell { .. } => Some(Detail::Exit { code: metadata["exit"].as_i64()?, output: text.into() }),
        Action::Read { .. } => file(text),
        Action::Edit { .. } => Detail::unified_diff(metadata["diff"].as_str()?),
        Action::Grep { .. } => Some(Detail::Matches { files: matches(text)?, truncated }),
        Action::Glob { .. } => {
            let paths = text.lines().take_while(|line| !line.is_empty() && *line != "No files found");
            Some(Detail::Paths { paths: paths.map(Into::into).collect(), truncated })
        }
        _ => None,
    });
    let detail = detail.or_else(|| match (failed, &call.action) {
        (true, _) => {
            Some(Detail::Rejection(text.trim_start_matches("Error: ").strip_prefix(REJECTED)?.into()))
        }
        (false, None) => codex::tools::patched(patch_of(&call.name, &call.arguments)?),
        (false, Some(_)) => None,
    });
    let failed = failed || matches!(detail, Some(Detail::Exit { code, .. }) if code != 0);
    let outcome = Outcome::of(!failed);
    ToolResult { call_id: call.id.clone(), blocks, outcome, detail }
}

/// Parses lines of `<number>: <text>` (`<number>| <text>` in early releases) between a heading and a footnote.
fn file(text: &str) -> Option<Detail> {
    let numbered = |line: &str| {
        let (number, text) = line.split_once([':', '|'])?;
        Some((number.parse::<u64>().ok()?, text.strip_prefix(' ').unwrap_or(text).to_owned()))
    };
    let lines: Vec<_> =
        text.lines().skip_while(|line| numbered(line).is_none()).map_while(numbered).collect();
    let (first_line, last_line) = (lines.first()?.0, lines.last()?.0);
    let total = text
        .rsplit_once("(Showing lines ")
        .and_then(|(_, notice)| notice.split_once(" of ")?.1.split_once('.')?.0.parse().ok());
    let text = lines.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n");
    Some(Detail::File { text, first_line, total_lines: total.unwrap_or(last_line) })
}

/// A heading, then for each file `<path>:` and lines of `  Line <number>: <text>`.
fn matches(text: &str) -> Option<Vec<FileMatches>> {
    let mut files = Vec::<FileMatches>::new();
    let lines = text.strip_prefix("Found ")?.lines().skip(1);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('(')) {
        match line.strip_prefix("  Line ").and_then(|line| line.split_once(": ")) {
            Some((number, text)) => files.last_mut()?.lines.push((number.parse().ok()?, text.into())),
            None => files.push(FileMatches { path: line.strip_suffix(':')?.into(), lines: Vec::new() }),
        }
    }
    Some(files)
}
