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
    let mut writer = StepWriter::default();
    writer.block(None, ContentBlock::Text { text });
    writer.finish(None);
    writer.take_chunks()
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

/// Writes one step as chunks, with its blocks streaming one after another. DSH never changes a block that has
/// ended, so blocks end only with the step, and until then any can be taken back. In whatever order the
/// methods are called, every block that starts also ends.
#[derive(Default)]
pub struct StepWriter {
    chunks: Vec<Chunk>,
    /// The step's blocks, at the `index` that their chunks carry.
    blocks: Vec<WrittenBlock>,
    usage: Option<Usage>,
}

struct WrittenBlock {
    content: ContentBlock,
    state: BlockState,
}

#[derive(PartialEq, Eq)]
enum BlockState {
    Streaming,
    /// Complete, with the agent's id for the block.
    Whole(Option<String>),
    /// Taken back: the block was ended as an empty text, which DSH neither draws nor sends.
    Void,
}

impl StepWriter {
    /// The chunks since this was last called.
    pub fn take_chunks(&mut self) -> Vec<Chunk> {
        std::mem::take(&mut self.chunks)
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The text blocks so far.
    pub fn text(&self) -> String {
        let texts = self.blocks.iter().filter_map(|block| match &block.content {
            ContentBlock::Text { text } if block.state != BlockState::Void => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }

    /// Streams a piece of a block.
    pub fn delta(&mut self, piece: ContentBlock) {
        match (self.streaming().filter(|open| continues(&open.content, &piece)), &piece) {
            (
                Some(WrittenBlock {
                    content: ContentBlock::Text { text } | ContentBlock::Reasoning { text },
                    ..
                }),
                ContentBlock::Text { text: more } | ContentBlock::Reasoning { text: more },
            ) => text.push_str(more),
            (Some(_), _) => {}
            (None, _) => self.start(piece.clone()),
        }
        let index = self.blocks.len() - 1;
        self.chunks.push(match piece {
            ContentBlock::Text { text } => Chunk::TextDelta { index, text },
            ContentBlock::Reasoning { text } => Chunk::ReasoningDelta { index, text },
            ContentBlock::ToolCall { id, name, arguments } => {
                Chunk::ToolCallDelta { index, id, name, arguments_delta: arguments }
            }
            ContentBlock::Image { .. } => return,
        });
    }

    /// Writes a whole block, in place of what has streamed of it.
    pub fn block(&mut self, id: Option<String>, block: ContentBlock) {
        if self.streaming().is_none_or(|open| !continues(&open.content, &block)) {
            self.delta(block.clone());
        }
        if let Some(open) = self.streaming() {
            *open = WrittenBlock { content: block, state: BlockState::Whole(id) };
        }
    }

    /// Writes a notice as a quotation, to set what the agent's program says apart from its model's words.
    pub fn notice(&mut self, text: &str) {
        self.cut_short();
        self.block(None, ContentBlock::Text { text: format!("> {}\n\n", text.trim().replace('\n', "\n> ")) });
    }

    /// Takes back what has streamed of the open block.
    pub fn abandon_open(&mut self) {
        if self.streaming().is_some() {
            self.void(self.blocks.len() - 1);
        }
    }

    pub fn retract(&mut self, ids: &[String]) {
        for index in 0..self.blocks.len() {
            if matches!(&self.blocks[index].state, BlockState::Whole(Some(id)) if ids.contains(id)) {
                self.void(index);
            }
        }
    }

    /// Adds a response's usage. A step may hold several responses: the input counts are the last one's, and
    /// the output adds up.
    pub fn usage(&mut self, usage: Usage) {
        let earlier = self.usage.map_or(0, |usage| usage.output);
        self.usage = Some(Usage { output: usage.output.saturating_add(earlier), ..usage });
    }

    pub fn finish(&mut self, state: Option<ReplayState>) {
        self.cut_short();
        let mut reason = FinishReason::Stop;
        for (index, block) in self.blocks.drain(..).enumerate().filter(|(_, it)| it.state != BlockState::Void)
        {
            if matches!(block.content, ContentBlock::ToolCall { .. }) {
                reason = FinishReason::ToolCalls;
            }
            self.chunks.push(Chunk::BlockEnd { index, block: block.content });
        }
        self.chunks.extend(self.usage.map(|usage| Chunk::Usage { usage: usage.into() }));
        self.chunks.push(Chunk::Finish { reason, replay_state: state.map(|response| Replay { response }) });
    }

    fn streaming(&mut self) -> Option<&mut WrittenBlock> {
        self.blocks.last_mut().filter(|block| block.state == BlockState::Streaming)
    }

    fn start(&mut self, content: ContentBlock) {
        self.cut_short();
        let block_type = match content {
            ContentBlock::Text { .. } => BlockType::Text,
            ContentBlock::Reasoning { .. } => BlockType::Reasoning,
            ContentBlock::ToolCall { .. } => BlockType::ToolCall,
            ContentBlock::Image { .. } => BlockType::Image,
        };
        self.chunks.push(Chunk::BlockStart { index: self.blocks.len(), block_type });
        self.blocks.push(WrittenBlock { content, state: BlockState::Streaming });
    }

    /// Closes the open block with what has streamed of it. An incomplete call is taken back instead, since it
    /// must not run.
    pub fn cut_short(&mut self) {
        match self.streaming() {
            Some(WrittenBlock { content: ContentBlock::ToolCall { .. }, .. }) => self.abandon_open(),
            Some(open) => open.state = BlockState::Whole(None),
            None => {}
        }
    }

    fn void(&mut self, index: usize) {
        self.blocks[index].state = BlockState::Void;
        self.chunks.push(Chunk::BlockEnd { index, block: ContentBlock::Text { text: String::new() } });
    }
}

fn continues(open: &ContentBlock, piece: &ContentBlock) -> bool {
    match (open, piece) {
        (ContentBlock::ToolCall { id, .. }, ContentBlock::ToolCall { id: other, .. }) => id == other,
        _ => std::mem::discriminant(open) == std::mem::discriminant(piece),
    }
}
