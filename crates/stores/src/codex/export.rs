//! Writes a paginated rollout: items for Codex's model, and events for its screen.
//!
//! The rollout has no `turn_context`, because Codex would take its model and its approval policy from that.

mod model;
mod screen;

use std::io::{self, Write};
use std::path::PathBuf;

use gangway_transcript::{Action, Hunk};
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Codex, tools};
use crate::export::{Content, Item, Plan, Target, Writer, timestamp, write_line};
use screen::ScreenItem;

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

#[derive(Serialize)]
struct Line<'a, Payload> {
    timestamp: String,
    ordinal: u64,
    #[serde(rename = "type")]
    kind: &'a str,
    payload: Payload,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event<'a> {
    TaskStarted { turn_id: Option<Uuid> },
    ItemCompleted { thread_id: Uuid, turn_id: Option<Uuid>, completed_at_ms: i64, item: Numbered<'a> },
    TaskComplete { turn_id: Uuid },
}

#[derive(Serialize)]
struct Numbered<'a> {
    #[serde(flatten)]
    item: ScreenItem<'a>,
    id: String,
}

impl Rollout<'_> {
    fn line(&mut self, kind: &str, payload: impl Serialize) -> io::Result<()> {
        let line = Line { timestamp: timestamp(self.time), ordinal: self.ordinal, kind, payload };
        self.ordinal += 1;
        write_line(self.out, &line)
    }

    fn start_turn(&mut self, number: u64, time: i64) -> io::Result<()> {
        self.finish()?;
        (self.turn, self.time) = (Some(self.plan.part_id(number, 0)), time);
        self.line("event_msg", Event::TaskStarted { turn_id: self.turn })
    }

    fn show(&mut self, item: ScreenItem) -> io::Result<()> {
        let (thread_id, turn_id, completed_at_ms) = (self.plan.id, self.turn, self.time);
        let item = Numbered { item, id: format!("gw_item_{}", self.ordinal) };
        self.line("event_msg", Event::ItemCompleted { thread_id, turn_id, completed_at_ms, item })
    }
}

impl Writer for Rollout<'_> {
    fn item(&mut self, item: &Item) -> io::Result<()> {
        if self.turn.is_none() || matches!(item.content, Content::Prompt(_)) {
            self.start_turn(item.number, item.time)?;
        }
        self.time = item.time;
        for model_item in model::items(item) {
            self.line("response_item", model_item)?;
        }
        for screen_item in screen::items(item, &self.plan.cwd) {
            self.show(screen_item)?;
        }
        Ok(())
    }

    fn compaction(&mut self, number: u64, time: i64, summary: &str, kept: &[Item]) -> io::Result<()> {
        self.start_turn(number, time)?;
        let history: Vec<_> =
            [model::prompt(summary)].into_iter().chain(kept.iter().flat_map(model::items)).collect();
        self.line("compacted", json!({ "message": summary, "replacement_history": history }))?;
        self.show(ScreenItem::ContextCompaction)
    }

    /// Ends the turn that is open.
    fn finish(&mut self) -> io::Result<()> {
        let Some(turn_id) = self.turn.take() else { return Ok(()) };
        self.line("event_msg", Event::TaskComplete { turn_id })
    }
}
