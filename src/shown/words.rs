//! Text that is fit to print.

use gangway_transcript::LeftOut;
use serde::Serialize;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

/// Replaces the control characters that could command a terminal, and the bidirectional ones that reorder text.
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
    if line.width() <= width {
        line
    } else {
        format!("{}…", line.unicode_truncate(width.saturating_sub(1)).0)
    }
}

/// The name that an enum's value has in JSON, in words.
pub fn words(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().replace('-', " ")
}

pub fn left_out(counts: &LeftOut) -> String {
    counts.iter().map(|(reason, count)| format!("{} {count}", words(reason))).collect::<Vec<_>>().join(", ")
}

/// Wraps the text in a Markdown code fence that it cannot close, so that it is shown literally.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
