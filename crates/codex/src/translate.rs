//! What Codex's notifications show, as neutral output. It does no I/O.

use std::collections::{HashMap, HashSet};

use gangway_agent::{CallResult, Delta, Output, Report, TaskEnd, TaskNews};
use gangway_driver_kit::{CallIds, Fault, items, text};
use gangway_transcript::{Action, Block, ToolCall, ToolResult};
use serde_json::{Value, json};

use crate::{cards, reports};

/// The prefixes of known notifications that show nothing.
const SILENT_PREFIXES: &str = "account/ app/ configWarning deprecationNotice hook/ item/ mcpServer/ model remoteControl/ \
                       skills/ thread/ turn/";
const SILENT_ITEMS: [&str; 5] =
    ["userMessage", "hookPrompt", "functionCallOutput", "subAgentActivity", "sleep"];

#[derive(Default)]
pub(crate) struct Translator {
    /// By item: the cards that wait for it to complete, and its output so far.
    open: HashMap<String, (Vec<ToolCall>, String)>,
    /// The commands that keep running while the model continues. Their first cards are closed.
    background: HashSet<String>,
    /// Calls known only from a hook, with their output. Codex has no item for a call that was blocked.
    hooked: Vec<(ToolCall, Option<String>)>,
    /// The items that have streamed in this turn. `streaming` is the one that nothing has followed yet.
    streamed: HashSet<String>,
    streaming: Option<String>,
    total_usage: Value,
    /// What this turn has proposed in plan mode.
    plan: Option<String>,
    /// Reports about background commands, for the thread to pass on.
    pub reports: Vec<Report>,
}

impl Translator {
    /// `None` for a notification that is not known.
    pub fn feed(&mut self, method: &str, params: &Value) -> Option<Vec<Output>> {
        let delta = || text(&params["delta"]).to_owned();
        Some(match method {
            "item/agentMessage/delta" => self.stream(params, Delta::Text(delta())),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                self.stream(params, Delta::Reasoning(delta()))
            }
            "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
                self.stream(params, Delta::Reasoning("\n\n".into()))
            }
            "item/commandExecution/outputDelta" => {
                let id = text(&params["itemId"]);
                self.open.entry(id.into()).and_modify(|(_, output)| *output += &delta());
                if self.background.contains(id) {
                    self.reports.push(Report::task(id, TaskNews::Output(delta())));
                }
                Vec::new()
            }
            // A search has its query only once it is done.
            "item/started" if params["item"]["type"] == "webSearch" => Vec::new(),
            "item/started" => self.start(&params["item"]),
            "item/completed" => self.complete(&params["item"])?,
            "turn/plan/updated" => {
                // The notification says `inProgress` where the tool's own input says `in_progress`.
                let step = |it: &Value| json!({ "step": it["step"], "status": text(&it["status"]).replace("inP", "in_p") });
                let plan: Value = items(&params["plan"]).iter().map(step).collect();
                let call = cards::call(&CallIds::fresh(), "update_plan", json!({ "plan": plan }));
                self.finished_call(ToolResult::text(&call.id, "Plan updated", true), call)
            }
            "thread/tokenUsage/updated" => self.usage(&params["tokenUsage"]),
            "warning" | "guardianWarning" => vec![Output::Notice(text(&params["message"]).into())],
            "model/rerouted" => {
                vec![Output::Notice(format!("Codex changed to {}.", text(&params["toModel"])))]
            }
            _ if SILENT_PREFIXES.split_whitespace().any(|start| method.starts_with(start)) => Vec::new(),
            _ => return None,
        })
    }

    pub fn note_hooked(&mut self, call: ToolCall) {
        self.hooked.push((call, None));
    }

    pub fn note_hooked_output(&mut self, call_id: &str, output: &Value) {
        if let Some((_, noted)) = self.hooked.iter_mut().find(|(call, _)| call.id == call_id) {
            *noted = output.as_str().map(Into::into);
        }
    }

    /// The open MCP call with these arguments. An approval request does not name its call.
    pub fn open_call_with(&self, arguments: &Value) -> Option<&ToolCall> {
        let mut calls = self.open.values().flat_map(|(calls, _)| calls);
        calls.find(|call| call.name.starts_with(cards::MCP) && call.arguments == *arguments)
    }

    pub fn background(&self) -> &HashSet<String> {
        &self.background
    }

    /// Reports a background command as stopped. A command that Gangway ended needs no second card.
    pub fn forget_command(&mut self, item_id: &str) {
        if self.background.remove(item_id) {
            self.reports.push(Report::task(item_id, TaskNews::Ended(TaskEnd::Stopped)));
        }
    }

    /// Returns the last output of the turn, and the plan that it proposes.
    pub fn end_turn(&mut self) -> (Vec<Output>, Option<String>) {
        self.streamed.clear();
        self.open.clear();
        (self.unshown_calls(), self.plan.take())
    }

    fn stream(&mut self, params: &Value, delta: Delta) -> Vec<Output> {
        let item = text(&params["itemId"]);
        self.streamed.insert(item.into());
        self.streaming = Some(item.into());
        vec![Output::Delta(delta)]
    }

    /// Codex does not mark the end of a response before its calls run, so each item is a step.
    fn start(&mut self, item: &Value) -> Vec<Output> {
        let id = text(&item["id"]);
        let Some(calls) = cards::calls(item).filter(|_| !self.open.contains_key(id)) else {
            return Vec::new();
        };
        self.hooked.retain(|(call, _)| call.id != id);
        self.streaming = None;
        self.open.insert(id.into(), (calls.clone(), String::new()));
        calls
            .into_iter()
            .map(|call| Output::block(Block::ToolCall(call)))
            .chain([Output::CallsComplete])
            .collect()
    }

    fn complete(&mut self, item: &Value) -> Option<Vec<Output>> {
        let id = text(&item["id"]);
        let block = match text(&item["type"]) {
            "agentMessage" => Block::Text(with_questions(item)),
            "reasoning" => {
                let parts = [&item["summary"], &item["content"]].into_iter().flat_map(items);
                Block::Reasoning(parts.map(text).collect::<Vec<_>>().join("\n\n"))
            }
            "plan" => {
                self.plan = Some(text(&item["text"]).into());
                return Some(Vec::new());
            }
            "contextCompaction" => {
                return Some(vec![Output::Notice("Codex compacted the conversation.".into())]);
            }
            kind if SILENT_ITEMS.contains(&kind) => return Some(Vec::new()),
            _ if self.background.remove(id) => {
                let end = if item["exitCode"] == 0 { TaskEnd::Completed } else { TaskEnd::Failed };
                self.reports.push(Report::task(id, TaskNews::Ended(end)));
                let call = cards::command(&format!("{id}-ended"), item);
                return Some(self.finished_call(cards::result(item, &call), call));
            }
            _ => {
                let mut outputs = self.start(item);
                let (calls, _) = self.open.remove(id)?;
                outputs.extend(calls.iter().map(|call| Output::Result(cards::result(item, call).into())));
                return Some(outputs);
            }
        };
        // A whole block can replace only the block that is still streaming. One that streamed earlier is not
        // shown again.
        let is_due = self.streaming.take().as_deref() == Some(id) || !self.streamed.contains(id);
        let is_empty = matches!(&block, Block::Text(text) | Block::Reasoning(text) if text.is_empty());
        Some(Vec::from_iter((is_due && !is_empty).then(|| Output::block(block))))
    }

    /// Handles a usage update. Codex sends one once a response's calls have returned, so a command that is
    /// still open is running in the background.
    fn usage(&mut self, usage: &Value) -> Vec<Output> {
        let last = &usage["last"];
        if std::mem::replace(&mut self.total_usage, usage["total"].clone()) == usage["total"] {
            // An unchanged total means no new response. After a compaction, the update has only Codex's
            // estimate of the new context.
            let estimate = last["totalTokens"].as_u64().filter(|_| last["inputTokens"] == 0);
            return Vec::from_iter(estimate.map(Output::context_size));
        }
        let mut outputs = vec![Output::Usage(reports::tokens(last))];
        outputs.extend(usage["modelContextWindow"].as_u64().map(Output::ContextWindow));
        for (id, (calls, output)) in
            self.open.extract_if(|_, (calls, _)| calls.iter().any(|it| it.name == cards::SHELL))
        {
            let said = format!("{output}\n[It is still running.]");
            outputs.push(Output::Result(ToolResult::text(&id, said.trim_start(), true).into()));
            if let Some(Action::Shell { command: label, .. }) = calls.into_iter().find_map(|call| call.action)
            {
                let news = [TaskNews::Started { label, is_subagent: false }, TaskNews::Output(output)];
                self.reports.extend(news.map(|news| Report::task(&id, news)));
            }
            self.background.insert(id);
        }
        outputs.extend(self.unshown_calls());
        outputs
    }

    fn unshown_calls(&mut self) -> Vec<Output> {
        let hooked = std::mem::take(&mut self.hooked).into_iter();
        let failed = |call: &ToolCall, output: Option<String>| {
            ToolResult::text(&call.id, output.unwrap_or(cards::NOT_RUN.into()), false)
        };
        hooked.flat_map(|(call, output)| self.finished_call(failed(&call, output), call)).collect()
    }

    /// Shows a call together with its result, as a step of its own.
    fn finished_call(&mut self, result: ToolResult, call: ToolCall) -> Vec<Output> {
        self.streaming = None;
        let result = Output::Result(CallResult::of(&call, result));
        Output::lone_call(call).into_iter().chain([result]).collect()
    }
}

/// A message's text, with any questions that it asks without waiting. The person answers those with a steer
/// or the next prompt.
fn with_questions(message: &Value) -> String {
    let mut said = text(&message["text"]).to_owned();
    for question in items(&message["questions"]) {
        if !said.contains(text(&question["title"])) {
            said += &format!("\n\n{}", text(&question["title"]));
            said.extend(items(&question["options"]).iter().map(|option| format!("\n- {}", text(option))));
        }
    }
    said
}

/// Classifies a turn's `error`.
pub(crate) fn fault(error: &Value) -> Fault {
    let (detail, info) = (text(&error["message"]).to_owned(), &error["codexErrorInfo"]);
    let status =
        info.as_object().and_then(|kinds| kinds.values().next()).map(|it| it["httpStatusCode"].as_u64());
    match (text(info), status) {
        ("usageLimitExceeded", _) => Fault::PlanLimit(detail),
        ("unauthorized", _) => Fault::SignedOut(detail),
        ("rateLimitExceeded", _) => Fault::RateLimited(detail),
        ("modelNotFound", _) => Fault::ModelUnavailable(detail),
        ("serverOverloaded" | "internalServerError", _) | (_, Some(None)) => Fault::Overloaded(detail),
        (kind, _) if kind.ends_with("SpendLimitExceeded") => Fault::Billing(detail),
        (_, status) => Fault::of_status(status.flatten(), detail),
    }
}

#[cfg(test)]
mod tests;
