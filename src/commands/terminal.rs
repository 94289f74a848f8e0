//! Output for people and for programs.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::sync::LazyLock;
use std::time::Duration;

use anstyle::Style;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::error::{Error, Result};
use crate::shown::{cell, plain};

/// The error code for output whose reader has exited, as `head` does. The command still succeeds.
pub const PIPE_CLOSED: &str = "PIPE_CLOSED";
const BAR_STEPS: f64 = 1000.0;
const BUFFER_BYTES: usize = 64 << 10;
const GAP: usize = 2;
/// A table's last column goes under its row where it would be narrower than this.
const NARROWEST_COLUMN: usize = 32;

/// The terminal's width in columns. `None` unless stdout is a terminal.
pub static WIDTH: LazyLock<Option<usize>> = LazyLock::new(|| {
    let size = terminal_size::terminal_size_of(io::stdout());
    io::stdout().is_terminal().then(|| size.map_or(80, |(width, _)| width.0.into()))
});

/// `style`, or no style if colour is off.
pub fn allowed(style: Style) -> Style {
    static HAS_COLOUR: LazyLock<bool> = LazyLock::new(|| {
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        WIDTH.is_some() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
    });
    if *HAS_COLOUR { style } else { Style::new() }
}

/// The lines of a text, indented, and on a terminal also wrapped.
pub fn indented(text: &str, indent: usize) -> impl Iterator<Item = String> {
    let lines = text.lines().flat_map(move |line| match *WIDTH {
        Some(width) => {
            let line = line.replace('\t', "    ");
            textwrap::wrap(&line, width.saturating_sub(indent)).into_iter().map(Into::into).collect()
        }
        None => vec![line.to_owned()],
    });
    lines.map(move |line| format!("{:indent$}{line}", ""))
}

pub fn print(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).map_err(output_failed)
}

pub fn print_line(text: &str) -> Result<()> {
    print(|out| writeln!(out, "{}", plain(text)))
}

pub fn output_failed(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Error::new(PIPE_CLOSED, ""),
        _ => Error::new("OUTPUT_FAILED", format!("Cannot write the output: {error}. Check where it goes.")),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// Writes a line to stderr, or nothing if that is closed.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", plain(text));
}

/// On a terminal the last column wraps. A column without a heading is left out.
pub fn print_table<const COLUMNS: usize>(head: [&str; COLUMNS], rows: Vec<[String; COLUMNS]>) -> Result<()> {
    let shown: Vec<_> = (0..COLUMNS).filter(|at| !head[*at].is_empty()).collect();
    let Some((&last, before)) = shown.split_last() else { return Ok(()) };
    let rows: Vec<_> = [head.map(String::from)].into_iter().chain(rows).collect();
    let widths: [_; COLUMNS] =
        std::array::from_fn(|at| GAP + rows.iter().map(|row| row[at].width()).max().unwrap_or(0));
    let indent: usize = before.iter().map(|at| widths[*at]).sum();
    let is_beside = WIDTH.is_none_or(|width| indent + NARROWEST_COLUMN.min(widths[last] - GAP) <= width);
    print(|out| {
        for (number, row) in rows.iter().enumerate() {
            let padded = |at: &usize| row[*at].clone() + &" ".repeat(widths[*at] - row[*at].width());
            let mut lines = vec![before.iter().map(padded).collect::<String>()];
            let mut rest = indented(&row[last], if is_beside { indent } else { GAP });
            if is_beside {
                lines[0] += rest.next().unwrap_or_default().get(indent..).unwrap_or_default();
            }
            lines.extend(rest);
            let style = allowed(if number == 0 { Style::new().bold() } else { Style::new() });
            lines.iter().try_for_each(|line| writeln!(out, "{style}{}{style:#}", line.trim_end()))?;
        }
        Ok(())
    })
}

/// A bar on stderr that shows only on a terminal, and only once the work has taken a moment.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {wide_msg}");
        let bar = ProgressBar::new(BAR_STEPS as u64).with_finish(ProgressFinish::AndClear);
        Self(bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub fn show(&self, fraction: f64, label: &str) {
        if self.0.elapsed() > Duration::from_millis(300) {
            self.0.set_message(cell(label, 80));
            self.0.set_position((fraction * BAR_STEPS) as u64);
        }
    }
}

/// As [`Bar`], for work whose length is not known.
pub struct Spinner(#[expect(dead_code, reason = "it shows until it is dropped")] ProgressBar);

impl Spinner {
    pub fn new(label: &str) -> Self {
        let spinner =
            ProgressBar::new_spinner().with_message(cell(label, 60)).with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(120));
        Self(spinner)
    }
}
