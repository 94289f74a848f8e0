//! Which prompts a thread has, after a turn that a crash cut short, for an agent whose store keeps no id of DSH's.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use gangway_stores::Conversation;
use gangway_transcript::{Block, Body, Note, is_briefing};

use super::session::Doubtful;
use crate::error::Result;
use crate::library::Library;

/// Such a turn is at the thread's end, but for what a terminal has added since.
const LATEST_TEXTS: usize = 20;

/// A prompt is known by its words, and a history by the id that it ends with.
pub fn find(
    library: &Library,
    thread: &Conversation,
    prompts: &[Doubtful],
    unconfirmed: &[String],
) -> Result<Vec<String>> {
    if prompts.is_empty() || library.store(thread.source)?.host_prompts().is_some() {
        return Ok(Vec::new());
    }
    let mut latest = VecDeque::new();
    library.read(thread, &mut |_| ControlFlow::Continue(()), &mut |entry| {
        if let Body::User(blocks) | Body::Note(Note { blocks, .. }) = entry.body {
            latest.extend(blocks.iter().filter_map(Block::as_text).map(str::to_owned));
            latest.drain(..latest.len().saturating_sub(LATEST_TEXTS));
        }
        ControlFlow::Continue(())
    })?;
    let (histories, said): (Vec<_>, Vec<_>) = latest.into_iter().partition(|text| is_briefing(text));
    let was_said = |prompt: &&Doubtful| {
        let words = library.redacted(prompt.text.trim());
        said.iter().any(|text| text.trim_start_matches(gangway_driver_kit::DISARMED).trim() == words)
    };
    let told = unconfirmed
        .iter()
        .filter(|id| histories.iter().filter_map(|it| it.lines().last()).any(|line| line.contains(*id)));
    Ok(prompts.iter().filter(was_said).map(|prompt| &prompt.id).chain(told).cloned().collect())
}
