//! Each agent's commands in each folder, for DSH's `/` menu. DSH gets the cached list at once, and is told
//! when a newer one arrives.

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
/// The wait before a slow agent is started only to list its commands. A thread that begins meanwhile lists them anyway.
const THREAD_PATIENCE: Duration = Duration::from_millis(1500);

/// An agent's id and a folder.
type ListKey = (&'static str, PathBuf);

pub struct Menu {
    host: Peer,
    lists: Mutex<HashMap<ListKey, List>>,
    /// One queue for the agents that are slow to start, and one for the others. Each asks one agent at a time.
    asking: [Semaphore; 2],
}

#[derive(Default)]
struct List {
    commands: Vec<SlashCommand>,
    /// When the agent was last asked for its commands, or last reported them.
    renewed_at: Option<Instant>,
    /// Counts the threads' starts and reports in this folder. If it changes during a query, the answer is stale.
    thread_events: u64,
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
        let (key, listing) = ((driver.info().id, cwd), driver.listing());
        let life = listing.lasts.clamp(SHORTEST_LIFE, LONGEST_LIFE);
        let due = self.with(key.clone(), |list| {
            if list.renewed_at.is_some_and(|at| at.elapsed() <= life) {
                return None;
            }
            list.renewed_at = Some(Instant::now());
            Some(list.thread_events)
        });
        let Some(thread_events) = due else { return };
        let (menu, driver) = (self.clone(), driver.clone());
        tokio::spawn(async move {
            if !listing.is_awaited {
                sleep(THREAD_PATIENCE).await;
            }
            let _permit = menu.asking[usize::from(listing.is_awaited)].acquire().await;
            let is_wanted = || menu.with(key.clone(), |list| list.thread_events == thread_events);
            // A failure is ignored here, since the first prompt will report it.
            if is_wanted()
                && let Ok(commands) = driver.commands(&key.1).await
                && !commands.is_empty()
                && is_wanted()
            {
                menu.replace(key, commands);
            }
        });
    }

    pub fn thread_began(&self, agent: &'static AgentInfo, cwd: PathBuf) {
        self.with((agent.id, cwd), |list| list.thread_events += 1);
    }

    pub fn thread_listed(&self, agent: &'static AgentInfo, cwd: PathBuf, commands: Vec<SlashCommand>) {
        self.thread_began(agent, cwd.clone());
        self.replace((agent.id, cwd), commands);
    }

    fn replace(&self, key: ListKey, commands: Vec<SlashCommand>) {
        let announcement = AnnounceCommands { agent: key.0, cwd: key.1.to_string_lossy().into() };
        let has_changed = self.with(key, |list| {
            list.renewed_at = Some(Instant::now());
            std::mem::replace(&mut list.commands, commands) != list.commands
        });
        if has_changed {
            let host = self.host.clone();
            tokio::spawn(async move { host.call(announcement).await });
        }
    }

    fn with<T>(&self, key: ListKey, change: impl FnOnce(&mut List) -> T) -> T {
        change(self.lists.lock().entry(key).or_default())
    }
}
