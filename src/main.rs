//! `gangway`: the command line, and the engine that the DSH plugin starts.

mod adoption;
mod agents;
mod allocator;
mod clock;
mod commands;
mod config;
mod doctor;
mod engine;
mod error;
mod export;
mod follow;
mod handover;
mod import;
mod install;
mod leaving;
mod library;
mod live;
mod paths;
mod registry;
mod resume;
mod rewind;
mod routes;
mod rpc;
mod runtime;
mod services;
mod settings;
mod shown;
mod signals;
mod slash_commands;
mod state;
mod tickets;
mod watcher;
mod wire;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false).init();
    gangway_claude::shell_filter::run_if_called()
        .or_else(gangway_driver_kit::bridge::run_if_hook)
        .unwrap_or_else(|| commands::Cli::parse().run())
}
