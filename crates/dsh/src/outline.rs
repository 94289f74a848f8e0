//! An outline of what a stored log holds: enough to continue writing it.

use std::collections::{HashMap, HashSet};

use gangway_transcript::exported_until;
use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;
use uuid::Uuid;

use crate::event::{SurfaceOp, UNKNOWN_OUTCOME_CODE};
use crate::imported::{Imported, is_same_source};
use crate::surface::{Starts, Surface};
use crate::{ReplayState, Runs};

/// A stored event without its content.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct StoredEvent {
    pub(crate) r#type: String,
    pub(crate) time: i64,
    message_id: Option<String>,
    source_kind: Option<String>,
    /// Of a response or a request.
    pub(crate) provider: Option<String>,
    /// The first 100 characters of a prompt.
    pub(crate) opening: Option<String>,
    /// Why a turn ended.
    pub(crate) ending: Option<String>,
    /// Any provider's, so not always a [`ReplayState`].
    #[ts(type = "unknown", optional)]
    replay_state: Option<Value>,
    /// How many of its blocks are not empty.
    blocks: Option<usize>,
    error_code: Option<String>,
    /// DSH's estimate for the message.
    tokens: Option<u64>,
    #[ts(type = "unknown", optional)]
    surface_op: Option<SurfaceOp>,
}

impl StoredEvent {
    /// Reads an event as the log's file has it. `tokens` stays empty, since only DSH can estimate it.
    pub(crate) fn of(event: &Value) -> Self {
        let (data, text) = (&event["data"], |value: &Value| value.as_str().map(str::to_owned));
        let message = if event["type"] == "user/message" { data } else { &data["message"] };
        let is_filled = |block: &&Value| block.get("text").is_none_or(|text| text != "");
        Self {
            r#type: text(&event["type"]).unwrap_or_default(),
            time: event["time"].as_i64().unwrap_or_default(),
            message_id: text(&message["id"]),
            source_kind: text(&message["source"]["kind"]),
            provider: text(&message["source"]["provider"]).or(text(&data["header"]["config"]["provider"])),
            opening: (message["content"].as_array().filter(|_| message["source"]["kind"] == "user"))
                .and_then(|blocks| blocks.iter().find_map(|block| block["text"].as_str()))
                .map(|text| text.chars().take(100).collect()),
            ending: text(&data["reason"]["kind"]),
            replay_state: message["source"]["replayState"].get("response").cloned(),
            blocks: message["content"].as_array().map(|blocks| blocks.iter().filter(is_filled).count()),
            error_code: text(&data["error"]["code"]),
            tokens: None,
            surface_op: None,
        }
    }

    pub fn is_imported(&self) -> bool {
        self.message_id.as_deref().is_some_and(crate::is_imported)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Outline {
    pub next_seq: u64,
    pub(crate) turns: u64,
    /// The log's last turn has not ended.
    pub is_in_turn: bool,
    pub(crate) time: i64,
    pub(crate) titled: bool,
    pub(crate) surface: Surface,
    /// The seq of each message, for a compaction that keeps from it.
    pub(crate) seqs: HashMap<Uuid, u64>,
    /// How many blocks each response has, not counting empty ones.
    pub(crate) response_blocks: HashMap<Uuid, usize>,
    /// The results that were written with an unknown outcome.
    pub(crate) unknown_results: HashSet<Uuid>,
    pub imported: Imported,
    pub runs: Runs,
    /// The session was continued: it has prompts or responses that are not from the conversation that it was
    /// imported from.
    pub was_continued: bool,
    /// The latest replay state of each agent, with its seq.
    replay_states: HashMap<String, (ReplayState, u64)>,
    /// The first response's provider, and the thread that it names, if any.
    first_responder: Option<(String, Option<String>)>,
    /// The seq of the latest response that each provider gave, or prompt that it was sent.
    last_messages: HashMap<String, u64>,
    /// The provider of the latest request.
    route: Option<String>,
    /// The seq of the latest prompt that was sent in DSH.
    last_prompt: Option<u64>,
    /// The agent and provider of the latest replay state, unless a message of DSH's or of another agent's
    /// follows that state.
    latest_agent: Option<(String, String)>,
    /// The agents' own ids for the responses.
    pub agent_responses: HashSet<String>,
}

impl Outline {
    pub fn holds(&self, message: Uuid) -> bool {
        self.seqs.contains_key(&message)
    }

    /// The last record of this thread that the log is known to have.
    pub fn position_in(&self, agent: &str, thread_id: &str) -> Option<&str> {
        self.replay_state_of(agent, thread_id)?.0.last_message.as_deref()
    }

    /// The seq of this thread's latest replay state. The thread has everything in the log before that seq.
    pub fn seq_of_position(&self, agent: &str, thread_id: &str) -> Option<u64> {
        Some(self.replay_state_of(agent, thread_id)?.1)
    }

    fn replay_state_of(&self, agent: &str, thread_id: &str) -> Option<&(ReplayState, u64)> {
        self.replay_states.get(agent).filter(|(state, _)| state.thread_id == thread_id)
    }

    /// Whether any provider but this one has responded, or was sent a prompt, at or after `seq`.
    pub fn has_foreign_turn_from(&self, seq: u64, provider: &str) -> bool {
        self.last_messages.iter().any(|(other, last)| other != provider && *last >= seq)
    }

    pub fn has_prompt_from(&self, seq: u64) -> bool {
        self.last_prompt.is_some_and(|last| last >= seq)
    }

    /// Whether the agent's thread is known to have every prompt of the log.
    pub fn is_known_to(&self, agent: &str) -> bool {
        !self.was_continued || self.latest_agent.as_ref().is_some_and(|(latest, _)| latest == agent)
    }

    pub fn messages(&self) -> u64 {
        self.seqs.len() as u64
    }

    fn push(&mut self, event: StoredEvent) {
        let seq = self.next_seq;
        self.next_seq += 1;
        self.time = self.time.max(event.time);
        self.runs.push(&event);
        let (is_imported, provider) = (event.is_imported(), event.provider.unwrap_or_default());
        let id = event.message_id.and_then(|id| id.parse::<Uuid>().ok());
        let replay = event.replay_state.and_then(|state| ReplayState::deserialize(state).ok());
        let starts = match event.source_kind.as_deref() {
            Some("user") => Starts::Turn,
            Some("model") => Starts::Step,
            _ => Starts::Nothing,
        };
        if let Some(id) = id {
            self.seqs.insert(id, seq);
            if starts == Starts::Step
                && let Some(blocks) = event.blocks
            {
                self.response_blocks.insert(id, blocks);
            }
            if event.error_code.as_deref() == Some(UNKNOWN_OUTCOME_CODE) {
                self.unknown_results.insert(id);
            }
        }
        if event.r#type == "request/header" {
            self.route = Some(provider.clone());
        } else if starts == Starts::Step {
            self.note_response(seq, &provider, replay.as_ref());
        } else if starts == Starts::Turn && !is_imported {
            self.last_prompt = Some(seq);
        }
        if starts != Starts::Nothing {
            if is_imported && let Some(id) = id {
                let responder = (starts == Starts::Step).then_some(&*provider);
                self.imported.add(id, responder, self.was_continued);
                self.latest_agent.take_if(|(_, latest)| responder.is_some_and(|it| it != latest));
            } else {
                (self.was_continued, self.latest_agent) = (true, None);
            }
        }
        if let Some(state) = replay {
            self.agent_responses.extend(state.last_message.clone());
            self.imported.note_position(&provider);
            self.latest_agent = Some((state.agent.clone(), provider));
            self.replay_states.insert(state.agent.clone(), (state, seq));
        }
        let tokens = event.tokens.unwrap_or_default();
        match (event.r#type.as_str(), event.surface_op) {
            ("turn/start", _) => (self.turns, self.is_in_turn) = (self.turns + 1, true),
            ("turn/end", _) => self.end_turn(),
            ("session/title", _) => self.titled = true,
            ("system/message", _) | (_, None) => {}
            (_, Some(SurfaceOp::Append)) => self.surface.append(seq, tokens, starts),
            (_, Some(SurfaceOp::Replace(range))) => _ = self.surface.replace(range, seq, tokens),
        }
    }

    /// Records the latest prompt as sent to the latest request's provider, because a turn that was stopped or
    /// failed may have no response to name that provider.
    fn end_turn(&mut self) {
        self.is_in_turn = false;
        self.imported.end_turn();
        if let Some((route, prompt)) = self.route.clone().zip(self.last_prompt) {
            let last = self.last_messages.entry(route).or_default();
            *last = prompt.max(*last);
        }
    }

    fn note_response(&mut self, seq: u64, provider: &str, replay: Option<&ReplayState>) {
        let thread = replay.map(|state| &state.thread_id);
        let (first_provider, first_thread) =
            self.first_responder.get_or_insert_with(|| (provider.into(), thread.cloned()));
        // An export gives a session a second source without a turn in DSH. Its responses name no thread while it is behind.
        let is_other_export =
            thread != first_thread.as_ref() && thread.is_some_and(|id| exported_until(id).is_some());
        let is_other_source = is_other_export || !is_same_source(first_provider, provider);
        self.last_messages.insert(provider.into(), seq);
        if !self.was_continued && is_other_source {
            self.was_continued = true;
            self.imported.leave_first_source();
        }
    }
}

impl FromIterator<StoredEvent> for Outline {
    fn from_iter<Events: IntoIterator<Item = StoredEvent>>(events: Events) -> Self {
        let mut outline = Self::default();
        for event in events {
            outline.push(event);
        }
        outline
    }
}
