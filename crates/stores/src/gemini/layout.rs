//! Where the items of one list lie in a JSON document, so that a list of any length is read an item at a time.

use std::cell::Cell;
use std::fmt;
use std::io::{self, Read};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::jsonl::Span;

#[derive(Default)]
pub(super) struct Layout {
    pub items: Vec<Span>,
    /// The other values of the objects around the list.
    pub fields: Vec<(String, Span)>,
    /// The document is truncated or damaged after the items and fields found.
    pub is_broken: bool,
}

/// `keys` lead to the list, and `start` is the document's offset in its file.
pub(super) fn layout(document: impl Read, start: u64, keys: &[&str]) -> Layout {
    let (place, mut layout) = (Place { next: Cell::new(start), value: Cell::new(None) }, Layout::default());
    let mut parser = serde_json::Deserializer::from_reader(Counted { document, place: &place });
    layout.is_broken = Walk { keys, place: &place, layout: &mut layout }.deserialize(&mut parser).is_err();
    layout
}

struct Place {
    next: Cell<u64>,
    /// Where the value being skipped starts, once its first byte is read.
    value: Cell<Option<u64>>,
}

impl Place {
    /// The span of the value that `skip` passes over.
    fn measure<T>(&self, skip: impl FnOnce() -> T) -> (T, Span) {
        self.value.set(None);
        let skipped = skip();
        let start = self.value.get().unwrap_or(self.next.get());
        (skipped, Span::new(start, self.next.get() - start))
    }
}

/// Tracks the parser's offset. This is exact because the parser reads a byte at a time, and never past the end of an
/// object, a list or a string.
struct Counted<'a, R> {
    document: R,
    place: &'a Place,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (len, at) = (self.document.read(buffer)?, self.place.next.get());
        if self.place.value.get().is_none() && len > 0 && !b",: \t\r\n".contains(&buffer[0]) {
            self.place.value.set(Some(at));
        }
        self.place.next.set(at + len as u64);
        Ok(len)
    }
}

struct Walk<'a> {
    keys: &'a [&'a str],
    place: &'a Place,
    layout: &'a mut Layout,
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match self.keys.split_first() {
                Some((wanted, keys)) if *wanted == key => {
                    map.next_value_seed(Walk { keys, place: self.place, layout: self.layout })?;
                }
                _ => {
                    let (skipped, span) = self.place.measure(|| map.next_value::<IgnoredAny>());
                    skipped?;
                    self.layout.fields.push((key, span));
                }
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        loop {
            let (item, span) = self.place.measure(|| list.next_element::<IgnoredAny>());
            match item? {
                Some(_) => self.layout.items.push(span),
                None => return Ok(()),
            }
        }
    }
}
