//! Extracts a [`Detail`], such as a diff or an exit code, from a result of one of Claude Code's own tools.

use gangway_transcript::{Action, Answer, Block, Detail, FileMatches, Hunk, Link, Question};
use serde_json::Value;

/// What the person typed on rejecting a call, extracted from the message in which Claude Code tells its model.
pub(crate) fn rejection(blocks: &[Block]) -> Option<Detail> {
    const OPENINGS: [&str; 2] =
        ["The user doesn't want to proceed with this tool use.", "Permission for this tool use was denied."];
    let text = blocks.first()?.as_text().filter(|text| OPENINGS.iter().any(|it| text.starts_with(it)))?;
    let words = text.split_once("he user said:")?.1;
    let words = words.rsplit_once("\n\nNote: The user's next message").map_or(words, |(words, _)| words);
    Some(Detail::Rejection(words.trim().into()))
}

/// A failure has no structured output; only a command's exit status can be read, from its text.
pub(crate) fn of_failure(action: &Action, blocks: &[Block]) -> Option<Detail> {
    let (Action::Shell { .. }, [Block::Text(text)]) = (action, blocks) else { return None };
    let (status, output) = text.split_once('\n').unwrap_or((text, ""));
    let code = status.strip_prefix("Exit code ")?.parse().ok()?;
    let ran_to_end = !output.starts_with("[Request interrupted") && !output.starts_with("Command timed out");
    ran_to_end.then(|| Detail::Exit { code, output: output.into() })
}

pub(crate) fn of_success(action: &Action, output: &Value) -> Option<Detail> {
    match action {
        Action::Read { .. } => file(&output["file"]),
        Action::Edit { .. } | Action::Write { .. } => diff(&output["structuredPatch"]),
        Action::Grep { path, .. } => match output["mode"].as_str() {
            Some("content") => Some(Detail::Matches {
                files: FileMatches::parse(output["content"].as_str()?, ":", path.as_deref())?,
                truncated: is_truncated(output),
            }),
            Some("files_with_matches") | None => paths(output),
            Some(_) => None,
        },
        Action::Glob { .. } => paths(output),
        Action::WebSearch { .. } => links(&output["results"]),
        Action::WebFetch { .. } => {
            Some(Detail::Fetched { status: output["code"].as_u64()?.try_into().ok()? })
        }
        Action::Ask(questions) => {
            let answers = output["answers"].as_object()?;
            let given = |question: &Question| answers.get(&question.text).and_then(Value::as_str);
            Some(Detail::Answers(
                questions.iter().map(|it| answer(it, given(it).unwrap_or_default())).collect(),
            ))
        }
        Action::Plan(_)
        | Action::Shell { .. }
        | Action::ReadImage { .. }
        | Action::Todos(_)
        | Action::Subagent { .. } => None,
    }
}

/// Parses an answer, which Claude Code stores as the chosen labels and then the person's own words, joined by commas.
fn answer(question: &Question, mut text: &str) -> Answer {
    let mut selected = Vec::new();
    let leading = |text: &str, label: &str| {
        let rest = text.strip_prefix(label).filter(|_| !label.is_empty())?;
        let rest =
            if rest.is_empty() { rest } else { rest.strip_prefix(", ").filter(|_| question.multi_select)? };
        Some(text.len() - rest.len())
    };
    while let Some((len, label)) =
        question.options.iter().filter_map(|(label, _)| Some((leading(text, label)?, label))).max()
    {
        selected.push(label.clone());
        text = &text[len..];
    }
    Answer { selected, custom: (!text.is_empty()).then(|| text.into()) }
}

fn file(file: &Value) -> Option<Detail> {
    // Empty content means a warning, such as for an offset past the end. Only the result's text has the
    // warning, so give no detail.
    let text = file["content"].as_str().filter(|text| !text.is_empty())?;
    Some(Detail::File {
        text: text.into(),
        first_line: file["startLine"].as_u64()?.max(1),
        total_lines: file["totalLines"].as_u64()?,
    })
}

fn diff(patch: &Value) -> Option<Detail> {
    let hunk = |hunk: &Value| {
        let lines = hunk["lines"].as_array()?.iter().filter_map(|line| {
            let mut chars = line.as_str()?.chars();
            Some((chars.next()?, chars.as_str()))
        });
        Some(Hunk::from_signed_lines(lines))
    };
    let hunks: Vec<_> = patch.as_array()?.iter().map(hunk).collect::<Option<_>>()?;
    (!hunks.is_empty()).then_some(Detail::Diff(hunks))
}

fn paths(output: &Value) -> Option<Detail> {
    let paths = output["filenames"].as_array()?.iter().map(|path| path.as_str().map(str::to_owned));
    Some(Detail::Paths { paths: paths.collect::<Option<_>>()?, truncated: is_truncated(output) })
}

fn is_truncated(output: &Value) -> bool {
    output["appliedLimit"].is_number()
        || ["truncated", "timedOut", "stoppedByMessage"].iter().any(|flag| output[flag] == true)
}

/// The results mix lists of hits with the search model's commentary.
fn links(results: &Value) -> Option<Detail> {
    let hits = results.as_array()?.iter().filter_map(|result| result["content"].as_array()).flatten();
    let links: Vec<_> = hits.filter_map(link).collect();
    (!links.is_empty()).then_some(Detail::Links(links))
}

pub(crate) fn link(hit: &Value) -> Option<Link> {
    Some(Link { url: hit["url"].as_str()?.into(), title: hit["title"].as_str()?.into() })
}
