//! The filter's process. Claude Code passes its prefix one shell line: a tool's, a hook's or an MCP server's.

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use gangway_transcript::{Redactor, Secrets};
use parking_lot::Mutex;
use rustix::process::{Signal, getpgrp, getpid, kill_current_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;
use signal_hook::low_level::emulate_default_handler;

use super::endpoint::{PROGRAM, SOCKET};
use super::{OWN_PREFIX, PREFIX, pump};

/// The filter starts a copy of itself with one of these arguments, which keeps redacting its stdin after the
/// first process has returned.
const RELAY_TEXT: &str = "--gangway-relay-text";
const RELAY_MCP: &str = "--gangway-relay-mcp";
/// Time for a command to clean up after itself.
const GRACE: Duration = Duration::from_secs(2);
/// What a shell returns for a command that it cannot run.
const CANNOT_RUN: u8 = 126;

/// `None` unless this process was started under the filter's name.
pub fn run_if_called() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let program = PathBuf::from(arguments.next()?);
    program.ends_with(PROGRAM).then(|| {
        run(&program, arguments.next().unwrap_or_default()).unwrap_or_else(|error| {
            tracing::error!("Gangway's shell filter could not run the command: {error}");
            CANNOT_RUN.into()
        })
    })
}

fn run(program: &Path, line: OsString) -> io::Result<ExitCode> {
    if line == RELAY_TEXT {
        outlive_the_command()?;
    }
    if line == RELAY_TEXT || line == RELAY_MCP {
        let relay = if line == RELAY_MCP { pump::relay_mcp } else { pump::relay_text };
        return relay(&connect(program).0).map(|()| ExitCode::SUCCESS);
    }
    // Whatever is not clearly a hook or a server is filtered as a tool.
    if line.to_string_lossy().contains("pwd -P >|") || env::var_os("CLAUDE_PROJECT_DIR").is_none() {
        outlive_the_command()?;
        let shell = env::var_os("SHELL").unwrap_or("bash".into());
        let relay = |pipe, out| {
            Command::new(program)
                .arg(RELAY_TEXT)
                .stdin(pipe)
                .stdout(out)
                .stderr(Stdio::null())
                .spawn()
                .map(drop)
        };
        let (redactor, engine) = connect(program);
        let ending = Arc::new(Mutex::new(()));
        if let Some(engine) = engine {
            let ending = ending.clone();
            std::thread::spawn(move || end_with_claude(engine, &ending));
        }
        let status = pump::filter(command(shell, line), &redactor, relay);
        // If `end_with_claude` is ending the process group, wait here until it has killed the rest.
        let _not_ending = ending.lock();
        return status.map(end_like);
    }
    let mut command = command("/bin/sh".into(), line);
    // A hook's output may be a decision or a tool's new input, and is left alone.
    if env::var_os("CLAUDE_PID").is_none() {
        let (reader, writer) = io::pipe()?;
        Command::new(program).arg(RELAY_MCP).stdin(reader).spawn()?;
        command.stdout(writer);
    }
    Err(command.exec())
}

/// Survives the signals with which Claude stops a command's whole group, because a trap that then prints
/// needs a reader for its output.
fn outlive_the_command() -> io::Result<()> {
    // Handle the signals instead of ignoring them, since the command would inherit an ignored signal.
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        flag::register(signal, Arc::default())?;
    }
    Ok(())
}

fn command(shell: OsString, line: OsString) -> Command {
    let own = env::var(OWN_PREFIX).unwrap_or_default();
    // Split the user's prefix as Claude Code does: a path, and then options from the last ` -`.
    let (path, options) = own.split_at(own.rfind(" -").unwrap_or(own.len()));
    let mut command = Command::new(if own.is_empty() { shell } else { path.into() });
    match own.is_empty() {
        true => command.arg("-c").env_remove(PREFIX),
        false => command.args(shlex::Shlex::new(options)).env(PREFIX, &own),
    };
    command.arg(line).env_remove(OWN_PREFIX);
    command
}

/// Gets the secrets from the engine. If a sandbox blocks the socket, only those in the command's own
/// environment are known.
fn connect(program: &Path) -> (Redactor, Option<UnixStream>) {
    let from_engine = || {
        let (socket, mut line) = (UnixStream::connect(program.with_file_name(SOCKET)).ok()?, String::new());
        socket.set_read_timeout(Some(Duration::from_secs(5))).ok()?;
        BufReader::new(&socket).read_line(&mut line).and_then(|_| socket.set_read_timeout(None)).ok()?;
        Some((serde_json::from_str::<Secrets>(&line).ok()?, socket))
    };
    let (secrets, socket) = from_engine().unzip();
    let mut secrets = secrets.unwrap_or_default();
    secrets.learn(gangway_stores::Environment::current().variables());
    (Redactor::new(&secrets), socket)
}

/// Ends the command's process group once the engine's socket closes. Claude gives each command its own group,
/// which would keep running if Claude were killed.
fn end_with_claude(mut engine: UnixStream, ending: &Mutex<()>) {
    let _ = engine.read_to_end(&mut Vec::new());
    if getpgrp() == getpid() {
        let _ending = ending.lock();
        let _ = kill_current_process_group(Signal::TERM);
        std::thread::sleep(GRACE);
        let _ = kill_current_process_group(Signal::KILL);
    }
}

/// Ends this process as the command ended: by the same signal, or with the same exit code.
fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // If this process survives the signal, the exit code below reports it as a shell would.
        let _ = emulate_default_handler(signal);
    }
    ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8)
}
