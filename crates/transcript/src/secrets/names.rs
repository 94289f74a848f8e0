//! Decides which variables are secret: by name first, and by the value's shape where the name is ambiguous.

use super::{shape, urls};

const MIN_CHARS: usize = 4;
const SWITCHES: &str = "TRUE FALSE NONE NULL UNDEFINED ENABLED DISABLED";

/// Words that mark a secret anywhere in a name, even at the end of a longer word, as in `PGPASSWORD`.
const SECRETS: &str = "SECRET TOKEN PASSWORD PASSWD PASSPHRASE CREDENTIALS CREDENTIAL SSHPASS DBPASS PGPASS";
/// Words that mark a secret when `KEY` follows, with or without a separator.
const SECRET_KEYS: &str = "API ACCESS PRIVATE SECRET MASTER ENCRYPTION";
/// Words that mark a secret as the last word of several. Alone, `PWD` is the working folder.
const PASSWORDS: &str = "PASS PWD PW PAT";
/// Ambiguous words. As the last word they mark a secret only if the value is neither an ordinary word nor a path.
const MAYBE_SECRETS: &str = "KEY KEYS APIKEYS SECRETS TOKENS PASSWORDS CREDS AUTH AUTHORIZATION BEARER JWT COOKIE \
                             SALT PEPPER MNEMONIC WEBHOOK PASS PAT";
const PUBLIC: &str = "PUBLIC PUB PUBKEY PUBLISHABLE";
/// Words before `KEY` that make the value an identifier, not a secret.
const IDENTIFYING: &str =
    "CACHE CONFIG SORT PARTITION FOREIGN ROUTING OBJECT IDEMPOTENCY PROJECT ISSUE SITE GPG KMS";
/// Suffixes that tell one secret from another of its kind, as in `DB_PASS_PROD`.
const VARIANTS: &str = "PROD PRODUCTION STAGING DEV TEST LOCAL LIVE OLD NEW BASE64 B64 HEX";

/// Last words that make a variable the location of a secret, as in `TOKEN_FILE`.
const PLACES: &str = "URL URI ENDPOINT FILE FILENAME PATH DIR DIRECTORY FOLDER LOCATION SOCK SOCKET HOST DOMAIN \
                      BACKEND STORE STORAGE SOURCE";
/// Last words that make a variable some other setting about a secret, as in `TOKEN_TTL`.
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
    // Try the name both whole and split at capitals: `passWord` is one word, and `authToken` is two.
    shape::is_private_key(value)
        || [name.to_owned(), split_camel_case(name)].iter().any(|name| {
            let name = name.to_ascii_uppercase();
            let words: Vec<_> =
                name.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
            match (0..words.len()).rfind(|at| names_secret(&words[..=*at])) {
                Some(at) => !is_setting(&words[..at], words[at], &words[at + 1..], value),
                None => is_secret_by_last_word(&words, value),
            }
        })
}

fn split_camel_case(name: &str) -> String {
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

/// Whether the variable is only a setting about a secret, such as `TOKEN_TTL`. A value that does not look
/// like such a setting stays secret.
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
        // A value such as `3600` is too short for a token, though it could be a password.
        Some(last) if secret.ends_with("TOKEN") && !is_variant(last) && shape::is_amount(value) => true,
        _ if matches!(before.first(), Some(&("MAX" | "MIN"))) && shape::is_amount(value) => true,
        // Credentials and keys are often given as the path of the file that holds them.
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
    // Rules out short values such as `user_id` and `ctrl-a`.
    let is_long_enough =
        value.len() >= 12 || (value.len() >= 6 && value.contains(|it: char| it.is_ascii_digit()));
    is_among(MAYBE_SECRETS, last)
        && is_long_enough
        && !(is_public || identifies || shape::is_ordinary_word(value))
        && (!value.contains("://") || urls::grants_access(value))
}
