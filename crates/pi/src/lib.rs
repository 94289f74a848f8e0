//! The driver for pi. It runs the user's own `pi --mode rpc`, one process for each thread.
//!
//! The only export is [`KIND`], which makes a [`Driver`](gangway_agent::Driver) from a
//! [`Setup`](gangway_driver_kit::Setup). Inside the crate, `launch` starts the process, `thread` runs its turns,
//! and `translate` turns pi's events into agent-neutral [`Output`](gangway_agent::Output) without any I/O.
//!
//! pi has no permission checks, no redaction and no way to add a message without starting a turn. Each process
//! loads `extension.mjs`, which adds all three and leaves every decision to the `requests` module.
//!
//! # Example
//!
//! Start pi to list the slash commands that it offers in a project:
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use gangway_agent::IdleLimits;
//! use gangway_driver_kit::Setup;
//!
//! # async fn example() -> Result<(), gangway_agent::Failure> {
//! let setup = Setup {
//!     command: "pi".into(),
//!     arguments: Vec::new(),
//!     variables: Vec::new(),
//!     public_variables: Vec::new(),
//!     idle_limits: IdleLimits { time: Duration::from_secs(600), count: 4 },
//!     executable: "/usr/local/bin/gangway".into(),
//!     folder: "/var/lib/gangway".into(),
//! };
//! let pi = (gangway_pi::KIND.driver)(setup);
//!
//! for command in pi.commands("/srv/shop".as_ref()).await? {
//!     println!("{}: {}", command.trigger, command.description);
//! }
//! # Ok(())
//! # }
//! ```

mod driver;
mod launch;
mod models;
mod protocol;
mod reports;
mod requests;
mod thread;
mod translate;

pub use driver::KIND;

type Client = gangway_driver_kit::Client<protocol::Rpc>;
