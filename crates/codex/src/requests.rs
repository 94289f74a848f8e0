//! Puts Codex's own requests to the person: approvals, questions and the review of a plan.

use gangway_agent::{Host, Output, Verdict};
use gangway_driver_kit::{CallIds, Gate, items, text};
use gangway_transcript::{Action, Detail, Question, ToolCall, ToolResult};
use serde_json::{Map, Value, json};

/// For a command or a patch. Declining lets the turn go on.
pub(crate) async fn decide(gate: Gate, call: ToolCall, params: Value) -> Value {
    let is_approved = gate.confirm(&call, params["reason"].as_str().map(Into::into)).await.is_ok();
    json!({ "decision": if is_approved { "accept" } else { "decline" } })
}

/// For more access, such as to the network, until the turn ends.
pub(crate) async fn grant(gate: Gate, params: Value) -> Value {
    let (id, wanted) = (text(&params["itemId"]).into(), &params["permissions"]);
    let call = ToolCall { id, name: "request_permissions".into(), arguments: wanted.clone(), action: None };
    let is_approved = gate.confirm(&call, params["reason"].as_str().map(Into::into)).await.is_ok();
    json!({ "permissions": if is_approved { wanted.clone() } else { json!({}) }, "scope": "turn" })
}

/// For an MCP tool's call, which is `call` if that is known, or for a form of its server's.
pub(crate) async fn elicit(gate: Gate, host: Host, call: Option<ToolCall>, params: Value) -> Value {
    let (server, message) = (text(&params["serverName"]), text(&params["message"]));
    if params["_meta"]["codex_approval_kind"] != "mcp_tool_call" {
        host.notice(format!(
            "The MCP server {server} asked for input that only Codex's terminal can take: {message}"
        ));
        return json!({ "action": "decline" });
    }
    let described =
        || ToolCall { id: CallIds::fresh(), name: server.into(), arguments: message.into(), action: None };
    match gate.confirm(&call.unwrap_or_else(described), None).await {
        Ok(()) => json!({ "action": "accept", "content": {} }),
        Err(_) => json!({ "action": "decline" }),
    }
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
    let (id, questions): (_, Vec<_>) =
        (CallIds::fresh(), items(&params["questions"]).iter().map(question).collect());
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

/// Codex ends its turn with a plan, and asks nothing. Gives `isApproved`, and the `prompt` that goes on, if any.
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
        let is_approved = verdict == Verdict::Approved;
        let (said, prompt) = match verdict {
            Verdict::Approved => ("The user approved the plan.".into(), Some("Implement the plan.".into())),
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
