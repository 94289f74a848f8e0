//! Opens another agent's files without blocking on special files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::jsonl::MAX_RECORD_BYTES;

/// A pipe, a socket or a device counts as absent, because opening or reading it can block for ever.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    let found = path.metadata()?;
    if found.is_file() || found.is_dir() { File::open(path) } else { Err(io::ErrorKind::NotFound.into()) }
}

/// Reads a small file, such as an index or settings. Empty if the file is missing or unreadable.
pub(crate) fn read_small(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let read = open(path).and_then(|file| file.take(MAX_RECORD_BYTES).read_to_end(&mut bytes));
    read.map(|_| bytes).unwrap_or_default()
}

pub(crate) fn read_text(path: &Path) -> String {
    String::from_utf8_lossy(crate::jsonl::trim(&read_small(path))).into_owned()
}
