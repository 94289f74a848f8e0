//! Copies a command's output, redacted, as it comes.

use std::fs::File;
use std::io::{self, BufRead, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::process::{Command, ExitStatus};

use gangway_transcript::{RedactingStream, Redactor, json};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};
use same_file::Handle;
use serde_json::Value;

const CHUNK_BYTES: usize = 64 << 10;

struct Pump<'a> {
    stream: RedactingStream<'a>,
    out: File,
    redacted: Vec<u8>,
}

impl<'a> Pump<'a> {
    fn new(redactor: &'a Redactor, out: impl AsFd) -> io::Result<Self> {
        Ok(Self {
            stream: redactor.stream(),
            out: out.as_fd().try_clone_to_owned()?.into(),
            redacted: Vec::new(),
        })
    }
}

impl Write for Pump<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.redacted.clear();
        self.stream.push(bytes, &mut self.redacted);
        self.out.write_all(&self.redacted).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.redacted.clear();
        self.stream.flush(&mut self.redacted);
        self.out.write_all(&self.redacted)
    }
}

/// Runs the command with its output redacted, and returns when it exits. A pipe that its background jobs
/// still hold open goes to `relay`.
pub fn filter(
    mut command: Command,
    redactor: &Redactor,
    relay: impl Fn(PipeReader, File) -> io::Result<()>,
) -> io::Result<ExitStatus> {
    let (stdout, writer) = io::pipe()?;
    let mut pumps = vec![(stdout, Pump::new(redactor, io::stdout())?)];
    // Streams that lead to one file share a pipe, which keeps their order.
    if Handle::stdout()? == Handle::stderr()? {
        command.stderr(writer.try_clone()?);
    } else {
        let (stderr, writer) = io::pipe()?;
        pumps.push((stderr, Pump::new(redactor, io::stderr())?));
        command.stderr(writer);
    }
    let mut child = command.stdout(writer).spawn()?;
    drop(command);
    // This pipe closes when the command exits, so that one `poll` waits for both its output and its exit.
    let (exited, running) = io::pipe()?;
    let waiter = std::thread::spawn(move || {
        let status = child.wait();
        drop(running);
        status
    });

    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        let pipes = pumps.iter().map(|(pipe, _)| pipe);
        let ready = readable(pipes.chain([&exited]), None)?;
        if ready[pumps.len()] {
            break;
        }
        for at in (0..pumps.len()).rev().filter(|at| ready[*at]) {
            match pumps[at].0.read(&mut chunk)? {
                0 => pumps.remove(at).1.flush()?,
                len => pumps[at].1.write_all(&chunk[..len])?,
            }
        }
    }
    for (pipe, mut pump) in pumps {
        io::copy(&mut (&pipe).take(ioctl_fionread(&pipe)?), &mut pump)?;
        pump.flush()?;
        let has_ended =
            readable([&pipe].into_iter(), Some(&Timespec::default()))?[0] && ioctl_fionread(&pipe)? == 0;
        if !has_ended {
            relay(pipe, pump.out)?;
        }
    }
    waiter.join().unwrap_or_else(|_| Err(io::Error::other("the command was lost")))
}

fn readable<'a>(
    pipes: impl Iterator<Item = &'a PipeReader>,
    patience: Option<&Timespec>,
) -> io::Result<Vec<bool>> {
    let mut watched: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    retry_on_intr(|| poll(&mut watched, patience))?;
    Ok(watched.iter().map(|pipe| !pipe.revents().is_empty()).collect())
}

pub fn relay_text(redactor: &Redactor) -> io::Result<()> {
    let mut pump = Pump::new(redactor, io::stdout())?;
    io::copy(&mut io::stdin().lock(), &mut pump).and_then(|_| pump.flush())
}

/// Relays an MCP server's messages. Only tool results and errors that hold a secret are rewritten, as JSON.
pub fn relay_mcp(redactor: &Redactor) -> io::Result<()> {
    let (mut input, mut out) = (io::stdin().lock(), File::from(io::stdout().as_fd().try_clone_to_owned()?));
    // A language server's messages have headers, and do not end with a line break.
    if input.fill_buf()?.starts_with(b"Content-") {
        return io::copy(&mut input, &mut out).map(drop);
    }
    for line in input.split(b'\n') {
        let mut line = line?;
        let mut message = json::from_slice::<Value>(&line).unwrap_or_default();
        let outputs = ["/result/content", "/result/structuredContent", "/error/message", "/error/data"];
        let mut changed = false;
        for at in outputs {
            changed |= message.pointer_mut(at).is_some_and(|output| redactor.json(output));
        }
        if changed {
            line = message.to_string().into_bytes();
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    Ok(())
}
