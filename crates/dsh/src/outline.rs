//! What a stored log already holds: enough to go on writing it.

use std::collections::HashMap;

use serde::Deserialize;
use ts_rs::TS;
use uuid::Uuid;

use crate::event::SurfaceOp;
use crate::surface::Surface;

/// A stored event without its content.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct StoredEvent {
    r#type: String,
    time: i64,
    message_id: Option<String>,
    /// DSH's estimate for the message.
    tokens: Option<u64>,
    #[ts(type = "unknown", optional)]
    surface_op: Option<SurfaceOp>,
}

#[derive(Debug, Default)]
pub struct Outline {
    pub(crate) next_seq: u64,
    pub(crate) turns: u64,
    pub(crate) time: i64,
    pub(crate) titled: bool,
    pub(crate) surface: Surface,
    /// Where each message sits, for a compaction that keeps it.
    pub(crate) seqs: HashMap<Uuid, u64>,
}

impl Outline {
    pub fn holds(&self, message: Uuid) -> bool {
        self.seqs.contains_key(&message)
    }
}

impl FromIterator<StoredEvent> for Outline {
    fn from_iter<Events: IntoIterator<Item = StoredEvent>>(events: Events) -> Self {
        let mut outline = Self::default();
        for (seq, event) in (0..).zip(events) {
            outline.next_seq = seq + 1;
            outline.time = outline.time.max(event.time);
            outline.seqs.extend(event.message_id.and_then(|id| id.parse().ok()).map(|id| (id, seq)));
            let tokens = event.tokens.unwrap_or_default();
            match (event.r#type.as_str(), event.surface_op) {
                ("turn/start", _) => outline.turns += 1,
                ("session/title", _) => outline.titled = true,
                ("system/message", _) | (_, None) => {}
                (_, Some(SurfaceOp::Append)) => outline.surface.append(seq, tokens),
                (_, Some(SurfaceOp::Replace(range))) => outline.surface.replace(range, seq, tokens),
            }
        }
        outline
    }
}
