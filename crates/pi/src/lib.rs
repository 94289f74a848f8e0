//! The driver for pi, which runs the user's own `pi --mode rpc`, one process for each thread.
//!
//! pi has no permission gate, no redaction and no way to add a message without a turn. `extension.mjs`, which each
//! process loads, supplies them by passing every decision to `requests`.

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
