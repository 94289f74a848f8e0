//! One `claude` process, and the task that reads it.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use gangway_transcript::{Block, json};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;

use crate::frame::Frame;
use crate::{Failure, Greeting, Launch, Position, Request, Start, Turns, control, launch, process};

/// An interrupt takes about 15 ms. A process that ignores one for this long is ended.
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(5);
const CONTROL_PATIENCE: Duration = Duration::from_secs(90);
/// A grandchild may hold the pipes open after `claude` has ended.
const DRAIN: Duration = Duration::from_millis(200);

pub struct Session {
    turns: Mutex<Turns>,
    changed: Notify,
    lines: mpsc::UnboundedSender<Value>,
    replies: Mutex<HashMap<String, oneshot::Sender<Result<Value, String>>>>,
    next_request: AtomicU64,
    stop: Notify,
    pid: Option<u32>,
}

impl Session {
    /// Starts the process and greets it. `answer` serves its requests, and is dropped if it withdraws one.
    pub async fn start<Answer: Future<Output = Value> + Send + 'static>(
        launch: &Launch,
        last_message: Option<String>,
        answer: impl Fn(Arc<Self>, Request) -> Answer + Send + 'static,
    ) -> Result<(Arc<Self>, Greeting), Failure> {
        let (session, child, outbox) = Self::spawn(launch, &launch::PROTOCOL, last_message)?;
        session.run(child, outbox, launch.patience, answer);

        // A caller that gives up must not leave the process behind.
        let mut abandoned = StopOnDrop(Some(&session));
        let greeting = session.request(control::initialize(&launch.start)).await;
        let greeting = greeting.map_err(|failure| session.start_failure(&launch.start, failure))?;
        abandoned.0 = None;
        Ok((session.clone(), serde_json::from_value(greeting).unwrap_or_default()))
    }

    /// Starts a process that answers one prompt and ends. It has no control channel, so [`Self::stop`] is the
    /// only way to interrupt it.
    pub fn print(
        launch: &Launch,
        last_message: Option<String>,
        prompt: String,
    ) -> Result<Arc<Self>, Failure> {
        let (session, mut child, outbox) = Self::spawn(launch, &launch::PRINT, last_message)?;
        if let Some(mut stdin) = child.stdin.take() {
            tokio::spawn(async move { stdin.write_all(prompt.as_bytes()).await });
        }
        session.update(Turns::begin_printing);
        session.run(child, outbox, launch.patience, |_, _| async { Value::Null });
        Ok(session)
    }

    fn spawn(
        launch: &Launch,
        protocol: &[&str],
        last_message: Option<String>,
    ) -> Result<(Arc<Self>, Child, mpsc::UnboundedReceiver<Value>), Failure> {
        let child = process::spawn(launch.command(protocol)?)
            .map_err(|error| Failure::CannotStart { detail: error.to_string() })?;
        let (lines, outbox) = mpsc::unbounded_channel();
        let session_id = launch.start.session_id().unwrap_or_default().to_owned();
        let session = Arc::new(Self {
            turns: Mutex::new(Turns::new(Position { session_id, last_message })),
            changed: Notify::new(),
            lines,
            replies: Mutex::default(),
            next_request: AtomicU64::new(0),
            stop: Notify::new(),
            pid: child.id(),
        });
        Ok((session, child, outbox))
    }

    fn run<Answer: Future<Output = Value> + Send + 'static>(
        self: &Arc<Self>,
        mut child: Child,
        outbox: mpsc::UnboundedReceiver<Value>,
        patience: Duration,
        answer: impl Fn(Arc<Self>, Request) -> Answer + Send + 'static,
    ) {
        let writer = child.stdin.take().map(|stdin| tokio::spawn(write(stdin, outbox)).abort_handle());
        tokio::spawn(self.clone().read(child, writer, patience, answer));
    }

    pub fn pid(&self) -> Option<u32> {
        self.pid
    }

    /// Sends a control request and waits for its reply.
    pub async fn request(&self, request: Value) -> Result<Value, Failure> {
        let id = format!("gangway-{}", self.next_request.fetch_add(1, Ordering::Relaxed));
        let name = request["subtype"].as_str().unwrap_or_default().to_owned();
        let (sender, reply) = oneshot::channel();
        self.replies.lock().insert(id.clone(), sender);
        self.write(json!({ "type": "control_request", "request_id": id, "request": request }));
        tokio::select! {
            biased;
            Ok(reply) = reply => reply.map_err(|detail| Failure::Refused { request: name, detail }),
            failure = self.ended() => Err(failure),
            () = tokio::time::sleep(CONTROL_PATIENCE) => {
                Err(Failure::Silent { seconds: CONTROL_PATIENCE.as_secs() })
            }
        }
    }

    /// Sends a prompt, once for each `id`, which is a UUID.
    ///
    /// Only in what the person `typed` does `/name` run a command, or `@path` attach a file.
    pub fn prompt(&self, id: &str, blocks: Vec<Block>, typed: bool) {
        if self.update(|turns| turns.send(id)) {
            let message = json!({ "role": "user", "content": prompt_content(blocks) });
            self.write(json!({
                "type": "user",
                "uuid": id,
                "message": message,
                "parent_tool_use_id": null,
                "client_composed": !typed,
            }));
        }
    }

    /// Adds a text to the conversation for the next prompt to follow. Nothing in it is interpreted.
    pub fn brief(&self, text: String) {
        let message = json!({ "role": "user", "content": text });
        self.write(json!({
            "type": "user",
            "message": message,
            "parent_tool_use_id": null,
            "client_composed": true,
            "shouldQuery": false,
        }));
    }

    /// Stops the turn, and drops what is left of it.
    pub async fn interrupt(&self) {
        let stopped = async {
            while self.peek(Turns::is_working) {
                // A failure here means that the process has ended, and the turn with it.
                let _ = self.request(json!({ "subtype": "interrupt", "cancel_queued": true })).await;
                let idle = self.until(|turns| (!turns.is_working()).then_some(()));
                let _ = timeout(INTERRUPT_PATIENCE / 5, idle).await;
            }
        };
        if timeout(INTERRUPT_PATIENCE, stopped).await.is_err() {
            self.stop().await;
        }
        self.update(Turns::abandon);
    }

    pub async fn stop(&self) {
        self.stop.notify_one();
        self.ended().await;
    }

    pub async fn ended(&self) -> Failure {
        self.until(|turns| turns.exit().cloned()).await
    }

    pub fn peek<T>(&self, look: impl FnOnce(&Turns) -> T) -> T {
        look(&self.turns.lock())
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Turns) -> T) -> T {
        let value = change(&mut self.turns.lock());
        self.changed.notify_waiters();
        value
    }

    /// Tries now and after every change, until there is a value.
    pub async fn until<T>(&self, mut attempt: impl FnMut(&mut Turns) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(value) = attempt(&mut self.turns.lock()) {
                return value;
            }
            changed.await;
        }
    }

    fn write(&self, line: Value) {
        // The reader reports a process that has ended.
        let _ = self.lines.send(line);
    }

    async fn read<Answer: Future<Output = Value> + Send + 'static>(
        self: Arc<Self>,
        mut child: Child,
        writer: Option<AbortHandle>,
        patience: Duration,
        answer: impl Fn(Arc<Self>, Request) -> Answer,
    ) {
        let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else { return };
        let last_words = tokio::spawn(process::last_line(stderr));
        let mut lines = BufReader::new(stdout).split(b'\n');
        let (mut answers, mut open) = (JoinSet::new(), HashMap::<String, AbortHandle>::new());
        let mut silence = None;
        {
            let mut silent = pin!(self.silent_for(patience));
            let mut exited = pin!(async {
                let _ = child.wait().await;
                tokio::time::sleep(DRAIN).await;
            });
            loop {
                let line = tokio::select! {
                    line = lines.next_segment() => line,
                    Some(_) = answers.join_next() => continue,
                    () = &mut exited => break,
                    () = &mut silent => {
                        silence = Some(Failure::Silent { seconds: patience.as_secs() });
                        break;
                    }
                    () = self.stop.notified() => break,
                };
                let Ok(Some(line)) = line else { break };
                match json::from_slice(&line) {
                    Ok(Frame::ControlRequest { request_id, request }) => {
                        let reply = serde_json::from_value(request).ok().map(|it| answer(self.clone(), it));
                        open.retain(|_, task| !task.is_finished());
                        open.insert(request_id.clone(), answers.spawn(self.clone().reply(request_id, reply)));
                    }
                    Ok(Frame::ControlCancelRequest { request_id }) => {
                        open.remove(&request_id).iter().for_each(AbortHandle::abort);
                    }
                    Ok(Frame::ControlResponse { response }) => {
                        if let Some(waiter) = self.replies.lock().remove(&response.request_id) {
                            let _ = waiter.send(response.error.map_or(Ok(response.response), Err));
                        }
                    }
                    Ok(frame) => self.update(|turns| turns.feed(frame)),
                    Err(error) => tracing::warn!("a line from Claude Code is left out: {error}"),
                }
            }
        }
        answers.shutdown().await;
        writer.iter().for_each(AbortHandle::abort);
        let status = process::end(&mut child).await;
        let last_words = timeout(DRAIN, last_words).await.ok().and_then(Result::ok).flatten();
        let detail = last_words.map_or(status.clone(), |words| format!("{status}; {words}"));
        self.update(|turns| turns.close(silence.unwrap_or(Failure::Exited { detail })));
    }

    /// Every frame is a change, and time spent waiting for the person does not count.
    async fn silent_for(&self, patience: Duration) {
        loop {
            let changed = self.changed.notified();
            if !self.peek(Turns::awaits_claude) {
                changed.await;
            } else if timeout(patience, changed).await.is_err() {
                return;
            }
        }
    }

    async fn reply(self: Arc<Self>, id: String, answer: Option<impl Future<Output = Value>>) {
        let response = match answer {
            Some(answer) => json!({ "subtype": "success", "request_id": id, "response": answer.await }),
            None => {
                json!({ "subtype": "error", "request_id": id, "error": "Gangway does not serve this request" })
            }
        };
        self.write(json!({ "type": "control_response", "response": response }));
    }

    /// A process that ends before its greeting says why in a result frame, or on its error stream.
    fn start_failure(&self, start: &Start, failure: Failure) -> Failure {
        let reported = match self.update(Turns::next_event) {
            Some(crate::Event::StepEnd(Some(Failure::Turn { detail }))) => Some(detail),
            _ => None,
        };
        match (reported, failure) {
            (Some(detail), _) if matches!(start, Start::Resume { .. } | Start::Fork { .. }) => {
                Failure::Resume { detail }
            }
            (None, Failure::Exited { detail }) if detail.contains("unknown option") => {
                Failure::TooOld { detail }
            }
            (None, Failure::Refused { detail, .. }) => Failure::TooOld { detail },
            (Some(detail), _) | (None, Failure::Exited { detail }) => Failure::CannotStart { detail },
            (None, other) => other,
        }
    }
}

struct StopOnDrop<'a>(Option<&'a Session>);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.inspect(|session| session.stop.notify_one());
    }
}

async fn write(mut stdin: ChildStdin, mut outbox: mpsc::UnboundedReceiver<Value>) {
    while let Some(line) = outbox.recv().await {
        if stdin.write_all(format!("{line}\n").as_bytes()).await.is_err() {
            break;
        }
    }
}

/// Claude Code looks for a slash command in the last block, so the text follows the images.
fn prompt_content(blocks: Vec<Block>) -> Value {
    let text = blocks.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n\n");
    let images = blocks.into_iter().filter_map(|block| match block {
        Block::Image(image) => Some(json!({
            "type": "image",
            "source": { "type": "base64", "media_type": image.media_type, "data": image.base64 },
        })),
        _ => None,
    });
    let mut content: Vec<Value> = images.collect();
    if content.is_empty() {
        return text.into();
    }
    content.extend((!text.is_empty()).then(|| json!({ "type": "text", "text": text })));
    content.into()
}
