//! The turns of one open session.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use async_trait::async_trait;
use gangway_agent::{Event, Host, HostTool, Output, Position, Report, Retry, Settings};
use gangway_driver_kit::host_tools::image_block;
use gangway_driver_kit::{
    Claim, Ending, Fault, FileStamp, Outgoing, Program, Reply, RpcError, Thread, items, text,
};
use serde_json::{Value, json};

use crate::Client;
use crate::models::ModelChoice;
use crate::protocol::{EXTENSION, instruct_extension, set_up_extension};
use crate::requests::Responder;
use crate::translate::{Translator, fault};

const PROMPT: &str = "prompt";
const COMPACT: &str = "compact";

pub(crate) struct Parts {
    pub program: Arc<Program>,
    pub host: Host,
    pub client: Client,
    pub responder: Responder,
    pub tools: Vec<HostTool>,
    /// On each session that this process has been in, by id.
    pub claims: HashMap<String, Claim>,
}

pub(crate) struct PiThread {
    parts: Parts,
    position: Position,
    file: FileStamp,
    choice: ModelChoice,
    translator: Translator,
    is_planning: bool,
    /// pi's agent loop is running, until `agent_settled`.
    is_running: bool,
    /// The host has been told of a turn, and not yet of its end.
    is_in_turn: bool,
    is_stopping: bool,
    /// The prompt or compaction that pi has not answered yet. One goes out at a time.
    sending: Option<Sending>,
    /// Prompts that pi has accepted. It takes them in this order, without saying which one it took.
    queued: VecDeque<Outgoing>,
    /// Prompts that have not been sent to pi yet.
    waiting: VecDeque<Outgoing>,
}

struct Sending {
    prompt: Outgoing,
    is_taken: bool,
}

impl PiThread {
    pub fn new(parts: Parts, position: Position, file: FileStamp, choice: ModelChoice) -> Self {
        let translator = Translator::new(parts.tools.iter().map(|tool| tool.name.clone()));
        Self {
            parts,
            position,
            file,
            choice,
            translator,
            is_planning: false,
            is_running: false,
            is_in_turn: false,
            is_stopping: false,
            sending: None,
            queued: VecDeque::new(),
            waiting: VecDeque::new(),
        }
    }

    /// Sends the next waiting prompt if pi can accept it, or ends the turn if nothing is left to do.
    async fn advance(&mut self) -> Result<(), Ending> {
        let is_compaction = |prompt: &Outgoing| matches!(prompt.command(), Some((COMPACT, _)));
        let is_next_due = self.waiting.front().is_some_and(|next| !(self.is_running && is_compaction(next)));
        if self.sending.is_none()
            && is_next_due
            && let Some(mut prompt) = self.waiting.pop_front()
        {
            if !prompt.is_typed || matches!(prompt.command(), Some((EXTENSION, _))) {
                prompt.disarm();
            }
            match prompt.command() {
                Some((COMPACT, words)) => {
                    self.parts.client.call_later(COMPACT, json!({ "customInstructions": words }))
                }
                _ => {
                    let message = json!({ "message": prompt.text, "images": images(&prompt), "streamingBehavior": "steer" });
                    self.parts.client.call_later(PROMPT, message)
                }
            }
            self.sending = Some(Sending { prompt, is_taken: false });
        }
        if self.is_in_turn && !self.is_running && self.sending.is_none() && self.queued.is_empty() {
            self.end_turn().await?;
        }
        Ok(())
    }

    async fn end_turn(&mut self) -> Result<(), Fault> {
        self.is_in_turn = false;
        // A command of an extension's may have moved pi to another session.
        let state = self.parts.client.call("get_state", json!({})).await?;
        let thread_id = text(&state["sessionId"]);
        if !self.parts.claims.contains_key(thread_id) {
            self.parts.claims.insert(thread_id.into(), Claim::take(&self.parts.program, thread_id).await?);
        }
        if std::mem::replace(&mut self.position.thread_id, thread_id.into()) != thread_id {
            // pi loads its extensions anew for each session.
            set_up_extension(&self.parts.client, &self.parts.tools, self.is_planning).await?;
        }
        if let Some(model) = self.choice.follow(&state) {
            self.parts.host.notice(format!(
                "An extension changed pi's model to {model}. Pick it, or Default, to keep it for your next message."
            ));
        }
        self.file = FileStamp::of(text(&state["sessionFile"]).into()).await;
        let (host, fault) = (&self.parts.host, self.translator.fault.take());
        let stats = self.parts.client.try_call("get_session_stats", json!({})).await?;
        host.report(stats.map(|it| Report::Spent(crate::reports::spending(&it))));
        host.show([Output::Moved(self.position.clone())]);
        if self.file.exists() {
            host.emit(Event::Persisted { thread_id: self.position.thread_id.clone() });
        }
        host.show([Output::TurnEnd(
            fault.filter(|_| !self.is_stopping).map(|it| self.parts.program.failure(it)),
        )]);
        Ok(())
    }

    fn report_taken(&mut self, prompt_id: String) {
        self.is_in_turn = true;
        self.parts.host.show([Output::PromptTaken(prompt_id)]);
    }

    /// Marks the next prompt as taken. pi may report the message before it replies to the command that sent it.
    fn note_user_message(&mut self) {
        let id = match (self.queued.pop_front(), &mut self.sending) {
            (Some(prompt), _) => prompt.id,
            (None, Some(sending)) if !sending.is_taken => {
                sending.is_taken = true;
                sending.prompt.id.clone()
            }
            _ => return,
        };
        self.report_taken(id);
    }

    /// Handles a report from Gangway's extension, which sends JSON as its status text.
    fn note_extension_status(&mut self, status: &str) {
        let status: Value = serde_json::from_str(status).unwrap_or_default();
        match status["lastResponse"].as_str() {
            Some(id) => self.position.last_message = Some(id.into()),
            None => self.choice.learn_defaults(&status["settings"]),
        }
    }

    /// Takes back the steers that a failed run left in pi's queue, where nothing would take them.
    async fn recall_leftovers(&mut self) {
        if !self.is_running && !self.queued.is_empty() {
            let left = self.recall_steers().await;
            if !self.is_stopping {
                self.requeue(left);
            }
            self.queued.clear();
        }
    }

    /// Puts prompts back at the front of `waiting`, in their order.
    fn requeue(&mut self, prompts: Vec<Outgoing>) {
        for prompt in prompts.into_iter().rev() {
            self.waiting.push_front(prompt);
        }
    }

    /// Takes back the steers that pi still has in its queue.
    async fn recall_steers(&mut self) -> Vec<Outgoing> {
        let cleared = self.parts.client.call("clear_queue", json!({})).await.unwrap_or_default();
        self.queued.split_off(self.queued.len().saturating_sub(items(&cleared["steering"]).len())).into()
    }
}

#[async_trait]
impl Thread for PiThread {
    async fn notified(&mut self, kind: &str, event: Value) -> Result<bool, Ending> {
        match kind {
            "agent_start" => {
                (self.is_running, self.is_in_turn) = (true, true);
                self.parts.host.show(
                    [Output::TurnStart]
                        .into_iter()
                        .chain(self.choice.context_window.map(Output::ContextWindow)),
                );
            }
            "agent_settled" => {
                self.is_running = false;
                self.parts.responder.gate.forget_approvals();
                self.recall_leftovers().await;
                self.advance().await?;
            }
            "message_end" if event["message"]["role"] == "user" => self.note_user_message(),
            "auto_retry_start" => {
                let count = |name: &str| event[name].as_u64().unwrap_or(1) as u32;
                let retry = Retry {
                    attempt: count("attempt"),
                    max_retries: count("maxAttempts"),
                    delay_ms: event["delayMs"].as_f64().unwrap_or_default(),
                    cause: self.parts.program.failure(fault(text(&event["errorMessage"]))),
                };
                self.parts.host.show([Output::AbandonBlock, Output::Retry(retry)]);
            }
            "extension_ui_request" if event["statusKey"] == EXTENSION => {
                self.note_extension_status(text(&event["statusText"]))
            }
            _ => {}
        }
        let Some(outputs) = self.translator.feed(kind, event) else { return Ok(false) };
        // Drop what an extension says between turns: it is not worth opening a turn in the host.
        if self.is_working() {
            self.parts.host.show(outputs);
        }
        Ok(true)
    }

    async fn requested(&mut self, _: &str, dialog: Value, reply: Reply) {
        let (client, responder) = (self.parts.client.clone(), self.parts.responder.clone());
        if dialog["title"] != EXTENSION {
            return client.answer(reply, responder.answer_dialog(dialog));
        }
        let Ok(request @ Value::Object(_)) =
            gangway_transcript::json::from_slice(text(&dialog["placeholder"]).as_bytes())
        else {
            return;
        };
        let (call, is_host_tool) =
            self.translator.call(text(&request["id"]), text(&request["name"]), request["input"].clone());
        client.answer(reply, responder.answer_own(request, call, is_host_tool));
    }

    async fn done(&mut self, name: &str, result: Result<Value, RpcError>) -> Result<(), Ending> {
        let Some(Sending { prompt, is_taken }) = self.sending.take() else { return Ok(()) };
        match result {
            _ if is_taken => {}
            Ok(reply) if name == PROMPT && reply["disposition"] != "handled" => {
                self.is_running |= reply["disposition"] == "started";
                self.queued.push_back(prompt);
                self.recall_leftovers().await;
            }
            Ok(_) => self.report_taken(prompt.id),
            Err(error) if name == COMPACT => {
                self.report_taken(prompt.id);
                self.parts.host.notice(format!("pi did not compact the conversation: {}", error.message));
            }
            Err(error) => {
                let failure = self.parts.program.failure(fault(&error.message));
                self.parts.host.emit(Event::Refused { prompt_ids: vec![prompt.id], failure });
                // pi reads its API keys only as it starts, so let a fresh process take the next prompt.
                if !self.is_running && self.waiting.is_empty() {
                    return Err(Ending::Closed);
                }
            }
        }
        self.advance().await
    }

    async fn submit(&mut self, settings: Settings, mut prompts: Vec<Outgoing>) -> Result<(), Ending> {
        let (client, begins_turn) = (self.parts.client.clone(), !prompts.is_empty() && !self.is_working());
        if begins_turn && (settings.tools != self.parts.tools || self.file.has_changed().await) {
            return Err(Ending::Closed);
        }
        if begins_turn || self.is_running {
            self.choice.apply(&client, &settings).await?;
        }
        if std::mem::replace(&mut self.is_planning, settings.policy.plan) != self.is_planning {
            instruct_extension(&client, json!({ "isPlanning": self.is_planning })).await?;
        }
        if begins_turn {
            self.is_stopping = false;
            for prompt in prompts.drain(..prompts.len() - 1).collect::<Vec<_>>() {
                let words = (!prompt.text.is_empty()).then(|| json!({ "type": "text", "text": prompt.text }));
                instruct_extension(
                    &client,
                    json!({ "tell": images(&prompt).into_iter().chain(words).collect::<Value>() }),
                )
                .await?;
                self.report_taken(prompt.id);
            }
        }
        self.waiting.extend(prompts);
        self.advance().await
    }

    async fn steer(&mut self, prompt: Outgoing) -> Result<(), Ending> {
        self.waiting.push_back(prompt);
        self.advance().await
    }

    async fn withdraw(&mut self, prompt_id: &str) -> bool {
        if self.queued.iter().any(|prompt| prompt.id == prompt_id) {
            let recalled = self.recall_steers().await;
            self.requeue(recalled);
        }
        let at = self.waiting.iter().position(|prompt| prompt.id == prompt_id);
        let withdrawn = at.and_then(|at| self.waiting.remove(at));
        // An error is ignored: if the process has ended, the inbox reports that next.
        let _ = self.advance().await;
        withdrawn.is_some()
    }

    async fn interrupt(&mut self) {
        self.is_stopping = true;
        self.waiting.clear();
        self.recall_steers().await;
        self.parts.client.send(&json!({ "type": "abort" }));
    }

    fn is_working(&self) -> bool {
        self.is_in_turn || self.is_running || self.sending.is_some() || !self.queued.is_empty()
    }
}

fn images(prompt: &Outgoing) -> Vec<Value> {
    prompt.images.iter().map(image_block).collect()
}
