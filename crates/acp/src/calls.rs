//! A call as the protocol alone describes it.

use gangway_driver_kit::{host_tools, items, text};
use gangway_transcript::{Action, Block, Outcome, ToolCall, ToolResult};
use serde_json::{Map, Value, json};

/// All that an agent has said of one call. Each update replaces the fields that it has.
#[derive(Default)]
pub(crate) struct CallReport {
    fields: Map<String, Value>,
    /// Some agents put the tool's name in the first title, and replace it with a description later.
    pub first_title: String,
}

impl CallReport {
    pub fn merge(&mut self, update: &Value) {
        if self.fields.is_empty() {
            self.first_title = text(&update["title"]).into();
        }
        let given = update.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        self.fields.extend(given.map(|(name, value)| (name.clone(), value.clone())));
    }

    pub fn field(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Null)
    }

    pub fn has_ended(&self) -> bool {
        matches!(text(self.field("status")), "completed" | "failed")
    }

    pub fn has_failed(&self) -> bool {
        self.field("status") == "failed"
    }

    pub fn call(&self) -> ToolCall {
        let (title, input) = (text(self.field("title")), self.field("rawInput"));
        let path = self.field("locations")[0]["path"].as_str().map(str::to_owned);
        let diffs: Vec<_> = items(self.field("content")).iter().filter(|it| it["type"] == "diff").collect();
        let action = match (text(self.field("kind")), &diffs[..]) {
            (_, [diff]) => {
                let (path, new) = (text(&diff["path"]).into(), text(&diff["newText"]).into());
                Some(match text(&diff["oldText"]) {
                    "" => Action::Write { path, content: new },
                    old => Action::Edit { path, old: old.into(), new, replace_all: false },
                })
            }
            ("execute", _) => Some(Action::shell(input["command"].as_str().unwrap_or(title).into())),
            ("read", _) => path.map(|path| Action::read(path, None, None)),
            ("fetch", _) => input["url"].as_str().map(|url| Action::WebFetch { url: url.into() }),
            _ => None,
        };
        let mut arguments = if input.is_object() { input.clone() } else { json!({}) };
        arguments["title"] = title.into();
        // Name the call by its kind: a title can be any text, and DSH's own agent may later send this name to
        // a model as a tool's.
        let name = format!("agent_{}", self.field("kind").as_str().unwrap_or("other"));
        ToolCall { id: String::new(), name, arguments, action }
    }

    pub fn blocks(&self) -> Vec<Block> {
        host_tools::blocks(items(self.field("content")).iter().filter_map(|it| it.get("content")))
    }

    pub fn result(&self, call: &ToolCall) -> ToolResult {
        let mut blocks = self.blocks();
        if blocks.is_empty() {
            blocks.push(Block::Text(match self.field("rawOutput") {
                Value::Null => "(no output)".into(),
                Value::String(output) => output.clone(),
                output => output.to_string(),
            }));
        }
        ToolResult {
            call_id: call.id.clone(),
            blocks,
            outcome: Outcome::of(!self.has_failed()),
            detail: None,
        }
    }
}
