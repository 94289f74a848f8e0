//! Forwards a thread's reports (commands, limits, usage, warnings and background tasks) to the `/` menu, the meter,
//! the chat and DSH's list of jobs.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use gangway_agent::{AgentInfo, Problem, Report, TaskEnd, TaskNews, Warning};
use gangway_transcript::Redactor;
use tokio::sync::mpsc;

use super::Context;
use crate::wire::host::{JobChange, PostNotice, UpdateJob};
use crate::wire::notice::Notice;

/// An agent's error message can fill a page.
const MAX_CAUSE_CHARS: usize = 300;

pub enum ReporterInput {
    Report(Report),
    Secrets(Arc<Redactor>),
    ThreadEnded,
}

pub struct Reporter {
    context: Arc<Context>,
    session_id: String,
    agent: &'static AgentInfo,
    cwd: PathBuf,
    redactor: Arc<Redactor>,
    /// The running tasks by id, each with the end of its output that is held back because it may start a secret.
    tasks: HashMap<String, String>,
    /// The keys of the notices already posted. This only saves calls, since DSH also ignores a repeated notice.
    posted: HashSet<String>,
}

impl Reporter {
    pub fn spawn(
        context: Arc<Context>,
        session_id: String,
        agent: &'static AgentInfo,
        cwd: PathBuf,
    ) -> mpsc::UnboundedSender<ReporterInput> {
        context.menu.thread_began(agent, cwd.clone());
        let (sender, inputs) = mpsc::unbounded_channel();
        let (redactor, tasks, posted) = Default::default();
        tokio::spawn(Self { context, session_id, agent, cwd, redactor, tasks, posted }.run(inputs));
        sender
    }

    async fn run(mut self, mut inputs: mpsc::UnboundedReceiver<ReporterInput>) {
        loop {
            match inputs.recv().await {
                Some(ReporterInput::Report(report)) => self.handle(report).await,
                Some(ReporterInput::Secrets(redactor)) => self.redactor = redactor,
                Some(ReporterInput::ThreadEnded) | None => break,
            }
        }
        for id in self.tasks.keys().cloned().collect::<Vec<_>>() {
            self.follow_task(id, TaskNews::Ended(TaskEnd::Stopped)).await;
        }
    }

    async fn handle(&mut self, report: Report) {
        let agent = self.agent;
        match report {
            Report::Commands(mut commands) => {
                for command in &mut commands {
                    self.redactor.text(&mut command.description);
                }
                self.context.menu.thread_listed(agent, self.cwd.clone(), commands);
            }
            Report::Limits(limits) => {
                for limit in self.context.limits.update(agent, limits) {
                    // The key uses only the hour, since some reset times move by seconds from one response to the next.
                    let hour = limit.resets_at.map(|time| time / 3_600_000);
                    let key = format!("limit {:?} {:?} {hour:?}", limit.minutes, limit.subject);
                    self.post_once(key, Notice::LimitClose { agent: agent.name.into(), limit }).await;
                }
            }
            Report::Spent(spending) => {
                let session_id = self.session_id.clone();
                let library = &self.context.library;
                let stored = library
                    .off_thread(move |it| it.state.record_spending(&session_id, agent.source, &spending));
                if let Err(error) = stored.await {
                    error.log(format_args!("the usage of {} was not recorded", self.session_id));
                }
            }
            Report::Warning(warning) => self.warn(warning).await,
            Report::Task { id, news } => self.follow_task(id, news).await,
        }
    }

    async fn warn(&mut self, Warning { problem, mut subject, mut cause }: Warning) {
        self.redactor.text(&mut subject);
        self.redactor.text(&mut cause);
        if let Some((cut, _)) = cause.char_indices().nth(MAX_CAUSE_CHARS) {
            cause.replace_range(cut.., "…");
        }
        // Each different error in a settings file gets a notice. A server's or a hook's error text changes with every
        // attempt, so it stays out of the key.
        let key = format!(
            "{problem:?} {subject} {}",
            if problem == Problem::SettingsSkipped { &cause } else { "" }
        );
        let (agent, cause) = (self.agent.name.into(), cause.trim().into());
        let notice = match problem {
            Problem::ServerFailed => Notice::ServerFailed { agent, server: subject, cause },
            Problem::ServerSignedOut => Notice::ServerSignedOut { agent, server: subject },
            Problem::HookFailed => Notice::HookFailed { agent, hook: subject, cause },
            Problem::SettingsSkipped => Notice::SettingsSkipped { agent, file: subject, cause },
        };
        self.post_once(key, notice).await;
    }

    async fn post_once(&mut self, key: String, notice: Notice) {
        let key = format!("{} {key}", self.agent.id);
        if self.posted.insert(key.clone()) {
            // Posting fails only if DSH is gone.
            let _ = self.context.host.call(PostNotice::once(&self.session_id, &key, notice)).await;
        }
    }

    async fn follow_task(&mut self, id: String, news: TaskNews) {
        let change = match (news, self.tasks.get_mut(&id)) {
            (TaskNews::Started { mut label, is_subagent }, None) => {
                self.redactor.text(&mut label);
                self.tasks.insert(id.clone(), String::new());
                let label = if label.trim().is_empty() { id.clone() } else { label };
                JobChange::Start { kind: if is_subagent { "subagent" } else { "bash" }, label }
            }
            (TaskNews::Output(more), Some(held)) => {
                let mut text = std::mem::take(held) + &more;
                *held = self.redactor.settle(&mut text);
                JobChange::Output { text }
            }
            (TaskNews::Ended(end), Some(_)) => {
                let mut text = self.tasks.remove(&id).unwrap_or_default();
                self.redactor.text(&mut text);
                let status = match end {
                    TaskEnd::Completed => "completed",
                    TaskEnd::Failed => "failed",
                    TaskEnd::Stopped => "killed",
                };
                JobChange::End { status, text }
            }
            _ => return,
        };
        let update = UpdateJob { session_id: self.session_id.clone(), task_id: id, change };
        if let Err(error) = self.context.host.call(update).await {
            error.log(format_args!("a background task of {} is not listed", self.session_id));
        }
    }
}
