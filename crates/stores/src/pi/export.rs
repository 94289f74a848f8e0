//! Writes a session in pi's third format.

use std::io::{self, Write};
use std::path::PathBuf;

use gangway_transcript::{Action, Hunk, Image};
use serde_json::{Value, json};

use super::roots::Roots;
use super::{Pi, tools};
use crate::export::{
    Call, Content, Item, Plan, Target, Writer, command_in, map_blocks, timestamp, write_line,
};

/// A provider that pi does not know, so pi shows the stored reasoning but never sends it to a model.
const PROVIDER: &str = "gangway";

impl Target for Pi {
    fn shows_reasoning(&self) -> bool {
        true
    }

    fn place(&self, plan: &Plan) -> io::Result<Option<PathBuf>> {
        let folder = Roots::new(&self.environment).of_folder(&plan.cwd);
        std::fs::create_dir_all(&folder)?;
        Ok(Some(folder.join(format!(
            "{}_{}.jsonl",
            timestamp(plan.started_at).replace([':', '.'], "-"),
            plan.id
        ))))
    }

    fn action(&self, name: &str, arguments: &Value) -> Option<Action> {
        tools::action(name, arguments)
    }

    fn tool(&self, action: &Action, cwd: &str) -> Option<(&'static str, Value)> {
        Some(match action {
            Action::Shell { command, folder, .. } => {
                ("bash", json!({ "command": command_in(command, folder.as_deref(), cwd) }))
            }
            Action::Read { path, offset, limit } => {
                ("read", json!({ "path": path, "offset": offset, "limit": limit }))
            }
            Action::ReadImage { path } => ("read", json!({ "path": path })),
            Action::Edit { path, old, new, replace_all: false } => {
                ("edit", json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] }))
            }
            Action::Write { path, content } => ("write", json!({ "path": path, "content": content })),
            _ => return None,
        })
    }

    fn writer<'a>(&self, plan: &'a Plan, out: &'a mut dyn Write) -> io::Result<Box<dyn Writer + 'a>> {
        let started = timestamp(plan.started_at);
        write_line(
            out,
            &json!({ "type": "session", "version": 3, "id": plan.id, "timestamp": started, "cwd": plan.cwd }),
        )?;
        let model = Roots::new(&self.environment).default_model(&plan.cwd);
        let mut lines = Lines { plan, out, parent: None, model };
        lines.chain(id(0, 0), plan.started_at, json!({ "type": "session_info", "name": plan.title }))?;
        Ok(Box::new(lines))
    }
}

struct Lines<'a> {
    plan: &'a Plan,
    out: &'a mut dyn Write,
    parent: Option<String>,
    model: Option<[String; 2]>,
}

impl Lines<'_> {
    fn chain(&mut self, id: String, time: i64, mut line: Value) -> io::Result<()> {
        (line["parentId"], line["id"]) = (self.parent.replace(id.clone()).into(), id.into());
        line["timestamp"] = timestamp(time).into();
        write_line(self.out, &line)
    }
}

impl Writer for Lines<'_> {
    fn item(&mut self, item: &Item) -> io::Result<()> {
        let messages = match &item.content {
            Content::Prompt(blocks) => {
                vec![json!({ "role": "user", "content": map_blocks(blocks, text, image) })]
            }
            Content::Response { reasoning, text, calls } => {
                [response(reasoning, text, calls)].into_iter().chain(calls.iter().map(result)).collect()
            }
        };
        for (part, mut message) in messages.into_iter().enumerate() {
            let mut line = json!({ "type": "message" });
            message["timestamp"] = item.time.into();
            line["message"] = message;
            self.chain(id(item.number, part), item.time, line)?;
        }
        Ok(())
    }

    fn compaction(&mut self, number: u64, time: i64, summary: &str, kept: &[Item]) -> io::Result<()> {
        let first_kept = id(kept.first().map_or(number, |item| item.number), 0);
        let line = json!({ "type": "compaction", "summary": summary, "firstKeptEntryId": first_kept, "tokensBefore": 0 });
        self.chain(id(number, 0), time, line)
    }

    /// Appends a change to the person's default model. Otherwise pi warns that it cannot restore the model.
    fn finish(&mut self) -> io::Result<()> {
        let Some([provider, model]) = self.model.take() else { return Ok(()) };
        self.chain(
            id(0, 1),
            self.plan.until,
            json!({ "type": "model_change", "provider": provider, "modelId": model }),
        )
    }
}

fn id(number: u64, part: usize) -> String {
    format!("gw{number}-{part}")
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image(image: &Image) -> Value {
    json!({ "type": "image", "data": image.base64, "mimeType": image.media_type })
}

fn response(reasoning: &str, said: &str, calls: &[Call]) -> Value {
    let thinking = (!reasoning.is_empty()).then(|| json!({ "type": "thinking", "thinking": reasoning }));
    let call = |call: &Call| json!({ "type": "toolCall", "id": call.id, "name": call.name, "arguments": call.arguments });
    let content =
        thinking.into_iter().chain((!said.is_empty()).then(|| text(said))).chain(calls.iter().map(call));
    let cost = json!({ "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0 });
    json!({
        "role": "assistant", "api": PROVIDER, "provider": PROVIDER, "model": "exported",
        "stopReason": if calls.is_empty() { "stop" } else { "toolUse" }, "content": content.collect::<Value>(),
        // pi's next prompt fails if a response has no `usage`.
        "usage": { "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0, "cost": cost },
    })
}

fn result(call: &Call) -> Value {
    let mut message = json!({ "role": "toolResult", "toolCallId": call.id, "toolName": call.name, "isError": call.has_failed });
    message["content"] = call.result(text, image).into();
    if let Some(Action::Edit { old, new, .. }) = call.action.as_ref().filter(|_| !call.has_failed) {
        let numbered = |(at, line): (usize, &String)| format!("{}{} {}", &line[..1], at + 1, &line[1..]);
        let lines: Vec<_> = Hunk::signed_lines(old, new).iter().enumerate().map(numbered).collect();
        message["details"] = json!({ "diff": lines.join("\n") });
    }
    message
}
