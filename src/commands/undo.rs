//! `gangway undo`

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::terminal;
use crate::error::Result;
use crate::import::Lock;
use crate::import::undo::{self, UndoReport, UndoneSession};
use crate::library::Library;
use crate::paths;
use crate::shown::cell;
use crate::signals::Signal;
use crate::state::Standing;

/// How long to wait for DSH Web to consume the signal. If it is running, it does so at once.
const SIGNAL_PATIENCE: Duration = Duration::from_secs(2);
const UNDO_PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// As the import's report names it [default: the latest]
    batch: Option<String>,
    /// Report what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let library = Library::open_to_look(paths::dsh_home()?)?;
    if !args.dry_run && Lock::is_taken(&library) {
        terminal::note("Waiting for an import to finish.");
    }
    let batch = undo::ask(&library, args.batch, args.dry_run)?;
    if !args.dry_run {
        wait_for_dsh(&library, &Signal::Imported.send(&library.home)?)?;
    }
    let report = undo::report(&library, batch)?;
    if args.json { terminal::print_json(&report) } else { print(&report, args.dry_run) }
}

fn wait_for_dsh(library: &Library, signal: &Path) -> Result<()> {
    let start = Instant::now();
    while !library.state.batched_as(Standing::ToUndo)?.is_empty()
        && start.elapsed() < if signal.exists() { SIGNAL_PATIENCE } else { UNDO_PATIENCE }
    {
        sleep(Duration::from_millis(50));
    }
    Ok(())
}

fn print(report: &UndoReport, dry_run: bool) -> Result<()> {
    let tense = if dry_run {
        "would be "
    } else if report.pending {
        "to be "
    } else {
        ""
    };
    let row = |result: String, it: &UndoneSession| {
        [cell(it.key.as_ref().unwrap_or(&it.session_id), 120), result, cell(&it.title, 80)]
    };
    let rows = (report.archived.iter().map(|it| row(format!("{tense}archived"), it)))
        .chain(report.kept.iter().map(|it| row("kept: in use".into(), it)))
        .chain(
            report
                .removed_workspaces
                .iter()
                .map(|it| [cell(it, 120), format!("{tense}removed"), "Workspace".into()]),
        );
    terminal::print_table(["WHAT", "RESULT", "TITLE"], rows.collect())?;
    if report.pending && !dry_run {
        terminal::note("DSH Web carries this out at its next start.");
    }
    Ok(())
}
