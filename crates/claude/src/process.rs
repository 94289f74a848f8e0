//! A child process that does not outlive its parent.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;

/// Time for Claude Code to end its background commands and finish its transcript.
const GRACE: Duration = Duration::from_secs(3);

/// Call this on a thread that lasts as long as the program: Linux ties the child to the thread.
pub(crate) fn spawn(mut command: Command) -> io::Result<Child> {
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code)]
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe {
        use rustix::process::{Signal, set_parent_process_death_signal};
        command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?));
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()
}

/// Ends the child, gently first, and describes how it ended.
pub(crate) async fn end(child: &mut Child) -> String {
    #[cfg(unix)]
    if let Some(pid) = child.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
        // It fails only if the child has just ended by itself.
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
    }
    if timeout(GRACE, child.wait()).await.is_err() {
        let _ = child.start_kill();
    }
    child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string())
}

/// Drains the stream. Claude Code's reason for giving up is its last line there.
pub(crate) async fn last_line(stderr: ChildStderr) -> Option<String> {
    let mut lines = BufReader::new(stderr).split(b'\n');
    let mut last = None;
    while let Ok(Some(line)) = lines.next_segment().await {
        if !line.trim_ascii().is_empty() {
            last = Some(String::from_utf8_lossy(line.trim_ascii()).chars().take(300).collect());
        }
    }
    last
}
