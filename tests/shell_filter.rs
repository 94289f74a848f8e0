//! The executable under the name that Claude Code runs as its shell prefix.
#![cfg(unix)]

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};

#[cfg(test)]
fn filter(line: &str, stdin: &[u8], variables: &[&str]) -> Output {
    let home = tempfile::tempdir().unwrap();
    let program = home.path().join("gangway-shell");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_gangway"), &program).unwrap();
    let mut command = Command::new(program);
    command.arg(line).env_clear().env("HOME", home.path());
    command
        .env("PATH", "/usr/bin:/bin")
        .env("MY_TOKEN", "hunter2")
        .envs(variables.iter().map(|name| (name, "1")));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn stdin_passes_through_and_the_streams_stay_apart() {
    let output = filter("cat; printf 'err hunter2 hunt' >&2; exit 5", b"\xff in hunter2", &[]);
    assert_eq!(output.stdout, b"\xff in [REDACTED_ENV:MY_TOKEN]");
    assert_eq!(output.stderr, b"err [REDACTED_ENV:MY_TOKEN] hunt");
    assert_eq!(output.status.code(), Some(5));
}

#[test]
fn a_command_that_a_signal_ended_is_reported_so() {
    assert_eq!(filter("kill -TERM $$", b"", &[]).status.signal(), Some(15));
}

#[test]
fn a_job_that_outlives_the_command_is_still_filtered() {
    assert_eq!(filter("(sleep 0.2; echo $MY_TOKEN) &", b"", &[]).stdout, b"[REDACTED_ENV:MY_TOKEN]\n");
}

#[test]
fn a_hook_is_left_alone() {
    assert_eq!(filter("echo $MY_TOKEN", b"", &["CLAUDE_PROJECT_DIR", "CLAUDE_PID"]).stdout, b"hunter2\n");
}
