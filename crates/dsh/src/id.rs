//! Ids that derive from the source, so that a repeated import is recognised from the log alone.
//!
//! Stored sessions depend on these exact values: they can never change.

use gangway_transcript::{Body, Entry};
use uuid::{Uuid, Version, uuid};

const NAMESPACE: Uuid = uuid!("6f1c0b0e-52d1-4f5b-9a0c-7d3e8b6a41c9");

/// `key` is `<source>:<id>`; `copy` is 0 for the first import.
pub fn session_id(key: &str, agent: &str, copy: u32) -> String {
    format!("session-{}", Uuid::new_v5(&NAMESPACE, format!("{key}\0{agent}\0{copy}").as_bytes()))
}

pub fn message_id(session_id: &str, record: &str) -> Uuid {
    Uuid::new_v5(&NAMESPACE, format!("{session_id}\0{record}").as_bytes())
}

/// The id of the message that `entry` becomes. A result's follows its call, so that it stays the same when
/// the source later gains a result that was missing.
pub fn entry_id(session_id: &str, entry: &Entry) -> Uuid {
    match &entry.body {
        Body::ToolResult(result) => message_id(session_id, &format!("result\0{}", result.call_id)),
        _ => message_id(session_id, &entry.id),
    }
}

/// DSH's own ids are random, and an import's are derived.
pub fn is_imported(message_id: &str) -> bool {
    message_id.parse::<Uuid>().is_ok_and(|id| id.get_version() == Some(Version::Sha1))
}
