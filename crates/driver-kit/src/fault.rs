//! Why a turn failed, in words that say what to do next.

use gangway_agent::{Access, Failure, Policy};

use crate::Program;

/// What went wrong with an agent. The texts may quote the agent, so they are for the person and must stay out of logs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    NotFound,
    FolderGone(String),
    CannotStart(String),
    TooOld(semver::Version),
    SignedOut(String),
    Forbidden(String),
    PlanLimit(String),
    RateLimited(String),
    Overloaded(String),
    Billing(String),
    ModelUnavailable(String),
    Turn(String),
    Resume(String),
    Exited(String),
    /// The agent left a request unanswered.
    Silent,
    Refused(String),
    Busy,
    /// The agent cannot be held to this policy, for the reason given.
    Unguarded(Policy, String),
    /// The agent lacks an ability that the prompt needs, such as "read images".
    Cannot(&'static str),
}

impl Fault {
    /// The fault for a failed request to a model, by its HTTP status if it had one.
    pub fn of_status(status: Option<u64>, detail: String) -> Self {
        match status {
            Some(401) => Self::SignedOut(detail),
            Some(402) => Self::Billing(detail),
            Some(403) => Self::Forbidden(detail),
            Some(404) => Self::ModelUnavailable(detail),
            Some(429) => Self::RateLimited(detail),
            Some(500..600) => Self::Overloaded(detail),
            _ => Self::Turn(detail),
        }
    }

    /// The process is gone, or no longer answers.
    pub fn ends_process(&self) -> bool {
        matches!(self, Self::Exited(_) | Self::Silent)
    }

    /// Whether other credentials may fix the fault. An agent may read its credentials only as it starts.
    pub fn is_about_sign_in(&self) -> bool {
        matches!(self, Self::SignedOut(_) | Self::Forbidden(_) | Self::Billing(_) | Self::PlanLimit(_))
    }
}

impl Program {
    /// As [`Self::failure`], for an export, where "send the message again" would be the wrong advice.
    pub fn export_failure(&self, fault: Fault) -> Failure {
        let detail = match fault {
            Fault::Refused(detail) | Fault::Exited(detail) => detail,
            Fault::Silent => "it gave no answer".into(),
            other => return self.failure(other),
        };
        let (name, command) = (self.info.name, &self.setup.command);
        let advice = format!("Check that `{command}` runs in that folder, and export again.");
        self.info.failure("EXPORT_FAILED", format!("{name} did not take the export ({detail}). {advice}"))
    }

    pub fn failure(&self, fault: Fault) -> Failure {
        let (name, source, command) = (self.info.name, self.info.source, &self.setup.command);
        let (install, sign_in) = (self.vendor.install, self.vendor.sign_in);
        let (code, message) = match fault {
            Fault::NotFound => ("NOT_FOUND", format!("{name} was not found as `{command}`. {install}")),
            Fault::FolderGone(folder) => (
                "FOLDER_GONE",
                format!(
                    "The folder {folder} is gone. Restore it, or choose its new place under Import sessions."
                ),
            ),
            Fault::CannotStart(detail) => (
                "START_FAILED",
                format!("{name} could not be started ({detail}). Check that `{command}` runs in a terminal."),
            ),
            Fault::TooOld(version) => (
                "TOO_OLD",
                format!(
                    "{name} {version} is older than the tested {}. {install}",
                    self.vendor.tested.unwrap_or_default()
                ),
            ),
            Fault::SignedOut(detail) => (
                "SIGNED_OUT",
                format!("{name} is not signed in, or its key was refused ({detail}). {sign_in}"),
            ),
            Fault::Forbidden(detail) => (
                "FORBIDDEN",
                format!("{name}'s provider refused the request. Check the account's access. ({detail})"),
            ),
            Fault::PlanLimit(detail) => (
                "PLAN_LIMIT",
                format!("{name}'s plan limit is reached. Wait, or pick another model or agent. ({detail})"),
            ),
            Fault::RateLimited(detail) => (
                "RATE_LIMITED",
                format!("{name} is rate limited. Wait, then send the message again. ({detail})"),
            ),
            Fault::Overloaded(detail) => (
                "OVERLOADED",
                format!(
                    "{name}'s provider is overloaded or unreachable. Send the message again in a moment. ({detail})"
                ),
            ),
            Fault::Billing(detail) => (
                "BILLING",
                format!(
                    "{name}'s provider refused the request over billing. Check the account's credit. ({detail})"
                ),
            ),
            Fault::ModelUnavailable(detail) => {
                ("MODEL_UNAVAILABLE", format!("{name} cannot use this model. Choose another one. ({detail})"))
            }
            Fault::Turn(detail) => (
                "TURN_FAILED",
                format!("{name} could not finish the turn. Send a message to continue. ({detail})"),
            ),
            Fault::Resume(detail) => (
                "RESUME_FAILED",
                format!(
                    "{name} cannot resume this conversation ({detail}). Restore it and send the message again, or \
                     send `/handover {source}` or `/handover dsh` to continue from the history that DSH has."
                ),
            ),
            Fault::Exited(detail) => (
                "EXITED",
                format!("{name} ended unexpectedly ({detail}). Send a message to resume the conversation."),
            ),
            Fault::Silent => {
                ("TIMEOUT", format!("{name} did not answer and was stopped. Send the message again."))
            }
            Fault::Refused(detail) => {
                ("REQUEST_REFUSED", format!("{name} refused the request ({detail}). Send the message again."))
            }
            Fault::Busy => (
                "SESSION_BUSY",
                format!(
                    "Another {name} has this conversation open, and neither would see the other's turns. Exit that \
                     one, then send the message again."
                ),
            ),
            Fault::Unguarded(policy, reason) => {
                let level = match policy.access {
                    _ if policy.plan => "plan mode",
                    Access::ReadOnly => "Read only",
                    Access::Workspace => "Workspace write",
                    Access::Full => "Full access",
                };
                let advice = "Mend that or choose another level, then send the message again.";
                ("UNGUARDED", format!("{name} cannot be held to {level}: {reason}. {advice}"))
            }
            Fault::Cannot(what) => (
                "UNSUPPORTED",
                format!("{name} cannot {what} here. Send another message, or pick another agent."),
            ),
        };
        self.info.failure(code, message)
    }
}
