//! The way to an agent's own terminal: which thread to resume there, and with which command.

use gangway_agent::{Driver, TerminalCommand};
use gangway_stores::Conversation;

use crate::error::{Error, Result};
use crate::library::Library;
use crate::state::ThreadLink;

pub struct Resumption {
    pub folder: String,
    pub command: TerminalCommand,
}

/// The thread of a DSH session that a terminal could resume. `name` is the session's id, or a conversation's key.
pub fn linked_thread(library: &Library, name: &str) -> Result<Option<ThreadLink>> {
    let mut imports = library.state.imports_of(name)?;
    imports.sort_by_key(|import| (import.is_undone, std::cmp::Reverse(import.copy)));
    let imported =
        imports.into_iter().map(|import| import.session_id).filter(|id| library.home.log(id).is_some());
    let mut link = library.state.link_of_key(name)?;
    for session_id in imported.chain([name.strip_prefix("dsh:").unwrap_or(name).into()]) {
        link = link.or(library.state.latest_link_of_session(&session_id)?);
    }
    if link.is_none()
        && let Some(session_id) = library.sessions_by_thread().remove(name)
    {
        link = library.state.latest_link_of_session(&session_id)?;
    }
    Ok(link.filter(|link| link.is_stored))
}

pub fn not_linked() -> Error {
    let message = "No agent's session belongs to it yet. Send a message in that agent's mode first, or use `gangway export`.";
    Error::new("NOT_LINKED", message)
}

/// Whether the agent still stores the thread, and the thread has every turn that other agents took in its session.
pub fn is_current(library: &Library, link: &ThreadLink) -> Result<bool> {
    let has_all_turns =
        || library.home.log(&link.session_id).is_some_and(|log| link.has_other_agents_turns(&log.outline()));
    Ok(link.is_stored && library.thread(link)?.is_some() && has_all_turns())
}

impl Resumption {
    pub fn new(driver: &dyn Driver, thread_id: &str, folder: Option<String>) -> Result<Self> {
        let agent = driver.info();
        let unknown = format!("Gangway does not know how {} resumes a session in a terminal.", agent.name);
        let command =
            driver.terminal_command(thread_id).ok_or_else(|| agent.failure("NO_TERMINAL", unknown))?;
        Ok(Self { folder: folder.unwrap_or_else(|| ".".into()), command })
    }

    /// Resumes a linked thread in the folder of its DSH session.
    pub fn of_link(library: &Library, driver: &dyn Driver, link: &ThreadLink) -> Result<Self> {
        let (agent, resumption) = (driver.info(), Self::new(driver, &link.thread_id, None)?);
        let gone = format!(
            "{} has deleted this conversation. Send `/handover {}` or `/handover dsh` in its DSH session.",
            agent.name, agent.source
        );
        let Conversation { cwd, .. } =
            library.thread(link)?.ok_or_else(|| agent.failure("SESSION_GONE", gone))?;
        let in_dsh = library.home.log(&link.session_id).and_then(|log| log.header().ok()?.cwd);
        Ok(Self { folder: in_dsh.or(cwd).unwrap_or(resumption.folder), ..resumption })
    }

    /// One line for a POSIX shell, or on Windows for PowerShell.
    pub fn line(&self) -> String {
        let (folder, TerminalCommand { variables, program, arguments }) =
            (quoted(&self.folder), &self.command);
        let resume =
            [program].into_iter().chain(arguments).map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        let variables = variables.iter().map(|(name, value)| match cfg!(windows) {
            true => format!("$env:{name} = {}; ", quoted(value)),
            false => format!("{name}={} ", quoted(value)),
        });
        let variables: String = variables.collect();
        match cfg!(windows) {
            true => format!("Set-Location -LiteralPath {folder}; {variables}& {resume}"),
            false => format!("cd {folder} && {variables}{resume}"),
        }
    }
}

fn quoted(word: &str) -> String {
    match cfg!(windows) {
        true => format!("'{}'", word.replace('\'', "''")),
        // Only a NUL cannot be quoted, and no path has one.
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    }
}
