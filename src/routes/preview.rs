//! Previews a conversation: its start, its end, and the first match of a search.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use gangway_stores::Needle;
use gangway_transcript::{Body, LeftOut, excerpt};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::error::Result;
use crate::library::{find_said, needle_for, parts_around, stop_if};
use crate::runtime::cancellable;
use crate::services::Services;
use crate::shown::{EntryKind, ShownEntry};

const ENTRIES_AT_EACH_END: usize = 30;
const ENTRIES_BESIDE_MATCH: usize = 3;
const BLOCK_BYTES: usize = 1200;
const CHARS_BESIDE_MATCH: usize = 600;

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct PreviewBody {
    key: String,
    /// What was searched for.
    text: Option<String>,
}

#[derive(Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    first: Vec<Line>,
    /// How many entries lie between the two ends.
    between: u64,
    #[ts(as = "Vec<Line>")]
    last: VecDeque<Line>,
    /// Set if the first match lies between the two ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    middle: Option<Middle>,
    #[ts(type = "Record<string, number>")]
    left_out: LeftOut,
}

#[derive(Serialize, TS)]
#[ts(rename = "PreviewMiddle")]
struct Middle {
    /// How many entries lie between the preview's `first` and these lines.
    offset: u64,
    lines: Vec<Line>,
}

#[derive(Serialize, TS)]
#[ts(rename = "PreviewLine")]
struct Line {
    kind: EntryKind,
    text: String,
    /// The text before the match, the match, and the text after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    parts: Option<[String; 3]>,
}

impl Services {
    pub(super) async fn preview(&self, body: PreviewBody) -> Result<Preview> {
        let library = self.library.clone();
        cancellable(move |is_cancelled| {
            let (needle, mut builder) =
                (body.text.as_deref().map(needle_for).transpose()?, Builder::default());
            let left_out = library.read(
                library.row(&body.key)?.fullest(),
                &mut |_| stop_if(is_cancelled()),
                &mut |entry| {
                    builder.push(Line::of(entry.body, needle.as_ref()));
                    ControlFlow::Continue(())
                },
            )?;
            Ok(Preview { left_out, ..builder.preview })
        })
        .await
    }
}

impl Line {
    fn of(body: Body, needle: Option<&Needle>) -> Self {
        let found = needle.and_then(|needle| find_said(&body, needle));
        let parts = found.map(|(text, at)| parts_around(text, at, CHARS_BESIDE_MATCH, CHARS_BESIDE_MATCH));
        let entry = ShownEntry::from(body);
        let blocks: Vec<_> =
            entry.blocks.iter().map(|block| excerpt(&block.as_text(), BLOCK_BYTES)).collect();
        Self { kind: entry.kind, text: excerpt(&blocks.join("\n"), 4 * BLOCK_BYTES), parts }
    }
}

#[derive(Default)]
struct Builder {
    preview: Preview,
    /// The latest lines that lie between the ends, in case the next one matches.
    recent: VecDeque<Line>,
    has_match: bool,
    /// How many more lines after the match are to be added to the middle.
    lacking: usize,
}

impl Builder {
    fn push(&mut self, line: Line) {
        if self.preview.first.len() < ENTRIES_AT_EACH_END {
            self.has_match |= line.parts.is_some();
            return self.preview.first.push(line);
        }
        self.preview.last.push_back(line);
        if self.preview.last.len() > ENTRIES_AT_EACH_END
            && let Some(line) = self.preview.last.pop_front()
        {
            self.pass_over(line);
            self.preview.between += 1;
        }
    }

    /// Takes a line that lies between the two ends, and keeps it only if it is near the first match.
    fn pass_over(&mut self, line: Line) {
        if let Some(middle) = self.preview.middle.as_mut().filter(|_| self.lacking > 0) {
            middle.lines.push(line);
            self.lacking -= 1;
        } else if line.parts.is_some() && !self.has_match {
            let offset = self.preview.between - self.recent.len() as u64;
            self.preview.middle =
                Some(Middle { offset, lines: self.recent.drain(..).chain([line]).collect() });
            (self.has_match, self.lacking) = (true, ENTRIES_BESIDE_MATCH);
        } else {
            self.recent.push_back(line);
            if self.recent.len() > ENTRIES_BESIDE_MATCH {
                self.recent.pop_front();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use gangway_transcript::Block;

    use super::*;

    #[test]
    fn a_match_is_shown_wherever_it_lies_and_every_line_has_its_place() {
        for at in 0..100 {
            let (needle, mut builder) = (Needle::new(&format!("<{at}>")), Builder::default());
            for n in 0..100 {
                builder.push(Line::of(Body::User(vec![Block::Text(format!("<{n}>"))]), needle.as_ref()));
            }
            let Preview { first, between, last, middle, .. } = builder.preview;
            let Middle { offset, lines } = middle.unwrap_or(Middle { offset: 0, lines: Vec::new() });
            assert!(between == 40 && offset as usize + lines.len() <= 40);
            let placed = (0..).zip(&first).chain((30 + offset..).zip(&lines)).chain((70..).zip(&last));
            assert!(placed.clone().all(|(n, line)| line.text == format!("<{n}>")));
            let marked: Vec<_> = placed.filter(|(_, line)| line.parts.is_some()).map(|(n, _)| n).collect();
            assert_eq!(marked, [at]);
        }
    }
}
