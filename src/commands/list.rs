//! `gangway list`

use std::mem::ManuallyDrop;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use super::narrowing::ListFlags;
use super::terminal::{self, Bar};
use super::times;
use crate::error::Result;
use crate::library::{Library, Problem, Row};
use crate::paths;
use crate::shown::{cell, words};

/// Widths in columns. A narrow terminal drops the message count first, and then the folder.
const ROOM_FOR_COUNT: usize = 100;
const ROOM_FOR_FOLDER: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: ListFlags,
    /// Count the messages of every conversation, which reads those that changed
    #[arg(long)]
    count: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let library = Library::open_to_look(paths::dsh_home()?)?;
    // The process ends next, so freeing the rows one by one would only delay that.
    let mut listing = ManuallyDrop::new(library.list(&args.flags.filter()?)?);
    let _rows_of_cache = ManuallyDrop::new(library.stores.cache.clone());
    listing.sessions.truncate(args.flags.narrowing.limit());
    if args.count {
        let problems = count(&library, &mut listing.sessions);
        listing.problems.extend(problems);
    }
    if args.json {
        return terminal::print_json(&*listing);
    }
    warn_of(&listing.problems);
    if listing.sessions.is_empty() && args.flags.is_narrowed() {
        terminal::note("No conversation matches these flags.");
        return Ok(());
    }
    if listing.sessions.is_empty() {
        let roots = library.sources().flat_map(|store| store.roots());
        let roots: String = roots.map(|root| format!("\n  {}", root.display())).collect();
        terminal::note(&format!("No conversations found. Gangway looks in:{roots}"));
        return Ok(());
    }
    print(&listing.sessions, args.count)
}

fn print(rows: &[Row], wants_count: bool) -> Result<()> {
    let mut head = ["KEY", "UPDATED", "MSGS", "STATUS", "TITLE", "FOLDER"];
    let cells = |row: &Row| {
        let count = row.message_count.map_or("-".into(), |count| count.to_string());
        let (title, folder) =
            (cell(&row.title, terminal::WIDTH.unwrap_or(48)), row.cwd.as_deref().unwrap_or("-"));
        let folder = if terminal::WIDTH.is_some() { from_home(folder) } else { folder.into() };
        [
            cell(row.short_key(), 120),
            times::shown(row.updated_at),
            count,
            words(row.status),
            title,
            cell(&folder, 200),
        ]
    };
    let mut rows: Vec<_> = rows.iter().map(cells).collect();
    let Some(width) = *terminal::WIDTH else { return terminal::print_table(head, rows) };

    if width < ROOM_FOR_COUNT && !wants_count {
        head[2] = "";
    }
    let needs: [_; 6] = std::array::from_fn(|at| match head[at] {
        "" => 0,
        heading => 2 + rows.iter().map(|row| row[at].width()).fold(heading.len(), usize::max),
    });
    let room = width.saturating_sub(needs[..4].iter().sum());
    let for_folder = match room < ROOM_FOR_FOLDER {
        true => 0,
        false => needs[5].min(room.saturating_sub(needs[4]).max(room / 3)),
    };
    if for_folder == 0 {
        head[5] = "";
    }
    for [.., title, folder] in &mut rows {
        *title = cell(title, room - for_folder);
        // A path's end tells the most.
        if folder.width() + 2 > for_folder {
            *folder = format!("…{}", folder.unicode_truncate_start(for_folder.saturating_sub(3)).0);
        }
    }
    terminal::print_table(head, rows)
}

/// Abbreviates the home folder to `~`.
pub fn from_home(folder: &str) -> String {
    let inside = std::env::home_dir().and_then(|home| Path::new(folder).strip_prefix(home).ok());
    inside.map_or(folder.into(), |inside| Path::new("~").join(inside).display().to_string())
}

fn count(library: &Library, rows: &mut [Row]) -> Vec<Problem> {
    let (bar, total, done) = (Bar::new(), rows.len() as f64, AtomicU32::new(0));
    let count = |row: &mut Row| {
        bar.show(f64::from(done.fetch_add(1, Relaxed)) / total, &row.key);
        match library.count_messages(row.fullest(), &mut |_| ControlFlow::Continue(())) {
            Ok(count) => {
                row.message_count = Some(count);
                None
            }
            Err(error) => Some(Problem { source: row.source, message: error.message }),
        }
    };
    let problems = rows.par_iter_mut().filter_map(count).collect();
    library.save_cache();
    problems
}

pub fn warn_of(problems: &[Problem]) {
    for problem in problems {
        terminal::note(&format!("warning: {}: {}", problem.source, problem.message));
    }
}
