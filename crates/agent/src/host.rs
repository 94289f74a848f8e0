//! A driver's handle on the host that runs its thread, and through the host on the person.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gangway_transcript::{Answer, Block, Question};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::{Approval, Event, Output, Report, Verdict};

/// Sends a thread's events and requests to the host. Dropping the future of a request withdraws the request.
/// A request that the host drops gets the strictest answer.
#[derive(Clone)]
pub struct Host {
    send: Arc<dyn Fn(Event) + Send + Sync>,
}

/// What the agent may do without asking. The default is the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Policy {
    pub access: Access,
    /// Plan mode: nothing is changed without asking, whatever `access` allows.
    pub plan: bool,
}

impl Policy {
    /// What may be done unasked, with plan mode taken into account.
    pub fn level(self) -> Access {
        if self.plan { Access::ReadOnly } else { self.access }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    #[default]
    ReadOnly,
    Workspace,
    /// As much as the agent's own most permissive mode allows, and no more.
    Full,
}

#[derive(Debug)]
pub struct PendingRequest {
    /// Unique in this process.
    pub id: u64,
    pub request: Request,
    pub reply: oneshot::Sender<Response>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Request {
    Policy,
    Approve(Box<Approval>),
    Ask { call_id: String, questions: Vec<Question> },
    ReviewPlan { call_id: String, plan: Option<String> },
    RunTool { call_id: Option<String>, name: String, arguments: Value },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Response {
    Policy(Policy),
    Verdict(Verdict),
    /// One for each question.
    Answers(Vec<Answer>),
    ToolOutput(ToolOutput),
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolOutput {
    pub blocks: Vec<Block>,
    pub is_error: bool,
}

impl ToolOutput {
    pub fn error(text: impl Into<String>) -> Self {
        Self { blocks: vec![Block::Text(text.into())], is_error: true }
    }
}

impl Host {
    pub fn new(send: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { send: Arc::new(send) }
    }

    pub fn emit(&self, event: Event) {
        (self.send)(event);
    }

    pub fn show(&self, outputs: impl IntoIterator<Item = Output>) {
        for output in outputs {
            self.emit(Event::Output(output));
        }
    }

    pub fn report(&self, reports: impl IntoIterator<Item = Report>) {
        for report in reports {
            self.emit(Event::Report(report));
        }
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.show([Output::Notice(text.into())]);
    }

    /// The policy at this moment. Ask each time: a background task may outlast the policy under which it started.
    pub async fn policy(&self) -> Policy {
        match self.request(Request::Policy).await {
            Some(Response::Policy(policy)) => policy,
            _ => Policy::default(),
        }
    }

    pub async fn approve(&self, approval: Approval) -> Verdict {
        self.verdict(Request::Approve(approval.into())).await
    }

    /// Asks the person to approve a plan. If they do, the host has left plan mode by the time that this returns.
    pub async fn review_plan(&self, call_id: String, plan: Option<String>) -> Verdict {
        self.verdict(Request::ReviewPlan { call_id, plan }).await
    }

    /// `None` if the person dismissed the questions.
    pub async fn ask(&self, call_id: String, questions: Vec<Question>) -> Option<Vec<Answer>> {
        match self.request(Request::Ask { call_id, questions }).await? {
            Response::Answers(answers) => Some(answers),
            _ => None,
        }
    }

    /// The host applies its own permissions, and redacts the output.
    pub async fn run_tool(&self, call_id: Option<String>, name: String, arguments: Value) -> ToolOutput {
        match self.request(Request::RunTool { call_id, name, arguments }).await {
            Some(Response::ToolOutput(output)) => output,
            _ => ToolOutput::error("The call was cancelled."),
        }
    }

    async fn verdict(&self, request: Request) -> Verdict {
        match self.request(request).await {
            Some(Response::Verdict(verdict)) => verdict,
            _ => Verdict::Dismissed,
        }
    }

    async fn request(&self, request: Request) -> Option<Response> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (reply, response) = oneshot::channel();
        let _end = EndRequestOnDrop { host: self, id };
        self.emit(Event::Request(PendingRequest { id, request, reply }));
        response.await.ok()
    }
}

struct EndRequestOnDrop<'a> {
    host: &'a Host,
    id: u64,
}

impl Drop for EndRequestOnDrop<'_> {
    fn drop(&mut self) {
        self.host.emit(Event::RequestEnded(self.id));
    }
}
