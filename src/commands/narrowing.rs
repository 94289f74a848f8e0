//! The flags that select conversations.

use std::path::PathBuf;

use super::times;
use crate::error::Result;
use crate::library::{Filter, Status};
use crate::paths;

/// The flags of `list` and `search`.
#[derive(clap::Args)]
pub struct ListFlags {
    /// Only this agent's conversations: claude, codex, gemini, opencode, pi or dsh
    #[arg(long)]
    source: Option<String>,
    /// Only conversations in this very folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    #[command(flatten)]
    pub narrowing: Narrowing,
    /// Also subagent, archived, empty, headless and copied conversations, and the other keys of a listed one
    #[arg(long)]
    hidden: bool,
}

/// The flags that `import` shares with `list` and `search`.
#[derive(clap::Args)]
pub struct Narrowing {
    /// Only conversations in this folder or below it
    #[arg(long = "in", value_name = "DIR")]
    within: Option<PathBuf>,
    /// Only those whose last message is this recent: 7d, 3h, yesterday, 2026-12-01
    #[arg(long, value_name = "WHEN", value_parser = times::since)]
    since: Option<i64>,
    /// Only those whose last message is no later than this; a day counts whole
    #[arg(long, value_name = "WHEN", value_parser = times::until)]
    until: Option<i64>,
    /// Only those with this status; may be a list, with commas
    #[arg(long, value_delimiter = ',')]
    status: Vec<Status>,
    /// Only the newest N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
}

impl ListFlags {
    pub fn filter(&self) -> Result<Filter> {
        let (sources, cwd) =
            (self.source.iter().cloned().collect(), self.cwd.clone().map(paths::absolute).transpose()?);
        Ok(Filter { sources, cwd, with_hidden: self.hidden, ..self.narrowing.filter()? })
    }

    pub fn is_narrowed(&self) -> bool {
        self.cwd.is_some() || self.narrowing.is_used()
    }
}

impl Narrowing {
    pub fn filter(&self) -> Result<Filter> {
        let within = self.within.clone().map(paths::absolute).transpose()?;
        Ok(Filter {
            within,
            since: self.since,
            until: self.until,
            statuses: self.status.clone(),
            ..Filter::default()
        })
    }

    pub fn limit(&self) -> usize {
        self.limit.map_or(usize::MAX, |limit| limit as usize)
    }

    pub fn is_used(&self) -> bool {
        self.within.is_some() || self.since.or(self.until).is_some() || !self.status.is_empty()
    }
}
