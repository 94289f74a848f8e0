//! Lets a person at a terminal choose among conversations, where a command was given no key.

use std::io::{self, IsTerminal};
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use gangway_transcript::Body;
use nucleo_picker::error::PickError;
use nucleo_picker::preview::{PoolPreviewer, PreviewBuffer, PreviewWorker};
use nucleo_picker::{PickerOptions, Render};

use super::list::{from_home, warn_of};
use super::times;
use crate::error::{Error, Result};
use crate::library::{Filter, Library, Row, stop_if};
use crate::shown::{cell, plain, words};

const PREVIEW_LINES: usize = 200;
const LINES_OF_A_MESSAGE: usize = 12;
const TITLE_COLUMNS: usize = 200;

/// Resolves `name` to a key. Without a name, asks the person to pick a conversation.
pub fn key(library: &Arc<Library>, name: Option<String>) -> Result<String> {
    if let Some(name) = name {
        return Ok(library.resolve(vec![name])?.remove(0));
    }
    require_terminal()?;
    let listing = library.list(&Filter::default())?;
    warn_of(&listing.problems);
    Ok(pick(library, listing.sessions, NonZeroU32::new(1))?.remove(0))
}

pub fn require_terminal() -> Result<()> {
    let message =
        "Name a conversation by its key, as `gangway list` shows it. On a terminal you can pick one instead.";
    match io::stdin().is_terminal() && io::stderr().is_terminal() {
        true => Ok(()),
        false => Err(Error::new("KEY_MISSING", message)),
    }
}

/// Returns at least one key. Tab marks several, up to `most`.
pub fn pick(library: &Arc<Library>, rows: Vec<Row>, most: Option<NonZeroU32>) -> Result<Vec<String>> {
    if rows.is_empty() {
        return Err(Error::new(
            "NOT_FOUND",
            "There is no conversation to pick. `gangway list` shows where Gangway looks.",
        ));
    }
    let columns = terminal_size::terminal_size_of(io::stderr()).map_or(80, |(width, _)| usize::from(width.0));
    let preview = PreviewPane { library: library.clone(), width: (columns / 2).saturating_sub(3) };
    let preview = PoolPreviewer::from_worker(preview, NonZeroUsize::MIN).map_err(Error::internal)?;
    let picker = PickerOptions::new().reversed(true).max_selection_count(most).picker(RowRenderer);
    picker.push_batch(rows);
    let keys: Vec<_> = match picker.multi().with_preview(preview).pick() {
        Ok(chosen) => chosen.iter().map(|row| row.key.clone()).collect(),
        Err(PickError::UserInterrupted) => Vec::new(),
        Err(error) => return Err(Error::internal(error)),
    };
    if keys.is_empty() { Err(Error::new("CANCELLED", "Nothing was picked.")) } else { Ok(keys) }
}

struct RowRenderer;

impl Render<Row> for RowRenderer {
    type Str<'a> = String;

    fn render(&self, row: &Row) -> String {
        let (title, folder) =
            (cell(&row.title, TITLE_COLUMNS), from_home(row.cwd.as_deref().unwrap_or_default()));
        format!(
            "{:<10}  {title}  {}",
            times::ago(row.updated_at),
            cell(&format!("{} {folder}", row.source), 200)
        )
    }
}

/// The preview pane: a conversation's details and its first messages.
#[derive(Clone)]
struct PreviewPane {
    library: Arc<Library>,
    width: usize,
}

impl PreviewWorker<Row> for PreviewPane {
    fn preview(&mut self, row: &Row, buffer: &mut PreviewBuffer, is_cancelled: impl Fn() -> bool) -> bool {
        let mut add = |text: &str| {
            let text = plain(&gangway_transcript::excerpt(text, 4 * self.width * LINES_OF_A_MESSAGE));
            for line in textwrap::wrap(&text, self.width).iter().take(LINES_OF_A_MESSAGE) {
                buffer.push_line(line);
            }
            buffer.newline();
            stop_if(buffer.lines().len() > PREVIEW_LINES)
        };
        let folder = from_home(row.folder().map_or("", String::as_str));
        let _ = add(&format!("{}\n{}, {}\n{folder}", row.title, row.short_key(), words(row.status)));
        let read = self.library.read(row.fullest(), &mut |_| stop_if(is_cancelled()), &mut |entry| {
            let mark = if matches!(entry.body, Body::User(_)) { "> " } else { "" };
            entry.body.said().into_iter().try_for_each(|text| add(&format!("{mark}{text}")))
        });
        if let Err(error) = read {
            let _ = add(&error.message);
        }
        !is_cancelled()
    }
}
