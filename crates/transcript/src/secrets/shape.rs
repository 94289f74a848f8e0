//! What a value looks like.

/// A longer value is no ordinary word: generated single-case passwords, such as Google's app passwords, start at 16.
const MAX_WORD_BYTES: usize = 15;
/// Up to this length any letters and digits turn up by chance, in hashes and names.
const MAX_CHANCE_BYTES: usize = 5;
const MIN_RANDOM_BYTES: usize = 8;
const MIN_TOKEN_BYTES: usize = 24;

/// `postgres`, `Admin`, `TEST` or `1234`.
pub fn is_ordinary_word(value: &str) -> bool {
    let bytes = value.as_bytes();
    let is_word = |(first, rest): (&u8, &[u8])| {
        (first.is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase))
            || bytes.iter().all(u8::is_ascii_uppercase)
            || bytes.iter().all(u8::is_ascii_digit)
    };
    bytes.len() <= MAX_WORD_BYTES && bytes.split_first().is_some_and(is_word)
}

/// Whether the value could occur inside a longer word by chance, and so should match only as a whole word.
pub fn is_short_and_plain(value: &str) -> bool {
    is_ordinary_word(value)
        || (value.len() <= MAX_CHANCE_BYTES && value.bytes().all(|it| it.is_ascii_alphanumeric()))
}

/// `customer_number`, `safe.directory` or `id_ed25519`, but not `my_secret_key`.
pub fn is_identifier(value: &str) -> bool {
    value.contains(['.', '_'])
        && value.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_'))
        && !(has_random_part(value) || ["secret", "key"].iter().any(|word| value.contains(word)))
}

/// Whether some run of letters and digits is not a word, a number, or a few of those joined as in `oauth2Client`.
pub fn has_random_part(value: &str) -> bool {
    let is_random = |run: &str| {
        let starts_piece = |pair: &[u8]| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        };
        let pieces = 1 + run.as_bytes().windows(2).filter(|pair| starts_piece(pair)).count();
        run.len() >= MIN_RANDOM_BYTES && (run.len() < 4 * pieces || run.len() > MAX_WORD_BYTES * pieces)
    };
    is_encoded_key(value) || value.split(|it: char| !it.is_ascii_alphanumeric()).any(is_random)
}

/// Whether the value is a key in hex or base64. Slashes can make base64 look like a path, so capitals in
/// mid-word decide.
fn is_encoded_key(value: &str) -> bool {
    let inner_capitals = value.as_bytes().windows(2).filter(|it| it[0] != b'/' && it[1].is_ascii_uppercase());
    let is_hex = value.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-');
    value.len() >= MIN_TOKEN_BYTES && (is_hex || (is_base64(value) && inner_capitals.count() >= 4))
}

fn is_base64(value: &str) -> bool {
    value.bytes().all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(&it))
}

/// One long generated string, and not an address or a sentence.
pub fn is_token(value: &str) -> bool {
    value.len() >= MIN_TOKEN_BYTES
        && value.bytes().all(|it| it.is_ascii_alphanumeric() || b"+/=_-".contains(&it))
        && has_random_part(value)
}

/// Whether the value is a file's path. Base64 is ruled out, since a key in base64 may start with a slash too.
pub fn is_path(value: &str) -> bool {
    let has_drive = value.get(1..3).is_some_and(|it| it == ":\\" || it == ":/");
    let is_rooted = has_drive || ["/", "~/", "./", "../", "\\\\"].iter().any(|root| value.starts_with(root));
    let is_file = [".json", ".pem", ".key", ".crt", ".p12"].iter().any(|ending| value.ends_with(ending));
    let may_be_base64 =
        is_base64(value) && value.contains(|it: char| it.is_ascii_uppercase()) && has_random_part(value);
    (is_rooted || is_file) && !may_be_base64 && !value.contains('\n')
}

pub fn is_public_key(value: &str) -> bool {
    let openings = ["ssh-rsa ", "ssh-ed25519 ", "ecdsa-sha2-", "-----BEGIN PUBLIC", "-----BEGIN CERTIFICATE"];
    openings.iter().any(|opening| value.starts_with(opening))
}

pub fn is_private_key(value: &str) -> bool {
    value.contains("-----BEGIN ") && value.contains(" PRIVATE KEY")
}

/// `3600`, `15m` or `1.5h`.
pub fn is_amount(value: &str) -> bool {
    let unit = value.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    (1..=8).contains(&(value.len() - unit.len())) && ["", "ms", "s", "m", "min", "h", "d"].contains(&unit)
}
