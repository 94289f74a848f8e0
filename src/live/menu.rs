//! Each agent's commands in each folder, for DSH's `/` menu. Nothing waits for an agent: a new list is announced.

mod names;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_agent::{AgentInfo, Driver, SlashCommand};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::rpc::Peer;
use crate::wire::host::AnnounceCommands;
pub use names::entries;

/// The bounds on how long a list is cached. Between them, the driver's `Listing::lasts` decides.
const SHORTEST_LIFE: Duration = Duration::from_secs(2);
const LONGEST_LIFE: Duration = Duration::from_secs(600);
/// How long to wait for a thread to begin, and list the commands anyway, before starting a slow agent to ask it.
const THREAD_PATIENCE: Duration = Duration::from_millis(1500);

type Place = (&'static str, PathBuf);

pub struct Menu {
    host: Peer,
    lists: Mutex<HashMap<Place, List>>,
    /// One queue for the agents that are slow to start, and one for the others. Each asks one agent at a time.
    asking: [Semaphore; 2],
}

#[derive(Default)]
struct List {
    commands: Vec<SlashCommand>,
    /// When the agent was last asked for its commands, or last reported them.
    renewed_at: Option<Instant>,
    /// Counts the threads' starts and reports in this folder. If it changes during a query, the answer is stale.
    thread_news: u64,
}

impl Menu {
    pub fn new(host: Peer) -> Arc<Self> {
        Arc::new(Self { host, lists: Mutex::default(), asking: [Semaphore::new(1), Semaphore::new(1)] })
    }

    pub fn known(&self, agent: &'static AgentInfo, cwd: PathBuf) -> Vec<SlashCommand> {
        self.with((agent.id, cwd), |list| list.commands.clone())
    }

    /// Asks the agent, unless its list is recent.
    pub fn renew(self: &Arc<Self>, driver: &Arc<dyn Driver>, cwd: PathBuf) {
        let (place, listing) = ((driver.info().id, cwd), driver.listing());
        let life = listing.lasts.clamp(SHORTEST_LIFE, LONGEST_LIFE);
        let due = self.with(place.clone(), |list| {
            list.renewed_at.take_if(|at| at.elapsed() > life);
            list.renewed_at.is_none().then(|| (list.renewed_at = Some(Instant::now()), list.thread_news).1)
        });
        let (Some(thread_news), menu, driver) = (due, self.clone(), driver.clone()) else { return };
        tokio::spawn(async move {
            if !listing.is_awaited {
                sleep(THREAD_PATIENCE).await;
            }
            let _turn = menu.asking[usize::from(listing.is_awaited)].acquire().await;
            let is_wanted = || menu.with(place.clone(), |list| list.thread_news == thread_news);
            // A failure is ignored here, since the first prompt will report it.
            if is_wanted()
                && let Ok(commands) = driver.commands(&place.1).await
                && !commands.is_empty()
                && is_wanted()
            {
                menu.replace(place, commands);
            }
        });
    }

    pub fn thread_began(&self, agent: &'static AgentInfo, cwd: PathBuf) {
        self.with((agent.id, cwd), |list| list.thread_news += 1);
    }

    pub fn thread_listed(&self, agent: &'static AgentInfo, cwd: PathBuf, commands: Vec<SlashCommand>) {
        self.thread_began(agent, cwd.clone());
        self.replace((agent.id, cwd), commands);
    }

    fn replace(&self, place: Place, commands: Vec<SlashCommand>) {
        let announcement = AnnounceCommands { agent: place.0, cwd: place.1.to_string_lossy().into() };
        let has_changed = self.with(place, |list| {
            list.renewed_at = Some(Instant::now());
            std::mem::replace(&mut list.commands, commands) != list.commands
        });
        if has_changed {
            let host = self.host.clone();
            tokio::spawn(async move { host.call(announcement).await });
        }
    }

    fn with<T>(&self, place: Place, change: impl FnOnce(&mut List) -> T) -> T {
        change(self.lists.lock().entry(place).or_default())
    }
}
