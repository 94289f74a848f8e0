//! The two kinds of file: one JSON document, or a log of changes to replay.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::layout::{Layout, layout};
use crate::StoreError;
use crate::jsonl::BYTE_ORDER_MARK;

/// A line of a log, without the bulk of any message.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Line {
    pub id: Option<String>,
    pub session_id: Option<String>,
    #[serde(rename = "$set")]
    pub set: Option<Set>,
    #[serde(rename = "$rewindTo")]
    pub rewind_to: Option<String>,
    #[serde(rename = "$patch")]
    pub patch: Option<Patch>,
}

#[derive(Deserialize)]
pub(super) struct Set {
    pub summary: Option<String>,
    pub messages: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Patch {
    /// Set if the patch is itself one update.
    pub id: Option<String>,
    pub updates: Vec<Update>,
    pub remove_ids: Vec<String>,
    pub order_ids: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Update {
    pub id: Option<String>,
}

/// The layout of a `.json` file's messages; `None` for a log.
pub(super) fn document(path: &Path) -> Result<Option<Layout>, StoreError> {
    let read = || {
        let mut file = BufReader::new(File::open(path)?);
        let start = if file.fill_buf()?.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        file.consume(start);
        Ok(layout(file, start as u64, &["messages"]))
    };
    path.extension()
        .is_some_and(|end| end == "json")
        .then(read)
        .transpose()
        .map_err(StoreError::unreadable(path))
}
