//! A live coding agent, in terms that fit all of them. Nothing here knows DSH or any one agent.
//!
//! A [`Driver`] stands for an installed agent, and runs *threads*: the agent's own conversations. A running
//! thread takes [`Command`]s, and reports through its [`Host`], which also puts its requests to the person.
//!
//! ```text
//! host --Command--> Driver::run --Event--> host
//!                                  Output --> Steps --> one step at a time
//! ```
//!
//! [`Steps`] cuts a thread's [`Output`] into steps. [`Process`] and [`Connection`] are the plumbing that
//! drivers share.

mod approval;
mod command;
pub mod connection;
mod driver;
mod event;
mod host;
mod process;
mod report;
mod steps;

pub use approval::{Approval, Rule, SavedRules, Scope, Verdict};
pub use command::{Command, Commands, HostTool, Prompt, PromptContent, Settings, Submission};
pub use connection::Connection;
pub use driver::{
    AgentInfo, Check, DEFAULT_MODEL, Driver, ExportedThread, Failure, Forking, IdleLimits, Listing, Mark,
    Model, Opening, Position, Restoration, Restored, Start, TerminalCommand,
};
pub use event::{CallResult, Delta, Event, Nested, Output, Retry};
pub use host::{Access, Host, PendingRequest, Policy, Request, Response, ToolOutput};
pub use process::Process;
pub use report::{Limit, Problem, Report, SlashCommand, Spending, TaskEnd, TaskNews, Warning};
pub use steps::{FinishedCall, StepEnd, StepPart, Steps};
