//! Where a word starts and ends in raw output. Chinese puts no spaces around words, so only Latin letters,
//! digits and `_` extend a word.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// How much of what precedes a word [`starts_at`] looks at.
pub const LOOKBEHIND: usize = 64;

/// Escapes and flags that end in a letter or a digit, and yet are not part of the word that follows.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u) (?:
          \\ (?: [abfnrtv0] | [0-7]{3} | x[[:xdigit:]]{2} | u[[:xdigit:]]{4} )  # in JSON and in shells
        | %[[:xdigit:]]{2}                                                      # in URLs
        | (?: \x1b | \\u001[bB] | \\x1[bB] | \\033 | \\[eE] | \^\[ ) (?: \[ [0-9;:?]* [A-Za-z] | \(B )  # colours
        | (?: ^ | [^[:word:]-] ) -[pPw]                                         # mysql -pPASSWORD
    ) $";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Whether `byte` starts a word character. In UTF-8, accented Latin letters start with 0xC3 to 0xC9.
fn starts_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | 0xc3..=0xc9)
}

pub fn starts_at(text: &[u8], at: usize) -> bool {
    match text[at.saturating_sub(LOOKBEHIND)..at] {
        [.., first, 0x80..=0xbf] => first.is_ascii() || !starts_letter(first),
        ref before @ [.., last] => !starts_letter(last) || ESCAPE.is_match(before),
        [] => true,
    }
}

pub fn ends_at(text: &[u8], at: usize) -> bool {
    !text.get(at).copied().is_some_and(starts_letter)
}

/// Whether a text can be cut after this character without changing where the words after it start.
pub fn is_fresh_start_after(character: char) -> bool {
    let first = character.encode_utf8(&mut [0; 4]).as_bytes()[0];
    !starts_letter(first) && !"\\%\x1b^[(;:?-".contains(character)
}
