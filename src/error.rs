//! The one error that reaches people and programs.

use std::fmt::Display;
use std::path::Path;

use gangway_agent::Failure;
use gangway_stores::StoreError;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// DSH has closed its connection to the engine, as it does whenever it stops.
pub const DSH_GONE: &str = "DSH_GONE";

/// `code` is stable. `message` names the cause and the next step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS, thiserror::Error)]
#[error("{message}")]
#[ts(rename = "CodedError")]
pub struct Error {
    pub code: String,
    pub message: String,
}

impl Error {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    /// For `map_err` on a file operation.
    pub fn file<Cause: Display>(verb: &str, path: &Path) -> impl FnOnce(Cause) -> Self {
        move |cause| {
            let path = path.display();
            Self::new(
                "FILE_FAILED",
                format!("Cannot {verb} {path}: {cause}. Check its permissions and free space."),
            )
        }
    }

    /// A fault in Gangway itself.
    pub fn internal(cause: impl Display) -> Self {
        Self::new("INTERNAL", format!("Gangway failed ({cause}). Try again, and report it if it repeats."))
    }

    /// Logs what follows from a failure that nobody waits for. The message is left out, since it may quote a conversation.
    pub fn log(&self, consequence: impl Display) {
        // Stopping DSH cuts all background work short, and its next start takes that work up again.
        if self.code != DSH_GONE {
            tracing::warn!("{consequence}: {}", self.code);
        }
    }
}

impl From<Failure> for Error {
    fn from(Failure { code, message }: Failure) -> Self {
        Self { code, message }
    }
}

impl From<Error> for Failure {
    fn from(Error { code, message }: Error) -> Self {
        Self { code, message }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        let code = if matches!(error, StoreError::Cancelled) { "CANCELLED" } else { "SOURCE_UNREADABLE" };
        Self::new(code, error.to_string())
    }
}
