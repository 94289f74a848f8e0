//! An agent's requests, put to DSH's panels and tools.

use std::sync::Arc;

use gangway_agent::{
    Access, AgentInfo, Approval, PendingRequest, Policy, Request, Response, ToolOutput, Verdict,
};
use gangway_dsh::cards;
use gangway_transcript::{Answer, Block, Question, Redactor};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::prompts;
use super::session::Input;
use crate::error::Result;
use crate::rpc::Peer;
use crate::wire::host::{AskQuestions, GivenAnswer, ReadPolicy, RequestApproval, RunTool, SetPlanMode};

const ALLOW: &str = "Allow once";
const APPROVE: &str = "Approve";

pub struct Asker {
    pub host: Peer,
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

    async fn respond(&self, mut request: Request) -> Result<Response> {
        let shown: Vec<_> = match &mut request {
            Request::Approve(approval) => approval.reason.iter_mut().chain([&mut approval.summary]).collect(),
            Request::ReviewPlan { plan, .. } => plan.iter_mut().collect(),
            Request::Policy | Request::Ask { .. } | Request::RunTool { .. } => Vec::new(),
        };
        shown.into_iter().for_each(|text| _ = self.redactor.text(text));
        Ok(match request {
            Request::Policy => Response::Policy(self.policy().await?),
            Request::Approve(approval) => Response::Verdict(self.approve(approval).await?),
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
        self.host.call(ReadPolicy { session_id: self.session_id.clone() }).await.map(Into::into)
    }

    async fn approve(&self, Approval { call_id, tool, summary, reason }: Approval) -> Result<Verdict> {
        if self.policy().await?.access != Access::Full {
            let approval = RequestApproval {
                session_id: self.session_id.clone(),
                call_id,
                tool_name: tool,
                reason: summary,
            };
            return Ok(if self.host.call(approval).await? {
                Verdict::Approved
            } else {
                Verdict::Rejected(None)
            });
        }
        // DSH's approval service rejects without asking at this level, so the question panel asks.
        let detail = [Some(summary), reason].into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        let question = json!({
            "id": "approval",
            "header": "Approval",
            "question": format!("{} asks about this even with Full access. Allow it?", self.agent.name),
            "detail": code_block(&detail),
            "options": [{ "label": ALLOW }, { "label": "Reject" }],
        });
        self.verdict(question, ALLOW).await
    }

    /// Asks as DSH's own `exit_plan_mode` does, which is what brings up its plan review.
    async fn review_plan(&self, plan: Option<String>) -> Result<Verdict> {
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
        if verdict == Verdict::Approved {
            self.host.call(SetPlanMode { session_id: self.session_id.clone(), is_active: false }).await?;
        }
        Ok(verdict)
    }

    /// Only the option `yes`, chosen with no other words, approves.
    async fn verdict(&self, question: Value, yes: &str) -> Result<Verdict> {
        Ok(match self.ask(json!([question])).await?.pop() {
            Some(GivenAnswer { selected, custom: None, .. }) if selected == [yes] => Verdict::Approved,
            answer => Verdict::Rejected(answer.and_then(|answer| answer.custom)),
        })
    }

    async fn ask_questions(&self, questions: &[Question]) -> Result<Vec<Answer>> {
        let (mut shown, mut answers) = (questions.to_vec(), vec![Answer::default(); questions.len()]);
        shown.iter_mut().flat_map(Question::texts).for_each(|text| _ = self.redactor.text(text));
        for GivenAnswer { id, selected, custom } in self.ask(cards::questions(&shown, "multiSelect")).await? {
            let Some(index) = id.parse().ok().filter(|index: &usize| *index < answers.len()) else {
                continue;
            };
            // The agent gets its own words back.
            let unredacted = |label: String| {
                let at = shown[index].options.iter().position(|option| option.0 == label);
                at.map_or(label, |at| questions[index].options[at].0.clone())
            };
            answers[index] = Answer { selected: selected.into_iter().map(unredacted).collect(), custom };
        }
        Ok(answers)
    }

    async fn ask(&self, questions: Value) -> Result<Vec<GivenAnswer>> {
        self.host.call(AskQuestions { session_id: self.session_id.clone(), questions }).await
    }

    async fn run_tool(&self, call_id: Option<String>, name: String, arguments: Value) -> Result<ToolOutput> {
        let mut ran =
            self.host.call(RunTool { session_id: self.session_id.clone(), name, arguments }).await?;
        if let Some(call_id) = call_id.filter(|_| !ran.is_error) {
            self.redactor.json(&mut ran.value);
            let _ = self.inbox.send(Input::ToolValue { call_id, value: ran.value });
        }
        Ok(ToolOutput { blocks: prompts::blocks(&self.host, ran.content).await?, is_error: ran.is_error })
    }
}

/// Markdown that shows the text as it is, whatever it holds.
fn code_block(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}
