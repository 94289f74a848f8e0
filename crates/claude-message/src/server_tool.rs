//! Tools that the API runs itself, such as the advisor. Call and result are both blocks of one response.

use gangway_transcript::{Action, Block, Detail, Outcome, ToolCall, ToolResult};
use serde_json::Value;

use crate::detail::link;

pub(crate) fn call(block: &Value) -> Option<ToolCall> {
    let (name, input) = (block["name"].as_str()?, &block["input"]);
    let action = match name {
        "web_search" => input["query"].as_str().map(|query| Action::WebSearch { query: query.into() }),
        "web_fetch" => input["url"].as_str().map(|url| Action::WebFetch { url: url.into() }),
        _ => None,
    };
    Some(ToolCall { id: block["id"].as_str()?.into(), name: name.into(), arguments: input.clone(), action })
}

pub(crate) fn result(block: &Value) -> Option<ToolResult> {
    let content = &block["content"];
    let parts = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    let links: Vec<_> = parts.iter().filter_map(link).collect();
    let has_failed = block["is_error"] == true || content["error_code"].is_string();
    Some(ToolResult {
        call_id: block["tool_use_id"].as_str()?.into(),
        blocks: vec![Block::Text(parts.iter().map(text).collect::<Vec<_>>().join("\n"))],
        outcome: Outcome::of(!has_failed),
        detail: (!links.is_empty()).then_some(Detail::Links(links)),
    })
}

fn text(part: &Value) -> String {
    let readable =
        [part, &part["text"], &part["error_code"], &part["url"]].into_iter().find_map(Value::as_str);
    match readable {
        Some(text) => text.into(),
        None if part["encrypted_content"].is_string() => "[The result is encrypted.]".into(),
        None => part.to_string(),
    }
}
