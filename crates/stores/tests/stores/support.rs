use std::ops::ControlFlow;
use std::path::PathBuf;

use gangway_stores::{Conversation, Environment, Listing, Stores};
use gangway_transcript::{Action, Block, Body, Cutoff, Detail, Entry, LeftOut, Outcome};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const SESSION: &str = "00000000-0000-4000-8000-000000000001";

pub struct Home {
    folder: TempDir,
    pub environment: Environment,
}

impl Home {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { environment: Environment::new(folder.path()), folder }
    }

    /// A home with one session of `source`, where that agent keeps it.
    pub fn with(source: &str, bytes: impl AsRef<[u8]>) -> Self {
        let home = Self::new();
        let file = match source {
            "claude" => format!(".claude/projects/boat/{SESSION}.jsonl"),
            "codex" => format!(".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-{SESSION}.jsonl"),
            "gemini" => {
                home.write(".gemini/tmp/boat/.project_root", "/boat\n");
                format!(".gemini/tmp/boat/chats/session-2026-01-02T03-04-{}.jsonl", &SESSION[..8])
            }
            _ => format!(".pi/agent/sessions/boat/{SESSION}.jsonl"),
        };
        home.write(&file, bytes);
        home
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    pub fn list(&self, source: &str) -> Listing {
        Stores::new(&self.environment).get(source).unwrap().list()
    }

    pub fn ids(&self, source: &str) -> Vec<String> {
        self.list(source).conversations.into_iter().map(|row| row.id).collect()
    }

    pub fn find(&self, source: &str, id: &str) -> Option<Conversation> {
        Stores::new(&self.environment).get(source).unwrap().find(id).unwrap()
    }

    pub fn read(&self, source: &str) -> (Vec<Entry>, LeftOut) {
        let mut entries = Vec::new();
        let mut sink = |entry| {
            entries.push(entry);
            ControlFlow::Continue(())
        };
        let (stores, row) = (Stores::new(&self.environment), self.find(source, SESSION).unwrap());
        let left_out = stores.get(source).unwrap().read(&row, &mut |_| ControlFlow::Continue(()), &mut sink);
        (entries, left_out.unwrap())
    }

    /// A line for each entry, then one for each reason that something was left out.
    pub fn outline(&self, source: &str) -> Vec<String> {
        let (entries, left_out) = self.read(source);
        let counts = left_out.iter().map(|(reason, count)| format!("{count} {reason:?}"));
        entries.iter().map(|entry| describe(entry, &entries)).chain(counts).collect()
    }
}

type Structure = (Outcome, Option<Detail>);

/// What each call does, and the structure of each result.
pub fn tools(entries: &[Entry]) -> (Vec<Option<Action>>, Vec<Structure>) {
    let (mut actions, mut results) = (Vec::new(), Vec::new());
    for entry in entries {
        match &entry.body {
            Body::Assistant(it) => {
                actions.extend(it.blocks.iter().filter_map(Block::as_call).map(|call| call.action.clone()))
            }
            Body::ToolResult(result) => results.push((result.outcome, result.detail.clone())),
            _ => {}
        }
    }
    (actions, results)
}

pub fn said(entries: &[Entry]) -> Vec<&str> {
    entries.iter().flat_map(|entry| entry.body.said()).collect()
}

/// Each response's tokens: input, output and cached.
pub fn usages(entries: &[Entry]) -> Vec<Option<[u64; 3]>> {
    let usage = |entry: &Entry| match &entry.body {
        Body::Assistant(response) => Some(response.usage.map(|it| [it.input, it.output, it.cache_read])),
        _ => None,
    };
    entries.iter().filter_map(usage).collect()
}

fn describe(entry: &Entry, all: &[Entry]) -> String {
    let (kind, blocks) = match &entry.body {
        Body::User(blocks) => ("user".into(), blocks),
        Body::Assistant(response) => ("assistant".into(), &response.blocks),
        Body::ToolResult(result) => (format!("result {}", result.call_id), &result.blocks),
        Body::Note(note) => (if note.seen_by_model { "note" } else { "unseen" }.into(), &note.blocks),
        Body::Cutoff(Cutoff::Interrupted) => return "interrupted".into(),
        Body::Cutoff(Cutoff::Failed { message }) => return format!("failed: {message}"),
        Body::Compaction(compaction) => {
            let kept =
                compaction.kept_from.as_ref().map(|id| all.iter().find(|entry| entry.id == *id).unwrap());
            return format!(
                "compaction keeping {}",
                kept.map_or("nothing".into(), |entry| describe(entry, all))
            );
        }
    };
    let block = |block: &Block| match block {
        Block::Text(text) => text.clone(),
        Block::Reasoning(text) => format!("({text})"),
        Block::Image(image) => image.media_type.clone(),
        Block::ToolCall(call) => format!("call {}", call.id),
    };
    format!("{kind}: {}", blocks.iter().map(block).collect::<Vec<_>>().join(" + "))
}

pub fn jsonl(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// `record` with `fields` added or replaced.
pub fn with(mut record: Value, fields: Value) -> Value {
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// `link` is `<parent>><id>`, or only the id of a root.
fn split(link: &str) -> (Option<&str>, &str) {
    link.split_once('>').map_or((None, link), |(parent, id)| (Some(parent), id))
}

pub mod claude {
    use super::*;

    pub fn line(link: &str, kind: &str, fields: Value) -> Value {
        let (parent, id) = split(link);
        with(json!({"parentUuid": parent, "type": kind, "uuid": id, "cwd": "/boat"}), fields)
    }

    pub fn user(link: &str, content: impl Into<Value>) -> Value {
        line(link, "user", json!({"message": {"content": content.into()}}))
    }

    pub fn block(link: &str, response: &str, block: Value) -> Value {
        line(link, "assistant", json!({"message": {"id": response, "model": "m1", "content": [block]}}))
    }

    pub fn reply(link: &str, words: &str) -> Value {
        block(link, link, text(words))
    }
}

pub mod codex {
    use super::*;

    pub fn line(kind: &str, payload: Value) -> Value {
        json!({"timestamp": "2026-01-02T03:04:05Z", "type": kind, "payload": payload})
    }

    pub fn header(fields: Value) -> Value {
        line("session_meta", with(json!({"id": SESSION, "cwd": "/boat", "source": "cli"}), fields))
    }

    pub fn context() -> Value {
        line("turn_context", json!({"model": "m1"}))
    }

    pub fn item(kind: &str, fields: Value) -> Value {
        line("response_item", with(json!({"type": kind}), fields))
    }

    pub fn event(kind: &str, fields: Value) -> Value {
        line("event_msg", with(json!({"type": kind}), fields))
    }

    pub fn user(words: &str) -> Value {
        item("message", json!({"role": "user", "content": [{"type": "input_text", "text": words}]}))
    }

    pub fn reply(words: &str) -> Value {
        item("message", json!({"role": "assistant", "content": [{"type": "output_text", "text": words}]}))
    }
}

pub mod gemini {
    use super::*;

    pub fn header() -> Value {
        json!({"sessionId": SESSION, "startTime": "2026-01-02T03:04:05Z", "kind": "main"})
    }

    pub fn user(id: &str, words: &str) -> Value {
        json!({"id": id, "type": "user", "content": [{"text": words}]})
    }

    pub fn reply(id: &str, words: &str) -> Value {
        json!({"id": id, "type": "gemini", "content": words, "model": "m1"})
    }
}

pub mod pi {
    use super::*;

    pub fn header() -> Value {
        json!({"type": "session", "id": SESSION, "timestamp": "1970-01-01T00:00:01Z", "cwd": "/boat"})
    }

    pub fn line(link: &str, kind: &str, fields: Value) -> Value {
        let (parent, id) = split(link);
        with(json!({"type": kind, "id": id, "parentId": parent}), fields)
    }

    pub fn message(link: &str, role: &str, fields: Value) -> Value {
        line(link, "message", json!({"message": with(json!({"role": role}), fields)}))
    }

    pub fn user(link: &str, content: impl Into<Value>) -> Value {
        message(link, "user", json!({"content": content.into()}))
    }

    pub fn reply(link: &str, words: &str) -> Value {
        message(link, "assistant", json!({"content": [text(words)], "model": "m1"}))
    }
}
