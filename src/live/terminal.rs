//! The way back to the terminal.

use gangway_agent::{Driver, TerminalCommand};

use crate::error::{Error, Result};
use crate::library::Library;
use crate::state::ThreadLink;

/// The thread of a DSH session that a terminal could resume. `name` is the session's id, or a conversation's key.
pub fn resumable_thread(library: &Library, name: &str) -> Result<ThreadLink> {
    let mut imports = library.state.imports_of(name)?;
    imports.sort_by_key(|import| std::cmp::Reverse(import.copy));
    let imported =
        imports.into_iter().map(|import| import.session_id).filter(|id| library.home.log(id).is_some());
    let mut link = library.state.link_of_key(name)?;
    for session_id in imported.chain([name.strip_prefix("dsh:").unwrap_or(name).into()]) {
        link = link.or(library.state.latest_link_of_session(&session_id)?);
    }
    if let Some(session_id) = link.is_none().then(|| library.sessions_by_thread().remove(name)).flatten() {
        link = library.state.latest_link_of_session(&session_id)?;
    }
    let message = "No agent's session belongs to it yet. Send a message in that agent's mode first.";
    link.filter(|link| link.is_stored).ok_or_else(|| Error::new("NOT_LINKED", message))
}

/// One line for a POSIX shell, or on Windows for PowerShell.
pub fn resume_command(library: &Library, driver: &dyn Driver, link: &ThreadLink) -> Result<String> {
    let agent = driver.info();
    let unknown = || {
        agent.failure(
            "NO_TERMINAL",
            format!("Gangway does not know how {} resumes a session in a terminal.", agent.name),
        )
    };
    let TerminalCommand { variables, program, arguments } =
        driver.terminal_command(&link.thread_id).ok_or_else(unknown)?;
    let gone = format!(
        "{} has deleted this conversation. Send `/handover {}` or `/handover dsh` in its DSH session.",
        agent.name, agent.source
    );
    let stored = library.find_if_present(&link.key())?.ok_or_else(|| agent.failure("SESSION_GONE", gone))?;
    let in_dsh = library.home.log(&link.session_id).and_then(|log| log.header().ok()?.cwd);
    let folder = quoted(&in_dsh.or(stored.cwd).unwrap_or_else(|| ".".into()));
    let resume = [program].iter().chain(&arguments).map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    let variables = variables.iter().map(|(name, value)| match cfg!(windows) {
        true => format!("$env:{name} = {}; ", quoted(value)),
        false => format!("{name}={} ", quoted(value)),
    });
    let variables: String = variables.collect();
    Ok(match cfg!(windows) {
        true => format!("Set-Location -LiteralPath {folder}; {variables}& {resume}"),
        false => format!("cd {folder} && {variables}{resume}"),
    })
}

fn quoted(word: &str) -> String {
    match cfg!(windows) {
        true => format!("'{}'", word.replace('\'', "''")),
        // Only a NUL cannot be quoted, and no path has one.
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    }
}
