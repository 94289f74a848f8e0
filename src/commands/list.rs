//! `gangway list`

use std::ops::ControlFlow;
use std::path::PathBuf;

use rayon::prelude::*;

use super::terminal::{self, Bar, cell};
use crate::error::Result;
use crate::library::{Filter, Library, Problem, Row};
use crate::paths;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Count the messages of every conversation, which reads those that changed
    #[arg(long)]
    count: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Which {
    /// Only this agent's conversations: claude, codex, gemini, opencode, pi or dsh
    #[arg(long)]
    source: Option<String>,
    /// Only conversations in this folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Also subagent, archived, empty, headless and copied conversations, and the other keys of a listed one
    #[arg(long)]
    hidden: bool,
}

impl Which {
    pub fn filter(self) -> Result<Filter> {
        let cwd = self.cwd.map(paths::absolute).transpose()?;
        Ok(Filter { sources: self.source.into_iter().collect(), cwd, with_hidden: self.hidden })
    }
}

pub fn run(args: Args) -> Result<()> {
    let library = Library::open_to_look(paths::dsh_home()?)?;
    let mut listing = library.list(&args.which.filter()?)?;
    if args.count {
        listing.problems.extend(count(&library, &mut listing.sessions));
    }
    if args.json {
        return terminal::print_json(&listing);
    }
    warn_of(&listing.problems);
    if listing.sessions.is_empty() {
        let roots = library.sources().flat_map(|store| store.roots());
        let roots: String = roots.map(|root| format!("\n  {}", root.display())).collect();
        terminal::note(&format!("No conversations found. Gangway looks in:{roots}"));
        return Ok(());
    }
    let rows = listing.sessions.iter().map(|row| {
        let (time, folder) = (terminal::local_time(row.updated_at), row.cwd.as_deref().unwrap_or("-"));
        let count = row.message_count.map_or("-".into(), |count| count.to_string());
        [
            cell(&row.key, 120),
            time,
            count,
            terminal::words(row.status),
            cell(&row.title, 48),
            cell(folder, 200),
        ]
    });
    terminal::print_table(["KEY", "UPDATED", "MSGS", "STATUS", "TITLE", "FOLDER"], rows.collect())
}

fn count(library: &Library, rows: &mut [Row]) -> Vec<Problem> {
    let (bar, total, done) = (Bar::new(), rows.len() as f64, std::sync::atomic::AtomicU32::new(0));
    let count = |row: &mut Row| {
        bar.show(f64::from(done.fetch_add(1, std::sync::atomic::Ordering::Relaxed)) / total, &row.key);
        let count = library.count_messages(row.fullest(), &mut |_| ControlFlow::Continue(()));
        count
            .map(|count| row.message_count = Some(count))
            .err()
            .map(|error| Problem { source: row.source, message: error.message })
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
