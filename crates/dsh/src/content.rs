//! The blocks of a DSH message, and DSH's estimate of their size.

use gangway_transcript::{Block, Image, Usage};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::cards;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum ContentBlock {
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    Image {
        attachment: Attachment,
    },
    /// `arguments` is JSON text.
    ToolCall {
        id: String,
        name: String,
        arguments: String,
    },
}

/// DSH's reference to an image it stores. Gangway only carries it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Attachment(#[ts(type = "object")] pub serde_json::Value);

/// Stores an image in DSH, or gives `None` if DSH refuses it.
pub type SaveImage<'a> = dyn FnMut(Image) -> Option<Attachment> + 'a;

pub fn content(blocks: Vec<Block>, save_image: &mut SaveImage) -> Vec<ContentBlock> {
    let convert = |block| match block {
        Block::Text(text) => ContentBlock::Text { text },
        Block::Reasoning(text) => ContentBlock::Reasoning { text },
        Block::ToolCall(call) => cards::call(&call),
        Block::Image(image) => match save_image(image) {
            Some(attachment) => ContentBlock::Image { attachment },
            None => ContentBlock::Text { text: "[An image is left out here: DSH cannot store it.]".into() },
        },
    };
    blocks.into_iter().map(convert).collect()
}

/// Must equal DSH's own estimate: a compaction that claims more than DSH counted breaks its token meter.
pub(crate) fn estimate_tokens(content: &[ContentBlock]) -> u64 {
    const OVERHEAD: u64 = 4;
    let tokens = |text: &str| (text.encode_utf16().count() as u64).div_ceil(4);
    let of_block = |block: &ContentBlock| match block {
        ContentBlock::Text { text } | ContentBlock::Reasoning { text } => tokens(text),
        ContentBlock::ToolCall { name, arguments, .. } => tokens(name) + tokens(arguments),
        ContentBlock::Image { .. } => tokens(&serde_json::json!(block).to_string()),
    };
    OVERHEAD + content.iter().map(|block| OVERHEAD + of_block(block)).sum::<u64>()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TokenUsage {
    input_tokens: u32,
    output_tokens: u32,
    cache_read_tokens: u32,
    cache_write_tokens: u32,
}

impl From<Usage> for TokenUsage {
    /// DSH sums these as JavaScript integers, so an absurd count is capped.
    fn from(usage: Usage) -> Self {
        let cap = |count| u32::try_from(count).unwrap_or(u32::MAX);
        Self {
            input_tokens: cap(usage.input),
            output_tokens: cap(usage.output),
            cache_read_tokens: cap(usage.cache_read),
            cache_write_tokens: cap(usage.cache_write),
        }
    }
}
