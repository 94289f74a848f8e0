//! The way back to the terminal.

use super::Mode;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::library::Library;
use crate::state::Link;

impl Mode {
    /// Ends the session's process, so that a terminal can be the only one on its Claude session.
    pub async fn release(&self, session_id: &str) -> Result<()> {
        let Some(conversation) = self.known_conversation(session_id) else { return Ok(()) };
        conversation.retire().await;
        match conversation.session().filter(|session| session.peek(|turns| turns.exit().is_none())) {
            Some(_) => Err(Error::new(
                "CLAUDE_SESSION_BUSY",
                "Claude is still working in this session. Wait for it, or stop it.",
            )),
            None => Ok(()),
        }
    }
}

/// The link of a DSH session that a terminal could resume, by its id or by its conversation's key.
pub fn resumable_link(library: &Library, name: &str) -> Result<Link> {
    let mut imports = library.state.imports_of(name)?;
    imports.sort_by_key(|import| std::cmp::Reverse(import.copy));
    let imported =
        imports.into_iter().map(|import| import.session_id).filter(|id| library.home.log(id).is_some());
    let mut link = library.state.link_of_key(name)?;
    for session_id in imported.chain([name.into()]) {
        link = link.or(library.state.link_of_dsh(&session_id)?);
    }
    let message = "No Claude session belongs to it yet. Send a message in the Claude Code mode first.";
    link.filter(|link| link.has_history).ok_or_else(|| Error::new("NOT_LINKED", message))
}

/// One line for a POSIX shell, or on Windows for PowerShell.
pub fn resume_command(library: &Library, config: &Config, link: &Link) -> Result<String> {
    let gone = "Claude Code has deleted this conversation. Send `/handover claude` or `/handover dsh` in its DSH session.";
    let transcript =
        library.find_if_present(&link.key())?.ok_or_else(|| Error::new("CLAUDE_SESSION_GONE", gone))?;
    let in_dsh = library.home.log(&link.dsh_session_id).and_then(|log| log.header().ok()?.cwd);
    let folder = quoted(&in_dsh.or(transcript.cwd).unwrap_or_else(|| ".".into()));
    let resume = format!("{} --resume {}", quoted(config.claude_program()), quoted(&link.claude_session_id));
    let config_folder = library
        .environment
        .variables()
        .find(|(name, value)| name == "CLAUDE_CONFIG_DIR" && !value.is_empty());
    let config_folder = config_folder.map(|(_, value)| quoted(&value));
    Ok(if cfg!(windows) {
        let variable =
            config_folder.map(|value| format!("$env:CLAUDE_CONFIG_DIR = {value}; ")).unwrap_or_default();
        format!("Set-Location -LiteralPath {folder}; {variable}& {resume}")
    } else {
        format!(
            "cd {folder} && {}{resume}",
            config_folder.map(|value| format!("CLAUDE_CONFIG_DIR={value} ")).unwrap_or_default()
        )
    })
}

fn quoted(word: &str) -> String {
    match cfg!(windows) {
        true => format!("'{}'", word.replace('\'', "''")),
        // Only a NUL cannot be quoted, and no path has one.
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    }
}
