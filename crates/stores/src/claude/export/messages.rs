//! An item's records: one for a prompt, and for a response one for each block and each result.

use gangway_transcript::{Action, Hunk, Image};
use serde::Serialize;
use serde_json::{Value, json};

use crate::export::{Call, Content, FOREIGN_TOOL, Item, legal_name, map_blocks};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Record<'a> {
    User {
        message: Prompt<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        tool_use_result: Option<ToolUseResult<'a>>,
    },
    Assistant {
        message: Response<'a>,
    },
}

#[derive(Serialize)]
#[serde(tag = "role", rename = "user")]
pub(super) struct Prompt<'a> {
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename = "assistant")]
pub(super) struct Response<'a> {
    id: String,
    content: [Block<'a>; 1],
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    Image { source: Base64<'a> },
    ToolUse { id: &'a str, name: String, input: &'a Value },
    ToolResult { tool_use_id: &'a str, is_error: bool, content: Vec<Block<'a>> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Base64<'a> {
    media_type: &'a str,
    data: &'a str,
}

/// What Claude's terminal UI draws for a result. The model never sees it.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum ToolUseResult<'a> {
    Shell { stdout: &'a str, stderr: &'a str, interrupted: bool },
    Edit(Value),
}

pub(super) fn of(item: &Item) -> Vec<Record<'_>> {
    match &item.content {
        Content::Prompt(blocks) => {
            vec![Record::User {
                message: Prompt { content: map_blocks(blocks, text, image) },
                tool_use_result: None,
            }]
        }
        Content::Response { text: said, calls, .. } => {
            let id = format!("msg_gw{}", item.number);
            let record = |block| Record::Assistant { message: Response { id: id.clone(), content: [block] } };
            let blocks = (!said.is_empty()).then(|| text(said)).into_iter().chain(calls.iter().map(tool_use));
            blocks.map(record).chain(calls.iter().map(result)).collect()
        }
    }
}

fn text(text: &str) -> Block<'_> {
    Block::Text { text }
}

fn image(image: &Image) -> Block<'_> {
    Block::Image { source: Base64 { media_type: &image.media_type, data: &image.base64 } }
}

/// Claude's terminal UI hides calls of an unknown tool, unless the name looks like an MCP tool's.
fn tool_use(call: &Call) -> Block<'_> {
    let is_shown = call.action.is_some() || call.name.starts_with("mcp__");
    let name = if is_shown { call.name.clone() } else { legal_name(&format!("{FOREIGN_TOOL}{}", call.name)) };
    Block::ToolUse { id: &call.id, name, input: &call.arguments }
}

fn result(call: &Call) -> Record<'_> {
    let (tool_use_id, is_error) = (&call.id, call.has_failed);
    let content = vec![Block::ToolResult { tool_use_id, is_error, content: call.result(text, image) }];
    Record::User { message: Prompt { content }, tool_use_result: tool_use_result(call) }
}

fn tool_use_result(call: &Call) -> Option<ToolUseResult<'_>> {
    match call.action.as_ref().filter(|_| !call.has_failed)? {
        Action::Shell { .. } => {
            Some(ToolUseResult::Shell { stdout: &call.output, stderr: "", interrupted: false })
        }
        Action::Edit { path, old, new, replace_all } => {
            let hunk = json!({
                "oldStart": 1, "oldLines": old.lines().count(), "newStart": 1, "newLines": new.lines().count(),
                "lines": Hunk::signed_lines(old, new),
            });
            Some(ToolUseResult::Edit(json!({
                "filePath": path, "oldString": old, "newString": new, "originalFile": "", "userModified": false,
                "replaceAll": replace_all, "structuredPatch": [hunk],
            })))
        }
        _ => None,
    }
}
