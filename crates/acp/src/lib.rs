//! The driver for agents that speak the Agent Client Protocol (ACP). It runs one process for each thread.
//!
//! [`GEMINI`] and [`OPENCODE`] make a [`Driver`](gangway_agent::Driver) for Gemini CLI and OpenCode.
//! [`configured()`] makes one for any other ACP agent, given the [`Modes`] that map Gangway's permission levels to
//! that agent's own modes.
//!
//! Inside the crate, `launch` opens a session, `thread` runs its turns, and `updates` turns the session's updates
//! into agent-neutral [`Output`](gangway_agent::Output). The protocol leaves much to each agent, such as how calls
//! are described and permissions enforced. The private `Flavor` trait holds those differences.
//!
//! # Example
//!
//! Make the driver for an agent in the person's configuration. No process starts until the driver is used:
//!
//! ```
//! use std::time::Duration;
//!
//! use gangway_agent::IdleLimits;
//! use gangway_driver_kit::Setup;
//!
//! let modes = serde_json::from_str(r#"{ "read-only": "ask", "workspace-write": "edit" }"#)?;
//! let setup = Setup {
//!     command: "acme-agent".into(),
//!     arguments: Vec::new(),
//!     variables: Vec::new(),
//!     public_variables: Vec::new(),
//!     idle_limits: IdleLimits { time: Duration::from_secs(600), count: 4 },
//!     executable: "/usr/local/bin/gangway".into(),
//!     folder: "/var/lib/gangway".into(),
//! };
//! let acme = gangway_acp::configured("acme", "Acme", modes, setup);
//!
//! assert_eq!((acme.info().id, acme.info().name), ("acp-acme", "Acme"));
//! # Ok::<(), serde_json::Error>(())
//! ```

mod calls;
mod choices;
mod commands;
mod configured;
mod driver;
mod flavor;
mod gemini;
mod launch;
mod opencode;
mod requests;
mod thread;
mod updates;

pub use configured::{ID_PREFIX, Modes, configured};
pub use gemini::KIND as GEMINI;
pub use opencode::KIND as OPENCODE;

type Client = gangway_driver_kit::Client<gangway_driver_kit::JsonRpc>;
