//! Recovers what the person typed from the prompt as pi expanded it.

use gangway_transcript::{Block, LeftOut, Reason};
use serde_json::Value;

use super::message;

pub(super) fn typed(content: Value, left_out: &mut LeftOut) -> Vec<Block> {
    let mut blocks = message::blocks(content, left_out);
    for block in &mut blocks {
        if let Some(words) =
            block.as_text().and_then(|text| skill_command(text).or_else(|| after_files(text)))
        {
            left_out.count(Reason::System);
            *block = Block::Text(words);
        }
    }
    blocks
}

/// pi puts the skill's text in place of `/skill:<name>`.
fn skill_command(text: &str) -> Option<String> {
    let (name, rest) = text.strip_prefix("<skill name=\"")?.split_once("\" location=\"")?;
    let words = rest.split_once("\n</skill>\n\n").map(|(_, words)| words);
    let words = words.or(rest.ends_with("\n</skill>").then_some(""))?;
    Some(format!("/skill:{name} {}", words.trim()).trim_end().into())
}

/// pi puts the content of each `@file` argument first. This puts the names last, so a title starts with the request.
fn after_files(text: &str) -> Option<String> {
    let (mut rest, mut names) = (text, String::new());
    while let Some((name, file)) = rest.strip_prefix("<file name=\"").and_then(|it| it.split_once("\">")) {
        // A text file's content has lines of its own, and may itself hold the tag.
        let end = if file.starts_with('\n') { "\n</file>" } else { "</file>" };
        let Some((_, after)) = file.split_once(end) else { break };
        rest = after.trim_start_matches('\n');
        names += &format!(" @{name}");
    }
    (!names.is_empty()).then(|| format!("{rest}{names}").trim().into())
}
