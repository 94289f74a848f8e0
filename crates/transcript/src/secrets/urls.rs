//! The secrets inside URLs and connection strings.

use percent_encoding::percent_decode_str;

use super::{names, shape};

/// Passwords that examples and local databases use.
const STOCK_PASSWORDS: [&str; 9] =
    ["password", "pass", "secret", "admin", "root", "test", "example", "guest", "postgres"];

pub struct UrlSecret<'a> {
    pub written: &'a str,
    pub decoded: String,
    /// The password would match ordinary text, as in `postgres://postgres:postgres@db`, so it is redacted
    /// only inside a URL.
    pub is_common: bool,
}

pub fn secrets_in(value: &str) -> impl Iterator<Item = UrlSecret<'_>> {
    // A login follows a scheme, except in the addresses of Go's MySQL driver, which have none.
    let first = usize::from(!value.contains("@tcp("));
    let logins = value.split("://").skip(first).filter_map(login).flat_map(move |(user, password)| {
        // A token may take the user's place, as in `https://TOKEN@github.com`.
        let token = Some(user).filter(|user| user.len() >= 16 && shape::has_random_part(user));
        let is_common = !names::can_be_secret(&decoded(password))
            || STOCK_PASSWORDS.contains(&password)
            || (shape::is_short_and_plain(password) && value.matches(password).count() > 1);
        token.map(|token| (token, false)).into_iter().chain([(password, is_common)])
    });
    let parameters = parameters(value).filter(|(name, value)| names::is_secret(name, &decoded(value)));
    let found = logins.chain(parameters.map(|(_, value)| (value, false)));
    let found = found.filter(|(written, _)| !written.is_empty() && !is_template(written));
    found.map(|(written, is_common)| UrlSecret { written, decoded: decoded(written), is_common })
}

fn decoded(written: &str) -> String {
    percent_decode_str(written).decode_utf8().unwrap_or(written.into()).into_owned()
}

/// Whether knowing the address is enough to use it, as with a webhook or a signed link.
pub fn grants_access(url: &str) -> bool {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (place, query) = rest.split_once(['?', '#']).unwrap_or((rest, ""));
    let (host, path) = place.split_once('/').unwrap_or((place, ""));
    // An OAuth endpoint's path holds a tenant id, which looks random but is no secret.
    let is_oauth = ["token", "authorize"].iter().any(|last| path.trim_end_matches('/').ends_with(last));
    let is_hook = (host.starts_with("hooks.") || path.contains("hooks/")) && path.contains('/');
    is_hook || shape::has_random_part(query) || (!is_oauth && shape::has_random_part(path))
}

/// The user and the password in what follows a scheme. People leave a password's `@` and `/` unencoded.
fn login(rest: &str) -> Option<(&str, &str)> {
    let rest = rest.split(char::is_whitespace).next()?;
    let authority = rest.split('/').next()?;
    if let Some((login, _)) = authority.rsplit_once('@') {
        return Some(login.split_once(':').unwrap_or((login, "")));
    }
    let (user, after) = authority.rsplit_once(':')?;
    let is_port = after.split(['?', ',']).next()?.parse::<u16>().is_ok() || user.starts_with('[');
    let (password, _) = rest.get(user.len() + 1..)?.split_once('@')?;
    (!is_port && !after.is_empty()).then_some((user, password))
}

/// The parameters of a URL's query, and the fields of a connection string such as `Server=db;Password=…`.
fn parameters(value: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_url = value.contains("://");
    let has_any = is_url || (value.contains(';') && value.matches('=').count() > 1);
    let separates = move |it: char| it == ';' || (is_url && (it.is_whitespace() || "?&".contains(it)));
    let pairs = value.split(separates).filter(move |_| has_any).filter_map(|it| it.split_once('='));
    let is_name = |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-.".contains(&it));
    pairs
        .map(|(name, value)| (name.trim(), value.trim()))
        .filter(move |(name, _)| is_name(name))
        // ODBC calls the password `PWD`.
        .map(|(name, value)| (if name.eq_ignore_ascii_case("pwd") { "password" } else { name }, value))
}

/// Whether the text only names a secret that is filled in later, as `$TOKEN` does in an exported shell function.
fn is_template(text: &str) -> bool {
    let text = text.trim_matches(['"', '\'']);
    let is_variable =
        |name: &str| name.bytes().all(|it| it.is_ascii_uppercase() || it == b'_') || name.len() == 1;
    text.strip_prefix('$').is_some_and(is_variable)
        || [("${", '}'), ("$(", ')'), ("{", '}'), ("<", '>')]
            .iter()
            .any(|(opening, closing)| text.starts_with(opening) && text.ends_with(*closing))
}
