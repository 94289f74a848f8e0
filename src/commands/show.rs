//! `gangway show`. Entries are printed as they are read, so a conversation of any size fits.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Arc;

use anstyle::Style;
use gangway_stores::Conversation;
use gangway_transcript::LeftOut;
use serde_json::json;

use super::terminal::{self, Bar, output_failed};
use super::{pager, picker};
use crate::error::Result;
use crate::library::{Library, Row, stop_if};
use crate::paths;
use crate::shown::{self, ShownEntry, cell, plain};

#[derive(clap::Args)]
pub struct Args {
    /// A conversation's key or DSH session, or the start of one [default: pick one]
    key: Option<String>,
    /// Print straight to the terminal
    #[arg(long)]
    no_pager: bool,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let library = Arc::new(Library::open_to_look(paths::dsh_home()?)?);
    let row = library.row(&picker::key(&library, args.key)?)?;
    let format: &dyn Format = if args.json { &Json } else { &Text };
    pager::paged(!args.json && !args.no_pager, |out| print(&library, &row, format, out))
}

fn print(library: &Library, row: &Row, format: &dyn Format, out: &mut dyn Write) -> Result<()> {
    let conversation = Conversation { title: library.redacted(&row.title), ..row.conversation.clone() };
    format.head(out, &conversation).map_err(output_failed)?;

    // The bar shows while the reader looks for the live branch, and is removed before the first entry is printed.
    let bar = std::cell::RefCell::new(Some(Bar::new()));
    let mut written = Ok(());
    let left_out = library.read(
        row.fullest(),
        &mut |at| {
            if let Some(bar) = &*bar.borrow() {
                bar.show(at.fraction(), &row.key);
            }
            ControlFlow::Continue(())
        },
        &mut |entry| {
            let is_first = bar.take().is_some();
            written = format.entry(out, &entry.body.into(), is_first);
            stop_if(written.is_err())
        },
    )?;
    library.save_cache();
    written.and_then(|()| format.end(out, &left_out)).and_then(|()| out.flush()).map_err(output_failed)
}

trait Format {
    fn head(&self, out: &mut dyn Write, conversation: &Conversation) -> io::Result<()>;
    fn entry(&self, out: &mut dyn Write, entry: &ShownEntry, is_first: bool) -> io::Result<()>;
    fn end(&self, out: &mut dyn Write, left_out: &LeftOut) -> io::Result<()>;
}

struct Json;

impl Format for Json {
    fn head(&self, out: &mut dyn Write, conversation: &Conversation) -> io::Result<()> {
        let Conversation { source, id, title, cwd, .. } = conversation;
        let head =
            json!({ "key": conversation.key(), "source": source, "id": id, "title": title, "cwd": cwd })
                .to_string();
        write!(out, r#"{},"entries":["#, &head[..head.len() - 1])
    }

    fn entry(&self, out: &mut dyn Write, entry: &ShownEntry, is_first: bool) -> io::Result<()> {
        out.write_all(if is_first { b"" } else { b"," })?;
        Ok(serde_json::to_writer(out, entry)?)
    }

    fn end(&self, out: &mut dyn Write, left_out: &LeftOut) -> io::Result<()> {
        writeln!(out, r#"],"leftOut":{}}}"#, json!(left_out))
    }
}

struct Text;

impl Format for Text {
    fn head(&self, out: &mut dyn Write, conversation: &Conversation) -> io::Result<()> {
        let folder = conversation.cwd.as_deref().unwrap_or("an unknown folder");
        let (title, key) = (cell(&conversation.title, 200), cell(&conversation.key(), 200));
        write_lines(out, &format!("{title}\n{key} in {}", cell(folder, 400)), 0)
    }

    fn entry(&self, out: &mut dyn Write, entry: &ShownEntry, _: bool) -> io::Result<()> {
        let bold = terminal::allowed(Style::new().bold());
        writeln!(out, "\n{bold}{}{bold:#}", shown::words(entry.kind).to_uppercase())?;
        entry.blocks.iter().try_for_each(|block| write_lines(out, &plain(&block.as_text()), 2))
    }

    fn end(&self, out: &mut dyn Write, left_out: &LeftOut) -> io::Result<()> {
        match shown::left_out(left_out) {
            counts if counts.is_empty() => Ok(()),
            counts => write_lines(out, &format!("\nLeft out: {counts}"), 0),
        }
    }
}

fn write_lines(out: &mut dyn Write, text: &str, indent: usize) -> io::Result<()> {
    terminal::indented(text, indent).try_for_each(|line| writeln!(out, "{line}"))
}
