//! Writes a session as Claude Code stores one. It names no model, so Claude continues with the person's own.

mod messages;

use std::io::{self, Write};
use std::path::PathBuf;

use gangway_transcript::Action;
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Claude;
use crate::export::{Item, Plan, Target, Writer, command_in, timestamp, write_line};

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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Chained<'a, Record> {
    parent_uuid: Option<Uuid>,
    uuid: Uuid,
    timestamp: &'a str,
    cwd: &'a str,
    session_id: Uuid,
    #[serde(flatten)]
    record: Record,
}

impl Lines<'_> {
    fn chain(&mut self, number: u64, time: i64, records: Vec<impl Serialize>) -> io::Result<()> {
        let (Plan { id, cwd, .. }, timestamp) = (self.plan, &timestamp(time));
        for (part, record) in records.into_iter().enumerate() {
            let uuid = self.plan.part_id(number, part);
            let parent_uuid = self.parent.replace(uuid);
            write_line(self.out, &Chained { parent_uuid, uuid, timestamp, cwd, session_id: *id, record })?;
        }
        Ok(())
    }
}

impl Writer for Lines<'_> {
    fn item(&mut self, item: &Item) -> io::Result<()> {
        self.chain(item.number, item.time, messages::of(item))
    }

    fn compaction(&mut self, number: u64, time: i64, summary: &str, kept: &[Item]) -> io::Result<()> {
        let plan = self.plan;
        let uuids = kept
            .iter()
            .flat_map(|item| (0..messages::of(item).len()).map(|part| plan.part_id(item.number, part)));
        let mut metadata = json!({ "trigger": "manual", "preTokens": 0 });
        if !kept.is_empty() {
            metadata["preservedMessages"] =
                json!({ "anchorUuid": plan.part_id(number, 1), "uuids": uuids.collect::<Vec<_>>() });
        }
        let boundary = json!({
            "type": "system", "subtype": "compact_boundary", "content": "Conversation compacted",
            "logicalParentUuid": self.parent.take(), "compactMetadata": metadata,
        });
        let summary = json!({
            "type": "user", "message": { "role": "user", "content": summary },
            "isCompactSummary": true, "isVisibleInTranscriptOnly": true,
        });
        self.chain(number, time, vec![boundary, summary])
    }

    fn finish(&mut self) -> io::Result<()> {
        write_line(
            self.out,
            &json!({ "type": "custom-title", "customTitle": self.plan.title, "sessionId": self.plan.id }),
        )
    }
}
