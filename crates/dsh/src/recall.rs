//! A stored log's messages as a conversation again, for handing it to another agent.

use gangway_transcript::{
    Block, Body, Compaction, Entry, Image, Note, Outcome, Response, ToolCall, ToolResult,
};
use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use crate::event::SurfaceOp;
use crate::surface::{Starts, Surface};
use crate::{Attachment, ContentBlock};

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StoredMessage {
    pub seq: u64,
    time: i64,
    #[ts(type = "unknown")]
    surface_op: Option<SurfaceOp>,
    #[ts(type = "{ id: string }")]
    message: Value,
}

impl StoredMessage {
    /// Reads the message of an event as the log's file has it.
    pub(crate) fn of(mut event: Value) -> Option<Self> {
        let message = match event["type"].as_str()? {
            "user/message" => event.get_mut("data")?.take(),
            _ => event.pointer_mut("/data/message")?.take(),
        };
        let surface_op = SurfaceOp::deserialize(&event["surfaceOp"]).ok();
        Some(Self { seq: event["seq"].as_u64()?, time: event["time"].as_i64()?, surface_op, message })
    }

    /// Only DSH can read an attached file, so it is just named.
    fn content(&self) -> impl Iterator<Item = ContentBlock> {
        self.message["content"].as_array().into_iter().flatten().filter_map(|block| {
            let file = || Some(format!("[The attached file {}]", block["attachment"]["name"].as_str()?));
            ContentBlock::deserialize(block).ok().or_else(|| Some(ContentBlock::Text { text: file()? }))
        })
    }
}

pub fn recall(
    messages: &[StoredMessage],
    mut load_image: impl FnMut(Attachment) -> Option<Image>,
) -> Vec<Entry> {
    let mut recall = Recall::default();
    messages.iter().filter_map(|stored| recall.entry(stored, &mut load_image)).collect()
}

/// Turns a log's messages into entries, one at a time. Give it the messages in order.
#[derive(Default)]
pub struct Recall(Surface);

impl Recall {
    /// The entry for a message, with the message's seq as its id. `None` for what DSH itself told its model,
    /// such as the system prompt.
    pub fn entry(
        &mut self,
        stored: &StoredMessage,
        mut load_image: impl FnMut(Attachment) -> Option<Image>,
    ) -> Option<Entry> {
        let surface = &mut self.0;
        let blocks = stored.content().map(|block| match block {
            ContentBlock::Text { text } => Block::Text(text),
            ContentBlock::Reasoning { text } => Block::Reasoning(text),
            ContentBlock::Image { attachment } => {
                load_image(attachment).map_or(Block::Text("[An image]".into()), Block::Image)
            }
            ContentBlock::ToolCall { id, name, arguments } => {
                let arguments = serde_json::from_str(&arguments).unwrap_or_default();
                Block::ToolCall(ToolCall { id, name, arguments, action: None })
            }
        });
        let (blocks, source): (Vec<_>, _) = (blocks.collect(), &stored.message["source"]);
        let text = |key: &str| source[key].as_str().map(str::to_owned);
        let body = match (source["kind"].as_str()?, stored.surface_op?) {
            ("compact-checkpoint", SurfaceOp::Replace(range)) => Body::Compaction(Compaction {
                summary: blocks.iter().filter_map(Block::as_text).collect(),
                kept_from: surface.replace(range, stored.seq, 0).map(|kept| kept.seq.to_string()),
            }),
            (kind, SurfaceOp::Append) => {
                surface.append(stored.seq, 0, Starts::Nothing);
                match kind {
                    "user" => Body::User(blocks),
                    "model" => {
                        Body::Assistant(Response { blocks, model: text("model"), ..Response::default() })
                    }
                    "session-reference" => Body::Note(Note { blocks, seen_by_model: true }),
                    "tool" => {
                        let outcome = Outcome::of(stored.message["isError"] != true);
                        Body::ToolResult(ToolResult {
                            call_id: text("callId")?,
                            blocks,
                            outcome,
                            detail: None,
                        })
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(Entry { id: stored.seq.to_string(), time: Some(stored.time), body })
    }
}
