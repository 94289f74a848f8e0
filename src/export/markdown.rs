//! A conversation as a transcript for people to read.
//!
//! All of a conversation's text is either escaped or inside a code fence that it cannot close, so
//! none of it becomes markup.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::ops::ControlFlow;

use gangway_transcript::{
    Action, Block, Body, Cutoff, Detail, Hunk, LeftOut, Outcome, Reason, ToolCall, ToolResult,
};

use crate::error::{Error, Result};
use crate::library::{Library, Row, stop_if};
use crate::shown::{self, cell, plain};

const LABEL_COLUMNS: usize = 100;

/// Streams the transcript of a [`whole_row`](super::whole_row). `failed` converts an error in writing to `out`.
pub fn write(
    library: &Library,
    row: &Row,
    out: &mut dyn Write,
    failed: impl FnOnce(io::Error) -> Error,
) -> Result<LeftOut> {
    let mut page = Page::new(out);
    let mut written = page.head(&row.title, &row.key, row.updated_at);
    let mut left_out = library.read(row.fullest(), &mut |_| ControlFlow::Continue(()), &mut |entry| {
        if written.is_ok() {
            written = page.entry(entry.body);
        }
        stop_if(written.is_err())
    })?;
    left_out.add(Reason::RefusedImage, page.images);
    written.and_then(|()| page.end(&left_out)).map_err(failed)?;
    Ok(left_out)
}

struct Page<'a> {
    out: &'a mut dyn Write,
    /// The latest heading. Consecutive steps of an agent share one heading.
    speaker: &'static str,
    /// The calls whose results come next, in order.
    calls: VecDeque<ToolCall>,
    images: u64,
}

impl<'a> Page<'a> {
    fn new(out: &'a mut dyn Write) -> Self {
        Self { out, speaker: "", calls: VecDeque::new(), images: 0 }
    }

    fn head(&mut self, title: &str, key: &str, updated_at: i64) -> io::Result<()> {
        let day = jiff::Timestamp::from_millisecond(updated_at).unwrap_or_default().strftime("%Y-%m-%d");
        write!(self.out, "<h1>{}</h1>\n\n<p><code>{}</code>, {day}</p>\n", label(title), label(key))
    }

    fn entry(&mut self, body: Body) -> io::Result<()> {
        match body {
            Body::User(blocks) => {
                self.speaker = "";
                self.speak("User", blocks)
            }
            Body::Assistant(response) => self.speak("Assistant", response.blocks),
            Body::ToolResult(result) => match self.calls.pop_front() {
                Some(call) => self.call(&call, result),
                None => Ok(()),
            },
            Body::Compaction(it) => {
                self.folded("Summary of the conversation so far", |page| page.fence("text", &it.summary))
            }
            Body::Note(note) => self.folded("Note", |page| page.blocks(note.blocks)),
            Body::Cutoff(Cutoff::Interrupted) => writeln!(self.out, "\n*The turn was stopped.*"),
            Body::Cutoff(Cutoff::Failed { message }) => {
                self.folded("The turn failed", |page| page.fence("text", &message))
            }
        }
    }

    fn speak(&mut self, speaker: &'static str, blocks: Vec<Block>) -> io::Result<()> {
        if std::mem::replace(&mut self.speaker, speaker) != speaker {
            writeln!(self.out, "\n## {speaker}")?;
        }
        self.blocks(blocks)
    }

    fn blocks(&mut self, blocks: Vec<Block>) -> io::Result<()> {
        for block in blocks {
            match block {
                Block::Text(text) => self.fence("text", &text)?,
                Block::Reasoning(text) => self.folded("Reasoning", |page| page.fence("text", &text))?,
                Block::ToolCall(call) => self.calls.push_back(call),
                Block::Image(_) => {
                    self.images += 1;
                    writeln!(self.out, "\n*An image is left out here.*")?;
                }
            }
        }
        Ok(())
    }

    fn call(&mut self, call: &ToolCall, result: ToolResult) -> io::Result<()> {
        let subject = call.commands_and_paths().first().map(|it| format!(": {it}")).unwrap_or_default();
        let failure = if result.outcome == Outcome::Failure { " (failed)" } else { "" };
        self.folded(&format!("{}{failure}{subject}", call.name), |page| {
            match (&call.action, result.detail) {
                (_, Some(Detail::Calls(parts))) if !parts.is_empty() => {
                    parts.into_iter().try_for_each(|(call, result)| page.call(&call, result))?;
                }
                (_, Some(Detail::Diff(hunks))) if !hunks.is_empty() => {
                    hunks.iter().try_for_each(|hunk| page.diff(&hunk.old, &hunk.new))?;
                }
                (Some(Action::Edit { old, new, .. }), _) => page.diff(old, new)?,
                (Some(Action::Write { content, .. }), _) => page.diff("", content.trim_end_matches('\n'))?,
                (Some(Action::Shell { command, .. }), _) => page.fence("sh", command)?,
                _ => page.fence("json", &format!("{:#}", call.arguments))?,
            }
            page.blocks(result.blocks)
        })
    }

    fn diff(&mut self, old: &str, new: &str) -> io::Result<()> {
        self.fence("diff", &Hunk::signed_lines(old, new).join("\n"))
    }

    fn folded(&mut self, summary: &str, content: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        writeln!(self.out, "\n<details><summary>{}</summary>", label(summary))?;
        content(self)?;
        writeln!(self.out, "\n</details>")
    }

    fn fence(&mut self, language: &str, text: &str) -> io::Result<()> {
        writeln!(self.out, "\n{}", shown::fenced(language, &plain(text.trim_end())))
    }

    fn end(&mut self, left_out: &LeftOut) -> io::Result<()> {
        let counts = shown::left_out(left_out);
        if !counts.is_empty() {
            writeln!(self.out, "\n---\n\nLeft out: {counts}.")?;
        }
        self.out.flush()
    }
}

/// Shortens and escapes text for use inside an HTML block, where Markdown is not interpreted.
fn label(text: &str) -> String {
    html_escape::encode_text(&cell(text, LABEL_COLUMNS)).into_owned()
}

#[cfg(test)]
mod tests {
    use gangway_transcript::Response;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser};
    use serde_json::json;

    use super::*;

    fn transcript(text: &str) -> String {
        let said = || vec![Block::Text(text.into())];
        let edit = Action::Edit {
            path: text.into(),
            old: "a\nb".into(),
            new: format!("a\n{text}"),
            replace_all: false,
        };
        let call =
            |action| ToolCall { id: "1".into(), name: text.into(), arguments: json!({ "q": text }), action };
        let calls = [Some(Action::shell(text.into())), Some(edit), None].map(call).map(Block::ToolCall);
        let blocks = [vec![Block::Reasoning(text.into())], said(), calls.into()].concat();
        let result = |succeeded| Body::ToolResult(ToolResult::text("1", text, succeeded));
        let response = Body::Assistant(Response { blocks, ..Response::default() });
        let mut bytes = Vec::new();
        let mut page = Page::new(&mut bytes);
        page.head(text, text, 0).unwrap();
        for body in [Body::User(said()), response, result(false), result(true), result(true)] {
            page.entry(body).unwrap();
        }
        String::from_utf8(bytes).unwrap()
    }

    /// The structure that a Markdown renderer sees in the transcript, without the text.
    fn markup(transcript: &str) -> Vec<String> {
        let events = Parser::new_ext(transcript, Options::all()).filter_map(|event| match event {
            Event::Text(_) => None,
            Event::Html(html) => Some(html.matches('<').count().to_string()),
            other => Some(format!("{other:?}")),
        });
        events.collect()
    }

    #[test]
    fn calls_are_folded_and_edits_are_diffs() {
        let transcript = transcript("x");
        let edit =
            "<details><summary>x: x</summary>\n\n```diff\n a\n-b\n+x\n```\n\n```text\nx\n```\n\n</details>";
        assert!(
            transcript.contains(edit) && transcript.contains("<summary>x (failed): x</summary>"),
            "{transcript}"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_text_changes_the_markup(text in r"(`{1,5}|~~~|\n|\r|\t| {1,4}|</details>|</summary>|<script>|<!--|# |!\[a\]\(b\)|---|x){0,16}") {
            prop_assert_eq!(markup(&transcript(&text)), markup(&transcript("x")));
        }
    }
}
