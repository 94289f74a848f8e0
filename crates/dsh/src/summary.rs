//! What a listing shows of a session, from its log.

use gangway_transcript::json;
use serde::Deserialize;
use serde_json::Value;

use crate::imported::is_same_source;
use crate::{Log, ReplayState};

const PROMPT_TITLE_CHARS: usize = 200;
/// Events that a summary does not need, which are the bulk of a log. DSH writes an event's type first, so
/// they are skipped without parsing.
const UNUSED: [&[u8]; 3] = [br#"{"type":"tool/"#, br#"{"type":"agent/"#, br#"{"type":"system/"#];

#[derive(Debug, Default)]
pub struct LogSummary {
    /// DSH's title, or else the start of the first prompt.
    pub title: Option<String>,
    pub has_prompt: bool,
    pub last_message_at: Option<i64>,
    pub model: Option<String>,
    /// The mode that the session last changed to.
    pub preset: Option<String>,
    pub is_branch: bool,
    /// The providers that this session used, in the order of first use. A branch does not count its parent's.
    pub providers: Vec<String>,
    /// The threads that this session ran, each as its agent and its id. Ordered and counted like `providers`.
    pub threads: Vec<(String, String)>,
    /// The provider of each response, whether imported or not, in the order of first use.
    responders: Vec<String>,
}

#[derive(Deserialize)]
struct SummarisedEvent {
    r#type: String,
    time: i64,
    data: SummarisedData,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SummarisedData {
    title: Value,
    agent_preset: Value,
    inherited: Value,
    header: RequestHeader,
    message: Reply,
    source: Value,
    content: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RequestHeader {
    config: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    source: Value,
}

impl Log {
    pub fn summary(&self) -> LogSummary {
        let mut summary = LogSummary::default();
        let lines = self.lines().filter(|line| !UNUSED.iter().any(|start| line.starts_with(start)));
        for event in lines.filter_map(|line| json::from_slice(&line).ok()) {
            summary.add(event);
        }
        summary
    }
}

impl LogSummary {
    /// Whether several agents have responded, in DSH or in their terminals.
    pub fn is_mixed(&self) -> bool {
        self.responders.iter().any(|later| !is_same_source(&self.responders[0], later))
    }

    fn add(&mut self, SummarisedEvent { r#type, time, data }: SummarisedEvent) {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        match r#type.as_str() {
            "session/title" => self.title = text(&data.title),
            "agent-preset/selected" => self.preset = text(&data.agent_preset),
            "session/end-seed" if data.inherited == true => {
                (self.is_branch, self.providers, self.threads) = (true, Vec::new(), Vec::new());
            }
            "request/header" => add_once(&mut self.providers, text(&data.header.config["provider"])),
            "user/message" if data.source["kind"] == "user" => {
                let words = data.content.as_array().into_iter().flatten().find_map(|it| it["text"].as_str());
                if self.title.is_none()
                    && let Some(words) = words
                {
                    let start: String = words.trim().chars().take(PROMPT_TITLE_CHARS).collect();
                    self.title = Some(start.replace('\n', " "));
                }
                (self.has_prompt, self.last_message_at) = (true, Some(time));
            }
            "assistant/message" => {
                let source = &data.message.source;
                let state = ReplayState::deserialize(&source["replayState"]["response"]).ok();
                add_once(&mut self.threads, state.map(|state| (state.agent, state.thread_id)));
                add_once(&mut self.responders, text(&source["provider"]));
                (self.model, self.last_message_at) = (text(&source["model"]), Some(time));
            }
            _ => {}
        }
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: Option<T>) {
    if let Some(item) = item
        && !list.contains(&item)
    {
        list.push(item);
    }
}
