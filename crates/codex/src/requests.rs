//! Puts Codex's own requests to the person: questions, forms and the review of a plan.

use gangway_agent::{Host, Output, Verdict};
use gangway_driver_kit::{CallIds, Elicitation, items, text};
use gangway_transcript::{Action, Detail, Question, ToolCall, ToolResult};
use serde_json::{Map, Value, json};

/// Asks the person to fill in an MCP server's form.
pub(crate) async fn elicit(host: Host, params: Value) -> Value {
    Elicitation {
        server: text(&params["serverName"]),
        message: text(&params["message"]),
        url: params["url"].as_str(),
        schema: &params["requestedSchema"],
    }
    .ask(&host)
    .await
}

/// Shows the questions' card at once, since Codex has no item for them.
pub(crate) fn ask(host: Host, params: Value) -> impl Future<Output = Value> {
    let question = |it: &Value| Question {
        text: text(&it["question"]).into(),
        header: text(&it["header"]).into(),
        multi_select: false,
        options: items(&it["options"])
            .iter()
            .map(|it| (text(&it["label"]).into(), text(&it["description"]).into()))
            .collect(),
    };
    let id = CallIds::fresh();
    let questions: Vec<_> = items(&params["questions"]).iter().map(question).collect();
    let action = Some(Action::Ask(questions.clone()));
    host.show(Output::lone_call(ToolCall {
        id: id.clone(),
        name: "request_user_input".into(),
        arguments: json!({}),
        action,
    }));
    async move {
        let (asked, given) = (items(&params["questions"]), host.ask(id.clone(), questions).await);
        let said = if given.is_some() { "Answered." } else { "The user dismissed the questions." };
        let detail =
            given.clone().filter(|_| asked.iter().all(|it| it["isSecret"] != true)).map(Detail::Answers);
        host.show([Output::Result(
            ToolResult { detail, ..ToolResult::text(&id, said, given.is_some()) }.into(),
        )]);
        let answers = asked.iter().zip(given.unwrap_or_default()).map(|(question, answer)| {
            let words: Value = answer.selected.into_iter().chain(answer.custom).collect();
            (text(&question["id"]).into(), json!({ "answers": words }))
        });
        json!({ "answers": answers.collect::<Map<_, _>>() })
    }
}

/// Asks the person to review a plan: Codex just ends its turn with the plan, and asks nothing. Returns
/// `isApproved`, and the `prompt` with which to continue, if any.
pub(crate) fn review(host: Host, plan: String) -> impl Future<Output = Value> {
    let (id, action) = (CallIds::fresh(), Some(Action::Plan(plan.clone())));
    host.show(Output::lone_call(ToolCall {
        id: id.clone(),
        name: "plan".into(),
        arguments: json!({}),
        action,
    }));
    async move {
        let verdict = host.review_plan(id.clone(), Some(plan)).await;
        let is_approved = verdict.is_approved();
        let (said, prompt) = match verdict {
            Verdict::Approved(_) => {
                ("The user approved the plan.".into(), Some("Implement the plan.".into()))
            }
            Verdict::Rejected(Some(words)) => {
                (format!("The user did not approve the plan, and said: {words}"), Some(words))
            }
            Verdict::Rejected(None) | Verdict::Dismissed => {
                ("The user did not approve the plan.".to_owned(), None)
            }
        };
        host.show([Output::Result(ToolResult::text(&id, said, is_approved).into())]);
        json!({ "prompt": prompt, "isApproved": is_approved })
    }
}
