//! The content of a message: a string, or a list of the API's blocks.

use gangway_transcript::{Action, Block, Image, LeftOut, Outcome, Reason, ToolCall, ToolResult};
use serde::Deserialize;
use serde_json::Value;

use crate::{detail, server_tool, tool_call};

/// A message's content. Any JSON value deserialises: a block of an unknown type or shape is counted and
/// skipped, and the rest is kept.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub struct Content(Vec<Part>);

#[derive(Debug, Clone, PartialEq)]
enum Part {
    Block(Block),
    Result { call_id: String, failed: bool, content: Content },
    ServerCall(ToolCall),
    ServerResult(ToolResult),
    LeftOut(Reason),
}

/// A response's content, where the calls that the API ran itself keep their places.
pub enum ResponsePart {
    Block(Block),
    ServerCall(ToolCall),
    ServerResult(ToolResult),
}

impl Content {
    pub fn into_response_parts(self, left_out: &mut LeftOut) -> Vec<ResponsePart> {
        let part = |part| match part {
            Part::Block(block) => Ok(ResponsePart::Block(block)),
            Part::ServerCall(call) => Ok(ResponsePart::ServerCall(call)),
            Part::ServerResult(result) => Ok(ResponsePart::ServerResult(result)),
            Part::Result { .. } => Err(Reason::OrphanResult),
            Part::LeftOut(reason) => Err(reason),
        };
        self.0.into_iter().filter_map(|it| part(it).map_err(|reason| left_out.count(reason)).ok()).collect()
    }

    /// The text blocks, in order.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Block(block) => block.as_text(),
            _ => None,
        })
    }

    /// The blocks of a prompt or a response. Results that [`Self::take_results`] did not remove first count as orphans.
    pub fn into_blocks(self, left_out: &mut LeftOut) -> Vec<Block> {
        let mut blocks = Vec::with_capacity(self.0.len());
        for part in self.0 {
            match part {
                Part::Block(block) => blocks.push(block),
                Part::Result { .. } => left_out.count(Reason::OrphanResult),
                Part::ServerCall(_) | Part::ServerResult(_) => left_out.count(Reason::UnknownBlock),
                Part::LeftOut(reason) => left_out.count(reason),
            }
        }
        blocks
    }

    /// Takes out the calls that the API ran itself, and their results.
    pub fn take_server_calls(&mut self) -> (Vec<ToolCall>, Vec<ToolResult>) {
        let (mut calls, mut results) = (Vec::new(), Vec::new());
        for part in std::mem::take(&mut self.0) {
            match part {
                Part::ServerCall(call) => calls.push(call),
                Part::ServerResult(result) => results.push(result),
                other => self.0.push(other),
            }
        }
        (calls, results)
    }

    /// Takes the tool results out and leaves the other blocks.
    ///
    /// `structured` is the message's `toolUseResult` or `tool_use_result`; `action_of` looks up a call by id.
    pub fn take_results<'a>(
        &mut self,
        structured: Option<&Value>,
        action_of: impl Fn(&str) -> Option<&'a Action>,
        left_out: &mut LeftOut,
    ) -> Vec<ToolResult> {
        let parts: Vec<_> = self.0.extract_if(.., |part| matches!(part, Part::Result { .. })).collect();
        // If the message has several results, nothing says which of them the structured output describes.
        let structured = structured.filter(|_| parts.len() == 1);
        let result = |part| {
            let Part::Result { call_id, failed, content } = part else { return None };
            let (action, blocks) = (action_of(&call_id), content.into_blocks(left_out));
            let (outcome, detail) = if failed {
                (
                    Outcome::Failure,
                    detail::rejection(&blocks).or_else(|| detail::of_failure(action?, &blocks)),
                )
            } else {
                (Outcome::Success, action.and_then(|action| detail::of_success(action, structured?)))
            };
            Some(ToolResult { call_id, blocks, outcome, detail })
        };
        parts.into_iter().filter_map(result).collect()
    }
}

impl From<Value> for Content {
    fn from(value: Value) -> Self {
        let part = |block| part(block).unwrap_or(Part::LeftOut(Reason::UnknownBlock));
        Self(match value {
            Value::Null => Vec::new(),
            Value::Array(blocks) => blocks.into_iter().map(part).collect(),
            single => vec![part(single)],
        })
    }
}

fn part(mut block: Value) -> Option<Part> {
    if let Value::String(text) = block {
        return Some(Part::Block(Block::Text(text)));
    }
    let block = &mut block;
    Some(match take_text(block, "type")?.as_str() {
        "text" => Part::Block(Block::Text(take_text(block, "text")?)),
        "thinking" => match take_text(block, "thinking")? {
            // The API withheld the text and sent only its encrypted form.
            text if text.is_empty() => Part::LeftOut(Reason::Private),
            text => Part::Block(Block::Reasoning(text)),
        },
        "redacted_thinking" => Part::LeftOut(Reason::Private),
        "image" => {
            let source = block.get_mut("source")?;
            let image =
                Image { media_type: take_text(source, "media_type")?, base64: take_text(source, "data")? };
            Part::Block(Block::Image(image))
        }
        "tool_use" => {
            let (id, name) = (take_text(block, "id").unwrap_or_default(), take_text(block, "name")?);
            Part::Block(Block::ToolCall(tool_call(id, name, take(block, "input"))))
        }
        "tool_result" => Part::Result {
            call_id: take_text(block, "tool_use_id").unwrap_or_default(),
            failed: block["is_error"] == true,
            content: take(block, "content").into(),
        },
        "tool_reference" => Part::Block(Block::Text(format!("[Tool: {}]", take_text(block, "tool_name")?))),
        "server_tool_use" | "mcp_tool_use" => Part::ServerCall(server_tool::call(block)?),
        kind if kind.ends_with("_tool_result") => Part::ServerResult(server_tool::result(block)?),
        _ => return None,
    })
}

fn take(object: &mut Value, key: &str) -> Value {
    object.get_mut(key).map(Value::take).unwrap_or_default()
}

fn take_text(object: &mut Value, key: &str) -> Option<String> {
    match take(object, key) {
        Value::String(text) => Some(text),
        _ => None,
    }
}
