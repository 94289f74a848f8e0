//! What one line of a log does to the list of messages. Lines are parsed apart from each other, on several threads.

use gangway_transcript::Reason;

use super::layout::layout;
use super::log::{Line, Patch};
use super::message::{Heading, Message, Role};
use crate::jsonl::Span;
use crate::pipeline;

/// The spans count from the start of the line's record.
pub(super) enum Change {
    Put(MessageStub, Span),
    Replace(Vec<Result<(MessageStub, Span), Reason>>),
    /// With the span of each update.
    Patch(Patch, Vec<Span>),
    Rewind(String),
    Nothing,
}

/// All that the first pass keeps of a message.
pub(super) struct MessageStub {
    pub id: String,
    pub role: Role,
}

impl From<Heading> for MessageStub {
    fn from(heading: Heading) -> Self {
        let message = Message::from(heading);
        Self { role: message.role(), id: message.id }
    }
}

impl Change {
    pub fn parse(record: &[u8], len: u64) -> Result<Self, Reason> {
        let message = |span: Span| {
            let bytes = &record[span.start as usize..][..span.len as usize];
            Ok((pipeline::parse::<Heading>(bytes, span.len)?.into(), span))
        };
        Ok(match pipeline::skim(record, len)? {
            Line { rewind_to: Some(id), .. } => Self::Rewind(id),
            Line { patch: Some(patch), .. } if patch.id.is_some() => {
                let fields = layout(record, 0, &[]).fields.into_iter();
                Self::Patch(patch, fields.filter(|(key, _)| key == "$patch").map(|(_, span)| span).collect())
            }
            Line { patch: Some(patch), .. } => {
                Self::Patch(patch, layout(record, 0, &["$patch", "updates"]).items)
            }
            Line { set: Some(set), .. } if set.messages.is_some() => Self::Replace(
                layout(record, 0, &["$set", "messages"]).items.into_iter().map(message).collect(),
            ),
            Line { id: Some(_), .. } => {
                let (message, span) = message(Span::new(0, record.len() as u64))?;
                Self::Put(message, span)
            }
            Line { set: None, session_id: None, .. } => return Err(Reason::UnknownRecord),
            _ => Self::Nothing,
        })
    }
}
