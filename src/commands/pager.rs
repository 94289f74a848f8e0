//! Long output on a terminal goes through the person's pager.

use std::io::{self, BufWriter, Write};
use std::process::{Child, Command, Stdio};

use super::terminal;

/// Pass colours, and quit on Ctrl-C as Gangway does. These come before the person's own options.
const NEEDED_OPTIONS: &str = "-RK";
/// Quit if it fits on a screen, and leave the text there.
const DEFAULT_OPTIONS: &str = "-FX";

/// Gives `write` the pager, or else stdout, and returns once the person has left the pager.
pub fn paged<T>(is_wanted: bool, write: impl FnOnce(&mut dyn Write) -> T) -> T {
    let mut pager = (is_wanted && terminal::WIDTH.is_some()).then(start).flatten();
    let written = match pager.as_mut().and_then(|pager| pager.stdin.take()) {
        Some(pipe) => write(&mut BufWriter::new(pipe)),
        None => write(&mut BufWriter::new(io::stdout().lock())),
    };
    if let Some(mut pager) = pager {
        // The pager's exit status says nothing about whether the output was written.
        let _ = pager.wait();
    }
    written
}

/// `None` if `PAGER` is empty, or names no program.
fn start() -> Option<Child> {
    let words = shlex::split(&std::env::var("PAGER").unwrap_or("less".into()))?;
    let (program, arguments) = words.split_first()?;
    let less = format!("{NEEDED_OPTIONS} {}", std::env::var("LESS").unwrap_or(DEFAULT_OPTIONS.into()));
    Command::new(program).args(arguments).env("LESS", less).stdin(Stdio::piped()).spawn().ok()
}
