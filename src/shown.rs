//! A conversation as people and programs get to see it: its entries in their public JSON shape, and as text.

mod words;

use std::borrow::Cow;

use gangway_transcript::{Block, Body, Cutoff};
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

pub use words::{cell, fenced, left_out, plain, words};

#[derive(Debug, Serialize, TS)]
pub struct ShownEntry {
    pub kind: EntryKind,
    pub blocks: Vec<ShownBlock>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum EntryKind {
    User,
    Assistant,
    ToolResult,
    Compaction,
    Note,
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum ShownBlock {
    Text { text: String },
    Reasoning { text: String },
    Image { media_type: String },
    ToolCall { id: String, name: String, arguments: Value },
}

impl From<Body> for ShownEntry {
    fn from(body: Body) -> Self {
        let text = |text| vec![Block::Text(text)];
        let (kind, blocks) = match body {
            Body::User(blocks) => (EntryKind::User, blocks),
            Body::Assistant(response) => (EntryKind::Assistant, response.blocks),
            Body::ToolResult(result) => (EntryKind::ToolResult, result.blocks),
            Body::Compaction(compaction) => (EntryKind::Compaction, text(compaction.summary)),
            Body::Note(note) => (EntryKind::Note, note.blocks),
            Body::Cutoff(Cutoff::Interrupted) => (EntryKind::Note, text("[Stopped]".into())),
            Body::Cutoff(Cutoff::Failed { message }) => {
                (EntryKind::Note, text(format!("[Failed] {message}")))
            }
        };
        let show = |block| match block {
            Block::Text(text) => ShownBlock::Text { text },
            Block::Reasoning(text) => ShownBlock::Reasoning { text },
            Block::Image(image) => ShownBlock::Image { media_type: image.media_type },
            Block::ToolCall(call) => {
                ShownBlock::ToolCall { id: call.id, name: call.name, arguments: call.arguments }
            }
        };
        Self { kind, blocks: blocks.into_iter().map(show).collect() }
    }
}

impl ShownBlock {
    pub fn as_text(&self) -> Cow<'_, str> {
        match self {
            Self::Text { text } => text.into(),
            Self::Reasoning { text } => format!("(thinking) {text}").into(),
            Self::Image { media_type } => format!("[{media_type}]").into(),
            Self::ToolCall { name, arguments, .. } => format!("→ {name} {arguments}").into(),
        }
    }
}
