//! The driver for Codex, which runs the user's own `codex app-server`, one process for each thread.
//!
//! `launch` opens a thread, `thread` runs its turns, `translate` turns its notifications into neutral output without
//! any I/O, and `requests` and `hooks` answer what it asks.

mod approvals;
mod cards;
mod driver;
mod hooks;
mod launch;
mod reports;
mod requests;
mod settings;
mod thread;
mod translate;

pub use driver::KIND;

type Client = gangway_driver_kit::Client<gangway_driver_kit::JsonRpc>;
