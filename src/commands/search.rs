//! `gangway search`. Each hit is printed as it is found.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde_json::json;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use super::list::warn_of;
use super::narrowing::ListFlags;
use super::{terminal, times};
use crate::error::Result;
use crate::library::{Hit, Library, Query, stop_if};
use crate::paths;
use crate::shown::{cell, plain};

#[derive(clap::Args)]
pub struct Args {
    /// What must all occur in a conversation, in any letter case; quote several words to find them as a phrase
    #[arg(value_name = "WORD", required = true)]
    words: Vec<String>,
    /// Also look in the commands and file paths of tool calls
    #[arg(long)]
    tools: bool,
    #[command(flatten)]
    flags: ListFlags,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let library = Library::open_to_look(paths::dsh_home()?)?;
    let query = Query::new(&args.words, args.tools)?;
    let (mut found, mut printed) = (0, Ok(()));
    let problems = library.search(&query, &args.flags.filter()?, &|| false, &mut |hit| {
        printed = terminal::print(|out| match args.json {
            true => write!(out, "{}{}", if found == 0 { r#"{"sessions":["# } else { "," }, json!(hit)),
            false => print(out, &hit),
        });
        found += 1;
        stop_if(printed.is_err() || found >= args.flags.narrowing.limit())
    })?;
    printed?;
    if args.json {
        let start = if found == 0 { r#"{"sessions":["# } else { "" };
        return terminal::print(|out| writeln!(out, r#"{start}],"problems":{}}}"#, json!(problems)));
    }
    warn_of(&problems);
    if found == 0 {
        terminal::note(
            "No conversation matches. `--tools` also searches commands and paths, and `--hidden` archived and headless conversations.",
        );
    }
    Ok(())
}

fn print(out: &mut dyn Write, Hit { row, matches }: &Hit) -> io::Result<()> {
    let [bold, marked] = [Style::new().bold(), AnsiColor::Yellow.on_default().bold()].map(terminal::allowed);
    let (key, time) = (cell(row.short_key(), 120), times::shown(row.updated_at));
    let room = terminal::WIDTH.map_or(60, |width| width.saturating_sub(key.width() + time.len() + 4));
    writeln!(out, "{bold}{key}{bold:#}  {time}  {}", cell(&row.title, room))?;
    for parts in matches.iter().map(|it| it.parts.each_ref().map(|part| plain(part))) {
        let [before, found, after] = match *terminal::WIDTH {
            Some(width) => fitted(parts, width.saturating_sub(2)),
            None => parts,
        };
        writeln!(out, "  {before}{marked}{found}{marked:#}{after}")?;
    }
    Ok(())
}

/// Fits a snippet into `width`. The match comes first; the text after it gets twice the room of the text before.
fn fitted([mut before, found, mut after]: [String; 3], width: usize) -> [String; 3] {
    if found.width() + 2 > width {
        return [String::new(), cell(&found, width), String::new()];
    }
    let room = width - found.width();
    let for_before = (room / 3).max(room.saturating_sub(after.width())).max(1);
    if before.width() > for_before {
        before = format!("…{}", before.unicode_truncate_start(for_before - 1).0);
    }
    let for_after = room - before.width();
    if after.width() > for_after {
        after = format!("{}…", after.unicode_truncate(for_after.saturating_sub(1)).0);
    }
    [before, found, after]
}
