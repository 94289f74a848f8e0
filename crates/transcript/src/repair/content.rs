//! Repairs that need only one entry.

use serde_json::{Value, json};

use crate::{Block, Body, Detail, LeftOut, Reason, ToolCall, ToolResult};

/// The most text that one tool result keeps, the marker for what was cut included.
pub const MAX_RESULT_BYTES: usize = 50_000;
const MARKER_ROOM: usize = 64;
const NO_OUTPUT: &str = "[No output]";

/// Drops blank blocks, and drops reasoning and calls from any entry that is not a response.
pub(super) fn tidy(body: &mut Body, left_out: &mut LeftOut) {
    let (blocks, by_model) = match body {
        Body::Assistant(response) => (&mut response.blocks, true),
        Body::User(blocks) => (blocks, false),
        Body::ToolResult(result) => (&mut result.blocks, false),
        Body::Note(note) => (&mut note.blocks, false),
        Body::Compaction(_) | Body::Cutoff(_) => return,
    };
    blocks.retain_mut(|block| match block {
        Block::Reasoning(_) | Block::ToolCall(_) if !by_model => {
            left_out.count(Reason::UnknownBlock);
            false
        }
        Block::Text(text) | Block::Reasoning(text) => !text.trim().is_empty(),
        Block::Image(_) => true,
        Block::ToolCall(call) => {
            tidy_call(call);
            true
        }
    });
}

fn tidy_call(call: &mut ToolCall) {
    if call.name.is_empty() {
        call.name = "unknown".into();
    }
    call.arguments = match call.arguments.take() {
        object @ Value::Object(_) => object,
        Value::Null => json!({}),
        other => json!({ "input": other }),
    };
}

pub(super) fn is_empty(body: &Body) -> bool {
    match body {
        Body::User(blocks) => blocks.is_empty(),
        Body::Assistant(response) => response.blocks.is_empty(),
        Body::Note(note) => note.blocks.is_empty(),
        Body::Compaction(compaction) => compaction.summary.trim().is_empty(),
        Body::ToolResult(_) | Body::Cutoff(_) => false,
    }
}

/// Makes a result neither empty nor too long.
pub(super) fn fit_result(result: &mut ToolResult, left_out: &mut LeftOut) {
    if let Some(Detail::Calls(calls)) = &mut result.detail {
        for (call, result) in calls {
            tidy_call(call);
            result.blocks.retain(|block| block.as_text().is_none_or(|text| !text.trim().is_empty()));
            fit_result(result, left_out);
        }
    }
    result.detail.take_if(|detail| detail_bytes(detail) > MAX_RESULT_BYTES);
    let total: usize = result.blocks.iter().filter_map(Block::as_text).map(str::len).sum();
    if total > MAX_RESULT_BYTES {
        cut_middle(&mut result.blocks, total);
        left_out.count(Reason::ShortenedResult);
    }
    if result.blocks.is_empty() {
        result.blocks.push(Block::Text(NO_OUTPUT.into()));
    }
}

/// Cuts the text blocks as if they were one text, and leaves images where they are.
fn cut_middle(blocks: &mut Vec<Block>, total: usize) {
    let kept = (MAX_RESULT_BYTES - MARKER_ROOM) / 2;
    let mut marker = Some(format!("\n[… about {} bytes left out …]\n", total - 2 * kept));
    let mut offset = 0;
    blocks.retain_mut(|block| {
        let Block::Text(text) = block else { return true };
        let mut start = kept.saturating_sub(offset).min(text.len());
        let mut end = (total - kept).saturating_sub(offset).min(text.len());
        offset += text.len();
        if start < end {
            while !text.is_char_boundary(start) {
                start -= 1;
            }
            while !text.is_char_boundary(end) {
                end += 1;
            }
            *text = [&text[..start], &marker.take().unwrap_or_default(), &text[end..]].concat();
        }
        !text.trim().is_empty()
    });
}

fn detail_bytes(detail: &Detail) -> usize {
    match detail {
        Detail::Exit { output: text, .. } | Detail::File { text, .. } | Detail::Rejection(text) => text.len(),
        Detail::Diff(hunks) => hunks.iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum(),
        Detail::Matches { files, .. } => files
            .iter()
            .map(|file| file.path.len() + file.lines.iter().map(|(_, text)| text.len()).sum::<usize>())
            .sum(),
        Detail::Paths { paths, .. } => paths.iter().map(String::len).sum(),
        Detail::Links(links) => links.iter().map(|link| link.url.len() + link.title.len()).sum(),
        Detail::Answers(answers) => {
            answers.iter().flat_map(|it| it.selected.iter().chain(&it.custom)).map(String::len).sum()
        }
        Detail::Fetched { .. } | Detail::Calls(_) => 0,
    }
}
