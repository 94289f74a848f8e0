//! pi's messages and their content.

use gangway_transcript::json::lenient_count;
use gangway_transcript::{Block, Image, LeftOut, Reason, Usage};
use serde::Deserialize;
use serde_json::Value;

use super::tools;

/// The fields of every role.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Message {
    pub role: String,
    pub content: Value,
    pub model: Option<String>,
    pub usage: Option<Tokens>,
    pub stop_reason: Option<String>,
    pub error_message: Option<String>,
    pub tool_call_id: Option<String>,
    pub is_error: Option<bool>,
    pub details: Value,
    pub display: Option<bool>,
    pub exclude_from_context: Option<bool>,
    pub command: Option<String>,
    pub output: Option<String>,
    pub exit_code: Option<i64>,
    pub cancelled: Option<bool>,
    pub truncated: Option<bool>,
    pub full_output_path: Option<String>,
}

impl Message {
    /// A shell command that the person ran, worded as pi reports it to its model.
    pub fn shell_report(&self) -> String {
        let mut report = format!("Ran `{}`\n", self.command.as_deref().unwrap_or_default());
        match self.output.as_deref() {
            None | Some("") => report += "(no output)",
            Some(output) => report += &format!("```\n{output}\n```"),
        }
        if self.cancelled == Some(true) {
            report += "\n\n(command cancelled)";
        } else if let Some(code) = self.exit_code.filter(|code| *code != 0) {
            report += &format!("\n\n{}{code}", tools::EXIT_STATUS);
        }
        match (self.truncated, &self.full_output_path) {
            (Some(true), Some(path)) => report + &format!("\n\n[Output truncated. Full output: {path}]"),
            (Some(true), None) => report + "\n\n[Output truncated]",
            _ => report,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    #[serde(default, deserialize_with = "lenient_count")]
    input: Option<u64>,
    #[serde(default, deserialize_with = "lenient_count")]
    output: Option<u64>,
    #[serde(default, deserialize_with = "lenient_count")]
    cache_read: Option<u64>,
    #[serde(default, deserialize_with = "lenient_count")]
    cache_write: Option<u64>,
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self {
            input: tokens.input.unwrap_or(0),
            output: tokens.output.unwrap_or(0),
            cache_read: tokens.cache_read.unwrap_or(0),
            cache_write: tokens.cache_write.unwrap_or(0),
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Part {
    Text {
        text: String,
    },
    Thinking {
        thinking: String,
        #[serde(default)]
        redacted: bool,
    },
    Image {
        data: String,
        mime_type: String,
    },
    ToolCall {
        #[serde(default)]
        id: String,
        name: String,
        #[serde(default)]
        arguments: Value,
    },
}

/// Converts a string or a list of parts. An unreadable part is counted and skipped.
pub fn blocks(content: Value, left_out: &mut LeftOut) -> Vec<Block> {
    let parts = match content {
        Value::Null => return Vec::new(),
        Value::String(text) => return vec![Block::Text(text)],
        Value::Array(parts) => parts,
        single => vec![single],
    };
    parts.into_iter().filter_map(|part| block(part).map_err(|reason| left_out.count(reason)).ok()).collect()
}

fn block(part: Value) -> Result<Block, Reason> {
    Ok(match Part::deserialize(part).map_err(|_| Reason::UnknownBlock)? {
        Part::Text { text } => Block::Text(text),
        Part::Thinking { thinking, redacted } if redacted || thinking.is_empty() => {
            return Err(Reason::Private);
        }
        Part::Thinking { thinking, .. } => Block::Reasoning(thinking),
        Part::Image { data, mime_type } => Block::Image(Image { media_type: mime_type, base64: data }),
        Part::ToolCall { id, name, arguments } => Block::ToolCall(tools::call(id, name, arguments)),
    })
}
