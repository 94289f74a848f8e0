//! Writes the document that `opencode import` takes. Only OpenCode writes its database.

use std::io::{self, Write};
use std::path::PathBuf;

use gangway_transcript::{Action, Image};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{OpenCode, tools};
use crate::export::{Call, Content, Item, Plan, Target, Writer, map_blocks, unified_diff};

const PROVIDER: &str = "gangway";
const MODEL: &str = "exported";

impl Target for OpenCode {
    /// OpenCode would send stored reasoning to the model as ordinary response text.
    fn shows_reasoning(&self) -> bool {
        false
    }

    fn session_id(&self, id: Uuid) -> String {
        format!("ses_{}", id.simple())
    }

    fn place(&self, _: &Plan) -> io::Result<Option<PathBuf>> {
        Ok(None)
    }

    fn action(&self, name: &str, arguments: &Value) -> Option<Action> {
        tools::action(name, arguments)
            .filter(|action| arguments["filePath"].is_string() || !is_on_file(action))
    }

    fn tool(&self, action: &Action, _: &str) -> Option<(&'static str, Value)> {
        Some(match action {
            Action::Shell { command, description, folder } => {
                ("bash", json!({ "command": command, "description": description, "workdir": folder }))
            }
            Action::Read { path, offset, limit } => {
                ("read", json!({ "filePath": path, "offset": offset, "limit": limit }))
            }
            Action::ReadImage { path } => ("read", json!({ "filePath": path })),
            Action::Edit { path, old, new, replace_all } => {
                let all = replace_all.then_some(true);
                ("edit", json!({ "filePath": path, "oldString": old, "newString": new, "replaceAll": all }))
            }
            Action::Write { path, content } => ("write", json!({ "filePath": path, "content": content })),
            _ => return None,
        })
    }

    fn writer<'a>(&self, plan: &'a Plan, out: &'a mut dyn Write) -> io::Result<Box<dyn Writer + 'a>> {
        let session_id = self.session_id(plan.id);
        let info = json!({
            "id": session_id, "slug": "exported", "title": plan.title, "version": "0.0.0",
            "time": { "created": plan.started_at, "updated": plan.now },
        });
        write!(out, r#"{{"info":{info},"messages":["#)?;
        Ok(Box::new(Document { plan, out, session_id, prompt_id: String::new(), has_message: false }))
    }
}

/// Whether the action is on a file. Such a call needs 1.x's `filePath`, though the reader also accepts 2.x's `path`.
fn is_on_file(action: &Action) -> bool {
    action.subject().is_some() && !matches!(action, Action::Shell { .. })
}

struct Document<'a> {
    plan: &'a Plan,
    out: &'a mut dyn Write,
    session_id: String,
    /// The prompt that the next response answers.
    prompt_id: String,
    has_message: bool,
}

impl Document<'_> {
    /// Ids rise, and sort before any that OpenCode makes from the time.
    fn id(&self, prefix: &str, number: u64, part: usize) -> String {
        format!("{prefix}_{number:012x}{part:06x}{}", &self.plan.id.simple().to_string()[..12])
    }

    fn user(&mut self, number: u64, time: i64, parts: Vec<Value>) -> io::Result<()> {
        // OpenCode continues with the model of the last prompt.
        let (provider, model) =
            self.plan.setting.as_deref().and_then(|it| it.split_once('/')).unwrap_or((PROVIDER, MODEL));
        let info = json!({
            "role": "user", "agent": "build", "time": { "created": time },
            "model": { "providerID": provider, "modelID": model },
        });
        self.prompt_id = self.id("msg", number, 0);
        self.message(number, 0, info, parts)
    }

    fn assistant_info(&self, time: i64, mode: &str, finish: &str) -> Value {
        json!({
            "role": "assistant", "agent": mode, "mode": mode, "parentID": self.prompt_id, "finish": finish,
            "time": { "created": time, "completed": time }, "providerID": PROVIDER, "modelID": MODEL,
            "path": { "cwd": self.plan.cwd, "root": self.plan.cwd }, "cost": 0,
            "tokens": { "input": 0, "output": 0, "reasoning": 0, "cache": { "read": 0, "write": 0 } },
        })
    }

    /// `nth` tells apart the two messages of a compaction.
    fn message(&mut self, number: u64, nth: usize, mut info: Value, mut parts: Vec<Value>) -> io::Result<()> {
        let (id, mut part_ids) =
            (self.id("msg", number, nth), (nth..).map(|part| self.id("prt", number, part)));
        let mut label = |part: &mut Value| {
            (part["id"], part["messageID"]) = (part_ids.next().into(), id.as_str().into());
            part["sessionID"] = self.session_id.as_str().into();
        };
        for part in &mut parts {
            label(part);
            let attachments = part.pointer_mut("/state/attachments").and_then(Value::as_array_mut);
            for attachment in attachments.into_iter().flatten() {
                label(attachment);
            }
        }
        (info["id"], info["sessionID"]) = (id.into(), self.session_id.as_str().into());
        let comma = if std::mem::replace(&mut self.has_message, true) { "," } else { "" };
        write!(self.out, r#"{comma}{{"info":{info},"parts":"#)?;
        serde_json::to_writer(&mut *self.out, &parts)?;
        self.out.write_all(b"}")
    }
}

impl Writer for Document<'_> {
    fn item(&mut self, Item { number, time, content }: &Item) -> io::Result<()> {
        match content {
            Content::Prompt(blocks) => self.user(*number, *time, map_blocks(blocks, text, image)),
            Content::Response { text: said, calls, .. } => {
                let info =
                    self.assistant_info(*time, "build", if calls.is_empty() { "stop" } else { "tool-calls" });
                let said = (!said.is_empty()).then(|| text(said));
                self.message(
                    *number,
                    0,
                    info,
                    said.into_iter().chain(calls.iter().map(|it| tool(it, *time))).collect(),
                )
            }
        }
    }

    fn compaction(&mut self, number: u64, time: i64, summary: &str, kept: &[Item]) -> io::Result<()> {
        let mut mark = json!({ "type": "compaction", "auto": false });
        if let Some(first) = kept.first() {
            mark["tail_start_id"] = self.id("msg", first.number, 0).into();
        }
        self.user(number, time, vec![mark])?;
        let mut info = self.assistant_info(time, "compaction", "stop");
        info["summary"] = true.into();
        self.message(number, 1, info, vec![text(summary)])
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.write_all(b"]}")
    }
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image(image: &Image) -> Value {
    json!({ "type": "file", "mime": image.media_type, "url": image.data_url() })
}

fn tool(call: &Call, time: i64) -> Value {
    let mut state = json!({ "input": call.arguments, "time": { "start": time, "end": time } });
    if call.has_failed {
        (state["status"], state["error"]) = ("error".into(), call.output.as_str().into());
    } else {
        (state["status"], state["output"]) = ("completed".into(), call.output.as_str().into());
        state["title"] = call.action.as_ref().and_then(Action::subject).unwrap_or_default().into();
        state["attachments"] = call.images.iter().map(image).collect();
        state["metadata"] = match &call.action {
            Some(Action::Shell { .. }) => json!({ "output": call.output }),
            Some(Action::Edit { path, old, new, .. }) => {
                json!({ "diff": format!("--- {path}\n+++ {path}\n{}", unified_diff(old, new)) })
            }
            _ => json!({}),
        };
    }
    let mut part = json!({ "type": "tool", "tool": call.name, "callID": call.id });
    part["state"] = state;
    part
}
