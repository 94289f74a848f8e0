//! A live response as the chunks of one DSH step.

use gangway_transcript::Usage;
use serde::Serialize;
use ts_rs::TS;

use crate::event::Replay;
use crate::{ContentBlock, ReplayState, TokenUsage};

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Chunk {
    BlockStart {
        index: usize,
        block_type: BlockType,
    },
    TextDelta {
        index: usize,
        text: String,
    },
    ReasoningDelta {
        index: usize,
        text: String,
    },
    ToolCallDelta {
        index: usize,
        id: String,
        name: String,
        arguments_delta: String,
    },
    BlockEnd {
        index: usize,
        block: ContentBlock,
    },
    Usage {
        usage: TokenUsage,
    },
    Finish {
        reason: FinishReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        replay_state: Option<Replay>,
    },
}

/// A whole reply that belongs to no conversation.
pub fn text_reply(text: String) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    StepWriter::new(|chunk| chunks.push(chunk)).block(ContentBlock::Text { text });
    chunks.push(Chunk::Finish { reason: FinishReason::Stop, replay_state: None });
    chunks
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum BlockType {
    Text,
    Reasoning,
    ToolCall,
    Image,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum FinishReason {
    Stop,
    ToolCalls,
}

/// Blocks are written one after another. Whatever the order of calls, every block that starts also ends.
pub struct StepWriter<Emit> {
    emit: Emit,
    index: usize,
    /// What has streamed of the block at `index`.
    open: Option<ContentBlock>,
    has_calls: bool,
    usage: Option<Usage>,
}

impl<Emit: FnMut(Chunk)> StepWriter<Emit> {
    pub fn new(emit: Emit) -> Self {
        Self { emit, index: 0, open: None, has_calls: false, usage: None }
    }

    /// Streams a piece of a block.
    pub fn delta(&mut self, piece: ContentBlock) {
        self.start(&piece);
        let index = self.index;
        if let (
            Some(ContentBlock::Text { text } | ContentBlock::Reasoning { text }),
            ContentBlock::Text { text: more } | ContentBlock::Reasoning { text: more },
        ) = (&mut self.open, &piece)
        {
            text.push_str(more);
        }
        (self.emit)(match piece {
            ContentBlock::Text { text } => Chunk::TextDelta { index, text },
            ContentBlock::Reasoning { text } => Chunk::ReasoningDelta { index, text },
            ContentBlock::ToolCall { id, name, arguments } => {
                Chunk::ToolCallDelta { index, id, name, arguments_delta: arguments }
            }
            ContentBlock::Image { .. } => return,
        });
    }

    /// Writes a whole block, in place of what has streamed of it.
    pub fn block(&mut self, block: ContentBlock) {
        self.start(&block);
        self.open = None;
        self.end(block);
    }

    /// A step may hold several responses. The context is the last one's, and their output adds up.
    pub fn usage(&mut self, usage: Usage) {
        let earlier = self.usage.map_or(0, |usage| usage.output);
        self.usage = Some(Usage { output: usage.output.saturating_add(earlier), ..usage });
    }

    pub fn finish(mut self, state: ReplayState) {
        self.end_open();
        if let Some(usage) = self.usage {
            (self.emit)(Chunk::Usage { usage: usage.into() });
        }
        let reason = if self.has_calls { FinishReason::ToolCalls } else { FinishReason::Stop };
        (self.emit)(Chunk::Finish { reason, replay_state: Some(Replay { response: state }) });
    }

    /// Ends a block that was cut short with what has streamed of it.
    pub fn end_open(&mut self) {
        match self.open.take() {
            // A call that never became whole must not run.
            Some(ContentBlock::ToolCall { .. }) => self.end(ContentBlock::Text { text: String::new() }),
            Some(block) => self.end(block),
            None => {}
        }
    }

    /// Takes back what has streamed of the open block.
    pub fn discard_open(&mut self) {
        if self.open.take().is_some() {
            self.end(ContentBlock::Text { text: String::new() });
        }
    }

    fn start(&mut self, block: &ContentBlock) {
        let (block_type, empty) = match block {
            ContentBlock::Text { .. } => (BlockType::Text, ContentBlock::Text { text: String::new() }),
            ContentBlock::Reasoning { .. } => {
                (BlockType::Reasoning, ContentBlock::Reasoning { text: String::new() })
            }
            ContentBlock::ToolCall { id, .. } => {
                let call =
                    ContentBlock::ToolCall { id: id.clone(), name: String::new(), arguments: String::new() };
                (BlockType::ToolCall, call)
            }
            ContentBlock::Image { .. } => (BlockType::Image, block.clone()),
        };
        let goes_on = match (&self.open, &empty) {
            (Some(open @ ContentBlock::ToolCall { .. }), call) => open == call,
            (Some(open), other) => std::mem::discriminant(open) == std::mem::discriminant(other),
            (None, _) => false,
        };
        if !goes_on {
            self.end_open();
            self.open = Some(empty);
            (self.emit)(Chunk::BlockStart { index: self.index, block_type });
        }
    }

    fn end(&mut self, block: ContentBlock) {
        self.has_calls |= matches!(block, ContentBlock::ToolCall { .. });
        (self.emit)(Chunk::BlockEnd { index: self.index, block });
        self.index += 1;
    }
}
