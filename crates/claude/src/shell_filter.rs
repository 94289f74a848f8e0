//! Gangway as Claude Code's shell prefix: it runs a command and redacts the output before Claude sees it.
//!
//! Claude takes one program as its prefix, so the filter is a link to this executable under a name of its own.
//! It asks the engine for the secret values on a socket beside that link, so they are in no argument or file.
//! When that socket closes, Claude has ended, and the filter ends its command.

#[cfg(unix)]
mod endpoint;
#[cfg(unix)]
mod pump;
#[cfg(unix)]
mod run;

#[cfg(unix)]
pub(crate) use endpoint::{Endpoint, remove_abandoned};
#[cfg(unix)]
pub use run::run_if_called;

pub(crate) const PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// The user's own value of [`PREFIX`].
pub(crate) const OWN_PREFIX: &str = "GANGWAY_OWN_SHELL_PREFIX";

#[cfg(not(unix))]
pub use absent::*;

/// Stubs for Windows, which has no filter. The manual lists the output that is then not redacted.
#[cfg(not(unix))]
mod absent {
    use std::path::Path;

    pub enum Endpoint {}

    impl Endpoint {
        pub fn new<Secrets>(_: &Path, _: Secrets) -> Option<Self> {
            None
        }

        pub fn is_intact(&self) -> bool {
            match *self {}
        }

        pub fn restore(&self) -> std::io::Result<()> {
            match *self {}
        }

        pub fn program(&self) -> &Path {
            match *self {}
        }
    }

    pub fn remove_abandoned() {}

    pub fn run_if_called() -> Option<std::process::ExitCode> {
        None
    }
}
