//! Writes a session as Gemini CLI logs one.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gangway_transcript::{Action, Image};
use serde::Serialize;
use serde_json::{Value, json};

use super::message::SNAPSHOT_REPLY;
use super::{Gemini, known_folders, marked_folder, tools};
use crate::export::{
    Call, Content, Item, NO_COMMAND, Plan, Target, Writer, map_blocks, timestamp, write_line,
};
use crate::folder_hash;
use crate::listing::{NAMED_CHARS, file_name};

impl Target for Gemini {
    fn budget(&self) -> u64 {
        400_000
    }

    fn shows_reasoning(&self) -> bool {
        true
    }

    fn place(&self, plan: &Plan) -> io::Result<Option<PathBuf>> {
        let chats = project(&self.homes[0], &plan.cwd)?.join("chats");
        fs::create_dir_all(&chats)?;
        let minute = timestamp(plan.started_at)[.."2026-01-01T00:00".len()].replace(':', "-");
        Ok(Some(chats.join(format!("session-{minute}-{}.jsonl", &plan.id.to_string()[..NAMED_CHARS]))))
    }

    fn action(&self, name: &str, arguments: &Value) -> Option<Action> {
        tools::action(name, arguments)
    }

    fn tool(&self, action: &Action, _: &str) -> Option<(&'static str, Value)> {
        Some(match action {
            Action::Shell { command, description, folder } => (
                "run_shell_command",
                json!({ "command": command, "description": description, "dir_path": folder }),
            ),
            Action::Read { path, offset, limit } => {
                let last = limit.map(|limit| offset.unwrap_or(1).saturating_add(limit).saturating_sub(1));
                ("read_file", json!({ "file_path": path, "start_line": offset, "end_line": last }))
            }
            Action::ReadImage { path } => ("read_file", json!({ "file_path": path })),
            Action::Edit { path, old, new, replace_all } => {
                let all = replace_all.then_some(true);
                (
                    "replace",
                    json!({ "file_path": path, "old_string": old, "new_string": new, "allow_multiple": all }),
                )
            }
            Action::Write { path, content } => {
                ("write_file", json!({ "file_path": path, "content": content }))
            }
            _ => return None,
        })
    }

    fn writer<'a>(&self, plan: &'a Plan, out: &'a mut dyn Write) -> io::Result<Box<dyn Writer + 'a>> {
        // Gemini CLI deletes a session whose `lastUpdated` is 30 days old.
        let header = json!({
            "sessionId": plan.id, "projectHash": folder_hash(&plan.cwd), "startTime": timestamp(plan.started_at),
            "lastUpdated": timestamp(plan.now), "kind": "main", "summary": plan.title,
        });
        write_line(out, &header)?;
        Ok(Box::new(Log { plan, out, listed: Vec::new() }))
    }
}

/// Finds or creates the project folder for `cwd`. Gemini CLI recognises a new one by its `.project_root` file.
fn project(home: &Path, cwd: &str) -> io::Result<PathBuf> {
    let root = home.join("tmp");
    fs::create_dir_all(&root)?;
    let projects: Vec<_> = fs::read_dir(&root)?.flatten().map(|entry| entry.path()).collect();
    if let Some(own) = projects.iter().find(|project| marked_folder(project).as_deref() == Some(cwd)) {
        return Ok(own.clone());
    }
    let legal = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let name: String = file_name(cwd.as_ref()).chars().map(legal).collect();
    let name = Some(name.trim_matches('-')).filter(|name| !name.is_empty()).unwrap_or("project");
    // Gemini CLI's registry may name a project whose folder does not exist yet.
    let known = known_folders(home, &[]);
    let registered = known.iter().find(|(slug, folder)| folder == cwd && *slug != folder_hash(cwd));
    let is_free = |slug: &String| !root.join(slug).exists() && known.iter().all(|(taken, _)| taken != slug);
    let free = || [name.to_owned()].into_iter().chain((1..).map(|n| format!("{name}-{n}"))).find(is_free);
    let project = root.join(registered.map(|(slug, _)| slug.clone()).or_else(free).unwrap_or_default());
    fs::create_dir_all(&project)?;
    let mut marker = tempfile::NamedTempFile::new_in(&project)?;
    marker.write_all(cwd.as_bytes())?;
    marker.persist_noclobber(project.join(".project_root"))?;
    Ok(project)
}

struct Log<'a> {
    plan: &'a Plan,
    out: &'a mut dyn Write,
    /// The ids of the messages that the model would get.
    listed: Vec<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    message: Message<'a>,
    id: &'a str,
    timestamp: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Message<'a> {
    User {
        content: Vec<Part<'a>>,
    },
    Gemini {
        content: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        thoughts: Option<[Thought<'a>; 1]>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<RecordedCall<'a>>,
    },
}

#[derive(Serialize)]
struct Thought<'a> {
    subject: &'a str,
    description: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RecordedCall<'a> {
    id: &'a str,
    name: &'a str,
    args: &'a Value,
    status: &'a str,
    description: &'a str,
    result_display: &'a str,
    result: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Part<'a> {
    Text(String),
    InlineData { mime_type: &'a str, data: &'a str },
    FunctionResponse { id: &'a str, name: &'a str, response: ResponseBody<'a> },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum ResponseBody<'a> {
    Output(&'a str),
    Error(&'a str),
}

impl Log<'_> {
    fn add(&mut self, number: u64, part: usize, time: i64, message: Message) -> io::Result<()> {
        let id = self.plan.part_id(number, part).to_string();
        write_line(self.out, &Line { message, id: &id, timestamp: timestamp(time) })?;
        self.listed.push(id);
        Ok(())
    }
}

impl Writer for Log<'_> {
    fn item(&mut self, item: &Item) -> io::Result<()> {
        self.add(item.number, 0, item.time, message(item))
    }

    fn compaction(&mut self, number: u64, time: i64, summary: &str, kept: &[Item]) -> io::Result<()> {
        let earlier = std::mem::take(&mut self.listed);
        let opening = [
            Message::User {
                content: vec![Part::Text(format!("<state_snapshot>\n{summary}\n</state_snapshot>"))],
            },
            Message::Gemini { content: SNAPSHOT_REPLY, thoughts: None, tool_calls: Vec::new() },
        ];
        for (part, message) in opening.into_iter().chain(kept.iter().map(message)).enumerate() {
            self.add(number, part, time, message)?;
        }
        write_line(self.out, &json!({ "$patch": { "removeIds": earlier } }))
    }
}

fn message(item: &Item) -> Message<'_> {
    match &item.content {
        Content::Prompt(blocks) => Message::User { content: map_blocks(blocks, typed, image) },
        Content::Response { reasoning, text, calls } => Message::Gemini {
            content: text,
            thoughts: (!reasoning.is_empty()).then(|| [Thought { subject: "", description: reasoning }]),
            tool_calls: calls.iter().map(call).collect(),
        },
    }
}

/// Gemini CLI does not send its model a prompt that looks like a command. A leading zero-width space avoids that.
fn typed(text: &str) -> Part<'_> {
    let guard = if text.trim_start().starts_with(['/', '?']) { NO_COMMAND } else { "" };
    Part::Text(format!("{guard}{text}"))
}

fn image(image: &Image) -> Part<'_> {
    Part::InlineData { mime_type: &image.media_type, data: &image.base64 }
}

fn call(call: &Call) -> RecordedCall<'_> {
    let Call { id, name, arguments, output, .. } = call;
    let (status, response) = if call.has_failed {
        ("error", ResponseBody::Error(output))
    } else {
        ("success", ResponseBody::Output(output))
    };
    RecordedCall {
        id,
        name,
        args: arguments,
        status,
        description: call.action.as_ref().and_then(Action::subject).unwrap_or_default(),
        result_display: output,
        result: [Part::FunctionResponse { id, name, response }]
            .into_iter()
            .chain(call.images.iter().map(image))
            .collect(),
    }
}
