//! Reads the end of a running session, for the arguments and results that Gemini CLI stores but sends to no client.

use std::path::Path;

use gangway_transcript::{ToolCall, ToolResult};

use super::message::{Message, Role, parts};
use super::tools;
use crate::jsonl::{Jsonl, TAIL_WINDOWS};
use crate::record;

/// The call with this id, and its result once that is recorded.
pub fn call(session: &Path, id: &str) -> Option<(ToolCall, Option<ToolResult>)> {
    find_last(session, |message| {
        let recorded = parts(&message.tool_calls).iter().find(|call| call["id"] == id)?;
        let result = parts(&recorded["result"]).split_first().and_then(|(first, images)| {
            let failed = recorded["status"] != "success";
            Some(tools::result(tools::call(recorded), first.get("functionResponse")?, images, failed))
        });
        Some((tools::call(recorded), result))
    })
}

/// The [`last_record`](gangway_transcript::Response::last_record) of the latest response.
pub fn last_record(session: &Path) -> Option<String> {
    find_last(session, |message| (message.role() == Role::Reply).then_some(message.id))
}

/// A message is written again whenever it changes, so its last line counts.
fn find_last<T>(session: &Path, find: impl Fn(Message) -> Option<T>) -> Option<T> {
    let mut file = Jsonl::open(session).ok()?;
    TAIL_WINDOWS.into_iter().find_map(|window| {
        file.last_records(window).ok()?.filter_map(|record| record::parse(record).ok()).find_map(&find)
    })
}
