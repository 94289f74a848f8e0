//! Claude's questions and plans, in DSH's question panel.

use gangway_claude::{Permission, Session, ToolRequest};
use gangway_dsh::cards;
use serde_json::{Map, Value, json};

use super::Mode;
use super::conversation::{Conversation, OpenTurn};
use crate::wire::host::{AskQuestions, GivenAnswer, LeavePlanMode};

const APPROVE: &str = "Approve";

impl Mode {
    pub(super) async fn ask_questions(
        &self,
        conversation: &Conversation,
        session: &Session,
        mut request: ToolRequest,
    ) -> Permission {
        let questions = gangway_claude_message::questions(&request.input).filter(|list| !list.is_empty());
        let Some(questions) = questions else { return Permission::deny("The questions are malformed.") };
        let asked = cards::questions(&questions, "multiSelect");
        let Some(given) = self.ask(conversation, session, &request, asked).await else {
            return Permission::deny("The user dismissed the questions without answering.");
        };
        let answers = given.into_iter().filter_map(|answer| {
            let question = questions.get(answer.id.parse::<usize>().ok()?)?;
            let parts: Vec<_> = answer.selected.into_iter().chain(answer.custom).collect();
            (!parts.is_empty()).then(|| (question.text.clone(), parts.join(", ").into()))
        });
        request.input["answers"] = answers.collect::<Map<_, _>>().into();
        Permission::allow(request.input)
    }

    /// Asks as DSH's own `exit_plan_mode` does, which is what brings up its plan review.
    pub(super) async fn review_plan(
        &self,
        conversation: &Conversation,
        session: &Session,
        request: ToolRequest,
    ) -> Permission {
        let plan = request.input["plan"].as_str().filter(|plan| !plan.trim().is_empty());
        let review = json!([{
            "id": "plan-review",
            "header": "Plan review",
            "question": "Approve Claude's plan and leave plan mode?",
            "detail": plan.unwrap_or("# No plan\n\nClaude asks to leave plan mode without having written a plan."),
            "options": [{ "label": APPROVE }, { "label": "Keep planning" }],
            "intent": { "kind": "plan-review", "approve": APPROVE },
        }]);
        match self.ask(conversation, session, &request, review).await.as_deref() {
            Some([GivenAnswer { selected, custom: None, .. }]) if selected == &[APPROVE] => {
                // Claude goes on at once, and its next call must not find DSH still planning.
                let _ = self.host.call(LeavePlanMode { session_id: conversation.id.clone() }).await;
                let mode = self.policy(conversation).await.mode_after_plan();
                let leave = json!({ "type": "setMode", "mode": mode, "destination": "session" });
                Permission::Allow { updated_input: request.input, updated_permissions: vec![leave] }
            }
            Some([GivenAnswer { custom: Some(feedback), .. }]) => {
                Permission::deny(format!("The user did not approve the plan, and said: {feedback}"))
            }
            Some(_) => Permission::deny("The user did not approve the plan. Keep planning."),
            // "Request changes" dismisses the review, so that the person can type in the composer.
            None => Permission::Deny {
                message: "The user did not approve the plan, and will say what to change.".into(),
                interrupt: true,
            },
        }
    }

    pub(super) async fn ask(
        &self,
        conversation: &Conversation,
        session: &Session,
        request: &ToolRequest,
        questions: Value,
    ) -> Option<Vec<GivenAnswer>> {
        let _turn = OpenTurn::hold(session).await;
        // The person should first see what led up to the question.
        session.until(|turns| turns.shows(&request.tool_use_id).then_some(())).await;
        self.host.call(AskQuestions { session_id: conversation.id.clone(), questions }).await.ok()
    }
}
