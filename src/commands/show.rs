//! `gangway show`. Entries are printed as they are read, so a conversation of any size fits.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use gangway_stores::Conversation;
use gangway_transcript::LeftOut;
use serde_json::json;

use super::terminal::{self, Bar, cell, output_failed, plain};
use crate::error::Result;
use crate::library::Library;
use crate::paths;
use crate::shown::ShownEntry;

#[derive(clap::Args)]
pub struct Args {
    /// <source>:<id>, as `gangway list` shows it
    key: String,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let library = Library::open_to_look(paths::dsh_home()?)?;
    let row = library.row(&args.key)?;
    let conversation = Conversation { title: library.redacted(&row.title), ..row.conversation.clone() };
    let format: &dyn Format = if args.json { &Json } else { &Text };
    let mut out = BufWriter::new(io::stdout().lock());
    format.head(&mut out, &conversation).map_err(output_failed)?;

    // The bar covers the search for the live branch, and goes before the first entry comes.
    let bar = std::cell::RefCell::new(Some(Bar::new()));
    let mut written = Ok(());
    let left_out = library.read(
        row.fullest(),
        &mut |at| {
            bar.borrow().iter().for_each(|bar| bar.show(at.fraction(), &args.key));
            ControlFlow::Continue(())
        },
        &mut |entry| {
            let is_first = bar.take().is_some();
            written = format.entry(&mut out, &entry.body.into(), is_first);
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        },
    )?;
    library.save_cache();
    written.and_then(|()| format.end(&mut out, &left_out)).and_then(|()| out.flush()).map_err(output_failed)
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
        writeln!(
            out,
            "{}\n{} in {}",
            cell(&conversation.title, 200),
            cell(&conversation.key(), 200),
            cell(folder, 400)
        )
    }

    fn entry(&self, out: &mut dyn Write, entry: &ShownEntry, _: bool) -> io::Result<()> {
        writeln!(out, "\n{}", terminal::words(entry.kind).to_uppercase())?;
        for block in &entry.blocks {
            plain(&block.as_text()).lines().try_for_each(|line| writeln!(out, "  {line}"))?;
        }
        Ok(())
    }

    fn end(&self, out: &mut dyn Write, left_out: &LeftOut) -> io::Result<()> {
        match terminal::left_out(left_out) {
            counts if counts.is_empty() => Ok(()),
            counts => writeln!(out, "\nLeft out: {counts}"),
        }
    }
}
