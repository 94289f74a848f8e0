//! Writes a paginated rollout: items for Codex's model, and events for its screen.
//!
//! The rollout has no `turn_context`, because Codex would take its model and its approval policy from that.

use std::io::{self, Write};
use std::path::PathBuf;

use gangway_transcript::{Action, Hunk, Image};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Codex, tools};
use crate::export::{Call, Content, Item, Plan, Target, Writer, spell, timestamp, unified_diff, write_line};

const IN_URL_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b':');

impl Target for Codex {
    fn budget(&self) -> u64 {
        200_000
    }

    fn shows_reasoning(&self) -> bool {
        true
    }

    fn place(&self, plan: &Plan) -> io::Result<Option<PathBuf>> {
        let time = jiff::Timestamp::from_millisecond(plan.now)
            .unwrap_or_default()
            .to_zoned(jiff::tz::TimeZone::system());
        let day = self.home.join(time.strftime("sessions/%Y/%m/%d").to_string());
        std::fs::create_dir_all(&day)?;
        Ok(Some(day.join(format!("rollout-{}-{}.jsonl", time.strftime("%Y-%m-%dT%H-%M-%S"), plan.id))))
    }

    fn action(&self, name: &str, arguments: &Value) -> Option<Action> {
        tools::action(name, arguments)
    }

    /// Codex reads files with commands.
    fn tool(&self, action: &Action, _: &str) -> Option<(&'static str, Value)> {
        let patch = |head: String, lines: Vec<String>| {
            (
                tools::PATCH,
                json!({ "input": format!("*** Begin Patch\n*** {head}\n{}\n*** End Patch", lines.join("\n")) }),
            )
        };
        Some(match action {
            Action::Shell { command, folder, .. } => {
                ("exec_command", json!({ "cmd": command, "workdir": folder }))
            }
            Action::Read { path, offset, limit } => {
                let first = offset.unwrap_or(1);
                let last = limit
                    .map_or("$".into(), |limit| first.saturating_add(limit).saturating_sub(1).to_string());
                let program = if offset.or(*limit).is_some() {
                    format!("sed -n '{first},{last}p'")
                } else {
                    "cat".into()
                };
                ("exec_command", json!({ "cmd": format!("{program} {}", shlex::try_quote(path).ok()?) }))
            }
            Action::ReadImage { path } => ("view_image", json!({ "path": path })),
            Action::Edit { path, old, new, replace_all: false } => {
                patch(format!("Update File: {path}\n@@"), Hunk::signed_lines(old, new))
            }
            Action::Write { path, content } => {
                patch(format!("Add File: {path}"), content.lines().map(|line| format!("+{line}")).collect())
            }
            _ => return None,
        })
    }

    fn writer<'a>(&self, plan: &'a Plan, out: &'a mut dyn Write) -> io::Result<Box<dyn Writer + 'a>> {
        let mut rollout = Rollout { plan, out, ordinal: 0, time: plan.started_at, turn: None };
        let header = json!({
            "id": plan.id, "timestamp": timestamp(plan.started_at), "cwd": plan.cwd, "originator": "gangway",
            "cli_version": "0.0.0", "source": "cli", "model_provider": plan.setting.as_deref().unwrap_or("openai"),
            "history_mode": "paginated",
        });
        rollout.line("session_meta", header)?;
        Ok(Box::new(rollout))
    }
}

struct Rollout<'a> {
    plan: &'a Plan,
    out: &'a mut dyn Write,
    ordinal: u64,
    time: i64,
    turn: Option<Uuid>,
}

impl Rollout<'_> {
    fn line(&mut self, kind: &str, payload: Value) -> io::Result<()> {
        let mut line = json!({ "timestamp": timestamp(self.time), "ordinal": self.ordinal, "type": kind });
        line["payload"] = payload;
        self.ordinal += 1;
        write_line(self.out, &line)
    }

    fn start_turn(&mut self, number: u64, time: i64) -> io::Result<()> {
        self.finish()?;
        (self.turn, self.time) = (Some(self.plan.part_id(number, 0)), time);
        self.line("event_msg", json!({ "type": "task_started", "turn_id": self.turn }))
    }

    fn show(&mut self, mut item: Value) -> io::Result<()> {
        let mut event = json!({
            "type": "item_completed", "thread_id": self.plan.id, "turn_id": self.turn, "completed_at_ms": self.time,
        });
        item["id"] = format!("gw_item_{}", self.ordinal).into();
        event["item"] = item;
        self.line("event_msg", event)
    }
}

impl Writer for Rollout<'_> {
    fn item(&mut self, item: &Item) -> io::Result<()> {
        if self.turn.is_none() || matches!(item.content, Content::Prompt(_)) {
            self.start_turn(item.number, item.time)?;
        }
        self.time = item.time;
        for_model(item).into_iter().try_for_each(|it| self.line("response_item", it))?;
        for_screen(item, &self.plan.cwd).into_iter().try_for_each(|it| self.show(it))
    }

    fn compaction(&mut self, number: u64, time: i64, summary: &str, kept: &[Item]) -> io::Result<()> {
        self.start_turn(number, time)?;
        let mut compacted = json!({ "message": summary });
        let opening = message("user", vec![input_text(summary)]);
        compacted["replacement_history"] =
            [opening].into_iter().chain(kept.iter().flat_map(for_model)).collect();
        self.line("compacted", compacted)?;
        self.show(json!({ "type": "ContextCompaction" }))
    }

    /// Ends the turn that is open.
    fn finish(&mut self) -> io::Result<()> {
        let Some(turn) = self.turn.take() else { return Ok(()) };
        self.line("event_msg", json!({ "type": "task_complete", "turn_id": turn }))
    }
}

fn message(role: &str, content: Vec<Value>) -> Value {
    let mut message = json!({ "type": "message", "role": role });
    message["content"] = content.into();
    message
}

fn input_text(text: &str) -> Value {
    json!({ "type": "input_text", "text": text })
}

fn input_image(image: &Image) -> Value {
    json!({ "type": "input_image", "image_url": image.data_url() })
}

/// The items for Codex's model. Reasoning is left out: the API refuses it without its encrypted content.
fn for_model(item: &Item) -> Vec<Value> {
    match &item.content {
        Content::Prompt(blocks) => vec![message("user", spell(blocks, input_text, input_image))],
        Content::Response { text, calls, .. } => {
            let said = (!text.is_empty())
                .then(|| message("assistant", vec![json!({ "type": "output_text", "text": text })]));
            said.into_iter().chain(calls.iter().map(call)).chain(calls.iter().map(output)).collect()
        }
    }
}

fn patch_of(call: &Call) -> Option<&str> {
    call.arguments["input"].as_str().filter(|_| call.name == tools::PATCH)
}

fn call(call: &Call) -> Value {
    let Call { id, name, arguments, .. } = call;
    match patch_of(call) {
        Some(patch) => json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": patch }),
        None => {
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string() })
        }
    }
}

/// An output has no flag for failure, so a failed call's text must say that it failed.
fn output(call: &Call) -> Value {
    let is_told =
        || tools::exit(&call.output).map_or_else(|| tools::refused(&call.output), |(code, _)| code != 0);
    let text =
        format!("{}{}", if call.has_failed && !is_told() { "execution error: " } else { "" }, call.output);
    let kind = if patch_of(call).is_some() { "custom_tool_call_output" } else { "function_call_output" };
    let mut output = json!({ "type": kind, "call_id": call.id });
    output["output"] = match call.images.is_empty() {
        true => text.into(),
        false => (!text.is_empty())
            .then(|| input_text(&text))
            .into_iter()
            .chain(call.images.iter().map(input_image))
            .collect(),
    };
    output
}

fn for_screen(item: &Item, cwd: &str) -> Vec<Value> {
    match &item.content {
        Content::Prompt(blocks) => {
            let text = |text: &str| json!({ "type": "text", "text": text });
            let content =
                spell(blocks, text, |image| json!({ "type": "image", "image_url": image.data_url() }));
            vec![json!({ "type": "UserMessage", "content": content })]
        }
        Content::Response { reasoning, text, calls } => {
            let thought =
                (!reasoning.is_empty()).then(|| json!({ "type": "Reasoning", "summary_text": [reasoning] }));
            let said = (!text.is_empty())
                .then(|| json!({ "type": "AgentMessage", "content": [{ "type": "Text", "text": text }] }));
            thought.into_iter().chain(said).chain(calls.iter().map(|call| card(call, cwd))).collect()
        }
    }
}

fn card(call: &Call, cwd: &str) -> Value {
    let status = if call.has_failed { "failed" } else { "completed" };
    let changed = |path: &String, change: Value| json!({ "type": "FileChange", "status": status, "changes": { path: change } });
    match &call.action {
        Some(Action::Shell { command, .. }) => {
            let path =
                utf8_percent_encode(cwd.replace('\\', "/").trim_start_matches('/'), IN_URL_PATH).to_string();
            json!({
                "type": "CommandExecution", "command": ["bash", "-lc", command], "cwd": format!("file:///{path}"),
                "parsed_cmd": [], "source": "agent", "status": status, "aggregated_output": call.output,
                "exit_code": i32::from(call.has_failed),
            })
        }
        Some(Action::Edit { path, old, new, .. }) => {
            changed(path, json!({ "type": "update", "unified_diff": unified_diff(old, new) }))
        }
        Some(Action::Write { path, content }) => changed(path, json!({ "type": "add", "content": content })),
        _ => json!({
            "type": "McpToolCall", "server": "imported", "tool": call.name, "arguments": call.arguments, "status": status,
            "result": { "content": [{ "type": "text", "text": call.output }] },
        }),
    }
}
