//! A repaired conversation as DSH v4 events.

mod compaction;

use std::collections::HashMap;

use gangway_transcript::{
    Action, Block, Body, Cutoff, Detail, Entry, FallbackSummary, Image, LeftOut, Outcome, Reason, Response,
    ToolCall, ToolResult,
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::content::estimate_tokens;
use crate::event::{Data, Message, NestedCall, Replay, Source, SurfaceOp, ToolMessage, UNKNOWN_OUTCOME_CODE};
use crate::surface::Starts;
use crate::{
    ContentBlock, Event, Outline, ReplayState, SaveImage, Selection, cards, content, entry_id, message_id,
};

const TITLE_CODE_POINTS: usize = 60;

/// What the events say besides the conversation.
#[derive(Debug, Clone)]
pub struct Plan {
    pub session_id: String,
    pub title: String,
    /// The provider named on the imported responses. DSH hands a replay state only to the provider that is named.
    pub provider: String,
    /// The times of all events are kept between `started_at` and `now`.
    pub started_at: i64,
    pub now: i64,
    /// The model that continues the session, if it is not DSH's default.
    pub selection: Option<Selection>,
    /// The agent and the id of its thread, if that thread holds these same messages.
    pub thread: Option<(String, String)>,
    /// Set if DSH will send this history to a model: the most tokens that it may have.
    pub budget: Option<u64>,
}

/// Turns a conversation into log events. The entries must have been through [`gangway_transcript::Repair`],
/// whose guarantees this relies on.
pub struct Projector {
    plan: Plan,
    log: Outline,
    turn: Option<OpenTurn>,
    /// The open step's calls that wait for their results.
    calls: HashMap<String, OpenCall>,
    model: String,
    events: Vec<Event>,
    messages: u64,
    left_out: LeftOut,
    fallback: FallbackSummary,
}

struct OpenCall {
    name: String,
    arguments: String,
    action: Option<Action>,
}

#[derive(Debug, Clone, Copy)]
struct OpenTurn {
    step: u64,
    stage: Stage,
    has_prompt: bool,
    /// A call of the latest response has no recorded result, so the turn ends as stopped.
    lost_result: bool,
}

/// How far the turn's latest step has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    AwaitingResponse,
    CalledTools,
    Answered,
}

impl Projector {
    /// Continues after `log`, which must end on a whole turn. For a new session, pass [`Outline::default`].
    pub fn new(plan: Plan, mut log: Outline) -> Self {
        log.time = log.time.max(plan.started_at.min(plan.now));
        Self {
            plan,
            log,
            turn: None,
            calls: HashMap::new(),
            model: "unknown".into(),
            events: Vec::new(),
            messages: 0,
            left_out: LeftOut::default(),
            fallback: FallbackSummary::default(),
        }
    }

    /// Takes an entry that the log already has. No event is written, but a later summary may quote the entry.
    pub fn pass(&mut self, entry: &Entry) {
        self.fallback.note(&entry.body, self.plan.budget);
    }

    pub fn push(&mut self, entry: Entry, save_image: &mut SaveImage) {
        self.pass(&entry);
        let id = entry_id(&self.plan.session_id, &entry);
        // A finished turn ends at its own last time, not when the next one starts.
        if self.ends_turn(&entry.body) {
            self.end_turn(None);
        }
        self.log.time = self.log.time.max(entry.time.unwrap_or_default().min(self.plan.now));
        self.log.seqs.insert(id, self.log.next_seq);

        let mut refused = 0;
        let save_image = &mut |image: Image| {
            let saved = save_image(image);
            refused += u64::from(saved.is_none());
            saved
        };
        match entry.body {
            Body::User(blocks) => self.prompt(id, content(blocks, save_image)),
            Body::Note(note) if note.seen_by_model => self.note(id, content(note.blocks, save_image)),
            Body::Note(_) => self.left_out.count(Reason::UnseenNote),
            Body::Assistant(response) => self.response(id, response, save_image),
            Body::ToolResult(result) => self.result(id, result, save_image),
            Body::Compaction(compaction) => self.compaction(id, compaction),
            Body::Cutoff(cutoff) => self.end_turn(Some(cutoff)),
        }
        self.left_out.add(Reason::RefusedImage, refused);
    }

    /// Ends the last turn, and compacts a history that is over budget. Call [`Self::drain`] afterwards for
    /// the last events.
    pub fn finish(&mut self) -> LeftOut {
        self.end_turn(None);
        self.fit_budget();
        std::mem::take(&mut self.left_out)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Event> {
        self.events.drain(..)
    }

    /// How many messages this projector has written.
    pub fn messages(&self) -> u64 {
        self.messages
    }

    fn ends_turn(&self, next: &Body) -> bool {
        let Some(turn) = self.turn else { return false };
        match next {
            // Notes that lead up to a prompt share its turn.
            Body::User(_) => turn.has_prompt || turn.step > 1 || turn.stage != Stage::AwaitingResponse,
            Body::Note(note) => note.seen_by_model && turn.stage == Stage::Answered,
            Body::Compaction(_) => turn.stage == Stage::Answered,
            Body::Assistant(_) | Body::ToolResult(_) | Body::Cutoff(_) => false,
        }
    }

    fn prompt(&mut self, id: Uuid, content: Vec<ContentBlock>) {
        self.open_step().has_prompt = true;
        self.user_message(Message { id, role: "user", source: Source::User, content });
    }

    fn note(&mut self, id: Uuid, content: Vec<ContentBlock>) {
        self.open_step();
        let source = Source::SessionReference { form: "recall", version: 1, references: [] };
        self.user_message(Message { id, role: "user", source, content });
    }

    fn user_message(&mut self, message: Message) {
        let starts = if message.source == Source::User { Starts::Turn } else { Starts::Nothing };
        self.append(estimate_tokens(&message.content), starts, Data::User(message), Vec::new());
    }

    fn response(&mut self, id: Uuid, response: Response, save_image: &mut SaveImage) {
        let calls = response.blocks.iter().filter_map(Block::as_call);
        let mut actions: HashMap<_, _> = calls.map(|call| (call.id.clone(), call.action.clone())).collect();
        let open = self.open_step();
        open.stage = if actions.is_empty() { Stage::Answered } else { Stage::CalledTools };
        open.lost_result = false;
        let (step, turn) = (open.step, self.log.turns);

        let mut content = content(response.blocks, save_image);
        // DeepSeek refuses a past call that has no thinking block, but accepts an empty block.
        let has_reasoning = content.iter().any(|block| matches!(block, ContentBlock::Reasoning { .. }));
        if self.plan.budget.is_some() && !actions.is_empty() && !has_reasoning {
            content.insert(0, ContentBlock::Reasoning { text: String::new() });
        }
        let calls: Vec<_> =
            content.iter().filter(|b| matches!(b, ContentBlock::ToolCall { .. })).cloned().collect();
        if let Some(model) = response.model.filter(|model| !model.is_empty()) {
            self.model = model;
        }
        let replay_state =
            self.plan.thread.clone().zip(response.last_record).map(|((agent, thread_id), record)| {
                let session_id = self.plan.session_id.clone();
                Replay { response: ReplayState { agent, thread_id, last_message: Some(record), session_id } }
            });
        let source =
            Source::Model { provider: self.plan.provider.clone(), model: self.model.clone(), replay_state };
        let tokens = estimate_tokens(&content);
        let message = Message { id, role: "assistant", source, content };
        let usage = response.usage.map(Into::into);
        self.append(
            tokens,
            Starts::Step,
            Data::Assistant { turn, step, stream: [], usage, message },
            Vec::new(),
        );

        for call in calls {
            if let ContentBlock::ToolCall { id, name, arguments } = call {
                let action = actions.remove(&id).flatten();
                self.calls.insert(id, OpenCall { name, arguments, action });
            }
        }
    }

    fn result(&mut self, id: Uuid, mut result: ToolResult, save_image: &mut SaveImage) {
        let (Some(OpenCall { name, arguments, action }), Some(open)) =
            (self.calls.remove(&result.call_id), &mut self.turn)
        else {
            return self.left_out.count(Reason::OrphanResult);
        };
        let unknown = result.outcome == Outcome::Unknown;
        open.lost_result |= unknown;
        let (step, turn) = (open.step, self.log.turns);
        let error =
            unknown.then(|| json!({ "name": "ToolOutcomeUnknownError", "code": UNKNOWN_OUTCOME_CODE }));

        // Start each call only just before its result, since DSH's work for a result grows with the number of
        // open calls.
        let tool_call_id = result.call_id.clone();
        let call_seq =
            self.emit(Data::ToolCall { turn, step, call_id: tool_call_id.clone(), name, arguments });
        if let Some(Detail::Calls(calls)) = result.detail.take_if(|detail| matches!(detail, Detail::Calls(_)))
        {
            self.nested(&tool_call_id, calls, save_image);
        }
        let cards::ResultCard { blocks, is_error, meta } = cards::result(action.as_ref(), result);
        let content = content(blocks, save_image);
        let tokens = estimate_tokens(&content);
        let source = Source::Tool { call_id: tool_call_id.clone() };
        let message =
            ToolMessage { message: Message { id, role: "tool", source, content }, tool_call_id, is_error };
        self.append(
            tokens,
            Starts::Nothing,
            Data::ToolResult { turn, step, error, meta, message },
            vec![call_seq],
        );
    }

    fn nested(&mut self, root: &str, calls: Vec<(ToolCall, ToolResult)>, save_image: &mut SaveImage) {
        for (nth, (call, result)) in calls.into_iter().enumerate() {
            let (name, arguments) = cards::name_and_arguments(&call);
            let (root_call_id, parent_call_id, sub_call_id) =
                (root.into(), root.into(), format!("{root}:{nth}"));
            let start =
                NestedCall { root_call_id, parent_call_id, sub_call_id, name: name.into(), arguments };
            let cards::ResultCard { blocks, is_error, .. } = cards::result(call.action.as_ref(), result);
            self.emit(Data::NestedCall(start.clone()));
            self.emit(Data::NestedResult { call: start, is_error, content: content(blocks, save_image) });
        }
    }

    /// Makes sure that a step is open which has no response yet.
    fn open_step(&mut self) -> &mut OpenTurn {
        let open = match self.turn {
            Some(open) if open.stage == Stage::AwaitingResponse => open,
            Some(open) => {
                let turn = self.log.turns;
                self.emit(Data::StepEnd { turn, step: open.step });
                self.emit(Data::StepStart { turn, step: open.step + 1 });
                OpenTurn { step: open.step + 1, stage: Stage::AwaitingResponse, ..open }
            }
            None => {
                self.start_turn();
                OpenTurn { step: 1, stage: Stage::AwaitingResponse, has_prompt: false, lost_result: false }
            }
        };
        self.turn.insert(open)
    }

    fn start_turn(&mut self) {
        self.log.turns += 1;
        let turn = self.log.turns;
        self.emit(Data::TurnStart { turn });
        self.emit(Data::StepStart { turn, step: 1 });
        if turn == 1 {
            // DSH later replaces this empty message with its system prompt. Without it, the first prompt sent
            // in DSH corrupts the log.
            let id = self.id("\0system");
            let message = Message { id, role: "system", source: Source::SystemPrompt, content: Vec::new() };
            self.write(Data::System { turn, step: 1, message }, Some(SurfaceOp::Append), Vec::new());
        }
    }

    fn end_turn(&mut self, cutoff: Option<Cutoff>) {
        let Some(open) = self.turn.take() else { return };
        let turn = self.log.turns;
        let cutoff = cutoff.or(open.lost_result.then_some(Cutoff::Interrupted));
        self.emit(Data::StepEnd { turn, step: open.step });
        self.emit(Data::TurnEnd { turn, reason: end_reason(cutoff) });

        // Write the title and the model right after the first turn, so that a log which is written in parts
        // has them in its first part.
        if !std::mem::replace(&mut self.log.titled, true) {
            let title = shortened(&self.plan.title);
            if !title.is_empty() {
                self.emit(Data::Title { title, message_seqs: [], source: Source::User });
            }
            if let Some(selection) = self.plan.selection.clone() {
                self.emit(Data::ModelSelection(selection));
            }
        }
    }

    fn append(&mut self, tokens: u64, starts: Starts, data: Data, cited: Vec<u64>) {
        let seq = self.write(data, Some(SurfaceOp::Append), cited);
        self.log.surface.append(seq, tokens, starts);
        self.messages += 1;
    }

    fn emit(&mut self, data: Data) -> u64 {
        self.write(data, None, Vec::new())
    }

    fn write(&mut self, data: Data, surface_op: Option<SurfaceOp>, source_event_seqs: Vec<u64>) -> u64 {
        let seq = self.log.next_seq;
        self.log.next_seq += 1;
        self.events.push(Event { data, seq, time: self.log.time, surface_op, source_event_seqs });
        seq
    }

    fn id(&self, record: &str) -> Uuid {
        message_id(&self.plan.session_id, record)
    }
}

fn end_reason(cutoff: Option<Cutoff>) -> Value {
    match cutoff {
        None => json!({ "kind": "completed" }),
        // Not DSH's `interrupted`, which would tell the person that DSH crashed.
        Some(Cutoff::Interrupted) => json!({ "kind": "aborted", "reason": { "kind": "user" } }),
        Some(Cutoff::Failed { message }) => {
            let message = if message.trim().is_empty() { "The request failed.".into() } else { message };
            json!({ "kind": "error", "error": { "code": "IMPORTED_FAILURE", "message": message } })
        }
    }
}

/// Makes the title one short line, because DSH shows a stored title as it is, however long.
fn shortened(title: &str) -> String {
    let words = title.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.take(TITLE_CODE_POINTS).collect::<Vec<_>>().join(" ");
    if line.chars().count() <= TITLE_CODE_POINTS {
        return line;
    }
    line.chars().take(TITLE_CODE_POINTS - 1).chain(['…']).collect()
}

#[cfg(test)]
#[path = "project_tests.rs"]
mod tests;
