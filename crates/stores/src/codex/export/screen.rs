//! The items that Codex draws on its screen.

use gangway_transcript::Action;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use crate::export::{Call, Content, Item, map_blocks, unified_diff};

const IN_URL_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b':');

#[derive(Serialize)]
#[serde(tag = "type")]
pub(super) enum ScreenItem<'a> {
    UserMessage {
        content: Vec<UserPart<'a>>,
    },
    AgentMessage {
        content: [AgentText<'a>; 1],
    },
    Reasoning {
        summary_text: [&'a str; 1],
    },
    ContextCompaction,
    CommandExecution {
        command: [&'a str; 3],
        cwd: String,
        parsed_cmd: [(); 0],
        source: &'a str,
        status: &'a str,
        aggregated_output: &'a str,
        exit_code: i32,
    },
    FileChange {
        status: &'a str,
        changes: Value,
    },
    McpToolCall {
        server: &'a str,
        tool: &'a str,
        arguments: &'a Value,
        status: &'a str,
        result: Value,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum UserPart<'a> {
    Text { text: &'a str },
    Image { image_url: String },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "Text")]
pub(super) struct AgentText<'a> {
    text: &'a str,
}

pub(super) fn items<'a>(item: &'a Item, cwd: &str) -> Vec<ScreenItem<'a>> {
    match &item.content {
        Content::Prompt(blocks) => {
            let content = map_blocks(
                blocks,
                |text| UserPart::Text { text },
                |it| UserPart::Image { image_url: it.data_url() },
            );
            vec![ScreenItem::UserMessage { content }]
        }
        Content::Response { reasoning, text, calls } => {
            let thought =
                (!reasoning.is_empty()).then(|| ScreenItem::Reasoning { summary_text: [reasoning] });
            let said = (!text.is_empty()).then(|| ScreenItem::AgentMessage { content: [AgentText { text }] });
            thought.into_iter().chain(said).chain(calls.iter().map(|call| card(call, cwd))).collect()
        }
    }
}

fn card<'a>(call: &'a Call, cwd: &str) -> ScreenItem<'a> {
    let status = if call.has_failed { "failed" } else { "completed" };
    let changed =
        |path: &String, change: Value| ScreenItem::FileChange { status, changes: json!({ path: change }) };
    match &call.action {
        Some(Action::Shell { command, .. }) => {
            let path = cwd.replace('\\', "/");
            ScreenItem::CommandExecution {
                command: ["bash", "-lc", command],
                cwd: format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), IN_URL_PATH)),
                parsed_cmd: [],
                source: "agent",
                status,
                aggregated_output: &call.output,
                exit_code: call.has_failed.into(),
            }
        }
        Some(Action::Edit { path, old, new, .. }) => {
            changed(path, json!({ "type": "update", "unified_diff": unified_diff(old, new) }))
        }
        Some(Action::Write { path, content }) => changed(path, json!({ "type": "add", "content": content })),
        _ => {
            let result = json!({ "content": [{ "type": "text", "text": call.output }] });
            ScreenItem::McpToolCall {
                server: "imported",
                tool: &call.name,
                arguments: &call.arguments,
                status,
                result,
            }
        }
    }
}
