//! From frames to queued items.

use std::collections::HashSet;

use gangway_claude_message::{ApiUsage, announced_call};
use gangway_transcript::{Block, LeftOut, Outcome, ToolCall};

use super::{Call, Delta, Event, Item, Position, Turns, unknown_result};
use crate::Failure;
use crate::frame::{BlockDelta, BlockStart, Frame, Message, PluginError, StreamEvent, System, TurnResult};

/// The model named on a message that Claude Code made up itself, which its transcript may lack.
const SYNTHETIC_MODEL: &str = "<synthetic>";

/// Where Claude itself is, however far behind the client may be.
#[derive(Debug, Default)]
pub(super) struct Claude {
    pub position: Position,
    pub running: bool,
    /// Prompts that were sent and not yet taken.
    pub waiting: HashSet<String>,
    pub background_tasks: usize,
    pub exit: Option<Failure>,
    pub responses: HashSet<String>,
    /// Nobody can be asked, so Claude denies what needs an approval.
    pub is_printing: bool,
    reported_plugins: HashSet<String>,
    response: Option<Response>,
    failure: Option<Failure>,
    limit_resets_at: Option<i64>,
}

#[derive(Debug, Default)]
struct Response {
    /// A response that did not stream has no frame for its end.
    streams: bool,
    usage: Option<ApiUsage>,
    streaming_call: Option<ToolCall>,
}

impl Claude {
    pub fn at(position: Position) -> Self {
        Self { position, ..Self::default() }
    }
}

impl Turns {
    pub(crate) fn feed(&mut self, frame: Frame) {
        match frame {
            Frame::StreamEvent { event } => self.stream_event(event),
            Frame::Assistant(mut frame) | Frame::User(mut frame) if frame.parent_tool_use_id.is_some() => {
                self.subagents.feed(frame.parent_tool_use_id.take().unwrap_or_default(), frame)
            }
            Frame::Assistant(frame) => self.assistant(frame),
            Frame::User(frame) => self.user(frame),
            Frame::ConversationReset => {
                self.notice("Claude's context is cleared. It no longer sees anything above.")
            }
            Frame::Result(result) => self.result(result),
            Frame::System(system) => self.system(system),
            Frame::CommandLifecycle { command_uuid, state } => self.lifecycle(command_uuid, &state),
            Frame::RateLimitEvent { rate_limit_info } => {
                self.claude.limit_resets_at = rate_limit_info.resets_at
            }
            _ => {}
        }
    }

    /// The process has ended.
    pub(crate) fn close(&mut self, failure: Failure) {
        if self.is_working() {
            self.claude.waiting.drain().for_each(|id| _ = self.prompts.remove(&id));
            self.claude_turn_ended(Some(failure.clone()));
        }
        self.settle_calls();
        self.end_response();
        self.claude.background_tasks = 0;
        self.claude.exit = Some(failure);
    }

    fn stream_event(&mut self, event: StreamEvent) {
        if let StreamEvent::MessageStart { message } = event {
            self.end_response();
            self.claude.response =
                Some(Response { streams: true, usage: message.usage, streaming_call: None });
            return;
        }
        let Some(response) = &mut self.claude.response else { return };
        let delta = match event {
            StreamEvent::ContentBlockStart { content_block: BlockStart::ToolUse { id, name } } => {
                let call = response.streaming_call.insert(announced_call(id, name)).clone();
                Delta::Call { call, input: String::new() }
            }
            StreamEvent::ContentBlockDelta { delta } => match (delta, &response.streaming_call) {
                (BlockDelta::Text { text }, _) if !text.is_empty() => Delta::Text(text),
                (BlockDelta::Thinking { thinking }, _) if !thinking.is_empty() => Delta::Reasoning(thinking),
                (BlockDelta::Input { partial_json }, Some(call)) => {
                    Delta::Call { call: call.clone(), input: partial_json }
                }
                _ => return,
            },
            StreamEvent::MessageDelta { usage } => {
                response.usage = Some(usage.or(response.usage.unwrap_or_default()));
                return;
            }
            StreamEvent::MessageStop => return self.end_response(),
            _ => return,
        };
        self.emit(Event::Delta(delta));
    }

    fn assistant(&mut self, frame: Message) {
        let message = frame.message;
        self.claude.responses.extend(frame.uuid.clone());
        if let Some(kind) = frame.error {
            let (detail, resets_at) = (message.content.texts().collect(), self.claude.limit_resets_at);
            self.claude.failure = Some(Failure::of_api(&kind, frame.api_error.as_deref(), resets_at, detail));
            return;
        }
        let from_model = message.model.as_deref() != Some(SYNTHETIC_MODEL);
        let usage = message.usage.filter(|_| from_model);
        let response = self.claude.response.get_or_insert_with(|| Response { usage, ..Response::default() });
        response.streaming_call = None;
        if from_model {
            self.move_to(frame.uuid);
        }
        for block in message.content.into_blocks(&mut LeftOut::default()) {
            if let Block::ToolCall(call) = &block {
                self.calls.insert(
                    call.id.clone(),
                    Call { call: call.clone(), result: None, todos: None, awaited: false },
                );
            }
            self.emit(Event::Block(block));
        }
    }

    fn user(&mut self, mut frame: Message) {
        let action_of = |id: &str| self.calls.get(id)?.call.action.as_ref();
        let structured = frame.tool_use_result.as_ref();
        let results = frame.message.content.take_results(structured, action_of, &mut LeftOut::default());
        if !results.is_empty() && self.claude.response.as_ref().is_some_and(|response| !response.streams) {
            self.end_response();
        }
        for result in results {
            if let Some(call) = self.calls.get_mut(&result.call_id) {
                if result.outcome == Outcome::Success {
                    call.todos = self.tasks.after(&call.call, structured.unwrap_or_default());
                }
                call.result = Some(result);
            }
        }
    }

    fn result(&mut self, result: TurnResult) {
        if self.claude.is_printing && !result.permission_denials.is_empty() {
            let count = result.permission_denials.len();
            self.notice(format!("Calls denied, because nobody can approve them in this backend: {count}."));
        }
        let stopped = result.terminal_reason.is_some_and(|reason| reason.starts_with("aborted"));
        let api_failure = self.claude.failure.take();
        let failure = (result.is_error && !stopped).then(|| {
            let detail = result.result.unwrap_or_else(|| result.errors.join(" "));
            api_failure.unwrap_or(Failure::Turn { detail })
        });
        self.claude_turn_ended(failure);
    }

    fn system(&mut self, system: System) {
        match system {
            System::Init { session_id, plugin_errors } => {
                self.claude.running = true;
                for PluginError { plugin, message } in plugin_errors {
                    let report = format!("The Claude Code plugin {plugin} did not load: {message}");
                    if self.claude.reported_plugins.insert(report.clone()) {
                        self.notice(report);
                    }
                }
                if session_id != self.claude.position.session_id {
                    self.claude.position.session_id = session_id;
                    self.move_to(None);
                }
            }
            System::SessionStateChanged { state } if state == "idle" && self.claude.running => {
                self.claude_turn_ended(None);
            }
            System::BackgroundTasksChanged { tasks } => self.claude.background_tasks = tasks.len(),
            System::ApiRetry(retry) => self.emit(Event::Retry(retry)),
            System::CompactBoundary => {
                self.notice("Claude compacted its context. It now sees a summary of the above.")
            }
            System::Status { compact_error: Some(cause) } => {
                self.notice(format!("Compacting failed: {cause}"))
            }
            System::Informational { content: Some(text), level } if level.as_deref() != Some("info") => {
                self.notice(text)
            }
            _ => {}
        }
    }

    fn lifecycle(&mut self, prompt: String, state: &str) {
        if state == "queued" || !self.claude.waiting.remove(&prompt) {
            return;
        }
        self.claude.running |= state == "started";
        match state {
            "started" | "completed" => self.queue.push_back(Item::PromptTaken(prompt)),
            _ => _ = self.prompts.remove(&prompt),
        }
    }

    fn claude_turn_ended(&mut self, failure: Option<Failure>) {
        self.claude.running = false;
        self.end_response();
        self.settle_calls();
        self.queue.push_back(Item::TurnEnd(failure));
    }

    fn settle_calls(&mut self) {
        for (id, call) in &mut self.calls {
            call.result.get_or_insert_with(|| unknown_result(id));
        }
    }

    fn end_response(&mut self) {
        if let Some(response) = self.claude.response.take() {
            self.emit(Event::ResponseEnd(response.usage.map(Into::into)));
        }
    }

    fn move_to(&mut self, message: Option<String>) {
        self.claude.position.last_message = message;
        self.queue.push_back(Item::Moved(self.claude.position.clone()));
    }

    /// Outside a turn there is nothing to show it in, and it is not worth a turn of its own.
    fn notice(&mut self, text: impl Into<String>) {
        if self.is_working() {
            self.emit(Event::Notice(text.into()));
        }
    }

    fn emit(&mut self, event: Event) {
        self.queue.push_back(Item::Event(event));
    }
}
