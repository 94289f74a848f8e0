//! The driver for Codex. It runs the user's own `codex app-server`, one process for each thread, and speaks
//! JSON-RPC to it.
//!
//! The only export is [`KIND`], which makes a [`Driver`](gangway_agent::Driver) from a
//! [`Setup`](gangway_driver_kit::Setup). Inside the crate:
//!
//! - `launch` starts the process and opens a thread, and `thread` runs the thread's turns.
//! - `translate` turns Codex's notifications into agent-neutral [`Output`](gangway_agent::Output), without any I/O.
//! - `approvals` and `requests` put Codex's requests to the person.
//! - `hooks` checks the calls that Codex's sandbox does not stop, and redacts what tools return.
//!
//! # Example
//!
//! Start Codex to list its models:
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use gangway_agent::IdleLimits;
//! use gangway_driver_kit::Setup;
//!
//! # async fn example() -> Result<(), gangway_agent::Failure> {
//! let setup = Setup {
//!     command: "codex".into(),
//!     arguments: Vec::new(),
//!     variables: Vec::new(),
//!     public_variables: Vec::new(),
//!     idle_limits: IdleLimits { time: Duration::from_secs(600), count: 4 },
//!     executable: "/usr/local/bin/gangway".into(),
//!     folder: "/var/lib/gangway".into(),
//! };
//! let codex = (gangway_codex::KIND.driver)(setup);
//!
//! for model in codex.models().await? {
//!     println!("{}: {}", model.id, model.name);
//! }
//! # Ok(())
//! # }
//! ```

mod approvals;
mod cards;
mod driver;
mod hooks;
mod launch;
mod reports;
mod requests;
mod settings;
mod subagents;
mod thread;
mod translate;

pub use driver::KIND;

type Client = gangway_driver_kit::Client<gangway_driver_kit::JsonRpc>;
