//! What a conversation is made of.

use std::ops::ControlFlow;

use crate::{Detail, ToolCall, ToolResult};

/// Receives a conversation in order. `Break` asks the producer to stop early.
pub type Sink<'a> = dyn FnMut(Entry) -> ControlFlow<()> + 'a;

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// Unique in the conversation, and the same on every read, also after the source has grown.
    pub id: String,
    /// Epoch milliseconds, where the source recorded them.
    pub time: Option<i64>,
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// Text and images that the person typed or attached.
    User(Vec<Block>),
    Assistant(Response),
    ToolResult(ToolResult),
    Compaction(Compaction),
    Note(Note),
    /// The turn ended before the model was done.
    Cutoff(Cutoff),
}

impl Body {
    /// What the person or the model said, with what the person typed in answer to a call.
    pub fn said(&self) -> Vec<&str> {
        match self {
            Self::User(blocks) | Self::Assistant(Response { blocks, .. }) => {
                blocks.iter().filter_map(Block::as_text).collect()
            }
            Self::ToolResult(ToolResult { detail: Some(Detail::Rejection(words)), .. }) => vec![words],
            Self::ToolResult(ToolResult { detail: Some(Detail::Answers(answers)), .. }) => {
                answers.iter().filter_map(|answer| answer.custom.as_deref()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The commands that this entry's calls run, and the paths that they name.
    pub fn commands_and_paths(&self) -> Vec<&str> {
        match self {
            Self::Assistant(response) => response
                .blocks
                .iter()
                .filter_map(Block::as_call)
                .flat_map(ToolCall::commands_and_paths)
                .collect(),
            Self::ToolResult(ToolResult { detail: Some(Detail::Calls(calls)), .. }) => {
                calls.iter().flat_map(|(call, _)| call.commands_and_paths()).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Block {
    Text(String),
    Reasoning(String),
    Image(Image),
    ToolCall(ToolCall),
}

impl Block {
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_call(&self) -> Option<&ToolCall> {
        match self {
            Self::ToolCall(call) => Some(call),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

impl Image {
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }

    /// `None` unless `url` is a base64 `data:` URL of an image.
    pub fn from_data_url(url: &str) -> Option<Self> {
        let (media_type, base64) = url.strip_prefix("data:")?.split_once(";base64,")?;
        media_type
            .starts_with("image/")
            .then(|| Self { media_type: media_type.into(), base64: base64.into() })
    }
}

/// One whole model response.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Response {
    pub blocks: Vec<Block>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    /// The source's id for the response's last record: where its agent can branch the conversation.
    pub last_record: Option<String>,
    /// The source says that the turn continues after this response. After a response with calls it always does.
    pub is_unfinished: bool,
}

/// Token counts of one response. The counts do not overlap: `input` leaves out what the cache served.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

/// From here on the model saw `summary` in place of the earlier entries.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Compaction {
    pub summary: String,
    /// The id of the first entry before the compaction that the model still saw in full.
    pub kept_from: Option<String>,
}

/// Content worth keeping that neither the person nor the model wrote.
#[derive(Debug, Clone, PartialEq)]
pub struct Note {
    pub blocks: Vec<Block>,
    /// A note that the source's model never saw must not reach the next one.
    pub seen_by_model: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cutoff {
    Interrupted,
    Failed { message: String },
}
