//! Which variables are secret. The name says what to expect, and the value's shape settles a doubt.

use super::{shape, urls};

const MIN_CHARS: usize = 4;
const SWITCHES: &str = "TRUE FALSE NONE NULL UNDEFINED ENABLED DISABLED";

/// These count anywhere in a name, also at the end of a longer word, as in `PGPASSWORD`.
const SECRETS: &str = "SECRET TOKEN PASSWORD PASSWD PASSPHRASE CREDENTIALS CREDENTIAL SSHPASS DBPASS PGPASS";
/// So do these before `KEY`, with or without a separator.
const SECRET_KEYS: &str = "API ACCESS PRIVATE SECRET MASTER ENCRYPTION";
/// These count as the last word of several. Alone, `PWD` is the working folder.
const PASSWORDS: &str = "PASS PWD PW PAT";
/// These have other meanings too, so they count as the last word only if the value is no word and no path.
const MAYBE_SECRETS: &str = "KEY KEYS APIKEYS SECRETS TOKENS PASSWORDS CREDS AUTH AUTHORIZATION BEARER JWT COOKIE \
                             SALT PEPPER MNEMONIC WEBHOOK PASS PAT";
const PUBLIC: &str = "PUBLIC PUB PUBKEY PUBLISHABLE";
/// Before `KEY`, these make it an identifier.
const IDENTIFYING: &str =
    "CACHE CONFIG SORT PARTITION FOREIGN ROUTING OBJECT IDEMPOTENCY PROJECT ISSUE SITE GPG KMS";
/// These tell one secret from another of its kind, as in `DB_PASS_PROD`.
const VARIANTS: &str = "PROD PRODUCTION STAGING DEV TEST LOCAL LIVE OLD NEW BASE64 B64 HEX";

/// As the last word, these make a name one of a setting about a secret.
const PLACES: &str = "URL URI ENDPOINT FILE FILENAME PATH DIR DIRECTORY FOLDER LOCATION SOCK SOCKET HOST DOMAIN \
                      BACKEND STORE STORAGE SOURCE";
const SETTINGS: &str = "TTL EXPIRY EXPIRE EXPIRES EXPIRATION LIFETIME LIFESPAN TIMEOUT TIME AGE DURATION INTERVAL \
                        VALIDITY MS SECONDS SECS MINUTES HOURS DAYS LENGTH LEN SIZE LIMIT BUDGET COUNT MAX MIN ROUNDS \
                        COST NAME TYPE KIND MODE METHOD FORMAT ALGORITHM ALG HASHER ENCODING HEADER PREFIX FIELD PARAM \
                        ISSUER AUDIENCE SCOPE SCOPES PORT REGION PROVIDER \
                        HELPER COMMAND CMD POLICY STRATEGY VERSION ENABLED REQUIRED PROMPT NAMESPACE ARN UMASK";

pub fn can_be_secret(value: &str) -> bool {
    value.chars().count() >= MIN_CHARS && !SWITCHES.split(' ').any(|word| value.eq_ignore_ascii_case(word))
}

pub fn is_secret(name: &str, value: &str) -> bool {
    if !can_be_secret(value) {
        return false;
    }
    // `passWord` is one word, and `authToken` is two.
    shape::is_private_key(value)
        || [name.to_owned(), with_humps_apart(name)].iter().any(|name| {
            let name = name.to_ascii_uppercase();
            let words: Vec<_> =
                name.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
            match (0..words.len()).rfind(|at| names_secret(&words[..=*at])) {
                Some(at) => !is_setting(&words[..at], words[at], &words[at + 1..], value),
                None => is_secret_by_last_word(&words, value),
            }
        })
}

fn with_humps_apart(name: &str) -> String {
    let previous = [' '].into_iter().chain(name.chars());
    let apart = |(before, it): (char, char)| {
        (before.is_lowercase() && it.is_uppercase()).then_some('_').into_iter().chain([it])
    };
    previous.zip(name.chars()).flat_map(apart).collect()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

fn unnumbered(word: &str) -> &str {
    word.trim_end_matches(|it: char| it.is_ascii_digit())
}

/// Whether the words end in one that names a secret.
fn names_secret(words: &[&str]) -> bool {
    let ends_in = |list: &str, word: &str| list.split(' ').any(|ending| word.ends_with(ending));
    let Some((last, before)) = words.split_last() else { return false };
    match unnumbered(last).strip_suffix("KEY") {
        Some("") => before.last().is_some_and(|kind| ends_in(SECRET_KEYS, kind)),
        Some(kind) => ends_in(SECRET_KEYS, kind),
        None => ends_in(SECRETS, unnumbered(last)),
    }
}

/// A value that does not look like what the name announces stays secret.
fn is_setting(before: &[&str], secret: &str, after: &[&str], value: &str) -> bool {
    let is_header = ["Basic ", "Bearer "].iter().any(|scheme| value.starts_with(scheme));
    let is_wordy = || !(is_header || shape::has_random_part(value) || value.contains(['\n', '!', '#', '^']));
    match after.last() {
        Some(last) if is_among(PLACES, last) || is_among(SETTINGS, last) => match value.contains("://") {
            // In `SECRET_URL` it is the address itself that is secret.
            true => !(matches!((secret, after), ("SECRET", ["URL" | "URI"])) || urls::grants_access(value)),
            false if is_among(PLACES, last) => {
                shape::is_path(value)
                    || (is_wordy()
                        && (value.contains(['/', '\\', '.', ':']) || shape::is_ordinary_word(value)))
            }
            false => shape::is_path(value) || is_wordy(),
        },
        Some(&("PIN" | "CODE")) => false,
        // No token is this short, whereas a password may be.
        Some(last) if secret.ends_with("TOKEN") && !is_variant(last) && shape::is_amount(value) => true,
        _ if matches!(before.first(), Some(&("MAX" | "MIN"))) && shape::is_amount(value) => true,
        // Both are often given as the file that holds them.
        _ => (secret.contains("CREDENTIAL") || secret.ends_with("KEY")) && shape::is_path(value),
    }
}

fn is_variant(word: &str) -> bool {
    unnumbered(word).is_empty() || is_among(VARIANTS, word)
}

fn is_secret_by_last_word(words: &[&str], value: &str) -> bool {
    let Some(at) = words.iter().rposition(|word| !is_variant(word)) else { return false };
    let (last, before) = (unnumbered(words[at]), &words[..at]);
    if matches!((before.last(), last), (Some(&"WEBHOOK"), "URL" | "URI")) {
        return urls::grants_access(value);
    }
    if shape::is_path(value) {
        return false;
    }
    if !before.is_empty() && is_among(PASSWORDS, last) {
        return true;
    }
    let is_public = before.iter().any(|word| is_among(PUBLIC, word)) || shape::is_public_key(value);
    let identifies = last.starts_with("KEY")
        && (before.last().is_some_and(|it| is_among(IDENTIFYING, it)) || shape::is_identifier(value));
    // Not `user_id` or `ctrl-a`.
    let is_telling =
        value.len() >= 12 || (value.len() >= 6 && value.contains(|it: char| it.is_ascii_digit()));
    is_among(MAYBE_SECRETS, last)
        && is_telling
        && !(is_public || identifies || shape::is_ordinary_word(value))
        && (!value.contains("://") || urls::grants_access(value))
}
