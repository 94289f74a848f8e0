//! Loads from DSH what a prompt only refers to: its images, or the turns that a thread missed.

use gangway_agent::{Prompt, PromptContent};
use gangway_dsh::recall;
use gangway_transcript::{Block, Body, Image};

use super::session::{Outgoing, OutgoingContent};
use crate::error::Result;
use crate::rpc::Peer;
use crate::wire::host::{ReadHistory, ReadImage};
use crate::wire::live::UserBlock;

pub async fn load(
    host: &Peer,
    session_id: &str,
    outgoing: Vec<Outgoing>,
    context_window: Option<u64>,
) -> Result<Vec<Prompt>> {
    let mut prompts = Vec::new();
    for Outgoing { id, content } in outgoing {
        let content = match content {
            OutgoingContent::Typed(content) => PromptContent::Typed(blocks(host, content).await?),
            OutgoingContent::Context(content) => PromptContent::Context(blocks(host, content).await?),
            OutgoingContent::History { events, except } => {
                let read = ReadHistory { session_id: session_id.into(), from: events.start, to: events.end };
                let mut messages = host.call(read).await?;
                messages.retain(|message| except.iter().all(|events| !events.contains(&message.seq)));
                let mut entries = recall(&messages, |_| None);
                // A thread that only missed some turns already has what DSH's compaction summary would repeat.
                entries.retain(|entry| events.start == 0 || !matches!(entry.body, Body::Compaction(_)));
                PromptContent::History { entries, context_window }
            }
        };
        prompts.push(Prompt { id, content });
    }
    Ok(prompts)
}

pub async fn blocks(host: &Peer, content: Vec<UserBlock>) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    for block in content {
        blocks.push(match block {
            UserBlock::Text { text } => Block::Text(text),
            UserBlock::Image { attachment } => {
                let image = host.call(ReadImage { attachment }).await?;
                Block::Image(Image { media_type: image.media_type, base64: image.base64 })
            }
            UserBlock::Other => Block::Text("[An attached file is left out.]".into()),
        });
    }
    Ok(blocks)
}
