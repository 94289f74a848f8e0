//! The turns of one open thread.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use gangway_agent::{Access, Event, Host, Output, Position, Retry, Settings};
use gangway_driver_kit::{
    Bridge, Ending, Fault, Gate, Outgoing, Program, Reply, RpcError, Thread, items, text,
};
use gangway_stores::mapping::codex::PATCH;
use serde_json::{Value, json};

use crate::approvals::Approver;
use crate::hooks::Hooks;
use crate::settings::UserConfig;
use crate::subagents::Subagents;
use crate::translate::{Translator, fault};
use crate::{Client, cards, launch, reports, requests};

const REVIEW: &str = "review";

pub(crate) struct Parts {
    pub program: Arc<Program>,
    pub host: Host,
    pub client: Client,
    pub bridge: Bridge,
    pub user_config: UserConfig,
    pub gate: Gate,
    pub hooks: Hooks,
    /// Where Codex saves the commands that are always allowed.
    pub rules_file: Option<PathBuf>,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Running(CodexTurn),
    /// Codex's turn is over, and the host's lasts until the person has judged the plan.
    Reviewing,
}

#[derive(Default)]
struct CodexTurn {
    /// Codex's id for the turn. A compaction's id is not known until it has started.
    id: Option<String>,
    /// A thread can be forked only at a turn that has a response.
    has_response: bool,
    /// The id of the prompt that began the turn, until Codex has taken it.
    prompt: Option<String>,
    /// The steers that Codex has been sent and has not taken.
    steers: Vec<Outgoing>,
    /// Codex has taken a steer and produced nothing since. If one comes as the turn ends, Codex stores it
    /// without answering.
    has_unanswered_steer: bool,
    /// The background commands that were already running when the turn began.
    earlier_commands: HashSet<String>,
    is_stopping: bool,
    retries: u32,
}

pub(crate) struct CodexThread {
    parts: Parts,
    position: Position,
    state: State,
    translator: Translator,
    subagents: Subagents,
    settings: Settings,
    /// The level of the latest turn's sandbox.
    sandbox: Access,
    /// The loosest sandbox of any turn so far. A subagent keeps the sandbox that it was started with.
    loosest_sandbox: Access,
    /// The prompts stored without a turn. The host sends them again if the following turn was refused, and
    /// they must not be stored twice.
    injected: HashSet<String>,
    /// Prompts for the next turn.
    waiting: Vec<Outgoing>,
    /// Output about background commands that ended between turns. Codex does not wake its model for these, so
    /// they wait for the next turn.
    late: Vec<Output>,
    /// The open patches of every thread in this process, by item id. An approval request does not describe its patch.
    patches: HashMap<String, Value>,
    needs_sign_in: bool,
}

impl CodexThread {
    pub fn new(parts: Parts, position: Position) -> Self {
        Self {
            parts,
            position,
            state: State::Idle,
            translator: Translator::default(),
            subagents: Subagents::default(),
            settings: Settings::default(),
            sandbox: Access::ReadOnly,
            loosest_sandbox: Access::ReadOnly,
            injected: HashSet::new(),
            waiting: Vec::new(),
            late: Vec::new(),
            patches: HashMap::new(),
            needs_sign_in: false,
        }
    }

    fn require_hooks(&self) -> Result<(), Fault> {
        if self.parts.hooks.are_active() {
            return Ok(());
        }
        let reason = "its settings turn hooks off, and without them its sandbox is not enough";
        Err(Fault::Unguarded(self.settings.policy, reason.into()))
    }

    async fn call(&self, method: &str, mut params: Value) -> Result<Value, Fault> {
        params["threadId"] = self.position.thread_id.clone().into();
        self.parts.client.call(method, params).await
    }

    fn new_turn(&self) -> CodexTurn {
        CodexTurn { earlier_commands: self.translator.background().clone(), ..CodexTurn::default() }
    }

    /// Starts a turn with the last prompt. The earlier ones are only stored in the thread, so no command in them runs.
    async fn begin_turn(&mut self, mut prompts: Vec<Outgoing>) -> Result<(), Fault> {
        // A compaction is a turn of its own.
        let mut for_next_turn = Vec::new();
        if let Some(at) = prompts.iter().position(is_compaction) {
            let follows_typed = prompts[..at].iter().any(|prompt| prompt.is_typed);
            for_next_turn = prompts.split_off(if follows_typed { at } else { at + 1 });
        }
        let Some(last) = prompts.pop() else { return Ok(()) };
        if self.settings.policy.level() == Access::ReadOnly {
            self.require_hooks()?;
        }
        let items: Vec<_> =
            prompts.iter().filter(|it| !self.injected.contains(&it.id)).map(stored_item).collect();
        if !items.is_empty() {
            self.call("thread/inject_items", json!({ "items": items })).await?;
            self.injected.extend(prompts.iter().map(|prompt| prompt.id.clone()));
        }
        let mut turn = self.new_turn();
        if is_compaction(&last) {
            self.call("thread/compact/start", json!({})).await?;
            prompts.push(last);
        } else {
            let mut params = self.parts.user_config.turn(&self.settings);
            (params["input"], params["clientUserMessageId"]) = (input(&last), last.id.clone().into());
            turn.id = self.call("turn/start", params).await?["turn"]["id"].as_str().map(Into::into);
            (turn.prompt, self.sandbox) = (Some(last.id), self.settings.policy.level());
            self.loosest_sandbox = self.loosest_sandbox.max(self.sandbox);
        }
        // Only now: if a call above fails, the host is told that every prompt was refused.
        self.waiting.extend(for_next_turn);
        self.state = State::Running(turn);
        self.parts.host.show(prompts.into_iter().map(|prompt| Output::PromptTaken(prompt.id)));
        Ok(())
    }

    async fn end_turn(&mut self, ended: &Value) -> Result<(), Ending> {
        let State::Running(turn) = std::mem::take(&mut self.state) else { return Ok(()) };
        let host = self.parts.host.clone();
        let (outputs, plan) = self.translator.end_turn();
        self.parts.client.stop_asking();
        self.parts.gate.forget_approvals();
        host.show(outputs);
        if turn.has_response {
            self.position.last_message = turn.id;
        }
        if turn.is_stopping {
            self.subagents.interrupt(&self.parts.client).await;
            // An interrupt leaves commands running, so end this turn's. Those of earlier turns, such as a
            // server, are meant to keep running.
            self.end_commands(|id| !turn.earlier_commands.contains(id)).await?;
            host.show([Output::TurnEnd(None)]);
            // Codex stores a prompt before it confirms it, and an interrupt can come in between. Reopening the thread
            // finds out whether it has the prompt, but would end its background commands.
            let must_reopen = turn.prompt.is_some() && self.translator.background().is_empty();
            return if must_reopen { Err(Ending::Closed) } else { Ok(()) };
        }
        self.waiting.splice(0..0, turn.steers);
        let fault = (ended["status"] != "completed").then(|| fault(&ended["error"]));
        self.needs_sign_in = fault.as_ref().is_some_and(Fault::is_about_sign_in);
        match (fault.map(|fault| self.parts.program.failure(fault)), turn.prompt, plan) {
            (Some(failure), Some(untaken), _) => {
                host.emit(Event::Refused { prompt_ids: vec![untaken], failure });
                host.show([Output::TurnEnd(None)]);
            }
            (None, ..) if turn.has_unanswered_steer && self.waiting.is_empty() => {
                // Given an empty prompt, Codex answers what the thread already has.
                self.waiting.push(Outgoing::aside(""))
            }
            (None, _, Some(plan)) if self.waiting.is_empty() => {
                self.state = State::Reviewing;
                self.parts.client.later(REVIEW, requests::review(host, plan));
                return Ok(());
            }
            (failure, untaken, plan) => {
                host.show(untaken.map(Output::PromptTaken));
                host.show(plan.map(|plan| Output::block(gangway_transcript::Block::Text(plan))));
                host.show([Output::Moved(self.position.clone()), Output::TurnEnd(failure)]);
            }
        }
        self.send_waiting().await
    }

    async fn send_waiting(&mut self) -> Result<(), Ending> {
        let waiting = std::mem::take(&mut self.waiting);
        Ok(self.begin_turn(waiting).await?)
    }

    async fn end_commands(&mut self, should_end: impl Fn(&str) -> bool) -> Result<(), Fault> {
        let running = self.call("thread/backgroundTerminals/list", json!({})).await?;
        for command in items(&running["data"]) {
            if !should_end(text(&command["itemId"])) {
                continue;
            }
            self.translator.forget_command(text(&command["itemId"]));
            self.call("thread/backgroundTerminals/terminate", json!({ "processId": command["processId"] }))
                .await?;
        }
        self.parts.host.report(self.translator.reports.drain(..));
        self.parts.host.emit(Event::BackgroundTasks(self.translator.background().len()));
        Ok(())
    }

    /// Updates the running turn from a notification, and returns the output to show.
    fn note_progress(&mut self, method: &str, params: &Value) -> Vec<Output> {
        let State::Running(turn) = &mut self.state else { return Vec::new() };
        let item = &params["item"];
        turn.has_response |=
            ["agentMessage", "commandExecution", "fileChange", "plan"].contains(&text(&item["type"]));
        match method {
            "item/completed" if item["type"] == "userMessage" => {
                let id = text(&item["clientId"]);
                turn.prompt.take_if(|prompt| prompt == id);
                turn.has_unanswered_steer |= turn.steers.extract_if(.., |steer| steer.id == id).count() > 0;
                self.parts.host.emit(Event::Persisted { thread_id: self.position.thread_id.clone() });
                vec![Output::PromptTaken(id.into())]
            }
            "item/started" if item["type"] != "userMessage" => {
                turn.has_unanswered_steer = false;
                Vec::new()
            }
            "error" if params["willRetry"] == true => {
                turn.retries += 1;
                // The message reads "Reconnecting... 1/5".
                let max_retries =
                    text(&params["error"]["message"]).rsplit('/').next().and_then(|it| it.parse().ok());
                let retry = Retry {
                    attempt: turn.retries,
                    max_retries: max_retries.unwrap_or(turn.retries),
                    delay_ms: 0.0,
                    cause: self.parts.program.failure(fault(&params["error"])),
                };
                vec![Output::AbandonBlock, Output::Retry(retry)]
            }
            _ => Vec::new(),
        }
    }

    fn before_call(&mut self, input: &Value, reply: Reply) {
        let (call, is_host_tool) = cards::hooked(input);
        let is_this_turn =
            matches!(&self.state, State::Running(turn) if turn.id.as_deref() == input["turn_id"].as_str());
        let has_item =
            is_host_tool || [cards::SHELL, PATCH].contains(&&*call.name) || call.name.starts_with(cards::MCP);
        if is_this_turn && has_item {
            self.translator.note_hooked(call.clone());
        }
        let sandbox = if is_this_turn { self.sandbox } else { self.loosest_sandbox };
        self.parts.client.answer(reply, self.parts.hooks.clone().before(call, is_host_tool, sandbox));
    }
}

#[async_trait]
impl Thread for CodexThread {
    async fn notified(&mut self, method: &str, params: Value) -> Result<bool, Ending> {
        let item = &params["item"];
        match method {
            "item/started" if item["type"] == "fileChange" => {
                self.patches.insert(text(&item["id"]).into(), item.clone());
            }
            "item/completed" => _ = self.patches.remove(text(&item["id"])),
            "skills/changed" => launch::report_commands(&self.parts.client, &self.parts.host).await?,
            _ => self.parts.host.report(reports::of_notification(method, &params)),
        }
        if params["threadId"].as_str().is_some_and(|id| id != self.position.thread_id) {
            self.subagents.note(&self.parts.client, method, &params).await?;
            return Ok(true);
        }
        match (method, &mut self.state) {
            ("turn/completed", _) => return self.end_turn(&params["turn"]).await.map(|()| true),
            ("turn/started", State::Running(turn)) => turn.id = params["turn"]["id"].as_str().map(Into::into),
            // Codex starts turns by itself, as for a goal.
            ("turn/started", _) => {
                let id = params["turn"]["id"].as_str().map(Into::into);
                self.state = State::Running(CodexTurn { id, ..self.new_turn() });
            }
            _ => {}
        }
        let progress = self.note_progress(method, &params);
        let tasks = self.translator.background().len();
        let translated =
            if method == "error" { Some(Vec::new()) } else { self.translator.feed(method, &params) };
        let (host, is_known) = (&self.parts.host, translated.is_some());
        host.report(self.translator.reports.drain(..));
        let outputs = progress.into_iter().chain(translated.into_iter().flatten());
        match self.state {
            _ if method == "turn/started" => {
                host.show([Output::TurnStart].into_iter().chain(self.late.drain(..)))
            }
            State::Running(_) => host.show(outputs),
            // Between turns, keep only warnings and the ends of background commands. A resumed thread repeats
            // its last usage, which is dropped.
            _ if self.translator.background().len() < tasks || method == "warning" => {
                self.late.extend(outputs)
            }
            _ => {}
        }
        if self.translator.background().len() != tasks {
            host.emit(Event::BackgroundTasks(self.translator.background().len()));
        }
        Ok(is_known)
    }

    async fn requested(&mut self, method: &str, params: Value, reply: Reply) {
        let (client, gate, host) =
            (self.parts.client.clone(), self.parts.gate.clone(), self.parts.host.clone());
        let approver = |params| Approver { client: client.clone(), gate, params };
        match method {
            "hook/PreToolUse" => self.before_call(&params, reply),
            "hook/PostToolUse" => {
                self.translator.note_hooked_output(text(&params["tool_use_id"]), &params["tool_response"]);
                let _ = reply.send(self.parts.hooks.after(params["tool_response"].clone()));
            }
            "item/commandExecution/requestApproval" => {
                let (hooks, rules_file) = (self.parts.hooks.clone(), self.parts.rules_file.clone());
                client.answer(reply, approver(params).command(hooks, rules_file));
            }
            "item/fileChange/requestApproval" => {
                let item = self.patches.get(text(&params["itemId"])).cloned().unwrap_or_default();
                client.answer(reply, approver(params).patch(item));
            }
            "item/permissions/requestApproval" => client.answer(reply, approver(params).permissions()),
            "item/tool/requestUserInput" => client.answer(reply, requests::ask(host, params)),
            "mcpServer/elicitation/request" if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" => {
                let call = self.translator.open_call_with(&params["_meta"]["tool_params"]).cloned();
                client.answer(reply, approver(params).mcp_tool(call));
            }
            "mcpServer/elicitation/request" => client.answer(reply, requests::elicit(host, params)),
            _ => {}
        }
    }

    async fn done(&mut self, _: &str, review: Result<Value, RpcError>) -> Result<(), Ending> {
        let (State::Reviewing, Ok(review)) = (&self.state, review) else { return Ok(()) };
        self.state = State::Idle;
        if review["isApproved"] == true {
            self.settings.policy = gangway_agent::Policy { plan: false, ..self.parts.host.policy().await };
        }
        match review["prompt"].as_str() {
            Some(words) => self.waiting.insert(0, Outgoing::aside(words)),
            None => self.parts.host.show([Output::Moved(self.position.clone()), Output::TurnEnd(None)]),
        }
        self.send_waiting().await
    }

    async fn submit(&mut self, settings: Settings, prompts: Vec<Outgoing>) -> Result<(), Ending> {
        self.settings = settings;
        if self.is_working() {
            if self.settings.policy.level() < self.sandbox {
                self.require_hooks()?;
            }
            for prompt in prompts {
                self.steer(prompt).await?;
            }
            return Ok(());
        }
        // Codex reads the host's tools and its own sign-in only as it starts, so restart it, unless that
        // would end its background commands.
        if !prompts.is_empty()
            && self.translator.background().is_empty()
            && (self.needs_sign_in || self.parts.bridge.tools().offer(&self.settings.tools))
        {
            return Err(Ending::Closed);
        }
        Ok(self.begin_turn(prompts).await?)
    }

    async fn steer(&mut self, prompt: Outgoing) -> Result<(), Ending> {
        let params = match &self.state {
            State::Idle => return Ok(self.begin_turn(vec![prompt]).await?),
            State::Running(CodexTurn { id: Some(id), .. })
                if self.waiting.is_empty() && !is_compaction(&prompt) =>
            {
                Some(
                    json!({ "expectedTurnId": id, "input": input(&prompt), "clientUserMessageId": prompt.id }),
                )
            }
            _ => None,
        };
        // A turn that has just ended, or that only compacts, accepts no steer. The prompt then waits for the next turn.
        let is_sent = match params {
            Some(params) => self.call("turn/steer", params).await.is_ok(),
            None => false,
        };
        match &mut self.state {
            State::Running(turn) if is_sent => turn.steers.push(prompt),
            _ => self.waiting.push(prompt),
        }
        Ok(())
    }

    async fn withdraw(&mut self, prompt_id: &str) -> bool {
        if let State::Running(turn) = &mut self.state {
            turn.steers.retain(|steer| steer.id != prompt_id);
        }
        self.waiting.extract_if(.., |prompt| prompt.id == prompt_id).count() > 0
    }

    async fn interrupt(&mut self) {
        self.waiting.clear();
        let State::Running(turn) = &mut self.state else {
            self.state = State::Idle;
            return;
        };
        turn.is_stopping = true;
        if let Some(id) = turn.id.clone() {
            // The request fails if the turn has just ended, and the next notification reports that.
            let _ = self.call("turn/interrupt", json!({ "turnId": id })).await;
        }
    }

    fn is_working(&self) -> bool {
        !matches!(self.state, State::Idle)
    }

    async fn stop_task(&mut self, id: &str) -> Result<(), Fault> {
        self.end_commands(|item_id| item_id == id).await
    }

    fn card_of_tool_call(&mut self, params: &Value) -> Option<String> {
        params["_meta"]["callId"].as_str().map(Into::into)
    }
}

fn is_compaction(prompt: &Outgoing) -> bool {
    matches!(prompt.command(), Some(("compact", "")))
}

fn image_urls(prompt: &Outgoing) -> impl Iterator<Item = String> {
    prompt.images.iter().map(gangway_transcript::Image::data_url)
}

fn input(prompt: &Outgoing) -> Value {
    let words = (!prompt.text.is_empty()).then(|| json!({ "type": "text", "text": prompt.text }));
    image_urls(prompt).map(|url| json!({ "type": "image", "url": url })).chain(words).collect()
}

fn stored_item(prompt: &Outgoing) -> Value {
    let words = (!prompt.text.is_empty()).then(|| json!({ "type": "input_text", "text": prompt.text }));
    let content: Value = image_urls(prompt)
        .map(|url| json!({ "type": "input_image", "image_url": url }))
        .chain(words)
        .collect();
    json!({ "type": "message", "role": "user", "content": content })
}
