//! An agent's process. It outlives neither its parent process nor the [`Process`] that owns it, and leaves
//! nothing of its process group behind.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// Time for an agent to end its background commands and finish writing its store.
const GRACE: Duration = Duration::from_secs(3);
/// Time for the last output to arrive. A grandchild may hold the pipes open for ever.
const DRAIN: Duration = Duration::from_millis(200);

pub struct Process {
    child: Child,
    /// Also the id of its process group.
    id: Option<u32>,
    last_error_line: JoinHandle<Option<String>>,
}

impl Process {
    /// Call this on an OS thread that lasts as long as the program: Linux signals the child when the spawning
    /// thread ends.
    pub fn spawn(mut command: Command) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        #[cfg(unix)]
        command.process_group(0);
        #[cfg(target_os = "linux")]
        #[expect(unsafe_code)]
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe {
            use rustix::process::{Signal, set_parent_process_death_signal};
            command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?));
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        Ok((Self { id: child.id(), child, last_error_line: tokio::spawn(last_line(stderr)) }, stdin, stdout))
    }

    pub fn id(&self) -> Option<u32> {
        self.id
    }

    /// Returns once the process has ended by itself, and its last output has had time to arrive.
    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
        sleep(DRAIN).await;
    }

    /// Ends the whole group, gently first. Returns the exit status, with the last line of the error stream.
    pub async fn end(mut self) -> String {
        #[cfg(unix)]
        self.signal_group(rustix::process::Signal::TERM);
        if cfg!(not(unix)) || timeout(GRACE, self.child.wait()).await.is_err() {
            let _ = self.child.start_kill();
        }
        let status =
            self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        match timeout(DRAIN, &mut self.last_error_line).await {
            Ok(Ok(Some(line))) => format!("{status}; {line}"),
            _ => status,
        }
    }

    #[cfg(unix)]
    fn signal_group(&self, signal: rustix::process::Signal) {
        if let Some(group) = self.id.and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
            // Signalling fails only if the group is empty already.
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }
}

#[cfg(unix)]
impl Drop for Process {
    fn drop(&mut self) {
        self.signal_group(rustix::process::Signal::KILL);
    }
}

/// Drains stderr and returns its last line, which is where an agent says why it gave up.
async fn last_line(stderr: ChildStderr) -> Option<String> {
    let mut lines = BufReader::new(stderr).split(b'\n');
    let mut last = None;
    while let Ok(Some(line)) = lines.next_segment().await {
        if !line.trim_ascii().is_empty() {
            last = Some(String::from_utf8_lossy(line.trim_ascii()).chars().take(300).collect());
        }
    }
    last
}
