//! Why a call is not run, in words for the model.

use std::fmt;

use gangway_agent::{Scope, Verdict};

/// Explains the placeholders of redaction to a model.
pub const ABOUT_PLACEHOLDERS: &str = "[REDACTED_ENV:<NAME>] stands for the value of the environment variable NAME, \
     which is hidden from you. The file or output has the real value. Never write the placeholder anywhere: edit \
     around it, or have the shell expand the variable.";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Denial {
    /// With the person's own words, if they gave any.
    NotApproved(Option<String>),
    /// The call would write the placeholder of this variable.
    Placeholder(String),
}

impl Denial {
    /// The scope of an approval, or the denial for any other verdict.
    pub fn unless_approved(verdict: Verdict) -> Result<Scope, Self> {
        match verdict {
            Verdict::Approved(scope) => Ok(scope),
            Verdict::Rejected(words) => Err(Self::NotApproved(words)),
            Verdict::Dismissed => Err(Self::NotApproved(None)),
        }
    }

    /// The reason to pass on to the model. `None` for a plain rejection, which the agent's own wording already covers.
    pub fn explanation(&self) -> Option<String> {
        (*self != Self::NotApproved(None)).then(|| self.to_string())
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const NOT_APPROVED: &str = "The user did not approve this call, so it was not run.";
        match self {
            Self::NotApproved(None) => write!(out, "{NOT_APPROVED}"),
            Self::NotApproved(Some(words)) => write!(out, "{NOT_APPROVED} They said: {words}"),
            Self::Placeholder(variable) => write!(
                out,
                "This call was not run, because it holds the placeholder for {variable}. {ABOUT_PLACEHOLDERS}"
            ),
        }
    }
}
