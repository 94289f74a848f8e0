//! Answers an agent's requests by asking the person through DSH, or by running one of DSH's tools.

use std::sync::Arc;

use gangway_agent::{
    Access, AgentInfo, Approval, PendingRequest, Policy, Request, Response, Scope, ToolOutput, Verdict,
};
use gangway_dsh::cards;
use gangway_transcript::{Answer, Block, Question, Redactor};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::session::Input;
use super::{Context, approvals, prompts};
use crate::error::Result;
use crate::runtime::blocking;
use crate::wire::approval::ApprovalView;
use crate::wire::host::{AskQuestions, GivenAnswer, ReadPolicy, RequestApproval, RunTool, SetPlanMode};

const ALLOW: &str = "Allow once";
const APPROVE: &str = "Approve";

pub struct Asker {
    pub context: Arc<Context>,
    pub session_id: String,
    pub agent: &'static AgentInfo,
    pub redactor: Arc<Redactor>,
    pub inbox: mpsc::UnboundedSender<Input>,
}

impl Asker {
    /// A request that fails is dropped, which gives the agent the strictest answer.
    pub async fn answer(self, PendingRequest { request, mut reply, .. }: PendingRequest) {
        let response = tokio::select! {
            response = self.respond(request) => response,
            () = reply.closed() => return,
        };
        if let Ok(response) = response {
            let _ = reply.send(response);
        }
    }

    async fn respond(&self, request: Request) -> Result<Response> {
        Ok(match request {
            Request::Policy => Response::Policy(self.policy().await?),
            Request::Approve(approval) => Response::Verdict(self.approve(*approval).await?),
            Request::Ask { questions, .. } => Response::Answers(self.ask_questions(&questions).await?),
            Request::ReviewPlan { plan, .. } => Response::Verdict(self.review_plan(plan).await?),
            Request::RunTool { call_id, name, arguments } => {
                let ran = self.run_tool(call_id, name, arguments).await;
                let mut output = ran.unwrap_or_else(|error| ToolOutput::error(error.message));
                for block in &mut output.blocks {
                    if let Block::Text(text) = block {
                        self.redactor.text(text);
                    }
                }
                Response::ToolOutput(output)
            }
        })
    }

    async fn policy(&self) -> Result<Policy> {
        self.context.host.call(ReadPolicy { session_id: self.session_id.clone() }).await.map(Into::into)
    }

    async fn approve(&self, mut approval: Approval) -> Result<Verdict> {
        let (policy, approvals) = (self.policy().await?, &self.context.approvals);
        if policy.level() == Access::ReadOnly {
            (approval.for_session, approval.always) = Default::default();
        }
        let open = approvals.open();
        let (id, agent, shown, redactor) =
            (open.id.clone(), self.agent, approval.clone(), self.redactor.clone());
        let view = blocking(move || Ok(approvals::view(id, agent, shown, &redactor))).await?;
        let mut summary = approval.summary.clone();
        self.redactor.text(&mut summary);
        let answer = if policy.access == Access::Full {
            self.ask_despite_full_access(summary, view).await?
        } else {
            let (session_id, call_id, tool_name) =
                (self.session_id.clone(), approval.call_id.clone(), approval.tool.clone());
            let request = RequestApproval { session_id, call_id, tool_name, reason: summary, view };
            let is_approved = self.context.host.call(request).await?;
            if is_approved { Verdict::Approved(Scope::Once) } else { Verdict::Rejected(None) }
        };
        let verdict = open.complete(answer, &approval);
        if verdict == Verdict::Approved(Scope::Session) {
            approvals.allow(&self.session_id, self.agent, approval.for_session);
        }
        Ok(verdict)
    }

    /// Under Full access DSH's approval service rejects without asking, so this uses its question service instead.
    async fn ask_despite_full_access(&self, summary: String, view: ApprovalView) -> Result<Verdict> {
        let detail =
            [Some(summary), view.reason.clone()].into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        let question = json!({
            "id": "approval",
            "header": "Approval",
            "question": format!("{} asks about this even with Full access. Allow it?", self.agent.name),
            "detail": crate::shown::fenced("", &detail),
            "options": [{ "label": ALLOW }, { "label": "Reject" }],
            "gangway": ApprovalView { is_despite_full_access: true, ..view },
        });
        self.verdict(question, ALLOW).await
    }

    /// Asks as DSH's own `exit_plan_mode` does, which is what brings up its plan review.
    async fn review_plan(&self, mut plan: Option<String>) -> Result<Verdict> {
        if let Some(plan) = &mut plan {
            self.redactor.text(plan);
        }
        let name = self.agent.name;
        let question = json!({
            "id": "plan-review",
            "header": "Plan review",
            "question": format!("Approve {name}'s plan and leave plan mode?"),
            "detail": plan.unwrap_or_else(|| format!("# No plan\n\n{name} asks to leave plan mode without having written a plan.")),
            "options": [{ "label": APPROVE }, { "label": "Keep planning" }],
            "intent": { "kind": "plan-review", "approve": APPROVE },
        });
        let verdict = self.verdict(question, APPROVE).await?;
        if verdict.is_approved() {
            self.context
                .host
                .call(SetPlanMode { session_id: self.session_id.clone(), is_active: false })
                .await?;
        }
        Ok(verdict)
    }

    /// Only the option `yes`, chosen with no other words, approves.
    async fn verdict(&self, question: Value, yes: &str) -> Result<Verdict> {
        Ok(match self.ask(json!([question])).await?.pop() {
            Some(GivenAnswer { selected, custom: None, .. }) if selected == [yes] => {
                Verdict::Approved(Scope::Once)
            }
            answer => Verdict::Rejected(answer.and_then(|answer| answer.custom)),
        })
    }

    async fn ask_questions(&self, questions: &[Question]) -> Result<Vec<Answer>> {
        let mut shown = questions.to_vec();
        for text in shown.iter_mut().flat_map(Question::texts) {
            self.redactor.text(text);
        }
        let mut answers = vec![Answer::default(); questions.len()];
        for GivenAnswer { id, selected, custom } in self.ask(cards::questions(&shown, "multiSelect")).await? {
            let Some(index) = id.parse().ok().filter(|index: &usize| *index < answers.len()) else {
                continue;
            };
            // The person chose among redacted labels, and the agent expects its original ones.
            let unredacted = |label: String| {
                let at = shown[index].options.iter().position(|option| option.0 == label);
                at.map_or(label, |at| questions[index].options[at].0.clone())
            };
            answers[index] = Answer { selected: selected.into_iter().map(unredacted).collect(), custom };
        }
        Ok(answers)
    }

    async fn ask(&self, questions: Value) -> Result<Vec<GivenAnswer>> {
        self.context.host.call(AskQuestions { session_id: self.session_id.clone(), questions }).await
    }

    async fn run_tool(&self, call_id: Option<String>, name: String, arguments: Value) -> Result<ToolOutput> {
        let mut ran =
            self.context.host.call(RunTool { session_id: self.session_id.clone(), name, arguments }).await?;
        if let Some(call_id) = call_id.filter(|_| !ran.is_error) {
            self.redactor.json(&mut ran.value);
            let _ = self.inbox.send(Input::ToolValue { call_id, value: ran.value });
        }
        Ok(ToolOutput {
            blocks: prompts::blocks(&self.context.host, ran.content).await?,
            is_error: ran.is_error,
        })
    }
}
