//! The turns of one open session. The protocol has no steer, so a prompt that comes during a turn waits for its end.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use async_trait::async_trait;
use gangway_agent::{Access, Event, Host, Output, Policy, Position, Report, Settings, Spending};
use gangway_driver_kit::host_tools::image_block;
use gangway_driver_kit::{
    Bridge, Claim, Ending, Fault, Gate, JsonRpc, Outgoing, Program, Reply, RpcError, Thread, blocking, text,
};
use gangway_stores::{last_prompt_time, mapping};
use gangway_transcript::Redactor;
use serde_json::{Value, json};

use crate::choices::Subject;
use crate::driver::stored;
use crate::launch::fault;
use crate::requests::Reasons;
use crate::updates::Updates;
use crate::{Client, commands, requests};

const PROMPT: &str = "session/prompt";
const COMPACT: &str = "compact";
/// An agent lists its commands just after it has opened the session.
const COMMANDS_PATIENCE: Duration = Duration::from_secs(3);
const BEFORE_COMMAND: &str =
    "[The user's next message is a command. Only acknowledge the above, in one word.]";

pub(crate) struct Parts {
    pub program: Arc<Program>,
    pub host: Host,
    pub client: Client,
    pub bridge: Bridge,
    pub gate: Gate,
    pub redactor: Arc<Redactor>,
    /// Notices about what the agent cannot do, shown with the first turn that is not refused.
    pub caveats: Vec<String>,
    pub can_resume: bool,
    pub takes_images: bool,
    pub _claim: Claim,
}

pub(crate) struct AcpThread {
    parts: Parts,
    position: Position,
    updates: Updates,
    policy: Policy,
    turn: Option<AcpTurn>,
    waiting: Vec<Outgoing>,
    reasons: Reasons,
    /// Whether updates are shown. Those before the first prompt replay the history, and those after a Stop
    /// are not wanted.
    is_showing: bool,
    is_stored: bool,
    needs_sign_in: bool,
}

struct AcpTurn {
    /// The prompts that the agent may still forget.
    untaken: Vec<String>,
    last_prompt: String,
    /// In epoch milliseconds.
    sent_at: i64,
    has_calls: bool,
    is_compaction: bool,
    is_stopping: bool,
}

impl AcpThread {
    pub fn new(parts: Parts, position: Position, updates: Updates) -> Self {
        Self {
            parts,
            position,
            updates,
            policy: Policy::default(),
            turn: None,
            waiting: Vec::new(),
            reasons: Reasons::default(),
            is_showing: false,
            is_stored: false,
            needs_sign_in: false,
        }
    }

    fn has_command(&self, name: &str) -> bool {
        (name == COMPACT && self.updates.flavor.quirks().compacts)
            || self.updates.commands.iter().flatten().any(|it| it == name)
    }

    /// Why a slash command must be refused, if it must.
    fn obstacle_to(&self, command: &str) -> Option<Fault> {
        let writes = self.updates.flavor.quirks().writing_commands.contains(&command);
        if writes && self.policy.level() == Access::ReadOnly {
            return Some(Fault::Unguarded(
                self.policy,
                format!("its `/{command}` changes files without asking"),
            ));
        }
        (command == COMPACT && !self.has_command(COMPACT)).then_some(Fault::Cannot("compact on request"))
    }

    /// Sends the waiting prompts as one message. A slash command is sent separately, because it runs only at
    /// the start of a message.
    fn send_waiting(&mut self) {
        let has_slash = self.waiting.iter().any(|prompt| prompt.command().is_some());
        if self.turn.is_some() || self.waiting.is_empty() {
            return;
        } else if has_slash && self.updates.commands.is_none() {
            return self.parts.client.later("commands", async {
                tokio::time::sleep(COMMANDS_PATIENCE).await;
                Value::Null
            });
        }
        if let Some(fault) = self.waiting.iter().find_map(|prompt| self.obstacle_to(prompt.command()?.0)) {
            let prompt_ids = self.waiting.drain(..).map(|prompt| prompt.id).collect();
            let failure = self.parts.program.failure(fault);
            return self.parts.host.emit(Event::Refused { prompt_ids, failure });
        }
        let command =
            self.waiting.iter().position(|it| it.command().is_some_and(|(name, _)| self.has_command(name)));
        let mut prompts: Vec<_> =
            self.waiting.drain(..command.map_or(self.waiting.len(), |at| at.max(1))).collect();
        let (quirks, is_command) = (self.updates.flavor.quirks(), command == Some(0));
        let is_compaction = matches!(prompts[0].command(), Some((COMPACT, _)));
        let last_prompt = prompts[prompts.len() - 1].id.clone();
        if !is_command && (quirks.swallows_unknown_commands || !prompts[0].is_typed) {
            prompts[0].disarm();
        }
        let mut blocks: Vec<_> = prompts.iter().flat_map(content).collect();
        if command.is_some_and(|at| at > 0) && prompts.iter().all(|it| !it.is_typed) {
            blocks.push(json!({ "type": "text", "text": BEFORE_COMMAND }));
        }
        let sent_at = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        self.parts
            .client
            .call_later(PROMPT, json!({ "sessionId": self.position.thread_id, "prompt": blocks }));
        self.parts.host.show(self.parts.caveats.drain(..).map(Output::Notice));
        let untaken = prompts.into_iter().map(|prompt| prompt.id).collect();
        self.is_showing = true;
        self.turn = Some(AcpTurn {
            untaken,
            last_prompt,
            sent_at,
            has_calls: false,
            is_compaction,
            is_stopping: false,
        });
        if !quirks.forgets_unanswered {
            self.report_taken();
        }
    }

    fn report_taken(&mut self) {
        let untaken = self.turn.iter_mut().flat_map(|turn| turn.untaken.drain(..));
        self.parts.host.show(untaken.map(Output::PromptTaken));
    }

    async fn has_kept_prompts(&self) -> bool {
        let Some(turn) = self.turn.as_ref().filter(|turn| !turn.untaken.is_empty()) else { return true };
        let (source, id) = (self.parts.program.info.source, self.position.thread_id.clone());
        blocking(move || last_prompt_time(source, &id)).await.is_some_and(|time| time >= turn.sent_at)
    }

    async fn end_turn(&mut self, reply: Result<Value, RpcError>) -> Result<(), Fault> {
        if reply.as_ref().is_ok_and(|reply| reply["stopReason"] != "cancelled")
            || self.has_kept_prompts().await
        {
            self.report_taken();
        }
        let Some(turn) = self.turn.take() else { return Ok(()) };
        self.is_showing = !turn.is_stopping;
        let (host, program) = (self.parts.host.clone(), self.parts.program.clone());
        self.parts.client.stop_asking();
        self.parts.gate.forget_approvals();
        self.updates.end_turn(reply.as_ref().map_or(&Value::Null, |reply| &reply["usage"]));
        let record = self.updates.flavor.turn_ended(turn.is_compaction).await;
        let has_store = self.updates.flavor.quirks().has_store;
        self.position.last_message =
            if has_store { record.or(self.position.last_message.take()) } else { Some(turn.last_prompt) };
        if !self.is_stored && self.parts.can_resume {
            self.is_stored = !has_store || stored(program.info, &self.position.thread_id).await.is_some();
            if self.is_stored {
                host.emit(Event::Persisted { thread_id: self.position.thread_id.clone() });
            }
        }
        let reported = self.updates.flavor.fault();
        let fault = match reply {
            _ if turn.is_stopping => None,
            Ok(reply) => match text(&reply["stopReason"]) {
                "end_turn" => None,
                reason => Some(Fault::Turn(format!("it stopped with `{reason}`"))),
            },
            Err(error) => Some(reported.unwrap_or_else(|| fault(error))),
        };
        self.needs_sign_in = fault.as_ref().is_some_and(Fault::is_about_sign_in);
        match (fault, self.reasons.take().filter(|_| !turn.is_stopping)) {
            // The host's turn continues, so that the model's answer to the reasons is part of it.
            (None, Some(reasons)) => self.waiting.insert(0, Outgoing::aside(&reasons)),
            // The turn has shown calls, but its prompts must be sent again. Only ending the thread can report that.
            (Some(fault), _) if !turn.untaken.is_empty() && turn.has_calls => return Err(fault),
            (Some(fault), _) if !turn.untaken.is_empty() => {
                host.emit(Event::Refused { prompt_ids: turn.untaken, failure: program.failure(fault) })
            }
            (fault, _) => host.show([
                Output::Moved(self.position.clone()),
                Output::TurnEnd(fault.map(|it| program.failure(it))),
            ]),
        }
        Ok(())
    }

    async fn apply(&mut self, settings: &Settings) -> Result<(), Fault> {
        self.policy = settings.policy;
        let (Parts { client, host, program, .. }, session_id) = (&self.parts, &self.position.thread_id);
        let Updates { flavor, choices, .. } = &mut self.updates;
        let modes = flavor.modes(settings.policy, choices.usual(Subject::Mode))?;
        let entered = choices.enter_mode(client, session_id, modes).await?;
        for refusal in entered.map_err(|reason| Fault::Unguarded(settings.policy, reason))? {
            host.notice(format!("{} will ask more than this level needs: {refusal}", program.info.name));
        }
        choices.apply(client, session_id, settings).await
    }
}

#[async_trait]
impl Thread for AcpThread {
    async fn notified(&mut self, method: &str, params: Value) -> Result<bool, Ending> {
        if method != "session/update" {
            // The protocol reserves names that start with `_` for an agent's own extensions.
            return Ok(method.starts_with('_'));
        } else if params["sessionId"] != *self.position.thread_id {
            return Ok(true);
        }
        let update = &params["update"];
        let kind = text(&update["sessionUpdate"]);
        if let Some(turn) = &mut self.turn {
            turn.has_calls |= kind.starts_with("tool_call");
        }
        let is_known = self.updates.feed(update, self.is_showing).await;
        if let Some(dollars) =
            update["cost"]["amount"].as_f64().filter(|it| *it > 0.0 && update["cost"]["currency"] == "USD")
        {
            let thread_id = self.position.thread_id.clone();
            self.parts.host.report([Report::Spent(Spending {
                thread_id,
                tokens: None,
                dollars: Some(dollars),
            })]);
        }
        if kind == commands::UPDATE {
            self.send_waiting();
        }
        Ok(is_known)
    }

    async fn requested(&mut self, method: &str, mut params: Value, reply: Reply) {
        let Parts { client, gate, host, redactor, .. } = &self.parts;
        match method {
            "session/request_permission" if params.is_object() => {
                let request = self
                    .updates
                    .requested(&params["toolCall"], params["sessionId"] == *self.position.thread_id)
                    .await;
                let (reasons, options) = (self.reasons.clone(), params["options"].take());
                client.answer(reply, requests::decide(gate.clone(), host.clone(), reasons, request, options));
            }
            "hook/check" => {
                let Some((call, reach)) = self.updates.hooked(&params) else { return };
                let gate = gate.clone();
                client.answer(reply, async move {
                    let parts = call.arguments["patchText"].as_str().and_then(mapping::patch::actions);
                    let verdict = gate.check(gate.describe(&call, parts.unwrap_or_default()), reach).await;
                    json!({ "isAllowed": verdict.is_ok(), "reason": verdict.err().map(|it| it.to_string()) })
                });
            }
            "hook/redact" => _ = reply.send(if redactor.json(&mut params) { params } else { json!({}) }),
            "hook/report" => {
                host.show(
                    self.updates
                        .flavor
                        .plugin_event(&self.parts.program, &params)
                        .filter(|_| self.turn.is_some()),
                );
                let _ = reply.send(json!({}));
            }
            _ => {}
        }
    }

    async fn done(&mut self, name: &str, result: Result<Value, RpcError>) -> Result<(), Ending> {
        match name {
            PROMPT => self.end_turn(result).await?,
            // The wait for the list of commands is over, so treat a missing list as empty.
            _ => _ = self.updates.commands.get_or_insert_default(),
        }
        self.send_waiting();
        Ok(())
    }

    async fn submit(&mut self, settings: Settings, prompts: Vec<Outgoing>) -> Result<(), Ending> {
        let begins_turn = !prompts.is_empty() && !self.is_working();
        if begins_turn
            && (self.needs_sign_in
                || self.parts.bridge.tools().offer(&settings.tools)
                || self.updates.flavor.is_stale().await)
        {
            return Err(Ending::Closed);
        }
        if begins_turn && Claim::is_in_terminal(&self.parts.program, &self.position.thread_id).await {
            return Err(Fault::Busy.into());
        }
        if begins_turn || self.is_working() {
            self.apply(&settings).await?;
        }
        if !self.parts.takes_images
            && prompts.iter().any(|prompt| prompt.is_typed && !prompt.images.is_empty())
        {
            return Err(Fault::Cannot("read images").into());
        }
        self.waiting.extend(prompts);
        self.send_waiting();
        Ok(())
    }

    async fn steer(&mut self, prompt: Outgoing) -> Result<(), Ending> {
        if !self.parts.takes_images && !prompt.images.is_empty() {
            return Err(Fault::Cannot("read images").into());
        }
        self.waiting.push(prompt);
        self.send_waiting();
        Ok(())
    }

    async fn withdraw(&mut self, prompt_id: &str) -> bool {
        self.waiting.extract_if(.., |prompt| prompt.id == prompt_id).count() > 0
    }

    async fn interrupt(&mut self) {
        self.waiting.clear();
        if let Some(turn) = &mut self.turn {
            turn.is_stopping = true;
        }
        self.parts
            .client
            .send(&JsonRpc::notification("session/cancel", json!({ "sessionId": self.position.thread_id })));
    }

    fn is_working(&self) -> bool {
        self.turn.is_some() || !self.waiting.is_empty()
    }

    fn card_of_tool_call(&mut self, params: &Value) -> Option<String> {
        self.updates.card_of_host_call(params)
    }
}

fn content(prompt: &Outgoing) -> impl Iterator<Item = Value> {
    let words = (!prompt.text.is_empty()).then(|| json!({ "type": "text", "text": prompt.text }));
    words.into_iter().chain(prompt.images.iter().map(image_block))
}
