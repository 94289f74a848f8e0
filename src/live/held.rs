//! Finds which prompts a thread received before a turn was cut short, for agents that do not store DSH's prompt ids.

use std::ops::ControlFlow;

use gangway_agent::Position;
use gangway_driver_kit::DISARMED;
use gangway_stores::Conversation;
use gangway_transcript::{Block, Body, Note, is_briefing};

use super::session::DoubtfulPrompt;
use crate::error::Result;
use crate::library::Library;

/// Returns the ids of the `prompts` and `unconfirmed` histories that the thread has after `position`.
pub fn find(
    library: &Library,
    thread: &Conversation,
    position: &Position,
    mut prompts: Vec<DoubtfulPrompt>,
    unconfirmed: &[String],
) -> Result<Vec<String>> {
    if prompts.is_empty() || library.store(thread.source)?.host_prompts().is_some() {
        return Ok(Vec::new());
    }
    let mut texts = Vec::new();
    library.read(thread, &mut |_| ControlFlow::Continue(()), &mut |entry| {
        match entry.body {
            Body::User(blocks) | Body::Note(Note { blocks, .. }) => {
                texts.extend(blocks.iter().filter_map(Block::as_text).map(str::to_owned))
            }
            Body::Assistant(it) if it.last_record.is_some() && it.last_record == position.last_message => {
                texts.clear()
            }
            _ => {}
        }
        ControlFlow::Continue(())
    })?;
    for prompt in &mut prompts {
        prompt.text = library.redacted(&prompt.text);
    }
    Ok(matching_ids(texts, prompts, unconfirmed))
}

/// A prompt is recognised by its text, and a history by the id in its last line. Each text matches at most one prompt.
fn matching_ids(texts: Vec<String>, mut prompts: Vec<DoubtfulPrompt>, unconfirmed: &[String]) -> Vec<String> {
    let id_of = |text: String| match text.lines().last().filter(|_| is_briefing(&text)) {
        Some(line) => unconfirmed.iter().find(|id| line.contains(*id)).cloned(),
        None => {
            let at =
                prompts.iter().position(|it| it.text.trim() == text.trim_start_matches(DISARMED).trim())?;
            Some(prompts.remove(at).id)
        }
    };
    texts.into_iter().filter_map(id_of).collect()
}

#[test]
fn a_repeated_prompt_is_held_only_as_often_as_it_is_stored() {
    let prompts = [("a", "continue"), ("b", "/odd"), ("c", "continue")]
        .map(|(id, text)| DoubtfulPrompt { id: id.into(), text: text.into() });
    let texts =
        ["<past-transcript>\nh-1\n</past-transcript>\n[Record h-2]", "continue", "\u{2060}/odd", "other"];
    assert_eq!(
        matching_ids(texts.map(Into::into).into(), prompts.into(), &["h-1".into(), "h-2".into()]),
        ["h-2", "a", "b"]
    );
}
