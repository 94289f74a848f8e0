//! Shell commands that plainly change nothing, so that planning does not ask before every `ls`.
//!
//! A command that passes here is still subject to its agent's own rules.

/// Programs that neither write a file nor run another program, whatever their options.
const READERS: &str = "basename cat cd cmp cut df diff dirname du echo grep head ls nl pwd realpath stat tail tr \
                       true wc which";
const GIT_READERS: &str = "blame diff log ls-files rev-parse show status";
const FIND_ACTIONS: [&str; 5] = ["-exec", "-ok", "-delete", "-fprint", "-fls"];
/// Redirections that write no file.
const DISCARDS: [&str; 2] = [" 2>/dev/null", " 2>&1"];

pub fn is_read_only(line: &str) -> bool {
    let line =
        DISCARDS.iter().fold(format!("{line} "), |line, discard| line.replace(&format!("{discard} "), " "));
    simple_commands(&line).is_some_and(|commands| commands.iter().all(|command| only_reads(command)))
}

/// Splits at `|`, `;` and `&&`. `None` if the line has any other syntax that could run or write something.
fn simple_commands(line: &str) -> Option<Vec<String>> {
    let (mut commands, mut quote, mut characters) = (vec![String::new()], None, line.chars().peekable());
    while let Some(character) = characters.next() {
        let command = commands.last_mut()?;
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('\''), _) => {}
            (_, '$' | '`') => return None,
            (_, '\\') => {
                command.extend([character, characters.next()?]);
                continue;
            }
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(character),
            (None, '&') if characters.next_if_eq(&'&').is_none() => return None,
            (None, '&' | '|' | ';' | '\n') => {
                commands.push(String::new());
                continue;
            }
            (None, '<' | '>' | '(' | ')' | '{' | '}' | '#' | '!') => return None,
            (None, _) => {}
        }
        command.push(character);
    }
    Some(commands)
}

fn only_reads(command: &str) -> bool {
    let Some(words) = shlex::split(command) else { return false };
    let is_among = |names: &str, word: &str| names.split_whitespace().any(|name| name == word);
    let lacks = |options: &[&str]| !words.iter().any(|word| options.iter().any(|it| word.starts_with(it)));
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => true,
        ["find", ..] => lacks(&FIND_ACTIONS),
        ["rg", ..] => lacks(&["--pre", "--hostname-bin"]),
        // Git also accepts any unambiguous prefix of `--output`.
        ["git", subcommand, ..] => is_among(GIT_READERS, subcommand) && lacks(&["--ou"]),
        [program, ..] => is_among(READERS, program),
    }
}

#[cfg(test)]
mod tests {
    use super::is_read_only;

    #[test]
    fn a_command_passes_only_if_every_part_reads() {
        for line in [
            "ls -la src/*.rs",
            "git log --oneline | head -5 && git status",
            r#"grep -rn "a\"; rm b" . 2>/dev/null || true"#,
            "find . -name '*.js' 2>&1 | wc -l; echo '$HOME > x'",
        ] {
            assert!(is_read_only(line), "{line}");
        }
        for line in [
            "rm keep.txt",
            "ls; rm a",
            "ls\nrm a",
            "ls & rm a",
            "ls > a",
            "ls 2>/dev/null.txt",
            "cat <(rm a)",
            "echo \"$(rm a)\"",
            "echo `rm a`",
            r"echo \'; rm a; echo \'",
            "echo # '\nrm a\n'",
            "find . '-delete'",
            "find . -{delete,print}",
            "git diff --output=a",
            "git -c core.pager=rm log",
            "rg --pre rm a",
            "PATH=. ls",
            "ls 'unclosed",
        ] {
            assert!(!is_read_only(line), "{line}");
        }
    }
}
