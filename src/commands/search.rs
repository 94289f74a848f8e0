//! `gangway search`. Each hit is printed as it is found.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;

use serde_json::json;

use super::list::{Which, warn_of};
use super::terminal::{self, cell, plain};
use crate::error::Result;
use crate::library::{Hit, Library};
use crate::paths;

#[derive(clap::Args)]
pub struct Args {
    /// The words, in any letter case
    text: String,
    #[command(flatten)]
    which: Which,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let library = Library::open_to_look(paths::dsh_home()?)?;
    let (mut found, mut printed) = (0, Ok(()));
    let problems = library.search(&args.text, &args.which.filter()?, &|| false, &mut |hit| {
        printed = terminal::print(|out| match args.json {
            true => write!(out, "{}{}", if found == 0 { r#"{"sessions":["# } else { "," }, json!(hit)),
            false => print(out, &hit),
        });
        found += 1;
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    printed?;
    if args.json {
        let start = if found == 0 { r#"{"sessions":["# } else { "" };
        return terminal::print(|out| writeln!(out, r#"{start}],"problems":{}}}"#, json!(problems)));
    }
    warn_of(&problems);
    if found == 0 {
        terminal::note(
            "No conversation holds that text. `--hidden` also searches archived and headless ones.",
        );
    }
    Ok(())
}

fn print(out: &mut dyn Write, Hit { row, matches }: &Hit) -> io::Result<()> {
    let has_colour = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let (on, off) = if has_colour { ("\x1b[1;33m", "\x1b[0m") } else { ("", "") };
    writeln!(
        out,
        "{}  {}  {}",
        cell(&row.key, 120),
        terminal::local_time(row.updated_at),
        cell(&row.title, 60)
    )?;
    for [before, found, after] in matches.iter().map(|it| it.parts.each_ref().map(|part| plain(part))) {
        writeln!(out, "  {before}{on}{found}{off}{after}")?;
    }
    Ok(())
}
