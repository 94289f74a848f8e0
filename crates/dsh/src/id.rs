//! Ids that derive from the source, so that a repeated import is recognised from the log alone.
//!
//! Stored sessions depend on these exact values: they can never change.

use gangway_transcript::{Body, Entry};
use uuid::{Uuid, Version, uuid};

const NAMESPACE: Uuid = uuid!("6f1c0b0e-52d1-4f5b-9a0c-7d3e8b6a41c9");
const MOVED: &str = "-moved";

/// `key` is `<source>:<id>`; `copy` is 0 for the first import.
pub fn session_id(key: &str, agent: &str, copy: u32) -> String {
    format!("session-{}", Uuid::new_v5(&NAMESPACE, format!("{key}\0{agent}\0{copy}").as_bytes()))
}

/// The id of the copy that replaces this session when it moves to another folder.
pub fn successor_id(session_id: &str) -> String {
    let first = first_id(session_id);
    let moves = session_id[first.len()..].strip_prefix(MOVED).and_then(|it| it.parse::<u32>().ok());
    format!("{first}{MOVED}{}", moves.map_or(1, |moves| u64::from(moves) + 1))
}

/// The id that a session had before it first moved.
pub fn first_id(session_id: &str) -> &str {
    let moved = session_id.rsplit_once(MOVED).filter(|(_, moves)| moves.parse::<u32>().is_ok());
    moved.map_or(session_id, |(first, _)| first)
}

/// The id of the message made from a source's `record`. It ignores moves, because a moved session keeps its
/// events unchanged.
pub fn message_id(session_id: &str, record: &str) -> Uuid {
    let session_id = first_id(session_id);
    Uuid::new_v5(&NAMESPACE, format!("{session_id}\0{record}").as_bytes())
}

/// The id of the message that `entry` becomes. A result's id derives from its call, so that it stays the same
/// when the source later gains a result that was missing.
pub fn entry_id(session_id: &str, entry: &Entry) -> Uuid {
    match &entry.body {
        Body::ToolResult(result) => message_id(session_id, &format!("result\0{}", result.call_id)),
        _ => message_id(session_id, &entry.id),
    }
}

/// Whether an import wrote this message. DSH's own ids are random, and an import's are UUIDv5.
pub fn is_imported(message_id: &str) -> bool {
    message_id.parse::<Uuid>().is_ok_and(|id| id.get_version() == Some(Version::Sha1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_successor_has_a_new_id_and_the_same_message_ids() {
        let ids: Vec<_> =
            std::iter::successors(Some("a-moved".to_owned()), |id| Some(successor_id(id))).take(12).collect();
        assert_eq!([&ids[1], &ids[11]], ["a-moved-moved1", "a-moved-moved11"]);
        assert!(ids.iter().all(|id| message_id(id, "record") == message_id("a-moved", "record")));
        assert_ne!(message_id("a-moved", "record"), message_id("a", "record"));
    }
}
