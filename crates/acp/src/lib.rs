//! The driver for the Agent Client Protocol, one process for each thread.
//!
//! The protocol leaves much to each agent, so each has a [`Flavor`](flavor::Flavor): `gemini`, `opencode`, and
//! `configured` for any other.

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
