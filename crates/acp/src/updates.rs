//! What a session's updates show, as neutral output.

use std::collections::HashMap;
use std::sync::Arc;

use gangway_agent::{CallResult, Host, Output, Report};
use gangway_driver_kit::{CallIds, HostTools, Reach, items, text};
use gangway_transcript::{Action, Todo, ToolCall, ToolResult, Usage};
use serde_json::{Value, json};

use crate::calls::CallReport;
use crate::choices::Choices;
use crate::commands;
use crate::flavor::{Flavor, Permission};
use crate::requests::PermissionRequest;

pub(crate) struct Updates {
    pub flavor: Box<dyn Flavor>,
    pub choices: Choices,
    /// The names of the agent's slash commands. `None` until it has listed them.
    pub commands: Option<Vec<String>>,
    tools: Arc<HostTools>,
    host: Host,
    ids: CallIds,
    /// The open calls, by the agent's id.
    calls: HashMap<String, OpenCall>,
    /// The calls of the host's tools that have not reached the bridge yet. An MCP request does not carry the call's
    /// id, so it is matched to one of these by name and arguments.
    host_calls: Vec<ToolCall>,
    /// How many tokens the latest response had in its context.
    used: Option<u64>,
}

#[derive(Default)]
struct OpenCall {
    report: CallReport,
    /// The call once it is shown, and whether the tool is one of the host's.
    card: Option<(ToolCall, bool)>,
    enters_plan_mode: bool,
}

impl Updates {
    pub fn new(flavor: Box<dyn Flavor>, choices: Choices, tools: Arc<HostTools>, host: Host) -> Self {
        let (commands, ids, calls, host_calls, used) = Default::default();
        Self { flavor, choices, commands, tools, host, ids, calls, host_calls, used }
    }

    /// Returns false for an update that is not known.
    pub async fn feed(&mut self, update: &Value, is_shown: bool) -> bool {
        match text(&update["sessionUpdate"]) {
            commands::UPDATE => {
                self.host.report([Report::Commands(commands::listed(update, self.flavor.quirks()))]);
                self.commands = Some(
                    items(&update["availableCommands"]).iter().map(|it| text(&it["name"]).into()).collect(),
                );
            }
            "current_mode_update" => self.choices.note_mode(text(&update["currentModeId"])),
            "config_option_update" => self.choices.read_options(&update["configOptions"]),
            "user_message_chunk" | "session_info_update" => {}
            _ if !is_shown => {}
            "agent_message_chunk" | "agent_thought_chunk" => {
                self.host.show(self.flavor.chunk(update, &mut self.choices))
            }
            "tool_call" | "tool_call_update" => self.advance(update).await,
            "plan" => {
                let action = Todo::list(&update["entries"], "content").map(Action::Todos);
                let call =
                    ToolCall { id: CallIds::fresh(), name: "plan".into(), arguments: json!({}), action };
                let result = CallResult::of(&call, ToolResult::text(&call.id, "Plan updated", true));
                self.host.show(Output::lone_call(call).into_iter().chain([Output::Result(result)]));
            }
            "usage_update" => {
                self.used = update["used"].as_u64().filter(|used| *used > 0);
                self.host.show(self.used.map(Output::context_size));
                self.host.show(update["size"].as_u64().map(Output::ContextWindow));
            }
            _ => return false,
        }
        true
    }

    /// Shows the call that a permission request is about, and decides how to handle the request.
    pub async fn requested(&mut self, about: &Value, is_own_session: bool) -> PermissionRequest {
        let own_id = text(&about["toolCallId"]);
        let mut open = self.calls.remove(own_id).unwrap_or_default();
        open.report.merge(about);
        let (call, is_host_tool) = match open.card.clone() {
            Some(card) => card,
            None => self.describe(own_id, &open.report).await,
        };
        let permission = self.flavor.permission(&call, &open.report, self.choices.mode()).await;
        open.enters_plan_mode = matches!(permission, Permission::EnterPlanMode);
        if is_own_session {
            self.show(&mut open, (call.clone(), is_host_tool));
            self.calls.insert(own_id.into(), open);
        }
        PermissionRequest { call, is_host_tool, permission }
    }

    /// Describes a call that the agent's plugin is holding for a check, and what the call can change.
    pub fn hooked(&mut self, about: &Value) -> Option<(ToolCall, Reach)> {
        let (call, reach) = self.flavor.hooked(text(&about["name"]), about["arguments"].clone())?;
        let (call, is_host_tool) = self.identify(text(&about["id"]), call);
        Some((call, if is_host_tool { Reach::HostTool } else { reach }))
    }

    pub fn card_of_host_call(&mut self, params: &Value) -> Option<String> {
        let is_named = |call: &ToolCall| call.name == params["name"];
        let exact =
            self.host_calls.iter().position(|call| is_named(call) && call.arguments == params["arguments"]);
        Some(self.host_calls.remove(exact.or_else(|| self.host_calls.iter().position(is_named))?).id)
    }

    /// `usage` comes from the reply to the prompt. Some agents count only the last response there, and others
    /// the whole turn.
    pub fn end_turn(&mut self, usage: &Value) {
        (self.calls, self.ids, self.host_calls) = Default::default();
        self.host.show([Output::EndBlock]);
        let count = |name| usage[name].as_u64().unwrap_or_default();
        let output = count("outputTokens").saturating_add(count("thoughtTokens"));
        let (input, cache_read, cache_write) =
            (count("inputTokens"), count("cachedReadTokens"), count("cachedWriteTokens"));
        let usage = match self.used.take() {
            Some(used) if input.saturating_add(cache_read) > used => {
                Usage { input: used.saturating_sub(output), output, ..Usage::default() }
            }
            _ => Usage { input, output, cache_read, cache_write },
        };
        if usage != Usage::default() {
            self.host.show([Output::Usage(usage)]);
        }
    }

    /// Shows a call once it starts, since only then is its input complete. An agent may also report an end
    /// with no start.
    async fn advance(&mut self, update: &Value) {
        let own_id = text(&update["toolCallId"]);
        let mut open = self.calls.remove(own_id).unwrap_or_default();
        open.report.merge(update);
        let has_started =
            open.report.field("status") == "in_progress" && self.flavor.can_describe(&open.report);
        if open.card.is_none() && (has_started || open.report.has_ended()) {
            let card = self.describe(own_id, &open.report).await;
            self.show(&mut open, card);
        }
        match &open.card {
            Some((call, _)) if open.report.has_ended() => {
                let result =
                    ToolResult { call_id: call.id.clone(), ..self.flavor.result(&open.report, call).await };
                let enters_plan_mode = open.enters_plan_mode && !open.report.has_failed();
                self.host
                    .show([Output::Result(CallResult { enters_plan_mode, ..CallResult::of(call, result) })]);
                self.host_calls.retain(|waiting| waiting.id != call.id);
                self.ids.close(own_id);
            }
            _ => _ = self.calls.insert(own_id.into(), open),
        }
    }

    async fn describe(&mut self, own_id: &str, report: &CallReport) -> (ToolCall, bool) {
        let call = self.flavor.call(report).await;
        self.identify(own_id, call)
    }

    /// Gives a call the id of its card. For one of the host's tools, also restores the host's name for it and
    /// returns true.
    fn identify(&mut self, own_id: &str, mut call: ToolCall) -> (ToolCall, bool) {
        call.id = self.ids.of(own_id);
        let name = self.flavor.quirks().host_tool_prefix.and_then(|prefix| call.name.strip_prefix(prefix));
        let Some(name) = name.filter(|name| self.tools.offers(name)) else { return (call, false) };
        call.name = name.into();
        if self.host_calls.iter().all(|known| known.id != call.id) {
            self.host_calls.push(call.clone());
        }
        (call, true)
    }

    /// The protocol does not mark the end of a response, so each call is a step.
    fn show(&self, open: &mut OpenCall, card: (ToolCall, bool)) {
        if open.card.is_none() {
            self.host.show(Output::lone_call(card.0.clone()));
            open.card = Some(card);
        }
    }
}

#[cfg(test)]
mod tests;
