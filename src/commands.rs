//! The command line, a file for each command.

mod agents;
mod doctor;
mod export;
mod import;
mod install;
mod list;
mod narrowing;
mod one_shot;
mod pager;
mod picker;
mod rasterise;
mod resume;
mod search;
mod show;
mod terminal;
mod times;
mod undo;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{Error, Result};

const USAGE_ERRORS: [&str; 5] =
    ["UNKNOWN_SOURCE", "INVALID_PROFILE", "INVALID_QUERY", "KEY_MISSING", "WRONG_USAGE"];

/// Run Claude Code, Codex and other coding agents in DeepSeek Harness (DSH), and move conversations between them.
#[derive(Parser)]
#[command(name = "gangway", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Put the plugin into a DSH profile, or upgrade it there
    #[command(after_help = examples(&["install", "install --profile work"]))]
    Install(install::Args),
    /// Take the plugin out of a DSH profile; every session stays
    #[command(after_help = examples(&["uninstall"]))]
    Uninstall(install::Args),
    /// List conversations, newest first
    #[command(after_help = examples(&["list --in . --since 7d", "list --source codex --status ready --limit 10"]))]
    List(list::Args),
    /// Find conversations by what was said in them
    #[command(after_help = examples(&["search discount rounding", "search \"race condition\" --since 2026-12", "search --tools cart.js"]))]
    Search(search::Args),
    /// Show one conversation as it would be imported
    #[command(after_help = examples(&["show claude:3f2a9c1e", "show 3f2a --json"]))]
    Show(show::Args),
    /// Import conversations as DSH sessions
    #[command(after_help = examples(&["import codex:019b2f --with own", "import --all --in ~/shop --since 30d"]))]
    Import(import::Args),
    /// Take a batch of imports back, by archiving its sessions
    #[command(after_help = examples(&["undo --dry-run"]))]
    Undo(undo::Args),
    /// Write a conversation as a new session of any agent, or as Markdown
    #[command(after_help = examples(&["export claude:3f2a9c1e --to codex", "export 3f2a --to markdown -o review.md"]))]
    Export(export::Args),
    /// Print the command that resumes a conversation in its agent's terminal, or run it
    #[command(after_help = examples(&["resume claude:3f2a9c1e", "resume --run"]))]
    Resume(resume::Args),
    /// Check the installation, and say how to fix what is wrong
    #[command(after_help = examples(&["doctor"]))]
    Doctor(doctor::Args),
    /// Print the completions for a shell
    #[command(after_help = examples(&["completions fish | source"]))]
    Completions { shell: clap_complete::Shell },
    /// Serve the plugin on the standard streams
    #[command(hide = true)]
    Engine,
    /// Write an SVG file as a PNG to stdout
    #[command(hide = true)]
    Rasterise { svg: std::path::PathBuf },
}

impl Cli {
    pub fn run(self) -> ExitCode {
        let done = |()| ExitCode::SUCCESS;
        let result = match self.command {
            Command::Install(args) => install::install(&args).map(done),
            Command::Uninstall(args) => install::uninstall(&args).map(done),
            Command::List(args) => list::run(args).map(done),
            Command::Show(args) => show::run(args).map(done),
            Command::Import(args) => block_on(import::run(args)),
            Command::Undo(args) => undo::run(args).map(done),
            Command::Search(args) => search::run(args).map(done),
            Command::Resume(args) => block_on(resume::run(args)),
            Command::Export(args) => block_on(export::run(args)).map(done),
            Command::Doctor(args) => block_on(doctor::run(args)),
            Command::Completions { shell } => completions(shell).map(done),
            Command::Rasterise { svg } => rasterise::run(&svg).map(done),
            Command::Engine => block_on(async {
                crate::engine::serve().await;
                Ok(ExitCode::SUCCESS)
            }),
        };
        result.unwrap_or_else(|error| {
            if error.code == terminal::PIPE_CLOSED {
                return ExitCode::SUCCESS;
            }
            terminal::note(&format!("error: {error}"));
            ExitCode::from(if USAGE_ERRORS.contains(&error.code.as_str()) { 2 } else { 1 })
        })
    }
}

fn examples(lines: &[&str]) -> String {
    lines.iter().fold("Examples:".into(), |text, line| format!("{text}\n  gangway {line}"))
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    // The generator would offer hidden commands too, and panics on a closed pipe.
    let shown = Cli::command().get_subcommands().filter(|it| !it.is_hide_set()).cloned().collect::<Vec<_>>();
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut clap::Command::new("gangway").subcommands(shown),
        "gangway",
        &mut script,
    );
    terminal::print(|out| out.write_all(&script))
}

/// Runs everything on the main thread: on Linux a child dies with the thread that started it.
fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    // A thread of the blocking pool stops after ten seconds without work.
    builder.enable_all().on_thread_stop(crate::allocator::release_unused);
    let runtime = builder.build().map_err(Error::internal)?;
    let result = runtime.block_on(work);
    // A read of stdin, or an import whose DSH is gone, would block an orderly shutdown.
    runtime.shutdown_background();
    result
}
