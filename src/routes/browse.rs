//! Looking into conversations before importing them.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::ControlFlow;

use gangway_transcript::{LeftOut, excerpt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::http::Response;
use crate::error::Result;
use crate::library::{DSH, Filter, Hit, Problem, Status};
use crate::runtime::cancellable;
use crate::services::Services;
use crate::shown::{EntryKind, ShownEntry};

/// A preview has this many entries from each end.
const PREVIEW_ENTRIES: usize = 30;
const PREVIEW_BLOCK_BYTES: usize = 1200;

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct KeyBody {
    key: String,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct CountsBody {
    keys: Vec<String>,
}

#[derive(Serialize, TS)]
pub struct CountsReply {
    /// Lacks those that cannot be read.
    counts: HashMap<String, u64>,
}

#[derive(Serialize, TS)]
pub struct RedactionReply {
    /// Only for the conversations that have any.
    warnings: HashMap<String, RedactionWarning>,
}

/// As in an import's report.
#[derive(Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct RedactionWarning {
    redacted_words: BTreeSet<String>,
    shredded_by: BTreeSet<String>,
}

#[derive(Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    first: Vec<Line>,
    /// How many entries lie between the two.
    between: u64,
    #[ts(as = "Vec<Line>")]
    last: VecDeque<Line>,
    #[ts(type = "Record<string, number>")]
    left_out: LeftOut,
}

#[derive(Serialize, TS)]
#[ts(rename = "PreviewLine")]
struct Line {
    kind: EntryKind,
    text: String,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct SearchBody {
    text: String,
    adapter_ids: Option<Vec<String>>,
}

#[derive(Serialize, TS)]
pub struct SearchReply {
    sessions: Vec<Hit>,
    problems: Vec<Problem>,
}

#[derive(Serialize, TS)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum SearchLine {
    Hit { session: Box<Hit> },
    Complete { problems: Vec<Problem> },
    Error { error: String, message: String },
}

#[derive(Serialize, TS)]
pub struct TerminalReply {
    command: String,
}

fn flow(is_cancelled: bool) -> ControlFlow<()> {
    if is_cancelled { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

impl Services {
    pub(super) async fn counts(&self, body: CountsBody) -> Result<CountsReply> {
        let library = self.library.clone();
        cancellable(move |is_cancelled| {
            let count = |key: String| {
                let count =
                    library.count_messages(library.row(&key).ok()?.fullest(), &mut |_| flow(is_cancelled()));
                Some((key, count.ok()?))
            };
            library.cache();
            let counts = body.keys.into_par_iter().filter_map(count).collect();
            library.save_cache();
            Ok(CountsReply { counts })
        })
        .await
    }

    pub(super) async fn redaction(&self, body: CountsBody) -> Result<RedactionReply> {
        let library = self.library.clone();
        cancellable(move |is_cancelled| {
            let warning = |key: String| {
                let (row, observer) = (library.row(&key).ok()?, &mut |_| flow(is_cancelled()));
                let source = Some(&row.conversation).filter(|it| it.source != DSH)?;
                let placeholders = row.session_id.as_deref().and_then(|id| library.placeholders_in(id));
                let mut warning = RedactionWarning::default();
                if let Some(placeholders) = &placeholders {
                    warning.shredded_by = library.shredded_by(source, placeholders, observer).ok()?;
                }
                if placeholders.is_some() || row.status != Status::Imported {
                    warning.redacted_words = library.redacted_words(source, observer).ok()?;
                }
                (warning != RedactionWarning::default()).then_some((key, warning))
            };
            Ok(RedactionReply { warnings: body.keys.into_par_iter().filter_map(warning).collect() })
        })
        .await
    }

    pub(super) async fn preview(&self, body: KeyBody) -> Result<Preview> {
        let library = self.library.clone();
        cancellable(move |is_cancelled| {
            let mut preview = Preview::default();
            let left_out = library.read(
                library.row(&body.key)?.fullest(),
                &mut |_| flow(is_cancelled()),
                &mut |entry| {
                    preview.push(entry.body.into());
                    ControlFlow::Continue(())
                },
            )?;
            Ok(Preview { left_out, ..preview })
        })
        .await
    }

    pub(super) async fn search(&self, body: SearchBody, streams: bool, response: &Response) -> Result<()> {
        let (library, lines) = (self.library.clone(), streams.then(|| response.clone()));
        let filter = Filter { sources: body.adapter_ids.unwrap_or_default(), ..Filter::default() };
        lines.iter().for_each(Response::start_lines);
        let reply = cancellable(move |is_cancelled| {
            let mut sessions = Vec::new();
            let problems = library.search(&body.text, &filter, is_cancelled, &mut |hit| {
                match &lines {
                    Some(lines) => lines.line(&SearchLine::Hit { session: hit.into() }),
                    None => sessions.push(hit),
                }
                ControlFlow::Continue(())
            })?;
            Ok(SearchReply { sessions, problems })
        });
        match reply.await {
            Ok(reply) if streams => response.line(&SearchLine::Complete { problems: reply.problems }),
            Err(error) if streams => {
                response.line(&SearchLine::Error { error: error.code, message: error.message })
            }
            reply => response.json(&reply?),
        }
        Ok(())
    }

    pub(super) async fn terminal(&self, body: KeyBody) -> Result<TerminalReply> {
        Ok(TerminalReply { command: self.terminal_command(body.key).await? })
    }
}

impl Preview {
    fn push(&mut self, entry: ShownEntry) {
        let blocks: Vec<_> =
            entry.blocks.iter().map(|block| excerpt(&block.as_text(), PREVIEW_BLOCK_BYTES)).collect();
        let line = Line { kind: entry.kind, text: excerpt(&blocks.join("\n"), 4 * PREVIEW_BLOCK_BYTES) };
        if self.first.len() < PREVIEW_ENTRIES {
            return self.first.push(line);
        }
        self.last.push_back(line);
        if self.last.len() > PREVIEW_ENTRIES {
            self.last.pop_front();
            self.between += 1;
        }
    }
}
