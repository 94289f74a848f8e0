//! The task that owns one [`Session`]: it feeds it its inputs, and carries out its effects in order.

use std::sync::Arc;
use std::time::Duration;

use gangway_agent::{Command, Driver, Event, Forking, Host, Opening, Start, Submission};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};
use uuid::Uuid;

use super::asking::Asker;
use super::pool::Inbox;
use super::reporter::{Reporter, ReporterInput};
use super::session::{
    DoubtfulPrompt, Effect, Input, Outgoing, OutgoingContent, Session, Step, StepUpdate, WakeOutcome,
};
use super::{Context, held, prompts};
use crate::error::{Error, Result};
use crate::library::Library;
use crate::state::ThreadLink;
use crate::wire::host::{PostNotice, Wake, WakeTurn};
use crate::wire::live::WAKE_PREFIX;
use crate::wire::notice::Notice;

/// How long the task outlives its session's work, since a title request may come before the step that opens the thread.
const LINGER: Duration = Duration::from_secs(15);

/// How long to wait for the agent's models. It is short because the session takes no input meanwhile, not even a Stop.
const LISTING_PATIENCE: Duration = Duration::from_secs(3);

pub fn spawn(context: Arc<Context>, session_id: &str, inbox: Inbox) {
    let session = Session::new(session_id);
    tokio::spawn(
        Task {
            context,
            session_id: session_id.into(),
            session,
            inbox,
            thread: None,
            requests: JoinSet::new(),
        }
        .run(),
    );
}

struct Task {
    context: Arc<Context>,
    session_id: String,
    session: Session,
    inbox: Inbox,
    thread: Option<mpsc::UnboundedSender<Command>>,
    requests: JoinSet<()>,
}

impl Task {
    async fn run(mut self) {
        let mut idle_until = None;
        loop {
            let deadline = idle_until.or(self.session.is_disposable().then(|| Instant::now() + LINGER));
            let input = tokio::select! {
                Some(input) = self.inbox.receiver.recv() => input,
                Some(_) = self.requests.join_next() => continue,
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    if self.session.is_disposable() && self.context.pool.leave(&self.session_id, &self.inbox) {
                        return;
                    }
                    Input::CloseIfIdle(oneshot::channel().0)
                }
            };
            let Some(input) = self.with_link(input).await else { continue };
            for effect in self.session.handle(input) {
                self.carry_out(effect).await;
            }
            idle_until = self.note_idleness(idle_until);
        }
    }

    /// Returns when the thread is to be closed, if it is idle.
    fn note_idleness(&self, idle_until: Option<Instant>) -> Option<Instant> {
        let pool = &self.context.pool;
        match (self.driver().filter(|_| self.session.is_idle()), idle_until) {
            (Some(driver), None) => {
                let limits = driver.idle_limits();
                pool.set_idle(&self.session_id, driver.info(), limits.count);
                // A limit of centuries would overflow the clock.
                Some(Instant::now() + limits.time.min(Duration::from_secs(u32::MAX.into())))
            }
            (Some(_), until) => until,
            (None, until) => {
                if until.is_some() {
                    pool.set_busy(&self.session_id);
                }
                None
            }
        }
    }

    fn driver(&self) -> Option<&Arc<dyn Driver>> {
        self.context.agents.get(self.session.agent()?.id).ok()
    }

    /// The link is read for each turn, since an import in another process can change it.
    async fn with_link(&self, input: Input) -> Option<Input> {
        let Input::Step(mut step) = input else { return Some(input) };
        if step.is_first {
            match find_link(&self.context, &step).await {
                Ok(link) => step.link = link,
                Err(error) => {
                    step.send(StepUpdate::Refused { failure: error.into(), is_at_start: false });
                    return None;
                }
            }
        }
        Some(Input::Step(step))
    }

    async fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Open { opening, doubtful } => self.open(opening, doubtful).await,
            Effect::Submit { settings, prompts } => {
                if let Some(prompts) = self.load(prompts, &settings.model).await {
                    self.command(Command::Submit(Submission { settings, prompts }));
                }
            }
            Effect::Steer(steer) => {
                for prompt in self.load(vec![steer], "").await.into_iter().flatten() {
                    self.command(Command::Steer(prompt));
                }
            }
            Effect::Withdraw { prompt_id } => self.command(Command::Withdraw { prompt_id }),
            Effect::Interrupt => self.command(Command::Interrupt),
            Effect::StopTask { task_id } => self.command(Command::StopTask { id: task_id }),
            Effect::ReportSecret { variable } => {
                let key = format!("secret {variable}");
                let notice = PostNotice::once(&self.session_id, &key, Notice::SecretHidden { variable });
                let host = self.context.host.clone();
                tokio::spawn(async move { host.call(notice).await });
            }
            Effect::Title { text, reply } => self.command(Command::Title { text, reply }),
            Effect::Close => self.thread = None,
            Effect::Present { pending, redactor } => {
                let Some(agent) = self.session.agent() else { return };
                let (context, session_id, inbox) =
                    (self.context.clone(), self.session_id.clone(), self.inbox.sender.clone());
                self.requests.spawn(Asker { context, session_id, agent, redactor, inbox }.answer(pending));
            }
            Effect::DismissRequests => self.requests.abort_all(),
            Effect::RememberModels(models) => {
                if let Some(agent) = self.session.agent() {
                    self.context.catalog.remember(agent, models);
                }
            }
            Effect::Wake => self.wake(),
            Effect::ReportRest(reply) => _ = reply.send(()),
            Effect::Link(link) => self.store(move |library| library.state.link(&link)).await,
            Effect::UpdateLink { link, has_run } => {
                self.store(move |library| library.state.update_link(&link, has_run)).await
            }
        }
    }

    async fn open(&mut self, mut opening: Opening, doubtful: Vec<DoubtfulPrompt>) {
        let Some(driver) = self.driver().cloned() else { return };
        opening.allowed = self.context.approvals.allowed(&self.session_id, driver.info());
        let found = match &opening.start {
            Start::Resume(position) => {
                let link =
                    ThreadLink::new(&self.session_id, driver.info().source, position.thread_id.clone());
                let (position, unconfirmed) = (position.clone(), opening.unconfirmed.clone());
                self.store(move |library| {
                    let Some(thread) = library.thread(&link)? else { return Ok(Vec::new()) };
                    library.state.note_outside_turns(&thread)?;
                    held::find(library, &thread, &position, doubtful, &unconfirmed)
                })
                .await
            }
            _ => Vec::new(),
        };
        let (thread, commands) = mpsc::unbounded_channel();
        let inbox = self.inbox.sender.clone();
        let reporter = Reporter::spawn(
            self.context.clone(),
            self.session_id.clone(),
            driver.info(),
            opening.cwd.clone(),
        );
        let (events, reports) = (inbox.clone(), reporter.clone());
        let host = Host::new(move |mut event| {
            match event {
                Event::Report(report) => return drop(reports.send(ReporterInput::Report(report))),
                Event::Secrets(ref redactor) => _ = reports.send(ReporterInput::Secrets(redactor.clone())),
                Event::Opened { ref mut held, .. } => held.extend(found.iter().cloned()),
                _ => {}
            }
            let _ = events.send(Input::Agent(event));
        });
        self.thread = Some(thread);
        let running = tokio::spawn(async move { driver.run(opening, host, commands).await });
        tokio::spawn(async move {
            let failure =
                running.await.unwrap_or_else(|_| Err(Error::internal("a driver panicked").into())).err();
            let _ = reporter.send(ReporterInput::ThreadEnded);
            let _ = inbox.send(Input::ThreadEnded(failure));
        });
    }

    /// Loads the prompts' images and histories. A failure reaches the session as if the agent had refused the prompts.
    async fn load(&self, outgoing: Vec<Outgoing>, model: &str) -> Option<Vec<gangway_agent::Prompt>> {
        let (catalog, driver) = (&self.context.catalog, self.driver()?);
        if outgoing.iter().any(|prompt| matches!(prompt.content, OutgoingContent::History { .. })) {
            // A history is cut to the model's context window, which at this point is known only
            // from the list of models.
            let _ = timeout(LISTING_PATIENCE, catalog.models(driver)).await;
        }
        let window = catalog.context_window(driver.info(), model);
        let prompt_ids = outgoing.iter().map(|prompt| prompt.id.clone()).collect();
        match prompts::load(&self.context.host, &self.session_id, outgoing, window).await {
            Ok(prompts) => Some(prompts),
            Err(error) => {
                let _ = self
                    .inbox
                    .sender
                    .send(Input::Agent(Event::Refused { prompt_ids, failure: error.into() }));
                None
            }
        }
    }

    fn command(&self, command: Command) {
        // A failed send means that the thread has ended, which the session is about to be told.
        if let Some(thread) = &self.thread {
            let _ = thread.send(command);
        }
    }

    fn wake(&self) {
        let Some(agent) = self.session.agent() else { return };
        let (host, inbox) = (self.context.host.clone(), self.inbox.sender.clone());
        let (session_id, id) = (self.session_id.clone(), Uuid::new_v4().to_string());
        let wake = WakeTurn {
            session_id: session_id.clone(),
            agent: agent.id,
            message_id: format!("{WAKE_PREFIX}{id}"),
            summary: format!("{} continued by itself", agent.name),
        };
        tokio::spawn(async move {
            let answer = host.call(wake).await.ok();
            let _ = inbox.send(Input::Woken(match answer {
                Some(Wake::Started) => WakeOutcome::Started,
                Some(Wake::WasBusy) => WakeOutcome::WasBusy,
                Some(Wake::Replaced) | None => WakeOutcome::Failed,
            }));
            if answer == Some(Wake::Replaced) {
                let notice = Notice::BackgroundTaskEnded { agent: agent.name.into() };
                let _ = host.call(PostNotice::new(&session_id, &id, notice)).await;
            }
        });
    }

    /// Runs `work` and only logs a failure. The turn can continue, because DSH's log names the thread too.
    async fn store<T: Default + Send + 'static>(
        &self,
        work: impl FnOnce(&Library) -> Result<T> + Send + 'static,
    ) -> T {
        let warn =
            |error: Error| error.log(format_args!("the thread of {} was not recorded", self.session_id));
        self.context.library.off_thread(work).await.map_err(warn).unwrap_or_default()
    }
}

/// The session's link for the step's agent. A branch whose parent thread cannot be forked gets a link for a new
/// thread, which is then sent the whole log.
async fn find_link(context: &Context, step: &Step) -> Result<Option<ThreadLink>> {
    let (session_id, source) = (step.session_id.clone(), step.agent.source);
    let mut link =
        context.library.off_thread(move |library| library.state.link_of_session(&session_id, source)).await?;
    let driver = context.agents.get(step.agent.id)?;
    // An engine may have died before it heard that the thread was stored.
    if let Some(link) = link.as_mut().filter(|link| !link.is_stored) {
        link.is_stored = driver.has_thread(&link.thread_id).await;
    }
    let Some(parent) = step.replay.as_ref().filter(|it| link.is_none() && it.session_id != step.session_id)
    else {
        return Ok(link);
    };
    let can_fork = match step.agent.forking {
        Forking::Never => false,
        Forking::AtPositions => parent.last_message.is_some() && driver.has_thread(&parent.thread_id).await,
        Forking::Anywhere => true,
    };
    Ok((!can_fork).then(|| ThreadLink::for_whole_log(&step.session_id, source)))
}
