//! Output for people and for programs.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use gangway_transcript::LeftOut;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use crate::error::{Error, Result};

/// The reader went away, as `head` does. That is no failure.
pub const PIPE_CLOSED: &str = "PIPE_CLOSED";
const BAR_STEPS: f64 = 1000.0;

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).map_err(output_failed)
}

pub fn output_failed(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Error::new(PIPE_CLOSED, ""),
        _ => Error::new("OUTPUT_FAILED", format!("Cannot write the output: {error}. Check where it goes.")),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(|out| serde_json::to_writer(&mut *out, value).map_err(Into::into).and_then(|()| writeln!(out)))
}

/// Writes a line to stderr, or nothing if that is closed.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", plain(text));
}

/// Text that cannot steer the terminal, or reorder what is around it.
pub fn plain(text: &str) -> String {
    let steers = |c: char| {
        (c.is_control() && !"\n\t".contains(c))
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace("\r\n", "\n").replace(steers, "\u{fffd}")
}

/// One plain line of at most `width` columns.
pub fn cell(text: &str, width: usize) -> String {
    let line = plain(&text.split_whitespace().take(width).collect::<Vec<_>>().join(" "));
    if line.width() <= width { line } else { format!("{}…", line.unicode_truncate(width - 1).0) }
}

pub fn print_table<const COLUMNS: usize>(head: [&str; COLUMNS], rows: Vec<[String; COLUMNS]>) -> Result<()> {
    let rows: Vec<_> = [head.map(String::from)].into_iter().chain(rows).collect();
    let widths: [_; COLUMNS] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or(0));
    print(|out| {
        rows.iter().try_for_each(|row| {
            let padded = row
                .iter()
                .zip(widths)
                .map(|(text, width)| text.clone() + &" ".repeat(width + 2 - text.width()));
            writeln!(out, "{}", padded.collect::<String>().trim_end())
        })
    })
}

pub fn local_time(epoch_millis: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(epoch_millis).unwrap_or_default();
    time.to_zoned(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// The name that an enum's value has in JSON, in words.
pub fn words(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().replace('-', " ")
}

pub fn left_out(counts: &LeftOut) -> String {
    counts.iter().map(|(reason, count)| format!("{} {count}", words(reason))).collect::<Vec<_>>().join(", ")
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
