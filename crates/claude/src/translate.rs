//! From Claude's frames to neutral events. It does no I/O, and knows only what the frames have said.

mod subagents;
#[cfg(test)]
mod tests;
mod todos;

use std::collections::{HashMap, HashSet};

use gangway_agent::{CallResult, Delta, Event, Output, Position, Retry};
use gangway_claude_message::{ApiUsage, announced_call, prompt_aliases};
use gangway_transcript::{Block, LeftOut, Outcome, ToolCall, ToolResult, json};

use crate::INFO;
use crate::failure::Failure;
use crate::frame::{
    ApiRetry, BlockDelta, BlockStart, Frame, LocalCommand, Message, PluginError, StreamEvent, System,
    TurnResult,
};
use crate::host_tools::host_name;

/// The model name on a message that Claude Code wrote without a model. The transcript may lack such a message.
const SYNTHETIC_MODEL: &str = "<synthetic>";

/// The events for everything that a process has printed.
pub fn translate_all(output: &[u8]) -> Vec<Event> {
    let mut translator = Translator::default();
    let frames = output.split(|byte| *byte == b'\n').filter_map(|line| json::from_slice(line).ok());
    frames.flat_map(|frame| translator.feed(frame)).collect()
}

#[derive(Default)]
pub(crate) struct Translator {
    position: Position,
    is_running: bool,
    /// Prompts that were sent and not yet taken, by the uuid under which they were sent.
    waiting: HashMap<String, String>,
    /// Every uuid sent so far. Claude silently ignores one that it has seen, even if it then cancelled that prompt.
    used_uuids: HashSet<String>,
    background_tasks: usize,
    /// The uuids of this process's own responses.
    responses: HashSet<String>,
    stream: Option<Stream>,
    /// The last stream broke off. Its text is kept until something replaces it, in case nothing does.
    has_dead_block: bool,
    /// The API's id of the latest response that did not stream.
    unstreamed_id: Option<String>,
    calls: HashMap<String, ToolCall>,
    subagents: subagents::Subagents,
    todos: todos::Todos,
    reported_plugins: HashSet<String>,
    api_failure: Option<Failure>,
    needs_sign_in: bool,
    /// No response has told the size of the context since it was compacted.
    is_freshly_compacted: bool,
    limit_resets_at: Option<i64>,
    local_commands: Vec<LocalCommand>,
    events: Vec<Event>,
}

/// A response that is streaming.
#[derive(Default)]
struct Stream {
    usage: Option<ApiUsage>,
    call: Option<ToolCall>,
}

impl Translator {
    pub fn new(position: Position) -> Self {
        Self { position, ..Self::default() }
    }

    pub fn session_id(&self) -> &str {
        &self.position.thread_id
    }

    pub fn is_working(&self) -> bool {
        self.is_running || !self.waiting.is_empty()
    }

    pub fn has_background_tasks(&self) -> bool {
        self.background_tasks > 0
    }

    /// Whether the latest turn failed in a way that other credentials may fix.
    pub fn needs_sign_in(&self) -> bool {
        self.needs_sign_in
    }

    pub fn has_responded(&self) -> bool {
        !self.responses.is_empty()
    }

    pub fn is_own_response(&self, uuid: &str) -> bool {
        self.responses.contains(uuid)
    }

    /// The commands that Claude Code ran by itself, such as `/model`, since this was last called.
    pub fn take_local_commands(&mut self) -> Vec<LocalCommand> {
        std::mem::take(&mut self.local_commands)
    }

    /// True once after a compaction that no response followed.
    pub fn take_compaction(&mut self) -> bool {
        std::mem::take(&mut self.is_freshly_compacted)
    }

    /// Records a prompt, and returns the uuid under which to send it.
    pub fn expect(&mut self, prompt_id: &str) -> String {
        let unused = prompt_aliases(prompt_id).find(|alias| !self.used_uuids.contains(&alias.to_string()));
        let uuid = unused.unwrap_or_else(uuid::Uuid::new_v4).to_string();
        self.used_uuids.insert(uuid.clone());
        self.waiting.insert(uuid.clone(), prompt_id.into());
        uuid
    }

    /// Stops waiting for a prompt, and returns its uuid if Claude has not taken it.
    pub fn withdraw(&mut self, prompt_id: &str) -> Option<String> {
        self.waiting.extract_if(|_, id| id == prompt_id).next().map(|(uuid, _)| uuid)
    }

    pub fn feed(&mut self, frame: Frame) -> Vec<Event> {
        match frame {
            Frame::StreamEvent { event, abandoned_blocks } => {
                self.has_dead_block |= abandoned_blocks.is_some();
                self.stream_event(event);
            }
            Frame::Assistant(mut frame) | Frame::User(mut frame) if frame.parent_tool_use_id.is_some() => {
                let parent = frame.parent_tool_use_id.take().unwrap_or_default();
                for nested in self.subagents.feed(parent, frame) {
                    self.emit(Output::Nested(nested));
                }
            }
            Frame::Assistant(frame) => self.assistant(frame),
            Frame::User(frame) => self.user(frame),
            Frame::ConversationReset => {
                self.notice("Claude's context is cleared. It no longer sees anything above.")
            }
            Frame::Result(result) => self.result(result),
            Frame::System(system) => self.system(system),
            Frame::CommandLifecycle { command_uuid, state } => self.lifecycle(&command_uuid, &state),
            Frame::RateLimitEvent { rate_limit_info } => self.limit_resets_at = rate_limit_info.resets_at,
            _ => {}
        }
        std::mem::take(&mut self.events)
    }

    fn stream_event(&mut self, event: StreamEvent) {
        if let StreamEvent::MessageStart { message } = event {
            self.abandon_dead_block();
            self.end_stream();
            self.stream = Some(Stream { usage: message.usage, call: None });
            return;
        }
        let Some(stream) = &mut self.stream else { return };
        let delta = match event {
            StreamEvent::ContentBlockStart { content_block: BlockStart::ToolUse { id, name } } => {
                let call = stream.call.insert(as_host_knows_it(announced_call(id, name))).clone();
                Delta::Call { call, input: String::new() }
            }
            StreamEvent::ContentBlockDelta { delta } => match (delta, &stream.call) {
                (BlockDelta::Text { text }, _) if !text.is_empty() => Delta::Text(text),
                (BlockDelta::Thinking { thinking }, _) if !thinking.is_empty() => Delta::Reasoning(thinking),
                (BlockDelta::Input { partial_json }, Some(call)) => {
                    Delta::Call { call: call.clone(), input: partial_json }
                }
                _ => return,
            },
            StreamEvent::MessageDelta { usage } => {
                stream.usage = Some(usage.or(stream.usage.unwrap_or_default()));
                return;
            }
            StreamEvent::MessageStop => return self.end_stream(),
            _ => return,
        };
        self.emit(Output::Delta(delta));
    }

    fn assistant(&mut self, mut frame: Message) {
        if let Some(kind) = &frame.error {
            self.api_failure = Some(Failure::of_api(kind, &frame, self.limit_resets_at));
            return;
        }
        self.abandon_dead_block();
        self.retract(frame.supersedes);
        self.local_commands.extend(frame.local_command_run);
        if let Some(stream) = &mut self.stream {
            stream.call = None;
        }
        if frame.message.model.as_deref() != Some(SYNTHETIC_MODEL) {
            self.responses.extend(frame.uuid.clone());
            self.is_freshly_compacted = false;
            self.move_to(frame.uuid.clone());
            // Each block of a response that did not stream repeats the usage of the whole.
            if self.stream.is_none() && self.unstreamed_id != frame.message.id {
                self.unstreamed_id = frame.message.id.take();
                self.usage(frame.message.usage);
            }
        }
        let (server_calls, server_results) = frame.message.content.take_server_calls();
        let blocks = frame.message.content.into_blocks(&mut LeftOut::default());
        for block in blocks.into_iter().chain(server_calls.into_iter().map(Block::ToolCall)) {
            let block = match block {
                Block::ToolCall(call) => {
                    self.calls.insert(call.id.clone(), call.clone());
                    Block::ToolCall(as_host_knows_it(call))
                }
                other => other,
            };
            self.emit(Output::Block { id: frame.uuid.clone(), block });
        }
        // No frame marks the end of a response that did not stream, so mark it here. The result of a tool
        // that the API ran also ends a step.
        if self.stream.is_none() || !server_results.is_empty() {
            self.emit(Output::CallsComplete);
        }
        for result in server_results {
            self.finish_call(result, None);
        }
    }

    fn user(&mut self, mut frame: Message) {
        self.retract(frame.retracted_message_uuids);
        let action_of = |id: &str| self.calls.get(id)?.action.as_ref();
        let structured = frame.tool_use_result.as_ref();
        for result in frame.message.content.take_results(structured, action_of, &mut LeftOut::default()) {
            self.finish_call(result, structured);
        }
    }

    fn finish_call(&mut self, result: ToolResult, structured: Option<&serde_json::Value>) {
        let Some(call) = self.calls.remove(&result.call_id) else { return };
        let has_succeeded = result.outcome == Outcome::Success;
        let todos =
            if has_succeeded { self.todos.after(&call, structured.unwrap_or_default()) } else { None };
        let enters_plan_mode = has_succeeded && call.name == "EnterPlanMode";
        self.emit(Output::Result(CallResult { result, todos, enters_plan_mode }));
    }

    fn result(&mut self, result: TurnResult) {
        let is_stopped = result.terminal_reason.as_ref().is_some_and(|reason| reason.starts_with("aborted"));
        let api_failure = self.api_failure.take();
        let failure = (result.is_error && !is_stopped)
            .then(|| api_failure.unwrap_or(Failure::Turn { detail: result.into_text() }));
        self.end_turn(failure);
    }

    fn system(&mut self, system: System) {
        match system {
            System::Init { session_id, plugin_errors, .. } => {
                self.is_running = true;
                self.emit(Output::TurnStart);
                for PluginError { plugin, message } in plugin_errors {
                    let report = format!("The Claude Code plugin {plugin} did not load: {message}");
                    if self.reported_plugins.insert(report.clone()) {
                        self.notice(report);
                    }
                }
                // `/clear` moves Claude to a new session.
                if session_id != self.position.thread_id {
                    self.position.thread_id = session_id;
                    self.move_to(None);
                }
            }
            System::SessionStateChanged { state } if state == "idle" && self.is_running => {
                self.end_turn(None)
            }
            System::BackgroundTasksChanged { tasks } => {
                self.background_tasks = tasks.len();
                self.events.push(Event::BackgroundTasks(tasks.len()));
            }
            System::ApiRetry(retry) => self.retry(retry),
            System::CompactBoundary => {
                self.is_freshly_compacted = true;
                self.notice("Claude compacted its context. It now sees a summary of the above.")
            }
            System::Status { compact_error: Some(cause) } => {
                self.notice(format!("Compacting failed: {cause}"))
            }
            System::Informational { content, level, retracted_message_uuids } => {
                self.retract(retracted_message_uuids);
                if let Some(text) = content.filter(|_| level.as_deref() != Some("info")) {
                    self.notice(text);
                }
            }
            _ => {}
        }
    }

    fn retry(&mut self, ApiRetry { attempt, max_retries, retry_delay_ms, error_status, error }: ApiRetry) {
        let status = error_status.map_or("no response".into(), |status| format!("HTTP {status}"));
        let cause = INFO
            .failure("RETRY", format!("Claude's request failed: {} ({status}).", error.replace('_', " ")));
        self.has_dead_block = true;
        self.abandon_dead_block();
        self.emit(Output::Retry(Retry { attempt, max_retries, delay_ms: retry_delay_ms, cause }));
    }

    fn lifecycle(&mut self, uuid: &str, state: &str) {
        if state == "queued" {
            return;
        }
        let Some(prompt_id) = self.waiting.remove(uuid) else { return };
        if !matches!(state, "started" | "completed") {
            let detail = format!("it reports the message as {state}");
            let failure = Failure::Turn { detail }.into();
            return self.events.push(Event::Refused { prompt_ids: vec![prompt_id], failure });
        }
        self.emit(Output::PromptTaken(prompt_id));
        self.is_running |= state == "started";
        // Claude completes a prompt that is already in the transcript without starting a turn.
        if !self.is_running {
            self.end_turn(None);
        }
    }

    fn end_turn(&mut self, failure: Option<Failure>) {
        (self.is_running, self.has_dead_block) = (false, false);
        self.end_stream();
        self.calls.clear();
        self.needs_sign_in = failure.as_ref().is_some_and(Failure::is_about_sign_in);
        self.emit(Output::TurnEnd(failure.map(Into::into)));
    }

    fn end_stream(&mut self) {
        if let Some(stream) = self.stream.take() {
            self.usage(stream.usage);
            self.emit(Output::CallsComplete);
        }
    }

    fn usage(&mut self, usage: Option<ApiUsage>) {
        if let Some(usage) = usage {
            self.emit(Output::Usage(usage.into()));
        }
    }

    fn abandon_dead_block(&mut self) {
        if std::mem::take(&mut self.has_dead_block) {
            self.emit(Output::AbandonBlock);
        }
    }

    fn retract(&mut self, uuids: Vec<String>) {
        if !uuids.is_empty() {
            self.emit(Output::Retract(uuids));
        }
    }

    fn move_to(&mut self, message: Option<String>) {
        self.position.last_message = message;
        self.emit(Output::Moved(self.position.clone()));
    }

    /// Drops a notice that comes between turns: it has no turn to appear in, and is not worth opening one.
    fn notice(&mut self, text: impl Into<String>) {
        if self.is_working() {
            self.emit(Output::Notice(text.into()));
        }
    }

    fn emit(&mut self, output: Output) {
        self.events.push(Event::Output(output));
    }
}

/// Removes the MCP prefix from the name of one of the host's own tools.
fn as_host_knows_it(call: ToolCall) -> ToolCall {
    ToolCall { name: host_name(&call.name).map_or(call.name.clone(), Into::into), ..call }
}
