//! Agents as modes of DSH. DSH has one agent loop, so each agent appears to it as a model: a response is a
//! step, and a call is a card.
//!
//! ```text
//! plugin --> Live --Input--> Session (one for each DSH session) --Effect--> task --> driver, DSH, state.db
//! ```
//!
//! [`Live`] only turns the plugin's requests into inputs, and what comes back into DSH's vocabulary. Every
//! decision about a turn is in [`session`].

mod answer_images;
mod approvals;
mod asking;
mod cards;
mod catalog;
mod choosing;
mod held;
mod limits;
mod menu;
mod pool;
mod prompts;
mod reply;
mod reporter;
mod selection;
mod session;
mod task;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gangway_agent::{AgentInfo, DEFAULT_MODEL};
use gangway_dsh::{Chunk, first_id, text_reply};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::agents::Agents;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::library::Library;
use crate::rpc::{Items, Peer};
use crate::runtime::blocking;
use crate::wire::approval::Remark;
use crate::wire::live::*;
use crate::wire::notice::PlanLimit;
use crate::{clock, paths};
use approvals::Approvals;
use catalog::{AgentCache, Catalog};
pub use choosing::{Answerer, DSH_NAME};
use limits::Limits;
use menu::Menu;
use pool::Pool;
use selection::Selector;
use session::{CallUpdate, Input, Step};

/// DSH asks for the title while the first step is still starting the agent.
const TITLE_PATIENCE: Duration = Duration::from_secs(100);

pub struct Live {
    context: Arc<Context>,
    selector: Mutex<Selector>,
    offered_at_start: Vec<&'static AgentInfo>,
    /// The agents that sessions have used. They keep their modes even if they are not installed, since DSH cannot open
    /// a session whose mode is unknown.
    used: Vec<String>,
}

/// What all sessions share.
struct Context {
    agents: Agents,
    approvals: Approvals,
    catalog: Arc<Catalog>,
    limits: Limits,
    menu: Arc<Menu>,
    pool: Pool,
    library: Arc<Library>,
    host: Peer,
    /// Read at the start, since an upgrade replaces the file under a running engine.
    executable: PathBuf,
}

impl Live {
    pub async fn start(config: &Config, library: Arc<Library>, host: Peer) -> Result<Self> {
        let load = |library: &Library| {
            // The data folder is the agents' working directory whenever they run outside a conversation.
            Ok((
                paths::create_data_folder(&library.home)?,
                AgentCache::read(library),
                library.state.used_agents()?,
            ))
        };
        let (folder, cache, mut used) = library.off_thread(load).await?;
        used.extend(cache.used_agents());
        used.sort();
        used.dedup();
        let agents = Agents::new(config, &folder, &used)?;
        let mut offered_at_start = Vec::new();
        for driver in agents.iter() {
            if driver.is_offered().await {
                offered_at_start.push(driver.info());
            }
            let driver = driver.clone();
            tokio::spawn(async move { driver.clean_up().await });
        }
        let executable = std::env::current_exe().map_err(Error::internal)?;
        let selector = Mutex::new(Selector::new(agents.iter().map(|driver| driver.info().id).collect()));
        let context = Context {
            catalog: Catalog::new(library.clone(), host.clone(), cache),
            approvals: Approvals::default(),
            limits: Limits::default(),
            menu: Menu::new(host.clone()),
            pool: Pool::default(),
            agents,
            library,
            host,
            executable,
        };
        Ok(Self { context: Arc::new(context), selector, offered_at_start, used })
    }

    pub fn offered_at_start(&self) -> impl Iterator<Item = &'static AgentInfo> {
        self.offered_at_start.iter().copied()
    }

    pub fn agents(&self) -> &Agents {
        &self.context.agents
    }

    pub fn modes(&self) -> Vec<Mode> {
        let mode = |agent @ &AgentInfo { id, name, description, source, .. }| Mode {
            id,
            name,
            description,
            default_model: DEFAULT_MODEL,
            has_preset: self.offered_at_start.contains(&agent) || self.used.iter().any(|it| it == source),
        };
        self.agents().iter().map(|driver| mode(driver.info())).collect()
    }

    pub async fn models(&self, params: AgentParams) -> Result<Vec<ModelInfo>> {
        Ok(self.context.catalog.models(self.agents().get(&params.agent)?).await)
    }

    pub fn model(&self, params: ModelParams) -> Result<ModelInfo> {
        Ok(self.context.catalog.model(self.agents().get(&params.agent)?, &params.id))
    }

    pub fn commands(&self, MenuParams { agent, cwd, taken, renews }: MenuParams) -> Result<Vec<MenuEntry>> {
        let (driver, menu) = (self.agents().get(&agent)?, &self.context.menu);
        if renews {
            menu.renew(driver, cwd.clone().into());
        }
        Ok(menu::entries(driver.info().source, menu.known(driver.info(), cwd.into()), taken))
    }

    pub fn limits(&self, agent: &AgentInfo) -> Vec<PlanLimit> {
        self.context.limits.current(agent, clock::now())
    }

    pub fn stop_task(&self, params: TaskParams) {
        self.send(&params.session_id, Input::StopTask { task_id: params.task_id });
    }

    pub async fn step(&self, params: StepParams, items: Items<StepItem>) -> Result<()> {
        let driver = self.agents().get(&params.agent)?;
        let agent @ AgentInfo { name, .. } = driver.info();
        if params.preset.as_deref() != Some(agent.id)
            || params.picked.as_ref().is_some_and(|it| it != agent.id)
        {
            let message = format!(
                "The session could not change between {name} and the agent that you picked, so the message went \
                 to neither. Send it again."
            );
            return Err(agent.failure("WRONG_MODE", message).into());
        }
        self.context.catalog.note_use(agent);
        self.release_predecessors(&params.session_id).await;
        let (step, updates) = Step::new(agent, params);
        let reply = reply::Reply::new(&self.context, &step, items);
        self.send(&step.session_id.clone(), Input::Step(Box::new(step)));
        reply.write(updates).await
    }

    /// Waits for the result that the agent's own tool gives.
    pub async fn result(&self, params: ResultParams, records: Items<LogRecord>) -> Result<ResultReply> {
        let (sender, mut updates) = mpsc::unbounded_channel();
        self.send(&params.session_id, Input::AwaitResult { call_id: params.call_id, updates: sender });
        loop {
            match updates.recv().await.ok_or_else(session::restarted)? {
                CallUpdate::Nested(nested) => records.send(cards::nested(&self.context.host, nested).await),
                CallUpdate::Finished { call, value } => {
                    return Ok(cards::result(&self.context.host, *call, value).await);
                }
            }
        }
    }

    /// An agent does not wait for DSH's next step, so a steer goes out as soon as it is typed.
    pub fn steer(&self, params: SteerParams) {
        self.send(&params.session_id, Input::Steer(params.message));
    }

    pub fn withdraw(&self, params: WithdrawParams) {
        self.send(&params.session_id, Input::Withdraw { message_id: params.message_id });
    }

    pub fn remark(&self, remark: Remark) -> Result<()> {
        self.context.approvals.remark(remark)
    }

    /// Raises the failure, if any, of the turn that is about to end. Raising it in a step would lose that step's text.
    pub async fn turn_stopping(&self, params: SessionParams) -> Result<()> {
        let (reply, failure) = oneshot::channel();
        self.send(&params.session_id, Input::TurnStopping(reply));
        match failure.await {
            Ok(None) => Ok(()),
            Ok(Some(failure)) => Err(failure.into()),
            Err(_) => Err(session::restarted().into()),
        }
    }

    pub fn turn_ended(&self, params: TurnEndParams) {
        self.send(&params.session_id, Input::TurnEnded { was_stopped: params.reason == "aborted" });
    }

    /// Fails if the folder is gone. DSH would give up before it asks any agent, with no error code that says why.
    pub async fn check_folder(&self, params: FolderParams) -> Result<()> {
        let agent = self.agents().get(&params.agent)?.info();
        let cwd = params.cwd;
        let message =
            format!("The folder {cwd} is gone. Restore it, or choose its new place under Import sessions.");
        blocking(move || {
            if Path::new(&cwd).is_dir() { Ok(()) } else { Err(agent.failure("FOLDER_GONE", message).into()) }
        })
        .await
    }

    /// Answers a request that DSH makes outside the conversation. Only titles are supported. After a failure, DSH
    /// derives the title from the prompt.
    pub async fn aside(&self, params: AsideParams) -> Result<Vec<Chunk>> {
        let agent = self.agents().get(&params.agent)?.info();
        let (reply, title) = oneshot::channel();
        match params.purpose.as_str() {
            "session-title" => {
                self.send(&params.session_id, Input::Title { text: typed_words(&params.text), reply })
            }
            _ => drop(reply),
        }
        match timeout(TITLE_PATIENCE, title).await {
            Ok(Ok(title)) => Ok(text_reply(title)),
            _ => Err(agent
                .failure("UNSUPPORTED_REQUEST", format!("{} gave no {}.", agent.name, params.purpose))
                .into()),
        }
    }

    /// Closes the session's thread, so that a terminal can resume it. Returns false if the thread is busy.
    pub async fn release(&self, session_id: &str) -> bool {
        let (reply, is_closed) = oneshot::channel();
        self.send(session_id, Input::CloseIfIdle(reply));
        is_closed.await.is_ok()
    }

    /// Closes every idle thread, and returns how many are busy.
    pub async fn release_all(&self) -> usize {
        let mut working = 0;
        for session_id in self.context.pool.session_ids() {
            working += usize::from(!self.release(&session_id).await);
        }
        working
    }

    /// A moved session keeps its threads, which may still be open under one of its earlier ids.
    async fn release_predecessors(&self, session_id: &str) {
        let first = first_id(session_id);
        if first == session_id {
            return;
        }
        for other in
            self.context.pool.session_ids().iter().filter(|id| *id != session_id && first_id(id) == first)
        {
            self.release(other).await;
        }
    }

    /// Waits until the session has recorded all that its thread has done. Anything that the thread stores afterwards
    /// comes from outside DSH, or from a later turn.
    pub async fn until_at_rest(&self, session_id: &str) {
        if self.context.pool.has(session_id) {
            let (reply, rest) = oneshot::channel();
            self.send(session_id, Input::AwaitRest(reply));
            let _ = rest.await;
        }
    }

    pub async fn shut_down(&self) {
        let mut closings = JoinSet::new();
        for session_id in self.context.pool.session_ids() {
            let (reply, closed) = oneshot::channel();
            self.send(&session_id, Input::Close(reply));
            closings.spawn(closed);
        }
        closings.join_all().await;
    }

    fn send(&self, session_id: &str, input: Input) {
        self.context
            .pool
            .send(session_id, input, |inbox| task::spawn(self.context.clone(), session_id, inbox));
    }
}

/// Extracts the prompts from DSH's title request, which is a line of instructions followed by a JSON array.
fn typed_words(title_request: &str) -> String {
    #[derive(Deserialize)]
    struct Prompt {
        text: String,
    }
    match title_request.split_once('\n').and_then(|(_, json)| serde_json::from_str::<Vec<Prompt>>(json).ok())
    {
        Some(prompts) => prompts.into_iter().map(|prompt| prompt.text).collect::<Vec<_>>().join("\n"),
        None => title_request.into(),
    }
}
