//! Why a turn failed, in words that say what to do next.

use crate::TESTED_VERSION;
use crate::frame::Message;

/// `detail` is Claude Code's own text. It is for the person, and must stay out of logs.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error(
        "Claude Code was not found as `{command}`. Install it, or set `claudeCodeExecutablePath` in the \
         profile, then send the message again."
    )]
    NotFound { command: String },
    #[error(
        "`{command}` is a batch shim, which cannot be started safely. Install Claude Code's native build, or \
         set `claudeCodeExecutablePath` to its claude.exe."
    )]
    BatchShim { command: String },
    #[error("The folder {folder} is gone. Restore it, or choose its new place under Import sessions.")]
    FolderGone { folder: String },
    #[error("Claude Code could not be started ({detail}). Check that `claude` runs in a terminal.")]
    CannotStart { detail: String },
    #[error(
        "This Claude Code is too old for Gangway ({detail}). Run `claude update`; {TESTED_VERSION} is tested. \
         `claudeBackend: cli` is a text-only fallback."
    )]
    TooOld { detail: String },
    #[error(
        "Claude Code is not signed in, or its key was refused. Run `claude auth login` in a terminal, then \
         send the message again. ({detail})"
    )]
    SignedOut { detail: String },
    #[error(
        "Claude's endpoint refused the request. Check the account's access, then send the message again. ({detail})"
    )]
    Forbidden { detail: String },
    #[error("Claude's plan limit is reached{}. Wait, or pick another model or agent.", reset(*resets_at))]
    PlanLimit { resets_at: Option<i64> },
    #[error("Claude is rate limited{}. Wait, then send the message again. ({detail})", reset(*resets_at))]
    RateLimited { resets_at: Option<i64>, detail: String },
    #[error("Claude is overloaded or unreachable. Send the message again in a moment. ({detail})")]
    Overloaded { detail: String },
    #[error("Claude refused the request over billing. Check the account's credit. ({detail})")]
    Billing { detail: String },
    #[error("Claude does not offer this model to the account. Choose another one. ({detail})")]
    ModelUnavailable { detail: String },
    #[error("Claude Code could not finish the turn. Send a message to continue. ({detail})")]
    Turn { detail: String },
    #[error(
        "Claude Code cannot resume this conversation ({detail}). It stays linked: restore the transcript and \
         send the message again. If Claude has deleted it, send `/handover claude` or `/handover dsh` to continue \
         from the history that DSH has."
    )]
    Resume { detail: String },
    #[error("Claude Code ended unexpectedly ({detail}). Send a message to resume the conversation.")]
    Exited { detail: String },
    #[error("Claude Code refused `{request}` ({detail}). Change the setting, then send the message again.")]
    Refused { request: String, detail: String },
    #[error("Claude Code sent nothing for {seconds} s and was stopped. Send a message to resume.")]
    Silent { seconds: u64 },
    #[error(
        "Another Claude Code has this conversation open (process {pids}), and neither would see the other's \
         turns. Exit that one, then send the message again."
    )]
    InUse { pids: String },
    #[error("Cannot set up the redaction filter {program}: {detail}. Check its permissions and free space.")]
    NoFilter { program: String, detail: String },
    #[error("`claudePlugins` needs the control protocol. Set `claudeBackend` to `auto`, or empty the list.")]
    PluginsNeedProtocol,
    #[error("`claudeBackend: cli` sends only text. Remove the image, or set `claudeBackend` to `auto`.")]
    ImagesNeedProtocol,
    #[error(
        "With `claudeBackend: cli` no import can continue with Claude Code. Use `auto`, or import with DSH's agent."
    )]
    ImportsNeedProtocol,
}

/// The refusal of an import that would continue with the text-only backend.
pub fn imports_need_protocol() -> gangway_agent::Failure {
    Failure::ImportsNeedProtocol.into()
}

impl From<Failure> for gangway_agent::Failure {
    fn from(failure: Failure) -> Self {
        Self { code: failure.code().into(), message: failure.to_string() }
    }
}

impl Failure {
    /// DSH replaces the wording of error codes that it knows, so these codes must differ from DSH's own.
    fn code(&self) -> &'static str {
        match self {
            Self::NotFound { .. } => "CLAUDE_NOT_FOUND",
            Self::BatchShim { .. } | Self::CannotStart { .. } => "CLAUDE_START_FAILED",
            Self::FolderGone { .. } => "CLAUDE_FOLDER_GONE",
            Self::TooOld { .. } => "CLAUDE_TOO_OLD",
            Self::SignedOut { .. } => "CLAUDE_SIGNED_OUT",
            Self::Forbidden { .. } => "CLAUDE_FORBIDDEN",
            Self::PlanLimit { .. } => "CLAUDE_PLAN_LIMIT",
            Self::RateLimited { .. } => "CLAUDE_RATE_LIMITED",
            Self::Overloaded { .. } => "CLAUDE_OVERLOADED",
            Self::Billing { .. } => "CLAUDE_BILLING",
            Self::ModelUnavailable { .. } => "CLAUDE_MODEL_UNAVAILABLE",
            Self::Turn { .. } => "CLAUDE_TURN_FAILED",
            Self::Resume { .. } => "CLAUDE_RESUME_FAILED",
            Self::Exited { .. } => "CLAUDE_EXITED",
            Self::Refused { .. } => "CLAUDE_SETTING_REFUSED",
            Self::Silent { .. } => "CLAUDE_TIMEOUT",
            Self::InUse { .. } => "CLAUDE_SESSION_BUSY",
            Self::NoFilter { .. } => "FILE_FAILED",
            Self::PluginsNeedProtocol => "CLAUDE_LOCAL_PLUGINS_REQUIRE_SDK",
            Self::ImagesNeedProtocol => "CLAUDE_IMAGES_REQUIRE_SDK",
            Self::ImportsNeedProtocol => "CLAUDE_SESSION_IMPORT_UNAVAILABLE",
        }
    }

    /// The process is gone, or no longer answers.
    pub fn ends_process(&self) -> bool {
        matches!(self, Self::Exited { .. } | Self::Silent { .. })
    }

    /// Whether other credentials may fix the failure.
    pub fn is_about_sign_in(&self) -> bool {
        matches!(
            self,
            Self::SignedOut { .. } | Self::Forbidden { .. } | Self::Billing { .. } | Self::PlanLimit { .. }
        )
    }

    /// Classifies an API error. `kind` is the `error` field of the assistant frame that reports it.
    pub fn of_api(kind: &str, frame: &Message, resets_at: Option<i64>) -> Self {
        let detail = frame.message.content.texts().collect();
        match (kind, frame.api_error.as_deref()) {
            ("authentication_failed", _) if frame.api_error_status == Some(403) => Self::Forbidden { detail },
            ("authentication_failed", _) => Self::SignedOut { detail },
            ("rate_limit", Some("usage_limit_reached")) => Self::PlanLimit { resets_at },
            ("rate_limit", _) => Self::RateLimited { resets_at, detail },
            ("server_error" | "overloaded", _) => Self::Overloaded { detail },
            ("billing_error", _) => Self::Billing { detail },
            ("model_not_found", _) => Self::ModelUnavailable { detail },
            _ => Self::Turn { detail },
        }
    }
}

fn reset(epoch_seconds: Option<i64>) -> String {
    let time = epoch_seconds.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    let local = time.map(|time| time.to_zoned(jiff::tz::TimeZone::system()));
    local.map(|time| format!(" until {}", time.strftime("%Y-%m-%d %H:%M %Z"))).unwrap_or_default()
}
