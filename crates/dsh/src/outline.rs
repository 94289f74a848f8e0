//! What a stored log already holds: enough to go on writing it.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use ts_rs::TS;
use uuid::Uuid;

use crate::ReplayState;
use crate::event::{SurfaceOp, UNKNOWN_OUTCOME_CODE};
use crate::surface::{Starts, Surface};

/// A stored event without its content.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct StoredEvent {
    r#type: String,
    time: i64,
    message_id: Option<String>,
    source_kind: Option<String>,
    /// Any provider's, so not always a [`ReplayState`].
    #[ts(type = "unknown", optional)]
    replay_state: Option<serde_json::Value>,
    /// How many of its blocks are not empty.
    blocks: Option<usize>,
    error_code: Option<String>,
    /// DSH's estimate for the message.
    tokens: Option<u64>,
    #[ts(type = "unknown", optional)]
    surface_op: Option<SurfaceOp>,
}

#[derive(Debug, Clone, Default)]
pub struct Outline {
    pub(crate) next_seq: u64,
    pub(crate) turns: u64,
    pub(crate) time: i64,
    pub(crate) titled: bool,
    pub(crate) surface: Surface,
    /// Where each message sits, for a compaction that keeps it.
    pub(crate) seqs: HashMap<Uuid, u64>,
    pub(crate) response_blocks: HashMap<Uuid, usize>,
    pub(crate) unknown_results: HashSet<Uuid>,
    /// The prompts and responses that an import wrote.
    pub imported: HashSet<Uuid>,
    /// It also has some that no import wrote.
    pub went_on: bool,
    /// The agents' own ids for the responses.
    pub agent_responses: HashSet<String>,
}

impl Outline {
    pub fn holds(&self, message: Uuid) -> bool {
        self.seqs.contains_key(&message)
    }

    pub fn messages(&self) -> u64 {
        self.seqs.len() as u64
    }
}

impl FromIterator<StoredEvent> for Outline {
    fn from_iter<Events: IntoIterator<Item = StoredEvent>>(events: Events) -> Self {
        let mut outline = Self::default();
        for (seq, event) in (0..).zip(events) {
            outline.next_seq = seq + 1;
            outline.time = outline.time.max(event.time);
            let is_imported = event.message_id.as_deref().is_some_and(crate::is_imported);
            let id = event.message_id.and_then(|id| id.parse::<Uuid>().ok());
            outline.seqs.extend(id.map(|id| (id, seq)));
            let replay = event.replay_state.and_then(|state| ReplayState::deserialize(state).ok());
            outline.agent_responses.extend(replay.and_then(|state| state.last_message));
            let starts = match event.source_kind.as_deref() {
                Some("user") => Starts::Turn,
                Some("model") => Starts::Step,
                _ => Starts::Nothing,
            };
            outline.response_blocks.extend(id.zip(event.blocks).filter(|_| starts == Starts::Step));
            outline
                .unknown_results
                .extend(id.filter(|_| event.error_code.as_deref() == Some(UNKNOWN_OUTCOME_CODE)));
            match id.filter(|_| is_imported) {
                _ if starts == Starts::Nothing => {}
                Some(derived) => _ = outline.imported.insert(derived),
                None => outline.went_on = true,
            }
            let tokens = event.tokens.unwrap_or_default();
            match (event.r#type.as_str(), event.surface_op) {
                ("turn/start", _) => outline.turns += 1,
                ("session/title", _) => outline.titled = true,
                ("system/message", _) | (_, None) => {}
                (_, Some(SurfaceOp::Append)) => outline.surface.append(seq, tokens, starts),
                (_, Some(SurfaceOp::Replace(range))) => _ = outline.surface.replace(range, seq, tokens),
            }
        }
        outline
    }
}
