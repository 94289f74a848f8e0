//! One `claude` process with the control protocol, from its start to its end.

mod settings;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_agent::{Command, Commands, Event, Host, Opening, Output, Prompt, Report, Rule, Submission};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use crate::checkpoints::Checkpoints;
use crate::failure::Failure;
use crate::frame::{Frame, System};
use crate::launch::{self, Origin};
use crate::permissions::Rules;
use crate::protocol::Client;
use crate::redaction::Redaction;
use crate::requests::{self, Folders, Responder};
use crate::tasks::Tasks;
use crate::transcript::{self, Bookmark};
use crate::translate::Translator;
use crate::{Options, blocking, host_tools, prompt, remembering, reports};
use settings::AppliedSettings;

/// How long to wait after each interrupt, which normally takes about 15 ms. A process that ignores every
/// attempt is ended.
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(1);
const INTERRUPT_ATTEMPTS: usize = 5;

pub(crate) async fn run(
    options: Arc<Options>,
    checkpoints: Arc<Checkpoints>,
    opening: Opening,
    host: Host,
    mut commands: Commands,
) -> Result<(), Failure> {
    let (target, held) = transcript::locate(&options, &opening).await?;
    let mut command = options.command(&launch::PROTOCOL, Some(&target), &opening.cwd).await?;
    let (cwd, user) = (opening.cwd.clone(), options.folder().root().to_owned());
    let home = options.environment.home().to_owned();
    let project = blocking(move || remembering::project_of(&cwd, &home)).await;
    let folders = Folders { cwd: opening.cwd.clone(), project, user };
    let responder =
        Arc::new(Responder::new(host.clone(), Redaction::new(&options, &mut command).await?, folders));
    responder.tools.offer(&opening.tools);
    responder.remember(opening.allowed.clone());
    host.emit(Event::Secrets(responder.redaction.redactor()));
    let bookmark = Bookmark::at_end(&options, &target.position.thread_id).await;
    let answering = responder.clone();
    let client = Client::spawn(command, move |request| answering.clone().answer(request))?;
    let greeting = tokio::select! {
        greeting = client.channel.request("initialize", requests::subscriptions()) => greeting,
        None = commands.recv() => {
            client.end().await;
            return Ok(());
        }
    };
    let offer = match greeting {
        Ok(greeting) => {
            host.report([Report::Commands(crate::commands::listed(&greeting["commands"]))]);
            serde_json::from_value(greeting).unwrap_or_default()
        }
        Err(failure) => return Err(start_failure(client, &target.origin, failure).await),
    };
    host.emit(Event::Opened { position: target.position.clone(), held });

    let mut thread = Thread {
        applied: AppliedSettings::new(offer, target.origin != Origin::New),
        translator: Translator::new(target.position),
        tasks: Tasks::new(host.clone(), client.channel.clone()),
        troubled_servers: Vec::new(),
        checkpoints,
        cwd: opening.cwd,
        unrestored_rules: opening.allowed,
        options,
        host,
        client,
        responder,
        bookmark,
    };
    let ending = thread.serve(&mut commands).await;
    thread.note_transcript().await;
    thread.checkpoints.withdraw(thread.translator.session_id());
    let detail = thread.client.end().await;
    match ending {
        Ending::Closed | Ending::Stale => Ok(()),
        Ending::Failed(Failure::Exited { .. }) => Err(Failure::Exited { detail }),
        Ending::Failed(failure) => Err(failure),
    }
}

/// A process that ends before its greeting says why in a result frame, or on its error stream.
async fn start_failure(mut client: Client, origin: &Origin, failure: Failure) -> Failure {
    let reported = std::iter::from_fn(|| client.frames.try_recv().ok()).find_map(|frame| match frame {
        Frame::Result(result) => Some(result.into_text()),
        _ => None,
    });
    let status = client.end().await;
    match (reported, failure) {
        (Some(detail), _) if *origin != Origin::New => Failure::Resume { detail },
        (Some(detail), _) => Failure::CannotStart { detail },
        (None, Failure::Exited { .. }) if status.contains("unknown option") => {
            Failure::TooOld { detail: status }
        }
        (None, Failure::Exited { .. }) => Failure::CannotStart { detail: status },
        (None, Failure::Refused { detail, .. }) => Failure::TooOld { detail },
        (None, other) => other,
    }
}

enum Ending {
    Closed,
    /// Only a fresh process can continue the thread, as when this one lacks turns or keeps a sign-in that was refused.
    Stale,
    Failed(Failure),
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

struct Thread {
    options: Arc<Options>,
    cwd: PathBuf,
    /// The rules allowed for the session before this process began. Emptied once they have been sent to it.
    unrestored_rules: Vec<Rule>,
    host: Host,
    client: Client,
    responder: Arc<Responder>,
    translator: Translator,
    applied: AppliedSettings,
    bookmark: Option<Bookmark>,
    checkpoints: Arc<Checkpoints>,
    tasks: Tasks,
    /// The MCP servers that did not work at the start of the latest turn.
    troubled_servers: Vec<Value>,
}

impl Thread {
    async fn serve(&mut self, commands: &mut Commands) -> Ending {
        let (mut open_requests, patience) = (self.responder.open_requests(), self.options.patience);
        loop {
            let is_overdue_if_silent =
                self.translator.is_working() && *open_requests.borrow_and_update() == 0;
            let handled = tokio::select! {
                biased;
                frame = self.client.frames.recv() => self.receive(frame).await,
                command = commands.recv() => match command {
                    Some(command) => self.obey(command).await,
                    None => Err(Ending::Closed),
                },
                _ = open_requests.changed() => Ok(()),
                () = sleep(patience), if is_overdue_if_silent => Err(Failure::Silent { seconds: patience.as_secs() }.into()),
            };
            if let Err(ending) = handled {
                return ending;
            }
        }
    }

    async fn receive(&mut self, frame: Option<Frame>) -> Result<(), Ending> {
        let frame = frame.ok_or(Failure::Exited { detail: String::new() })?;
        self.report(&frame);
        for event in self.translator.feed(frame) {
            if let Event::Output(Output::TurnEnd(_)) = &event {
                self.note_transcript().await;
                self.warn_of_concurrent_turn().await;
                self.responder.forget_approvals();
                for output in self.applied.after_turn(&self.client.channel, &mut self.translator).await {
                    self.host.emit(Event::Output(output));
                }
            }
            self.host.emit(event);
        }
        Ok(())
    }

    fn report(&mut self, frame: &Frame) {
        self.host.report(reports::of_frame(frame, self.translator.session_id()));
        let Frame::System(system) = frame else { return };
        self.tasks.observe(system);
        let System::Init { session_id, mcp_servers, .. } = system else { return };
        self.checkpoints.withdraw(self.translator.session_id());
        self.checkpoints.serve(session_id, self.client.channel.clone());
        let troubled: Vec<_> =
            mcp_servers.iter().filter(|it| reports::server_problem(it).is_some()).cloned().collect();
        if troubled != self.troubled_servers {
            self.troubled_servers = troubled;
            // The init frame does not say why a server failed, so ask.
            let (host, channel) = (self.host.clone(), self.client.channel.clone());
            tokio::spawn(async move {
                let status = channel.request("mcp_status", json!({})).await.unwrap_or_default();
                host.report(reports::of_servers(&status));
            });
        }
    }

    async fn obey(&mut self, command: Command) -> Result<(), Ending> {
        match command {
            Command::Submit(submission) => {
                let prompt_ids = submission.prompt_ids();
                match self.submit(submission).await {
                    Err(Ending::Failed(failure)) if !failure.ends_process() => {
                        self.host.emit(Event::Refused { prompt_ids, failure: failure.into() })
                    }
                    other => other?,
                }
            }
            Command::Steer(prompt) => self.send(prompt, true),
            Command::Withdraw { prompt_id } => self.withdraw(&prompt_id).await,
            Command::Interrupt => self.interrupt().await?,
            Command::StopTask { id } => {
                // The request fails if the task has just ended, and the task's own frames report that.
                let _ = self.client.channel.request("stop_task", json!({ "task_id": id })).await;
            }
            Command::Title { text, reply } => {
                let channel = self.client.channel.clone();
                tokio::spawn(async move {
                    let request = json!({ "description": text, "persist": false });
                    let answer = channel.request("generate_session_title", request).await.unwrap_or_default();
                    if let Some(title) = answer["title"].as_str() {
                        // The host may have stopped waiting for the title.
                        let _ = reply.send(title.into());
                    }
                });
            }
        }
        Ok(())
    }

    async fn submit(&mut self, Submission { settings, prompts }: Submission) -> Result<(), Ending> {
        if !prompts.is_empty() && !self.translator.is_working() {
            self.prepare_turn().await?;
        }
        if self.responder.tools.offer(&settings.tools) {
            self.client.channel.request("mcp_message", host_tools::changed()).await?;
        }
        self.applied.apply(&self.client.channel, &settings).await?;
        let count = prompts.len();
        for (index, prompt) in prompts.into_iter().enumerate() {
            self.send(prompt, index + 1 == count);
        }
        Ok(())
    }

    /// Checks what may have changed since the last turn: the sign-in, the transcript, the shell filter and
    /// the settings.
    async fn prepare_turn(&mut self) -> Result<(), Ending> {
        let Self { options, client, responder, translator, bookmark, .. } = self;
        // Claude reads its credentials only when it starts.
        if translator.needs_sign_in() && !translator.has_background_tasks() {
            return Err(Ending::Stale);
        }
        let is_current = async {
            let Some(bookmark) = bookmark else { return Ok(true) };
            bookmark.advance(options, client.pid, |uuid| translator.is_own_response(uuid)).await
        };
        let folder = options.folder();
        let (is_current, filter, settings, global_env) = tokio::join!(
            is_current,
            responder.redaction.restore_filter(),
            client.channel.get_settings(),
            blocking(move || folder.global_env()),
        );
        match is_current {
            Ok(true) => {}
            // Another process has the session open. Restarting would not help, and would end the background tasks.
            Err(in_use) if translator.has_background_tasks() => return Err(in_use.into()),
            // A fresh process reads the other writer's turns, or refuses to start while that one is still there.
            Ok(false) | Err(_) => return Err(Ending::Stale),
        }
        let settings = filter.and(settings)?;
        responder.set_rules(Rules::new(&settings, options.folder().root(), &self.cwd));
        responder.redaction.learn(options, &settings, &global_env);
        self.host.emit(Event::Secrets(responder.redaction.redactor()));
        if let Some(flags) = responder.redaction.reclaim_prefix(&settings, &global_env) {
            client.channel.apply_flag_settings(flags).await?;
        }
        if !self.unrestored_rules.is_empty() {
            let flags = remembering::restoring(self.unrestored_rules.clone(), &settings);
            client.channel.apply_flag_settings(flags).await?;
            self.unrestored_rules.clear();
        }
        self.host.report(reports::of_settings(&settings));
        self.applied.observe(options, &settings);
        Ok(())
    }

    fn send(&mut self, Prompt { id, content }: Prompt, is_last: bool) {
        let uuid = self.translator.expect(&id);
        if let Some(message) = prompt::user_message(&uuid, content, is_last) {
            return self.client.channel.send(&message);
        }
        // The API refuses an empty message, so report the prompt as taken without sending it.
        for event in
            self.translator.feed(Frame::CommandLifecycle { command_uuid: uuid, state: "completed".into() })
        {
            self.host.emit(event);
        }
    }

    async fn withdraw(&mut self, prompt_id: &str) {
        if let Some(uuid) = self.translator.withdraw(prompt_id) {
            let reply =
                self.client.channel.request("cancel_async_message", json!({ "message_uuid": uuid })).await;
            if reply.is_ok_and(|reply| reply["cancelled"] == true) {
                return;
            }
        }
        let notice = "Claude had already read the message that you removed or edited.";
        self.host.emit(Event::Output(Output::Notice(notice.into())));
    }

    async fn interrupt(&mut self) -> Result<(), Ending> {
        for _ in 0..INTERRUPT_ATTEMPTS {
            if !self.translator.is_working() {
                break;
            }
            let deadline = Instant::now() + INTERRUPT_PATIENCE;
            // The reply is ignored: the frames read below show whether the turn stopped.
            let _ = timeout_at(
                deadline,
                self.client.channel.request("interrupt", json!({ "cancel_queued": true })),
            )
            .await;
            while self.translator.is_working()
                && let Ok(frame) = timeout_at(deadline, self.client.frames.recv()).await
            {
                self.receive(frame).await?;
            }
        }
        if self.translator.is_working() {
            return Err(Ending::Stale);
        }
        self.applied.forget_permission_mode();
        self.host.emit(Event::Interrupted);
        Ok(())
    }

    /// Warns if another process answered during this turn. Two turns at once branch the transcript, and only
    /// one branch remains the conversation.
    async fn warn_of_concurrent_turn(&self) {
        let Some(bookmark) = &self.bookmark else { return };
        let (responses, _) = bookmark.unread_responses().await.unwrap_or_default();
        if responses.iter().any(|uuid| !self.translator.is_own_response(uuid)) {
            let notice = "Another Claude Code answered in this conversation during this turn. Neither saw the other's \
                          turn, and that one cannot be added here. Exit it before you continue.";
            self.host.emit(Event::Output(Output::Notice(notice.into())));
        }
    }

    /// Once the current session has a transcript, bookmarks its end and tells the host that it can be resumed.
    async fn note_transcript(&mut self) {
        let session_id = self.translator.session_id();
        if self.bookmark.as_ref().is_some_and(|bookmark| bookmark.session_id == session_id) {
            return;
        }
        self.bookmark = None;
        if transcript::is_stored(&self.options, session_id).await {
            self.bookmark = Bookmark::at_end(&self.options, session_id).await;
            self.host.emit(Event::Persisted { thread_id: session_id.into() });
        }
    }
}
