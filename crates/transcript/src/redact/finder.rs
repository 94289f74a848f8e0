//! Finds many patterns at a cost that hardly grows with their number.
//!
//! An automaton takes a step for every byte, which for a hundred keys costs more than parsing the text. Wherever a long
//! pattern lies, it covers a whole aligned 8-byte word of the text, so only aligned words are looked up.

use aho_corasick::{AhoCorasick, Input, MatchKind};

const WORD: usize = size_of::<u64>();
/// The shortest pattern that always covers an aligned word.
const LONG: usize = 2 * WORD - 1;
const SIEVE_BITS: u32 = 16;

#[derive(Clone, Default)]
pub struct Finder {
    /// Sorted.
    patterns: Vec<Vec<u8>>,
    longest: usize,
    /// The words in each long pattern's last [`LONG`] bytes, sorted. The end is sampled because keys of one
    /// kind tend to start alike.
    samples: Vec<Sample>,
    /// Indexed by a word's hash: false if the word is certainly not among `samples`.
    sieve: Option<Box<[bool; 1 << SIEVE_BITS]>>,
    /// Finds the patterns shorter than [`LONG`].
    short: Option<AhoCorasick>,
    /// For each pattern of `short`, its index in `patterns`.
    short_patterns: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Sample {
    word: u64,
    pattern: usize,
    offset: usize,
}

pub struct Found {
    pub start: usize,
    pub end: usize,
    pub pattern: usize,
}

impl Finder {
    /// The patterns must be sorted, and none empty.
    pub fn new(patterns: Vec<Vec<u8>>) -> Self {
        let (short_patterns, long): (Vec<_>, Vec<_>) =
            (0..patterns.len()).partition(|at| patterns[*at].len() < LONG);
        let mut samples = Vec::new();
        for pattern in long {
            let start = patterns[pattern].len() - LONG;
            samples.extend((start..start + WORD).filter_map(|offset| {
                Some(Sample {
                    word: u64::from_le_bytes(*patterns[pattern][offset..].first_chunk()?),
                    pattern,
                    offset,
                })
            }));
        }
        samples.sort_unstable();
        let sieve = (!samples.is_empty()).then(|| {
            let mut sieve = Box::new([false; 1 << SIEVE_BITS]);
            for sample in &samples {
                sieve[hash(sample.word)] = true;
            }
            sieve
        });
        let short = (!short_patterns.is_empty()).then(|| {
            let short = short_patterns.iter().map(|at| &patterns[*at]);
            let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(short);
            built.expect("an environment is far too small to overflow the automaton")
        });
        let longest = patterns.iter().map(Vec::len).max().unwrap_or_default();
        Self { patterns, longest, samples, sieve, short, short_patterns }
    }

    /// The matches that start at or after `from`, overlapping ones too, sorted by start and then longest
    /// first. Of the short patterns at one position, only the longest is returned.
    pub fn find(&self, text: &[u8], from: usize) -> Vec<Found> {
        let mut found = Vec::new();
        if let Some(sieve) = &self.sieve {
            for (index, word) in text[from..].as_chunks::<WORD>().0.iter().enumerate() {
                let word = u64::from_le_bytes(*word);
                if sieve[hash(word)] {
                    found.extend(self.around(text, from + index * WORD, word).filter(|it| it.start >= from));
                }
            }
        }
        let mut next = from;
        while let Some(it) = self.short.as_ref().and_then(|short| short.find(Input::new(text).range(next..)))
        {
            found.push(Found {
                start: it.start(),
                end: it.end(),
                pattern: self.short_patterns[it.pattern().as_usize()],
            });
            next = it.start() + 1;
        }
        found.sort_unstable_by_key(|it| (it.start, std::cmp::Reverse(it.end)));
        found
    }

    /// The matches of the long patterns that have `word`, which lies at `at`, as one of their samples.
    fn around(&self, text: &[u8], at: usize, word: u64) -> impl Iterator<Item = Found> {
        let samples = &self.samples[self.samples.partition_point(|it| it.word < word)..];
        samples.iter().take_while(move |it| it.word == word).filter_map(
            move |&Sample { pattern, offset, .. }| {
                let (start, bytes) = (at.checked_sub(offset)?, &self.patterns[pattern]);
                text[start..].starts_with(bytes).then_some(Found { start, end: start + bytes.len(), pattern })
            },
        )
    }

    /// Each position at or after `from` where the rest of the text is a pattern or the start of one, with
    /// that pattern's index.
    pub fn begun(&self, text: &[u8], from: usize) -> impl Iterator<Item = (usize, usize)> {
        (from.max(text.len().saturating_sub(self.longest))..text.len()).flat_map(move |start| {
            let rest = &text[start..];
            let first = self.patterns.partition_point(|pattern| pattern.as_slice() < rest);
            (first..self.patterns.len())
                .take_while(move |at| self.patterns[*at].starts_with(rest))
                .map(move |at| (start, at))
        })
    }
}

/// Fibonacci hashing.
fn hash(word: u64) -> usize {
    (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SIEVE_BITS)) as usize
}
