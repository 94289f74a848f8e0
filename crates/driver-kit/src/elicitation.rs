//! An MCP server's request for input, as questions to the person.

use gangway_agent::Host;
use gangway_transcript::{Answer, Question};
use serde_json::{Map, Value, json};

use crate::{CallIds, items, text};

const CONTINUE: &str = "Continue";

pub struct Elicitation<'a> {
    pub server: &'a str,
    pub message: &'a str,
    /// A page that the person is to visit, in place of a form.
    pub url: Option<&'a str>,
    /// The form, as a JSON Schema of an object with plain fields.
    pub schema: &'a Value,
}

impl Elicitation<'_> {
    /// Returns MCP's result. A field whose answer does not fit is asked again, and skipping a required one declines.
    pub async fn ask(&self, host: &Host) -> Value {
        let fields = self.schema["properties"].as_object().into_iter().flatten();
        let mut open: Vec<_> = fields.map(|(name, schema)| Field { name, schema, misfit: None }).collect();
        if open.is_empty() {
            return self.confirm(host).await;
        }
        let mut content = Map::new();
        while !open.is_empty() {
            let questions = open.iter().map(|field| self.question(field)).collect();
            let Some(answers) = host.ask(CallIds::fresh(), questions).await else { return action("cancel") };
            for (field, Answer { mut selected, custom }) in std::mem::take(&mut open).into_iter().zip(answers)
            {
                selected.extend(custom);
                if selected.is_empty() {
                    if self.is_required(&field) {
                        return action("decline");
                    }
                    continue;
                }
                match field.value(&selected) {
                    Some(value) => _ = content.insert(field.name.into(), value),
                    None => open.push(Field { misfit: Some(selected.join(", ")), ..field }),
                }
            }
        }
        json!({ "action": "accept", "content": content })
    }

    async fn confirm(&self, host: &Host) -> Value {
        let question = Question {
            text: [self.message].into_iter().chain(self.url).collect::<Vec<_>>().join("\n"),
            header: self.server.into(),
            multi_select: false,
            options: [CONTINUE, "Decline"].map(|label| (label.into(), String::new())).into(),
        };
        match host.ask(CallIds::fresh(), vec![question]).await.as_deref() {
            Some([Answer { selected, custom: None }]) if selected == &[CONTINUE] => {
                json!({ "action": "accept", "content": {} })
            }
            Some(_) => action("decline"),
            None => action("cancel"),
        }
    }

    fn question(&self, field: &Field) -> Question {
        let Field { name, schema, misfit } = field;
        let mut words = format!("{} — {}", self.message, schema["title"].as_str().unwrap_or(name));
        if let Some(description) = schema["description"].as_str() {
            words += &format!(": {description}");
        }
        if let Some(answer) = misfit {
            words += &format!(" (\"{answer}\" does not fit. {})", field.expectation());
        }
        Question {
            text: words,
            header: self.server.into(),
            multi_select: schema["type"] == "array",
            options: field.choices().into_iter().map(|(label, _)| (label, String::new())).collect(),
        }
    }

    fn is_required(&self, field: &Field) -> bool {
        items(&self.schema["required"]).iter().any(|name| name == field.name)
    }
}

fn action(name: &str) -> Value {
    json!({ "action": name })
}

struct Field<'a> {
    name: &'a str,
    schema: &'a Value,
    /// The last answer, if it could not be used.
    misfit: Option<String>,
}

impl Field<'_> {
    /// Labels with their values. Empty for a field that is typed in.
    fn choices(&self) -> Vec<(String, Value)> {
        if self.schema["type"] == "boolean" {
            return vec![("Yes".into(), true.into()), ("No".into(), false.into())];
        }
        let schema = self.schema.get("items").unwrap_or(self.schema);
        let plain = items(&schema["enum"]).iter().enumerate().map(|(at, it)| (&schema["enumNames"][at], it));
        let titled = ["oneOf", "anyOf"].into_iter().flat_map(|key| items(&schema[key]));
        (plain.chain(titled.map(|it| (&it["title"], &it["const"]))))
            .map(|(title, value)| (title.as_str().unwrap_or(text(value)).into(), value.clone()))
            .collect()
    }

    fn value(&self, answers: &[String]) -> Option<Value> {
        let choices = self.choices();
        let value = |answer: &String| match text(&self.schema["type"]) {
            _ if !choices.is_empty() => choices.iter().find(|it| it.0 == *answer).map(|it| it.1.clone()),
            "integer" => answer.trim().parse::<i64>().ok().map(Into::into),
            "number" => answer.trim().parse::<serde_json::Number>().ok().map(Into::into),
            _ => Some(answer.as_str().into()),
        };
        if self.schema["type"] == "array" {
            answers.iter().map(value).collect()
        } else {
            value(answers.last()?)
        }
    }

    fn expectation(&self) -> &'static str {
        match text(&self.schema["type"]) {
            "integer" => "Type a whole number.",
            "number" => "Type a number.",
            _ => "Choose from the list.",
        }
    }
}

#[cfg(test)]
mod tests {
    use gangway_agent::{Event, Request, Response};
    use parking_lot::Mutex;

    use super::*;

    /// Fills in a form. Each round has one answer for each of its questions. After the last round, the person
    /// dismisses the questions.
    async fn result(schema: Value, rounds: &[&[&'static str]]) -> Value {
        let rounds = Mutex::new(rounds.iter().map(|round| round.to_vec()).collect::<Vec<_>>().into_iter());
        let host = Host::new(move |event| {
            let Event::Request(pending) = event else { return };
            let (Request::Ask { questions, .. }, Some(round)) = (pending.request, rounds.lock().next())
            else {
                return;
            };
            assert_eq!(questions.len(), round.len());
            let answer = |words: &str| Answer {
                selected: words.split_terminator('+').map(Into::into).collect(),
                custom: None,
            };
            let _ = pending.reply.send(Response::Answers(round.into_iter().map(answer).collect()));
        });
        Elicitation { server: "crm", message: "Who?", url: None, schema: &schema }.ask(&host).await
    }

    #[tokio::test]
    async fn answers_take_their_fields_types_and_a_misfit_is_asked_again() {
        let properties = json!({
            "age": { "type": "integer" },
            "is_new": { "type": "boolean" },
            "note": { "type": "string" },
            "tags": { "type": "array", "items": { "anyOf": [{ "const": "a", "title": "A" }, { "const": "b", "title": "B" }] } },
        });
        let form = || json!({ "properties": properties, "required": ["age"] });
        assert_eq!(
            result(form(), &[&["old", "No", "", "A+B"], &[" 41"]]).await,
            json!({ "action": "accept", "content": { "age": 41, "is_new": false, "tags": ["a", "b"] } })
        );
        assert_eq!(result(form(), &[&["", "No", "", ""]]).await, action("decline"));
        assert_eq!(result(form(), &[]).await, action("cancel"));
    }

    #[tokio::test]
    async fn a_request_without_fields_is_accepted_only_by_its_button() {
        assert_eq!(result(Value::Null, &[&[CONTINUE]]).await["action"], "accept");
        assert_eq!(result(Value::Null, &[&["Decline"]]).await, action("decline"));
    }
}
