//! `gangway list`

use std::path::PathBuf;

use super::terminal::{self, cell};
use crate::error::{Error, Result};
use crate::library::{Filter, Library, Listing};
use crate::paths;

#[derive(clap::Args)]
pub struct Args {
    /// Only this agent's conversations
    #[arg(long)]
    source: Option<String>,
    /// Only conversations in this folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Also subagent, archived, empty and headless conversations
    #[arg(long)]
    hidden: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let library = Library::open_to_look(paths::dsh_home()?)?;
    let cwd =
        args.cwd.map(|cwd| std::path::absolute(&cwd).map_err(Error::file("resolve", &cwd))).transpose()?;
    let filter = Filter { sources: args.source.into_iter().collect(), cwd, with_hidden: args.hidden };
    let listing = library.list(&filter)?;
    if args.json {
        return terminal::print_json(&listing);
    }
    warn_of_problems(&listing);
    if listing.sessions.is_empty() {
        let roots = library.stores.iter().flat_map(|store| store.roots());
        let roots: String = roots.map(|root| format!("\n  {}", root.display())).collect();
        terminal::note(&format!("No conversations found. Gangway looks in:{roots}"));
        return Ok(());
    }
    let rows = listing.sessions.iter().map(|row| {
        let folder = row.cwd.as_deref().unwrap_or("-");
        let time = terminal::local_time(row.updated_at);
        [cell(&row.key, 120), time, terminal::words(row.status), cell(&row.title, 48), cell(folder, 200)]
    });
    terminal::print_table(["KEY", "UPDATED", "STATUS", "TITLE", "FOLDER"], rows.collect())
}

pub fn warn_of_problems(listing: &Listing) {
    for problem in &listing.problems {
        terminal::note(&format!("warning: {}: {}", problem.source, problem.message));
    }
}
