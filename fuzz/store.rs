//! Any bytes as a conversation of the store that `$STORE` names: listed, read, repaired and projected.

#![no_main]

use std::error::Error;
use std::ops::ControlFlow::Continue;
use std::path::Path;

use gangway_dsh::{Outline, Plan, Projector};
use gangway_stores::{Environment, Stores};
use gangway_transcript::Repair;

const ID: &str = "00000000-0000-4000-8000-000000000001";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(bytes).expect("the scratch home is writable"));

fn run(bytes: &[u8]) -> Result<(), Box<dyn Error>> {
    let (source, home) = (std::env::var("STORE")?, tempfile::tempdir()?);
    let path = home.path().join(match source.as_str() {
        "claude" => format!(".claude/projects/p/{ID}.jsonl"),
        "codex" => format!(".codex/sessions/rollout-{ID}.jsonl"),
        "gemini" if bytes.starts_with(b"{\n") => ".gemini/tmp/p/chats/session-1.json".into(),
        "gemini" => ".gemini/tmp/p/chats/session-1.jsonl".into(),
        "opencode" => ".local/share/opencode/opencode.db".into(),
        _ => ".pi/agent/sessions/1.jsonl".into(),
    });
    std::fs::create_dir_all(path.with_file_name(""))?;
    if source == "opencode" {
        write_database(&path, bytes)?
    } else {
        std::fs::write(path, bytes)?
    }

    let stores = Stores::new(&Environment::new(home.path()));
    let store = stores.get(&source).ok_or("$STORE names no store")?;
    for conversation in store.list().conversations {
        let (session_id, provider, title) = (ID.into(), source.clone(), conversation.title.clone());
        let plan = Plan {
            session_id,
            title,
            provider,
            started_at: 1,
            now: 2,
            selection: None,
            thread: None,
            budget: Some(200),
        };
        let mut projector = Projector::new(plan, Outline::default());
        let mut project = |entry| {
            projector.push(entry, &mut |_| None);
            Continue(())
        };
        let mut repair = Repair::new(&mut project);
        // An error is a right answer, and a panic is not.
        let _ = store.read(&conversation, &mut |_| Continue(()), &mut |entry| repair.push(entry));
        repair.finish();
        projector.finish();
        serde_json::to_vec(&projector.drain().collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Each line is a message of both generations: its type, its data and its parts, with tabs between them.
fn write_database(path: &Path, bytes: &[u8]) -> rusqlite::Result<()> {
    let database = rusqlite::Connection::open(path)?;
    database.execute_batch(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
         CREATE TABLE session AS SELECT 'first' AS id; CREATE TABLE session_v2 AS SELECT 'second' AS id;
         CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
         CREATE VIEW message AS SELECT id, 'first' AS session_id, time_created, data FROM session_message;
         CREATE TABLE part (id, message_id, data)",
    )?;
    for (at, line) in bytes.split(|byte| *byte == b'\n').enumerate() {
        let (id, mut fields) = (at.to_string(), line.split(|byte| *byte == b'\t'));
        let kind = fields.next().map(String::from_utf8_lossy);
        database.execute(
            "INSERT INTO session_message VALUES (?1, 'second', ?2, ?3, ?3, ?4)",
            (&id, kind, at, fields.next()),
        )?;
        for part in fields.enumerate() {
            database.execute("INSERT INTO part VALUES (?, ?, ?)", (part.0, &id, part.1))?;
        }
    }
    database.execute_batch("COMMIT")
}
