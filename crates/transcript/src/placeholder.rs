//! The placeholder that replaces a secret's value in a text.

const OPENING: &str = "[REDACTED_ENV:";

pub fn placeholder(variable: &str) -> String {
    format!("{OPENING}{variable}]")
}

/// The variable named by each placeholder in a text, in order. Prose about placeholders, with `<NAME>` or `…`
/// for the name, does not count.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |name: &&str| {
        name.contains(char::is_alphanumeric) && !name.contains(|c: char| c.is_control() || "[<{".contains(c))
    };
    text.split(OPENING).skip(1).filter_map(|rest| Some(rest.split_once(']')?.0)).filter(is_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_variables_of_whole_placeholders_only() {
        let text = format!(
            "密{}{} [REDACTED_ENV:<NAME>] [REDACTED_ENV:…] [REDACTED_ENV:] [REDACTED_ENV:CUT\n] [REDACTED_ENV:{}",
            placeholder("A_TOKEN"),
            placeholder("npm_config_//host/:_authToken"),
            placeholder("A_TOKEN"),
        );
        let found: Vec<_> = placeholders(&text).collect();
        assert_eq!(found, ["A_TOKEN", "npm_config_//host/:_authToken", "A_TOKEN"]);
    }
}
