//! Writes a session as Claude Code stores one. It names no model, so Claude continues with the person's own.

use std::io::{self, Write};
use std::path::PathBuf;

use gangway_transcript::{Action, Hunk, Image};
use serde_json::{Value, json};
use uuid::Uuid;

use super::Claude;
use crate::export::{
    Call, Content, FOREIGN_TOOL, Item, Plan, Target, Writer, command_in, legal_name, spell, timestamp,
    write_line,
};

const MAX_SLUG_CHARS: usize = 200;

impl Target for Claude {
    fn budget(&self) -> u64 {
        150_000
    }

    /// Claude would send stored reasoning to the API, which refuses thinking that lacks its signature.
    fn shows_reasoning(&self) -> bool {
        false
    }

    fn place(&self, plan: &Plan) -> io::Result<Option<PathBuf>> {
        let project = self.projects.join(slug(&plan.cwd));
        std::fs::create_dir_all(&project)?;
        Ok(Some(project.join(format!("{}.jsonl", plan.id))))
    }

    fn action(&self, name: &str, arguments: &Value) -> Option<Action> {
        gangway_claude_message::tool_call(String::new(), name.into(), arguments.clone()).action
    }

    fn tool(&self, action: &Action, cwd: &str) -> Option<(&'static str, Value)> {
        Some(match action {
            Action::Shell { command, description, folder } => (
                "Bash",
                json!({ "command": command_in(command, folder.as_deref(), cwd), "description": description }),
            ),
            Action::Read { path, offset, limit } => {
                ("Read", json!({ "file_path": path, "offset": offset, "limit": limit }))
            }
            Action::ReadImage { path } => ("Read", json!({ "file_path": path })),
            Action::Edit { path, old, new, replace_all } => (
                "Edit",
                json!({ "file_path": path, "old_string": old, "new_string": new, "replace_all": replace_all }),
            ),
            Action::Write { path, content } => ("Write", json!({ "file_path": path, "content": content })),
            _ => return None,
        })
    }

    fn writer<'a>(&self, plan: &'a Plan, out: &'a mut dyn Write) -> io::Result<Box<dyn Writer + 'a>> {
        Ok(Box::new(Lines { plan, out, parent: None }))
    }
}

/// The name of the project folder for `cwd`. Claude Code derives it from UTF-16 code units.
fn slug(cwd: &str) -> String {
    let legal = |unit: u16| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    let slug: String = cwd.encode_utf16().map(legal).collect();
    if slug.len() <= MAX_SLUG_CHARS {
        return slug;
    }
    let hash = cwd.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let places =
        std::iter::successors(Some(hash.unsigned_abs()), |rest| Some(rest / 36).filter(|it| *it > 0));
    let digits: Vec<_> = places.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &slug[..MAX_SLUG_CHARS], digits.iter().rev().collect::<String>())
}

struct Lines<'a> {
    plan: &'a Plan,
    out: &'a mut dyn Write,
    parent: Option<Uuid>,
}

impl Lines<'_> {
    fn chain(&mut self, number: u64, time: i64, lines: Vec<Value>) -> io::Result<()> {
        for (part, mut fields) in lines.into_iter().enumerate() {
            let uuid = self.plan.part_id(number, part);
            let mut line = json!({
                "parentUuid": self.parent.replace(uuid), "uuid": uuid, "timestamp": timestamp(time),
                "cwd": self.plan.cwd, "sessionId": self.plan.id,
            });
            line.as_object_mut()
                .zip(fields.as_object_mut())
                .into_iter()
                .for_each(|(line, more)| line.append(more));
            write_line(self.out, &line)?;
        }
        Ok(())
    }
}

impl Writer for Lines<'_> {
    fn item(&mut self, item: &Item) -> io::Result<()> {
        let lines = match &item.content {
            Content::Prompt(blocks) => vec![user(spell(blocks, text, image).into())],
            Content::Response { text: said, calls, .. } => {
                let id = format!("msg_gw{}", item.number);
                let block = |block| json!({ "type": "assistant", "message": { "id": id, "role": "assistant", "content": [block] } });
                let said = (!said.is_empty()).then(|| text(said));
                said.into_iter()
                    .chain(calls.iter().map(tool_use))
                    .map(block)
                    .chain(calls.iter().map(result))
                    .collect()
            }
        };
        self.chain(item.number, item.time, lines)
    }

    fn compaction(&mut self, number: u64, time: i64, summary: &str, kept: &[Item]) -> io::Result<()> {
        let plan = self.plan;
        let uuids =
            kept.iter().flat_map(|item| (0..line_count(item)).map(|part| plan.part_id(item.number, part)));
        let mut metadata = json!({ "trigger": "manual", "preTokens": 0 });
        if !kept.is_empty() {
            metadata["preservedMessages"] =
                json!({ "anchorUuid": plan.part_id(number, 1), "uuids": uuids.collect::<Vec<_>>() });
        }
        let boundary = json!({
            "type": "system", "subtype": "compact_boundary", "content": "Conversation compacted",
            "logicalParentUuid": self.parent.take(), "compactMetadata": metadata,
        });
        let mut summary = user(summary.into());
        (summary["isCompactSummary"], summary["isVisibleInTranscriptOnly"]) = (true.into(), true.into());
        self.chain(number, time, vec![boundary, summary])
    }

    fn finish(&mut self) -> io::Result<()> {
        write_line(
            self.out,
            &json!({ "type": "custom-title", "customTitle": self.plan.title, "sessionId": self.plan.id }),
        )
    }
}

fn line_count(item: &Item) -> usize {
    match &item.content {
        Content::Prompt(_) => 1,
        Content::Response { text, calls, .. } => usize::from(!text.is_empty()) + 2 * calls.len(),
    }
}

fn user(content: Value) -> Value {
    let mut line = json!({ "type": "user", "message": { "role": "user" } });
    line["message"]["content"] = content;
    line
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image(image: &Image) -> Value {
    json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": image.base64 } })
}

/// Claude's terminal UI hides calls of an unknown tool, unless the name looks like an MCP tool's.
fn tool_use(call: &Call) -> Value {
    let is_shown = call.action.is_some() || call.name.starts_with("mcp__");
    let name = if is_shown { call.name.clone() } else { legal_name(&format!("{FOREIGN_TOOL}{}", call.name)) };
    json!({ "type": "tool_use", "id": call.id, "name": name, "input": call.arguments })
}

fn result(call: &Call) -> Value {
    let mut block = json!({ "type": "tool_result", "tool_use_id": call.id, "is_error": call.has_failed });
    block["content"] = call.result(text, image).into();
    let mut line = user(vec![block].into());
    // Claude's terminal UI draws the result from this field. The model never sees it.
    line["toolUseResult"] = match call.action.as_ref().filter(|_| !call.has_failed) {
        Some(Action::Shell { .. }) => json!({ "stdout": call.output, "stderr": "", "interrupted": false }),
        Some(Action::Edit { path, old, new, replace_all }) => {
            let hunk = json!({
                "oldStart": 1, "oldLines": old.lines().count(), "newStart": 1, "newLines": new.lines().count(),
                "lines": Hunk::signed_lines(old, new),
            });
            json!({
                "filePath": path, "oldString": old, "newString": new, "originalFile": "", "userModified": false,
                "replaceAll": replace_all, "structuredPatch": [hunk],
            })
        }
        _ => return line,
    };
    line
}
