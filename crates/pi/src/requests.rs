//! Answers Gangway's extension, and puts the dialogs of other extensions to the person.

use std::sync::Arc;
use std::time::Duration;

use gangway_agent::Host;
use gangway_driver_kit::host_tools::call_result;
use gangway_driver_kit::{CallIds, Gate, Reach, items, text};
use gangway_transcript::{Action, Question, Redactor, ToolCall};
use serde_json::{Value, json};
use tokio::time::timeout;

/// Tools that change nothing, besides those whose action shows it.
const HARMLESS: [&str; 2] = ["ls", "tool_search"];
const YES: &str = "Yes";

#[derive(Clone)]
pub(crate) struct Responder {
    pub host: Host,
    pub gate: Gate,
    pub redactor: Arc<Redactor>,
}

impl Responder {
    /// Answers a request from Gangway's extension about `call`: to check it, to run it or to redact its result.
    pub async fn answer_own(self, mut request: Value, call: ToolCall, is_host_tool: bool) -> Value {
        let answer = match text(&request["op"]) {
            "check" => {
                let reach = match (call.name.as_str(), call.arguments["path"].as_str()) {
                    _ if is_host_tool => Reach::HostTool,
                    (name, _) if HARMLESS.contains(&name) => Reach::Nothing,
                    ("edit", Some(path)) => Reach::Files(vec![path.into()]),
                    _ => Reach::of(&call),
                };
                let verdict = self.gate.check(self.gate.describe(&call, replacements(&call)), reach).await;
                json!({ "isAllowed": verdict.is_ok(), "reason": verdict.err().map(|it| it.to_string()) })
            }
            "run" => call_result(self.host.run_tool(Some(call.id), call.name, call.arguments).await),
            _ => match self.redactor.json(&mut request["result"]) {
                true => request,
                false => json!({}),
            },
        };
        json!({ "value": answer.to_string() })
    }

    pub async fn answer_dialog(self, dialog: Value) -> Value {
        let is_confirmation = dialog["method"] == "confirm";
        let labels: Vec<_> = if is_confirmation {
            vec![YES, "No"]
        } else {
            items(&dialog["options"]).iter().map(text).collect()
        };
        let words =
            [&dialog["title"], &dialog["message"], &dialog["prefill"]].into_iter().filter_map(Value::as_str);
        let question = Question {
            text: words.collect::<Vec<_>>().join("\n\n"),
            header: "pi extension".into(),
            multi_select: false,
            options: labels.iter().map(|label| ((*label).into(), String::new())).collect(),
        };
        // When a dialog's time is up, pi goes on without telling its client.
        let patience =
            dialog["timeout"].as_u64().filter(|it| *it > 0).map_or(Duration::MAX, Duration::from_millis);
        let answers = timeout(patience, self.host.ask(CallIds::fresh(), vec![question])).await;
        let answer = answers.ok().flatten().and_then(|mut answers| answers.pop());
        match answer.and_then(|mut answer| answer.custom.or(answer.selected.pop())) {
            Some(words) if is_confirmation => json!({ "confirmed": words == YES }),
            Some(words) if labels.is_empty() || labels.contains(&&*words) => json!({ "value": words }),
            _ => json!({ "cancelled": true }),
        }
    }
}

/// One action for each replacement in an `edit` call, which can make several.
fn replacements(call: &ToolCall) -> Vec<Action> {
    let input = &call.arguments;
    let edits = items(&input["edits"]).iter().chain(input.get("oldText").map(|_| input));
    let replacement = |edit: &Value| Action::Edit {
        path: text(&input["path"]).into(),
        old: text(&edit["oldText"]).into(),
        new: text(&edit["newText"]).into(),
        replace_all: false,
    };
    edits.filter(|_| call.name == "edit").map(replacement).collect()
}
