//! The second pass: builds entries from what Codex's model saw. Events add only usage, endings and detail.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use gangway_transcript::{
    Block, Body, Compaction, Cutoff, Entry, Image, LeftOut, Note, Outcome, Reason, Response, Sink, ToolCall,
    ToolResult, Usage,
};
use memchr::memmem::Finder;
use serde_json::value::RawValue;

use super::history::History;
use super::line::{Line, Payload, string};
use super::numbering::{Numbering, Standing};
use super::{content, tools, usage};
use crate::StoreError;
use crate::pipeline;
use crate::reading::Meter;

pub(super) fn emit(history: &History, meter: &mut Meter, sink: &mut Sink) -> Result<LeftOut, StoreError> {
    let [undone, undone_in_first_release] = history.rolled_back(meter)?;
    let own_from = history.header.payload.subagent_history_start_ordinal.as_u64().unwrap_or(0);
    let mut reader = Reader::default();
    let parse = |record: &[u8], len| {
        (!is_unused_event(record))
            .then(|| pipeline::parse::<Line>(record, len).map(|line| line.wrapped(record)))
    };
    let flow = history.each_record(parse, |span, line| {
        meter.report(history.len + span.start)?;
        let Some(line) = line.and_then(|line| line.map_err(|reason| reader.left_out.count(reason)).ok())
        else {
            return Ok(ControlFlow::Continue(()));
        };
        let is_item = u64::from(line.kind == "response_item");
        // Ids count only the lines that Gangway's first release read: see `numbering`.
        let is_numbered = !span.is_salvaged && !undone_in_first_release.contains(span.start);
        // A subagent's file starts with a copy of its parent's.
        if line.ordinal.is_some_and(|ordinal| ordinal < own_from) {
            reader.left_out.add(Reason::System, is_item);
        } else if undone.contains(span.start) {
            reader.left_out.add(Reason::AbandonedBranch, is_item);
            if is_numbered {
                reader.withdraw(line);
            }
        } else {
            reader.push(line, if is_numbered { Standing::Counted } else { Standing::Added });
        }
        Ok(reader.ready.drain(..).try_for_each(&mut *sink))
    })?;
    if flow.is_continue() {
        reader.close_response();
        let _ = reader.ready.drain(..).try_for_each(sink);
    }
    Ok(reader.left_out)
}

/// Events repeat every message and output. Skipping those by their first bytes saves a third of the parsing.
fn is_unused_event(record: &[u8]) -> bool {
    static EVENT: LazyLock<Finder> =
        LazyLock::new(|| Finder::new(r#""type":"event_msg","payload":{"type":""#));
    static ITEM: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","item":{"type":""#));
    let start = &record[..record.len().min(320)];
    let is_one_of = |marker: &Finder, kinds: &[&str]| {
        let kind = marker.find(start).map(|at| &start[at + marker.needle().len()..]);
        kind.is_some_and(|kind| kinds.iter().any(|it| kind.starts_with(it.as_bytes())))
    };
    let is_unused = is_one_of(&EVENT, &["exec_command_", "agent_", "user_message", "mcp_tool_call_"])
        || (is_one_of(&EVENT, &["item_completed"])
            && is_one_of(&ITEM, &["UserMessage", "AgentMessage", "Reasoning", "McpToolCall"]));
    is_unused && record.ends_with(b"}")
}

#[derive(Default)]
struct Reader {
    ready: Vec<Entry>,
    numbering: Numbering,
    /// The standing of the current line.
    standing: Standing,
    left_out: LeftOut,
    time: Option<i64>,
    model: Option<String>,
    open: Option<OpenResponse>,
    /// Some releases report a response's usage before its items.
    early_usage: Option<Usage>,
    running_total: String,
    has_usage_records: bool,
    /// True between the events that start and end a turn. Early Codex releases do not write those events.
    is_in_task: bool,
    /// Used as each response's `last_record`, because Codex forks only after whole turns.
    turn_id: Option<String>,
    /// The commands and patches that ran since the last result. A script's calls are recorded nowhere else.
    executed: Vec<(ToolCall, ToolResult)>,
}

/// A response being assembled. Each item has its own line, and older Codex releases put a result right after its call.
struct OpenResponse {
    time: Option<i64>,
    response: Response,
    standing: Standing,
    /// Results and notes to emit after the response, each with its time.
    after: Vec<(Option<i64>, Standing, Body)>,
    /// The response is complete, so the next item starts another.
    is_whole: bool,
}

impl Reader {
    /// Leaves a line out but still numbers its entries, so that later ids do not change.
    fn withdraw(&mut self, line: Line) {
        let counts = std::mem::take(&mut self.left_out);
        self.push(line, Standing::Withdrawn);
        let withdrawn = std::mem::replace(&mut self.left_out, counts).withdrawn;
        self.left_out.withdrawn.extend(withdrawn);
    }

    fn push(&mut self, line: Line, standing: Standing) {
        if (standing == Standing::Withdrawn) != (self.standing == Standing::Withdrawn) {
            self.close_response();
        }
        self.standing = standing;
        self.time = line.time().or(self.time);
        let mut payload = line.payload;
        match line.kind.as_str() {
            _ if line.metadata.is_some_and(|it| it.compaction_output == Some(true)) => {}
            "response_item" => self.item(payload),
            "event_msg" => self.event(payload),
            "compacted" => self.compaction(string(payload.message.take())),
            "turn_context" => {
                self.close_response();
                self.model = payload.model.as_str().map(Into::into).or(self.model.take());
            }
            "token_usage_record" => {
                self.has_usage_records = true;
                self.usage(payload.usage.as_deref());
            }
            "session_meta" | "world_state" | "inter_agent_communication_metadata" => {}
            "" if line.id.is_some() || line.record_type.is_some() => self.close_response(),
            _ => self.left_out.count(Reason::UnknownRecord),
        }
    }

    fn item(&mut self, item: Box<Payload>) {
        match (item.kind.as_str(), item.role.as_str()) {
            ("message", Some("user")) => self.input(item),
            ("message", Some("assistant")) => {
                let blocks = content::blocks(item.content, &mut self.left_out);
                self.response(false).blocks.extend(blocks);
            }
            ("reasoning", _) => self.reasoning(item),
            ("function_call" | "custom_tool_call" | "local_shell_call" | "tool_search_call", _) => {
                self.response(true).blocks.push(Block::ToolCall(tools::call(item)));
            }
            ("web_search_call" | "image_generation_call", _) => self.hosted_call(item),
            ("function_call_output" | "custom_tool_call_output" | "tool_search_output", _) => {
                self.result(item)
            }
            ("compaction" | "compaction_summary", _) => self.left_out.count(Reason::Private),
            ("message" | "additional_tools" | "configuration_update" | "agent_message", _) => {
                self.left_out.count(Reason::System);
            }
            ("ghost_snapshot", _) => {}
            _ => self.left_out.count(Reason::UnknownRecord),
        }
    }

    fn event(&mut self, event: Box<Payload>) {
        self.is_in_task &= !matches!(event.kind.as_str(), "task_complete" | "turn_aborted");
        match event.kind.as_str() {
            "task_started" => {
                self.close_response();
                (self.is_in_task, self.turn_id) = (true, event.turn_id.as_str().map(Into::into));
            }
            "token_count" if !self.has_usage_records => self.token_count(event.info.as_deref()),
            "item_completed" if self.has_open_call(tools::SCRIPT) => {
                if let Some(item) = event.item {
                    self.executed.extend(tools::executed(*item));
                }
            }
            "patch_apply_end" => self.executed.extend(tools::changed(&event.changes, *event.success == true)),
            "turn_aborted" => self.end_with(Body::Cutoff(Cutoff::Interrupted)),
            "task_complete" => match event.error["message"].as_str() {
                Some(message) => self.end_with(Body::Cutoff(Cutoff::Failed { message: message.into() })),
                None => self.close_response(),
            },
            _ => {}
        }
    }

    /// Whether the response being assembled has called this tool.
    fn has_open_call(&self, tool: &str) -> bool {
        self.open.as_ref().is_some_and(|open| calls(&open.response).any(|call| call.name == tool))
    }

    fn input(&mut self, message: Box<Payload>) {
        let input = content::input(message, &mut self.left_out);
        // Older releases hand the model an image that it asked to view as a message from the user.
        let is_viewed = !input.typed.is_empty()
            && input.typed.iter().all(|block| block.as_text().is_none())
            && self.has_open_call("view_image");
        let (typed, noted) = if is_viewed { (Vec::new(), input.typed) } else { (input.typed, Vec::new()) };
        let blocks = [noted, input.commands].concat();
        if !blocks.is_empty() {
            self.follow_response(Body::Note(Note { blocks, seen_by_model: true }));
        }
        if !typed.is_empty() && (input.was_prompt || self.standing != Standing::Withdrawn) {
            self.close_response();
            self.emit(
                self.time,
                if input.was_prompt { self.standing } else { Standing::Added },
                Body::User(typed),
            );
        } else if input.was_prompt && !is_viewed && self.standing != Standing::Added {
            self.withdraw_prompt();
        }
    }

    /// Withdraws a notice that Gangway's first release read as a prompt. The notice still takes a number and ends the
    /// response, but the response stays open so that later results find their calls.
    fn withdraw_prompt(&mut self) {
        let standing = std::mem::replace(&mut self.standing, Standing::Withdrawn);
        self.follow_response(Body::User(Vec::new()));
        self.standing = standing;
        if let Some(open) = &mut self.open {
            open.is_whole = true;
        }
    }

    fn reasoning(&mut self, item: Box<Payload>) {
        let parts =
            [item.summary, item.content].map(|parts| content::blocks(parts, &mut self.left_out)).concat();
        let text = parts.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n\n");
        match text.is_empty() {
            true => self.left_out.count(Reason::Private),
            false => self.response(false).blocks.push(Block::Reasoning(text)),
        }
    }

    /// A call that the model's provider ran, so no line holds its result.
    fn hosted_call(&mut self, mut item: Box<Payload>) {
        let image = Some(string(item.result.take())).filter(|base64| !base64.is_empty());
        let blocks = image.map(|base64| Block::Image(Image { media_type: "image/png".into(), base64 }));
        let call = tools::call(item);
        let result = ToolResult {
            call_id: call.id.clone(),
            blocks: blocks.into_iter().collect(),
            outcome: Outcome::Success,
            detail: None,
        };
        self.response(true).blocks.push(Block::ToolCall(call));
        self.follow_response(Body::ToolResult(result));
    }

    fn result(&mut self, item: Box<Payload>) {
        let call_id = string(item.call_id);
        let call = self.open.as_ref().and_then(|open| calls(&open.response).find(|call| call.id == call_id));
        let blocks = content::blocks(item.output, &mut self.left_out);
        let result = tools::result(call_id, call, blocks, std::mem::take(&mut self.executed));
        self.follow_response(Body::ToolResult(result));
    }

    fn compaction(&mut self, summary: String) {
        // Some releases also store the summary as a reply.
        self.open.take_if(|open| {
            let last = open.response.blocks.last().and_then(Block::as_text);
            !open.is_whole && last.is_some_and(|text| !text.is_empty() && summary.ends_with(text))
        });
        // OpenAI's own summary is encrypted. With no readable summary, the earlier turns stay in the context.
        match summary.trim().is_empty() {
            true => self.left_out.count(Reason::Private),
            false => self.end_with(Body::Compaction(Compaction { summary, kept_from: None })),
        }
        self.early_usage = None;
    }

    fn token_count(&mut self, info: Option<&RawValue>) {
        let Some(info) = usage::parse::<usage::Info>(info) else { return };
        // Codex repeats this event, so it counts only when the running total has changed.
        if let Some(total) = info.total_token_usage.map(RawValue::get).filter(|it| *it != self.running_total)
        {
            total.clone_into(&mut self.running_total);
            self.usage(info.last_token_usage);
        }
    }

    fn usage(&mut self, tokens: Option<&RawValue>) {
        let usage = Some(usage::of(tokens));
        match &mut self.open {
            Some(open) if !open.is_whole => (open.response.usage, open.is_whole) = (usage, true),
            _ => self.early_usage = usage,
        }
    }

    /// The response that the next item belongs to. After a result, only a call continues the same response.
    fn response(&mut self, for_call: bool) -> &mut Response {
        if self.open.as_ref().is_some_and(|open| open.is_whole || !(for_call || open.after.is_empty())) {
            self.close_response();
        }
        self.executed.clear();
        let open = self.open.get_or_insert_with(|| OpenResponse {
            time: self.time,
            response: Response {
                model: self.model.clone(),
                usage: self.early_usage.take(),
                last_record: self.turn_id.clone(),
                ..Response::default()
            },
            standing: self.standing,
            after: Vec::new(),
            is_whole: false,
        });
        if (open.standing, self.standing) == (Standing::Added, Standing::Counted) {
            (open.standing, open.time) = (self.standing, self.time);
        }
        &mut open.response
    }

    fn follow_response(&mut self, body: Body) {
        match &mut self.open {
            Some(open) => open.after.push((self.time, self.standing, body)),
            None => self.emit(self.time, self.standing, body),
        }
    }

    fn end_with(&mut self, body: Body) {
        self.close_response();
        self.emit(self.time, self.standing, body);
    }

    fn close_response(&mut self) {
        let Some(open) = self.open.take() else { return };
        self.emit(
            open.time,
            open.standing,
            Body::Assistant(Response { is_unfinished: self.is_in_task, ..open.response }),
        );
        for (time, standing, body) in open.after {
            self.emit(time, standing, body);
        }
    }

    fn emit(&mut self, time: Option<i64>, standing: Standing, body: Body) {
        let id = self.numbering.next(time, standing);
        match standing {
            Standing::Withdrawn => _ = self.left_out.withdrawn.insert(id),
            _ => self.ready.push(Entry { id, time, body }),
        }
    }
}

fn calls(response: &Response) -> impl Iterator<Item = &ToolCall> {
    response.blocks.iter().filter_map(Block::as_call)
}
