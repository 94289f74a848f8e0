//! The interface between Gangway and a live coding agent. Nothing here knows DSH or any one agent.
//!
//! A [`Driver`] represents an installed agent, and runs *threads*: the agent's own conversations. The *host* is the
//! code that runs a driver and shows the conversation to the person. A running thread takes [`Command`]s from the
//! host and sends [`Event`]s back through its [`Host`] handle, which also asks the person for approvals and
//! answers.
//!
//! ```text
//! host --Command--> Driver::run --Event--> host
//!                                  Output --> Steps --> one step at a time
//! ```
//!
//! A *turn* is the agent's work from a prompt to its final answer, and a *steer* is a prompt sent during a turn.
//! The agent has *taken* a prompt once the prompt is in its context. The agent produces [`Output`] at its own pace,
//! so [`Steps`] queues it and hands it to the host in *steps*, each typically one response with its tool calls.
//!
//! [`Process`] and [`Connection`] are shared by the drivers: a child process, and requests over JSON lines.
//!
//! # Example
//!
//! The host sends a prompt, and reads the agent's answer as one step:
//!
//! ```
//! use gangway_agent::{Output, StepEnd, StepPart, Steps};
//! use gangway_transcript::Block;
//!
//! let mut steps = Steps::default();
//! steps.send("prompt-1");
//! steps.show("prompt-1");
//! assert_eq!(steps.next(false), None, "the step waits for the agent");
//!
//! // What a driver reports through its `Host`.
//! let answer = Output::block(Block::Text("All tests pass.".into()));
//! steps.push(Output::PromptTaken("prompt-1".into()));
//! steps.push(answer.clone());
//! steps.push(Output::TurnEnd(None));
//!
//! assert_eq!(steps.next(false), Some(StepPart::Output(answer)));
//! assert_eq!(steps.next(false), Some(StepPart::End(StepEnd::TurnEnded(None))));
//! ```

mod approval;
mod command;
pub mod connection;
mod driver;
mod event;
mod host;
mod intake;
mod process;
mod report;
mod steps;

pub use approval::{Approval, Rule, SavedRules, Scope, Verdict};
pub use command::{Command, Commands, HostTool, Prompt, PromptContent, Settings, Submission};
pub use connection::Connection;
pub use driver::{
    AgentInfo, Check, DEFAULT_MODEL, Driver, Failure, Forking, IdleLimits, Listing, Mark, Model, Opening,
    Position, Restoration, Restored, Start, TerminalCommand,
};
pub use event::{CallResult, Delta, Event, Nested, Output, Retry};
pub use host::{Access, Host, PendingRequest, Policy, Request, Response, ToolOutput};
pub use intake::{ExportedThread, Intake};
pub use process::Process;
pub use report::{Limit, Problem, Report, SlashCommand, Spending, TaskEnd, TaskNews, Warning};
pub use steps::{FinishedCall, StepEnd, StepPart, Steps};
