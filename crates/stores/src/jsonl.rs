//! A file of JSON lines, of any size, which its agent may still be writing.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::StoreError;
use crate::source::Source;

pub(crate) const MAX_RECORD_BYTES: u64 = 64 << 20;
/// A longer line is measured before it is loaded, so that an oversized one is never held in memory.
const ORDINARY_LINE_BYTES: u64 = 1 << 20;
const BUFFER_BYTES: usize = 64 << 10;
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// The growing windows at the end of a file in which to look for its last records.
pub(crate) const TAIL_WINDOWS: [u64; 3] = [64 << 10, 1 << 20, 16 << 20];

/// Where a line is in its file.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    pub start: u64,
    pub len: u64,
    /// The record shares its line with the NUL bytes that a power cut leaves. Earlier Gangway releases could not read
    /// such a record, so it must not shift the ids of later ones.
    pub is_salvaged: bool,
    /// How many bytes of the line come before its record.
    pub padding: u32,
}

impl Span {
    pub fn new(start: u64, len: u64) -> Self {
        Self { start, len, is_salvaged: false, padding: 0 }
    }
}

pub(crate) struct Jsonl {
    path: PathBuf,
    reader: BufReader<Source>,
    position: u64,
    len: u64,
    /// Lines that start here or later belong to the next [`Self::part`].
    part_end: u64,
    modified_at: i64,
    line: Vec<u8>,
    /// The current line's length if it lies whole in the reader's buffer, as most do. Zero if it is in `line`.
    buffered: usize,
    /// The last line ended with a NUL, which JSON never holds, in place of a line break.
    ended_with_nul: bool,
}

impl Jsonl {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let (source, metadata) = Source::open(path).map_err(StoreError::unreadable(path))?;
        let modified = metadata.modified().ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
        Ok(Self {
            path: path.into(),
            reader: BufReader::with_capacity(BUFFER_BYTES, source),
            position: 0,
            len: metadata.len(),
            part_end: u64::MAX,
            modified_at: modified.map_or(0, |time| time.as_millisecond()),
            line: Vec::new(),
            buffered: 0,
            ended_with_nul: false,
        })
    }

    /// Another reader of the same plain file, at the same line.
    pub fn reader(&self) -> Result<Self, StoreError> {
        let source = self.reader.get_ref().at(self.position).map_err(|cause| self.error(cause))?;
        let (path, reader) = (self.path.clone(), BufReader::with_capacity(BUFFER_BYTES, source));
        Ok(Self { path, reader, line: Vec::new(), buffered: 0, ..*self })
    }

    /// A reader of the lines that start within `range`. Adjacent ranges share no line and miss none.
    pub fn part(&self, range: Range<u64>) -> Result<Self, StoreError> {
        let mut part = Self { part_end: range.end, ..self.reader()? };
        if range.start > self.position {
            // The line that runs into the range belongs to an earlier part.
            part.skip_to(range.start - 1)?;
            let skipped = (&mut part.reader).take(range.end - part.position).skip_until(b'\n');
            part.position += skipped.map_err(|cause| self.error(cause))? as u64;
            part.ended_with_nul = false;
        }
        Ok(part)
    }

    /// The bytes of a plain file from the next line on.
    pub fn unread(&self) -> Range<u64> {
        self.position..self.len
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.reader.get_ref(), Source::Compressed(_))
    }

    /// The size when it was opened. Lines of a plain file that start later are not read.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn modified_at(&self) -> i64 {
        self.modified_at
    }

    /// Moves to the next line that is not blank, which [`Self::record`] then returns.
    pub fn advance(&mut self) -> Result<Option<Span>, StoreError> {
        while self.has_more() {
            let span = self.read_line().map_err(|cause| self.error(cause))?;
            if span.len == 0 {
                break;
            }
            let record = self.record();
            if span.len > MAX_RECORD_BYTES || !record.is_empty() {
                let padding = (record.as_ptr().addr() - self.line().as_ptr().addr()) as u32;
                return Ok(Some(Span { padding, ..span }));
            }
        }
        Ok(None)
    }

    fn has_more(&self) -> bool {
        // Parts are cut only at line breaks, so a record that follows a NUL stays with the one before it.
        let is_in_part = self.position < self.part_end || self.ended_with_nul;
        (self.position < self.len && is_in_part) || self.is_compressed()
    }

    /// The current line without padding. Empty for a line past [`MAX_RECORD_BYTES`].
    pub fn record(&self) -> &[u8] {
        trim(self.line())
    }

    fn line(&self) -> &[u8] {
        if self.buffered > 0 { &self.reader.buffer()[..self.buffered] } else { &self.line }
    }

    /// Moves to the line that starts at offset `start`.
    pub fn skip_to(&mut self, start: u64) -> Result<(), StoreError> {
        self.load(Span::new(start, 0)).map(drop)
    }

    /// Returns to a line that [`Self::advance`] gave.
    pub fn load(&mut self, span: Span) -> Result<&[u8], StoreError> {
        self.read_span(span).map_err(|cause| self.error(cause))?;
        Ok(self.record())
    }

    /// The lines in the last `window` bytes that begin like a record, last first. The earliest may be a cut one.
    pub fn last_records(&mut self, window: u64) -> Result<impl Iterator<Item = &[u8]>, StoreError> {
        let len = window.min(self.len);
        let bytes = self.load(Span::new(self.len - len, len))?;
        let mut end = bytes.len();
        let starts = memchr::memrchr2_iter(b'\n', 0, bytes).chain([0]);
        let lines = starts.map(move |start| trim(&bytes[start..std::mem::replace(&mut end, start)]));
        Ok(lines.filter(|line| line.starts_with(b"{")))
    }

    /// Where the last line with `needle` starts, if that is near the end of a plain file.
    pub fn find_near_end(&mut self, needle: &[u8]) -> Result<Option<u64>, StoreError> {
        for len in TAIL_WINDOWS.map(|window| window.min(self.len)) {
            let start = self.len - len;
            self.load(Span::new(start, len))?;
            let before = memchr::memmem::rfind(self.line(), needle).map(|at| &self.line()[..at]);
            match before.map(|before| memchr::memrchr2(b'\n', 0, before)) {
                Some(Some(newline)) => return Ok(Some(start + newline as u64 + 1)),
                Some(None) if start == 0 => return Ok(Some(0)),
                _ => {}
            }
        }
        Ok(None)
    }

    fn read_line(&mut self) -> io::Result<Span> {
        self.reader.consume(std::mem::take(&mut self.buffered));
        self.line.clear();
        let held = if self.is_compressed() { MAX_RECORD_BYTES } else { ORDINARY_LINE_BYTES };
        let mut span = Span { is_salvaged: self.ended_with_nul, ..Span::new(self.position, 0) };
        loop {
            let buffer = self.reader.fill_buf()?;
            let end = memchr::memchr2(b'\n', 0, buffer);
            self.ended_with_nul = end.is_some_and(|end| buffer[end] == 0);
            let len = match end {
                Some(end) if self.ended_with_nul => {
                    end + buffer[end..].iter().take_while(|it| **it == 0).count()
                }
                Some(end) => end + 1,
                None => buffer.len(),
            };
            if span.len == 0 && end.is_some() {
                (self.buffered, span.len) = (len, len as u64);
                break;
            }
            span.len += len as u64;
            if span.len <= held {
                self.line.extend_from_slice(&buffer[..len]);
            }
            self.reader.consume(len);
            if end.is_some() || len == 0 {
                break;
            }
        }
        span.is_salvaged |= self.ended_with_nul;
        self.position += span.len;
        if span.len > MAX_RECORD_BYTES {
            self.line.clear();
        } else if span.len > held {
            self.read_span(span)?;
        }
        Ok(span)
    }

    fn read_span(&mut self, span: Span) -> io::Result<()> {
        self.reader.consume(std::mem::take(&mut self.buffered));
        match span.start.checked_sub(self.position) {
            Some(gap) if gap <= self.reader.buffer().len() as u64 => self.reader.consume(gap as usize),
            _ => _ = self.reader.seek(SeekFrom::Start(span.start))?,
        }
        self.position = span.start + span.len;
        if span.len > 0 && span.len <= self.reader.buffer().len() as u64 {
            self.buffered = span.len as usize;
            return Ok(());
        }
        self.line.resize(span.len as usize, 0);
        self.reader.read_exact(&mut self.line)
    }

    fn error(&self, cause: io::Error) -> StoreError {
        match cause.kind() {
            io::ErrorKind::UnexpectedEof if !self.is_compressed() => {
                StoreError::Rewritten { path: self.path.clone() }
            }
            _ => StoreError::unreadable(&self.path)(cause),
        }
    }
}

/// Whether `is_found` holds for some piece of a file. Each piece repeats `overlap` bytes of the one before.
pub(crate) fn any_chunk(
    path: &Path,
    overlap: usize,
    mut is_found: impl FnMut(&[u8]) -> Result<bool, StoreError>,
) -> Result<bool, StoreError> {
    let (mut source, file) = Source::open(path).map_err(StoreError::unreadable(path))?;
    let (mut chunk, mut kept) = (vec![0; overlap + BUFFER_BYTES.min(file.len() as usize + 4096)], 0);
    loop {
        let end = kept + source.read(&mut chunk[kept..]).map_err(StoreError::unreadable(path))?;
        if end == kept || is_found(&chunk[..end])? {
            return Ok(end > kept);
        }
        kept = overlap.min(end);
        chunk.copy_within(end - kept..end, 0);
    }
}

/// A small file that is one JSON value, or null where it is missing or damaged.
pub(crate) fn read_value(path: &Path) -> serde_json::Value {
    crate::record::parse(trim(&crate::file::read_small(path))).unwrap_or_default()
}

pub(crate) fn trim(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    let is_content = |byte: &u8| *byte != 0 && !byte.is_ascii_whitespace();
    let line = &line[..line.iter().rposition(is_content).map_or(0, |last| last + 1)];
    &line[line.iter().position(is_content).unwrap_or(0)..]
}
