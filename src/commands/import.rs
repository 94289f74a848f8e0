//! `gangway import`

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use tokio::runtime::Handle;

use super::list::warn_of;
use super::one_shot::OneShot;
use super::terminal::{self, Bar, cell};
use crate::error::{Error, Result};
use crate::import::{self, Imported, Lock, Report, Request};
use crate::install::Profile;
use crate::library::{Filter, Library};
use crate::paths;
use crate::runtime::blocking;
use crate::signals::Signal;
use crate::state::Agent;

#[derive(clap::Args)]
pub struct Args {
    /// <source>:<id>, as `gangway list` shows them
    #[arg(value_name = "KEY", required_unless_present = "all", conflicts_with = "all")]
    keys: Vec<String>,
    /// Every conversation that `gangway list` shows
    #[arg(long)]
    all: bool,
    /// Only this agent's conversations
    #[arg(long)]
    source: Option<String>,
    /// The agent that goes on [default: Claude Code for its own sessions, else DSH's]
    #[arg(long, value_name = "AGENT")]
    with: Option<Agent>,
    /// The folder to use in place of the recorded one
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Only the latest N turns
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    last: Option<u32>,
    /// Make a separate session even if there is one already
    #[arg(long)]
    copy: bool,
    /// The DSH profile whose settings apply
    #[arg(long, default_value = "web")]
    profile: String,
    /// Report what would happen, and import nothing
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let (json, dry_run, runtime) = (args.json, args.dry_run, Handle::current());
    let report = blocking(move || import(args, &runtime)).await?;
    if json { terminal::print_json(&report) } else { print(&report, dry_run) }?;
    Ok(if report.errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn import(args: Args, runtime: &Handle) -> Result<Report> {
    let home = paths::dsh_home()?;
    let profile = Profile::new(&home, &args.profile)?;
    let library = if args.dry_run { Library::open_to_look(home) } else { Library::open(home) }?;
    let request = request(args, &library)?;

    let lock = Lock::acquire(&library)?;
    library.cache();
    let (bar, mut writer) = (Bar::new(), None);
    let mut connect = || {
        let writer = writer.get_or_insert_with(|| runtime.block_on(OneShot::start(&profile)));
        let dsh = writer.as_ref().map(OneShot::dsh).map_err(Clone::clone);
        dsh.inspect(|dsh| library.redact_all_but(dsh.config.ignored_variables()))
    };
    let report = import::run(&library, &lock, &request, &mut connect, &mut |at| {
        bar.show((at.completed as f64 + at.fraction) / at.total as f64, &at.key);
        ControlFlow::Continue(())
    });
    drop(bar);
    if let Some(Ok(writer)) = writer {
        runtime.block_on(writer.stop());
        if !profile.has_plugin() {
            terminal::note(
                "warning: the plugin is not installed. Run `gangway install` to see imports in their Workspace.",
            );
        }
    }
    if !request.dry_run {
        library.save_cache();
        if let Err(error) = Signal::Imported.send(&library.home) {
            terminal::note(&format!("warning: {error}"));
        }
    }
    Ok(report)
}

fn request(args: Args, library: &Library) -> Result<Request> {
    let mut keys = args.keys;
    if args.all {
        let listing =
            library.list(&Filter { sources: args.source.into_iter().collect(), ..Filter::default() })?;
        warn_of(&listing.problems);
        keys = listing.sessions.into_iter().rev().map(|row| row.key).collect();
    } else if let Some(source) = args.source {
        let prefix = format!("{}:", library.store(&source)?.id);
        if let Some(other) = keys.iter().find(|key| !key.starts_with(&prefix)) {
            return Err(Error::new(
                "UNKNOWN_SOURCE",
                format!("{other} is not from {source}. Leave out `--source`."),
            ));
        }
    }
    let cwd = args.cwd.map(paths::absolute).transpose()?.map(|cwd| cwd.display().to_string());
    Ok(Request { keys, agent: args.with, cwd, last: args.last, copy: args.copy, dry_run: args.dry_run })
}

fn print(report: &Report, dry_run: bool) -> Result<()> {
    let written = |verb: &str, it: &Imported| {
        let left_out = Some(terminal::left_out(&it.left_out)).filter(|counts| !counts.is_empty());
        let left_out = left_out.map(|counts| format!("; left out: {counts}")).unwrap_or_default();
        let detail = format!("{} messages in {}, with {}{left_out}", it.messages, it.cwd, it.with.name());
        (it.key.clone(), if dry_run { format!("would be {verb}") } else { verb.into() }, detail)
    };
    let rows =
        (report.imported.iter().map(|it| written("imported", it)))
            .chain(report.updated.iter().map(|it| written("updated", it)))
            .chain(report.skipped.iter().map(|it| {
                (it.key.clone(), terminal::words(it.reason), it.message.unwrap_or_default().into())
            }))
            .chain(
                report
                    .errors
                    .iter()
                    .map(|it| (it.key.clone(), "failed".into(), format!("{} [{}]", it.message, it.code))),
            );
    let rows: Vec<_> =
        rows.map(|(key, result, detail)| [cell(&key, 120), result, cell(&detail, 1000)]).collect();
    if rows.is_empty() {
        terminal::note("There is nothing to import. `gangway list` shows where Gangway looks.");
        return Ok(());
    }
    terminal::print_table(["KEY", "RESULT", "DETAIL"], rows)
}
