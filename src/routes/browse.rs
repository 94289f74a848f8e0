//! Message counts, redaction warnings, search and terminal commands for the import dialog.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::http::Response;
use crate::error::Result;
use crate::library::{DSH, Filter, Hit, Problem, Query, Status, stop_if};
use crate::runtime::cancellable;
use crate::services::Services;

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
    /// Message counts by key. A conversation that cannot be read is left out.
    counts: HashMap<String, u64>,
}

#[derive(Serialize, TS)]
pub struct RedactionReply {
    /// Warnings by key. A conversation without any is left out.
    warnings: HashMap<String, RedactionWarning>,
}

/// The same redaction warnings as in an import's report.
#[derive(Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct RedactionWarning {
    redacted_words: BTreeSet<String>,
    shredded_by: BTreeSet<String>,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct SearchBody {
    text: String,
    adapter_ids: Option<Vec<String>>,
    with_hidden: Option<bool>,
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

impl Services {
    pub(super) async fn counts(&self, body: CountsBody) -> Result<CountsReply> {
        let library = self.library.clone();
        cancellable(move |is_cancelled| {
            let count = |key: String| {
                let count = library
                    .count_messages(library.row(&key).ok()?.fullest(), &mut |_| stop_if(is_cancelled()));
                Some((key, count.ok()?))
            };
            // Loads the cache file.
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
                let (row, observer) = (library.row(&key).ok()?, &mut |_| stop_if(is_cancelled()));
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

    pub(super) async fn search(&self, body: SearchBody, streams: bool, response: &Response) -> Result<()> {
        let (library, lines) = (self.library.clone(), streams.then(|| response.clone()));
        let filter = Filter {
            sources: body.adapter_ids.unwrap_or_default(),
            with_hidden: body.with_hidden == Some(true),
            ..Filter::default()
        };
        if let Some(lines) = &lines {
            lines.start_lines();
        }
        let reply = cancellable(move |is_cancelled| {
            let mut sessions = Vec::new();
            let problems =
                library.search(&Query::new(&[body.text], false)?, &filter, is_cancelled, &mut |hit| {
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
