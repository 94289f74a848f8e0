//! What the calls and results of pi's own tools mean.

use gangway_transcript::{Action, Block, Detail, FileMatches, Hunk, Outcome, ToolCall};
use serde_json::Value;

pub(super) const EXIT_STATUS: &str = "Command exited with code ";

pub fn call(id: String, name: String, arguments: Value) -> ToolCall {
    ToolCall { id, action: action(&name, &arguments), name, arguments }
}

/// Gives a stored PowerShell call a shell card. Not for live calls: their permission check reads the action, and would
/// treat the command as a POSIX shell's.
pub(super) fn draw_powershell(block: &mut Block) {
    if let Block::ToolCall(call) = block
        && call.name == "powershell"
    {
        call.action = action("bash", &call.arguments);
    }
}

pub(super) fn action(name: &str, arguments: &Value) -> Option<Action> {
    let text = |key: &str| arguments[key].as_str().map(str::to_owned);
    Some(match name {
        "bash" => Action::shell(text("command")?),
        "read" => Action::read(text("path")?, arguments["offset"].as_u64(), arguments["limit"].as_u64()),
        "edit" => {
            // Newer versions take a list, and several replacements are not one edit.
            let edit = match arguments["edits"].as_array().map(Vec::as_slice) {
                None => arguments,
                Some([only]) if arguments["oldText"].is_null() => only,
                Some(_) => return None,
            };
            let (old, new) = (edit["oldText"].as_str()?.into(), edit["newText"].as_str()?.into());
            Action::Edit { path: text("path")?, old, new, replace_all: false }
        }
        "write" => Action::Write { path: text("path")?, content: text("content")? },
        "grep" => Action::Grep { pattern: text("pattern")?, path: text("path"), include: text("glob") },
        "find" => Action::Glob { pattern: text("pattern")?, path: text("path") },
        _ => return None,
    })
}

/// pi keeps little structure beside a result, so most of it is read back from the text.
pub fn detail(action: &Action, outcome: Outcome, blocks: &[Block], details: &Value) -> Option<Detail> {
    let [Block::Text(text)] = blocks else { return None };
    match (action, outcome) {
        (Action::Shell { .. }, Outcome::Failure) => {
            let (output, code) = text.rsplit_once(EXIT_STATUS)?;
            Some(Detail::Exit {
                code: code.parse().ok()?,
                output: output.strip_suffix("\n\n").unwrap_or(output).into(),
            })
        }
        (Action::Read { offset, .. }, Outcome::Success)
            if details["truncation"]["firstLineExceedsLimit"] != true =>
        {
            file(text, offset.unwrap_or(1))
        }
        (Action::Edit { .. }, Outcome::Success) => diff(details["diff"].as_str()?),
        (Action::Grep { .. }, Outcome::Success) => {
            let (found, truncated) = search_output(text, "No matches found");
            Some(Detail::Matches { files: FileMatches::parse(found, ": ", None)?, truncated })
        }
        (Action::Glob { .. }, Outcome::Success) => {
            let (found, truncated) = search_output(text, "No files found matching pattern");
            Some(Detail::Paths { paths: found.lines().map(str::to_owned).collect(), truncated })
        }
        _ => None,
    }
}

/// Splits off a last paragraph in square brackets, where pi says what it cut.
fn split_notice(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix(']')?.rsplit_once("\n\n[").filter(|(_, notice)| !notice.contains('\n'))
}

fn search_output<'a>(text: &'a str, nothing: &str) -> (&'a str, bool) {
    match split_notice(text) {
        Some((found, notice)) => (found, notice.contains("limit reached")),
        None => (if text == nothing { "" } else { text }, false),
    }
}

fn file(text: &str, first_line: u64) -> Option<Detail> {
    if text.starts_with("Read image file [") {
        return None;
    }
    let notice = split_notice(text).filter(|(_, notice)| notice.contains("offset="));
    let text = notice.map_or(text, |(shown, _)| shown);
    let last_line = first_line.checked_add(text.matches('\n').count() as u64)?;
    let total_lines = match notice.map(|(_, notice)| notice.split([' ', '.']).collect::<Vec<_>>()).as_deref()
    {
        None => last_line,
        Some(["Showing", "lines", _, "of", total, ..]) => total.parse().ok()?,
        Some([more, "more", "lines", ..]) => last_line.checked_add(more.parse().ok()?)?,
        Some(_) => return None,
    };
    Some(Detail::File { text: text.into(), first_line, total_lines })
}

/// Each line is a sign, a padded line number, a space and the text. A line of dots separates the hunks.
fn diff(diff: &str) -> Option<Detail> {
    let lines: Vec<_> = diff.split('\n').collect();
    let hunks = lines.split(|line| line.trim() == "...").filter(|lines| !lines.is_empty()).map(|lines| {
        let signed: Option<Vec<_>> = lines.iter().map(|line| signed_line(line)).collect();
        Some(Hunk::from_signed_lines(signed?))
    });
    let mut hunks: Vec<_> = hunks.collect::<Option<_>>()?;
    hunks.retain(|hunk| hunk.old != hunk.new);
    (!hunks.is_empty()).then_some(Detail::Diff(hunks))
}

fn signed_line(line: &str) -> Option<(char, &str)> {
    let mut chars = line.chars();
    let sign = chars.next()?;
    let (number, text) = chars.as_str().trim_start().split_once(' ')?;
    number.parse::<u64>().is_ok().then_some((sign, text))
}
