//! `gangway import`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokio::runtime::Handle;

use super::list::warn_of;
use super::narrowing::Narrowing;
use super::one_shot::OneShot;
use super::picker;
use super::terminal::{self, Bar};
use crate::agents::With;
use crate::error::{Error, Result};
use crate::import::{self, Imported, Lock, Report, Request};
use crate::install::Profile;
use crate::library::{Filter, Library, Row, stop_if};
use crate::paths;
use crate::runtime::blocking;
use crate::shown::{self, cell};
use crate::signals::Signal;

const DSH_PATIENCE: Duration = Duration::from_secs(5);
/// The status that shells give a program which Ctrl+C has ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Args {
    /// Conversations' keys or DSH sessions, or the start of each [default: pick some]
    #[arg(value_name = "KEY", conflicts_with_all = ["all", "Narrowing"])]
    keys: Vec<String>,
    /// Every conversation that `gangway list` shows
    #[arg(long)]
    all: bool,
    /// Only this agent's conversations
    #[arg(long)]
    source: Option<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// The agent that continues; `own` is each conversation's own [default: Claude Code for its sessions, else DSH's]
    #[arg(long, value_name = "AGENT", value_parser = PossibleValuesParser::new(With::names()).try_map(|it| it.parse::<With>()))]
    with: Option<With>,
    /// The folder to use in place of the recorded one
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// A folder that has moved, with its subfolders; without a key, takes all that is from there
    #[arg(long, value_name = "OLD=NEW", value_parser = parse_move, conflicts_with = "cwd")]
    map: Vec<(PathBuf, PathBuf)>,
    /// Only the latest N turns
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    last: Option<u32>,
    /// Make a separate session even if there is one already
    #[arg(long)]
    copy: bool,
    /// Archive the session that relay-dsh-plugin-claude has for the same conversation
    #[arg(long)]
    archive_earlier: bool,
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

impl Args {
    /// Whether nothing is selected, so that the person picks from a list.
    fn picks(&self) -> bool {
        self.keys.is_empty() && !self.all && self.map.is_empty()
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let (json, dry_run, runtime) = (args.json, args.dry_run, Handle::current());
    let (report, is_interrupted) = blocking(move || import(args, &runtime)).await?;
    if json { terminal::print_json(&report) } else { print(&report, dry_run) }?;
    warn_of_redaction(&report, dry_run);
    for it in report.imported.iter().filter(|it| it.earlier_session_id.is_some()) {
        terminal::note(&format!(
            "warning: relay-dsh-plugin-claude has a session for {0} too. `gangway import {0} --archive-earlier` archives that one.",
            it.key
        ));
    }
    if let Some(batch) = report.batch.as_ref().filter(|_| !json) {
        terminal::note(&format!("To take this back, run `gangway undo {batch}`."));
    }
    Ok(if is_interrupted { INTERRUPTED } else { u8::from(!report.errors.is_empty()) }.into())
}

/// The first Ctrl+C cancels what is not yet being written, and the second ends the program.
async fn cancel_on_ctrl_c(is_cancelled: Arc<AtomicBool>) -> std::io::Result<()> {
    tokio::signal::ctrl_c().await?;
    is_cancelled.store(true, Relaxed);
    terminal::note("Stopping once what is being written is whole. Press Ctrl+C again to stop at once.");
    tokio::signal::ctrl_c().await?;
    std::process::exit(INTERRUPTED.into())
}

/// The report, and whether Ctrl+C was pressed.
fn import(args: Args, runtime: &Handle) -> Result<(Report, bool)> {
    let home = paths::dsh_home()?;
    let profile = Profile::new(&home, &args.profile)?;
    if args.picks() {
        picker::require_terminal()?;
    }
    let library = Arc::new(if args.dry_run { Library::open_to_look(home) } else { Library::open(home) }?);
    let request = request(args, &library)?;

    if Lock::is_taken(&library) {
        terminal::note("Waiting for another import to finish.");
    }
    let lock = Lock::acquire(&library)?;
    runtime.spawn(cancel_on_ctrl_c(request.is_cancelled.clone()));
    library.cache();
    let (bar, mut writer) = (Bar::new(), None);
    let mut connect = || {
        let writer = writer.get_or_insert_with(|| {
            runtime.block_on(OneShot::start(&profile)).inspect(|it| library.redact(it.dsh().config.secrets()))
        });
        writer.as_ref().map(OneShot::dsh).map_err(Clone::clone)
    };
    let mut report = import::run(&library, &lock, &request, &mut connect, &mut |at| {
        bar.show((at.completed as f64 + at.fraction) / at.total as f64, &at.key);
        stop_if(request.is_cancelled.load(Relaxed))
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
        drop(lock);
        match Signal::Imported.send(&library.home) {
            Ok(_) => wait_for_dsh(&library, &mut report.updated)?,
            Err(error) => terminal::note(&format!("warning: {error}")),
        }
    }
    Ok((report, request.is_cancelled.load(Relaxed)))
}

/// Waits briefly for DSH Web to apply the pending updates: only the DSH that has a session open can append to it.
fn wait_for_dsh(library: &Library, updated: &mut [Imported]) -> Result<()> {
    let deadline = Instant::now() + DSH_PATIENCE;
    while updated.iter().any(|it| it.pending) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(50));
        let waiting = library.state.updates()?;
        for it in updated.iter_mut() {
            it.pending &=
                waiting.iter().any(|update| update.session_id == it.session_id && !update.is_written);
        }
    }
    Ok(())
}

fn request(args: Args, library: &Arc<Library>) -> Result<Request> {
    let picks = args.picks();
    let cwd = args.cwd.map(paths::absolute).transpose()?.map(|cwd| cwd.display().to_string());
    let Args { keys, with, last, copy, dry_run, map: moves, archive_earlier: archives_earlier, .. } = args;
    let spares_archive = keys.is_empty() && !picks;
    let mut request = Request {
        keys: library.resolve(keys)?,
        with,
        cwd,
        moves,
        last,
        copy,
        dry_run,
        spares_archive,
        archives_earlier,
        ..Request::new_batch()
    };
    if request.keys.is_empty() {
        let is_plain = args.source.is_none() && request.moves.is_empty();
        let sources = if is_plain { library.agents_sources() } else { args.source.into_iter().collect() };
        let listing = library.list(&Filter { sources, ..args.narrowing.filter()? })?;
        warn_of(&listing.problems);
        let is_wanted = |row: &Row| {
            ((args.all || picks) && !row.has_nothing_to_import())
                || row.folder().is_some_and(|it| request.moves_away(it))
        };
        let rows: Vec<_> =
            listing.sessions.into_iter().filter(is_wanted).take(args.narrowing.limit()).collect();
        request.keys = match picks {
            true => picker::pick(library, rows, None)?,
            false => rows.into_iter().rev().map(|row| row.key).collect(),
        };
    } else if let Some(source) = args.source {
        let prefix = format!("{}:", library.store(&source)?.id);
        if let Some(other) = request.keys.iter().find(|key| !key.starts_with(&prefix)) {
            return Err(Error::new(
                "UNKNOWN_SOURCE",
                format!("{other} is not from {source}. Leave out `--source`."),
            ));
        }
    }
    Ok(request)
}

fn parse_move(text: &str) -> Result<(PathBuf, PathBuf), String> {
    let (old, new) = text.split_once('=').ok_or("write it as OLD=NEW")?;
    let absolute =
        |folder| std::path::absolute(paths::expand_home(folder)).map_err(|error| error.to_string());
    Ok((absolute(old)?, absolute(new)?))
}

fn warn_of_redaction(report: &Report, dry_run: bool) {
    let mut keys_by_variable = BTreeMap::<_, Vec<_>>::new();
    for it in report.imported.iter().chain(&report.updated) {
        for name in &it.redacted_words {
            keys_by_variable.entry(name).or_default().push(&it.key);
        }
        if !it.shredded_by.is_empty() {
            terminal::note(&format!("warning: {}: {}", it.key, import::shredded_advice(&it.shredded_by)));
        }
    }
    for (name, keys) in keys_by_variable {
        let place = match keys[..] {
            [key] => key.clone(),
            _ => format!("{} conversations", keys.len()),
        };
        let (verb, then) = match dry_run {
            true => ("would be", "before you import"),
            false => ("was", "and import again with `--copy`"),
        };
        terminal::note(&format!(
            "warning: the value of {name} looks like an ordinary word, and {verb} replaced wherever it stands in \
             {place}. If it is no secret, add {name} to `redactIgnore` {then}."
        ));
    }
}

fn print(report: &Report, dry_run: bool) -> Result<()> {
    let written = |verb: &str, it: &Imported| {
        let left_out = Some(shown::left_out(&it.left_out)).filter(|counts| !counts.is_empty());
        let left_out = left_out.map(|counts| format!("; left out: {counts}")).unwrap_or_default();
        let detail = format!("{} messages in {}, with {}{left_out}", it.messages, it.cwd, it.with.name());
        let (verb, detail) = match it.moved_from {
            Some(_) => ("moved", format!("to {}, as {}", it.cwd, it.session_id)),
            None if it.restored && it.messages == 0 => {
                ("restored", format!("from DSH's archive, in {}", it.cwd))
            }
            None if it.restored => ("restored and updated", detail),
            None => (verb, detail),
        };
        let result = match it.pending {
            _ if dry_run => format!("would be {verb}"),
            true => "to be updated after its turn".into(),
            false => verb.into(),
        };
        (it.key.clone(), result, detail)
    };
    let rows = (report.imported.iter().map(|it| written("imported", it)))
        .chain(report.updated.iter().map(|it| written("updated", it)))
        .chain(
            report
                .skipped
                .iter()
                .map(|it| (it.key.clone(), shown::words(it.reason), it.message.clone().unwrap_or_default())),
        )
        .chain(
            report
                .errors
                .iter()
                .map(|it| (it.key.clone(), "failed".into(), format!("{} [{}]", it.error, it.error.code))),
        );
    let rows: Vec<_> =
        rows.map(|(key, result, detail)| [cell(&key, 120), result, cell(&detail, 1000)]).collect();
    if rows.is_empty() {
        terminal::note("There is nothing to import. `gangway list` shows where Gangway looks.");
        return Ok(());
    }
    terminal::print_table(["KEY", "RESULT", "DETAIL"], rows)
}
