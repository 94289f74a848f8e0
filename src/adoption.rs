//! Adds sessions that other processes create to their Workspaces. DSH does that only for the sessions it creates.

mod scan;
mod watch;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::{Instant, sleep};
use ts_rs::TS;

use crate::clock;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::library::Library;
use crate::rpc::Peer;
use crate::runtime::blocking;
pub use scan::Summary;

const VISIBLE_AT_MOST_EVERY: Duration = Duration::from_secs(60);

pub struct Adoption {
    library: Arc<Library>,
    config: Arc<Config>,
    host: Peer,
    started_at: i64,
    /// Held during a scan.
    memory: tokio::sync::Mutex<Memory>,
    activity: Mutex<Activity>,
    last_visible: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct Memory {
    /// The session folders seen at startup or by a later scan.
    known: HashSet<PathBuf>,
    /// The sessions ever seen in a Workspace. If one is in none now, the person deleted its Workspace.
    filed: HashSet<String>,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "AdoptionActivity")]
pub struct Activity {
    scanning: bool,
    next_scan_at: Option<i64>,
    last_summary: Option<Summary>,
}

#[derive(Debug, Clone)]
pub enum Scope {
    All,
    /// As `All`, but an older session gets a new Workspace only in these folders.
    AllCreating(Vec<String>),
    /// The projects that have a new session, or one that was written to within `activeWindowMs`.
    Active,
    /// These session folders.
    Changed(Vec<PathBuf>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Startup,
    Watch,
    Schedule,
    Visible,
    Manual,
}

impl Adoption {
    pub fn start(library: Arc<Library>, config: Arc<Config>, host: Peer) -> Arc<Self> {
        let adoption = Arc::new(Self {
            library,
            config,
            host,
            started_at: clock::now(),
            memory: Default::default(),
            activity: Mutex::default(),
            last_visible: Mutex::default(),
        });
        tokio::spawn(adoption.clone().keep_scanning());
        if adoption.config.watch {
            tokio::spawn(adoption.clone().watch());
        }
        adoption
    }

    pub fn activity(&self) -> Activity {
        self.activity.lock().clone()
    }

    /// Scans run one at a time. A scan that has begun finishes even if its caller is dropped.
    pub async fn scan(self: &Arc<Self>, scope: Scope, trigger: Trigger) -> Result<Summary> {
        if trigger == Trigger::Visible {
            let mut last = self.last_visible.lock();
            if last.is_some_and(|last| last.elapsed() < VISIBLE_AT_MOST_EVERY) {
                return Ok(Summary::new(trigger));
            }
            *last = Some(Instant::now());
        }
        let adoption = self.clone();
        let scan = tokio::spawn(async move {
            let mut memory = adoption.memory.lock().await;
            adoption.activity.lock().scanning = true;
            let summary = adoption.run(scope, trigger, &mut memory).await;
            let mut activity = adoption.activity.lock();
            activity.scanning = false;
            // DSH Web's own sessions trigger the watch too. A scan that finds nothing then keeps the last summary.
            if let Ok(summary) = &summary
                && (trigger != Trigger::Watch || summary.found_any())
            {
                activity.last_summary = Some(summary.clone());
            }
            summary.inspect_err(|error| error.log("a scan for outside sessions failed"))
        });
        scan.await.map_err(|_| Error::internal("a scan panicked"))?
    }

    async fn keep_scanning(self: Arc<Self>) {
        let home = self.library.home.clone();
        let mut memory = self.memory.lock().await;
        memory.known.extend(blocking(move || Ok(home.session_folders())).await.unwrap_or_default());
        drop(memory);
        let first =
            self.config.startup_scan.then_some((self.config.startup_delay_ms, Scope::All, Trigger::Startup));
        let later = std::iter::repeat((self.config.poll_interval_ms.0, Scope::Active, Trigger::Schedule));
        for (delay_ms, scope, trigger) in first.into_iter().chain(later) {
            self.activity.lock().next_scan_at = Some(clock::now().saturating_add_unsigned(delay_ms));
            sleep(Duration::from_millis(delay_ms)).await;
            // A failure is logged, and the next scan tries again.
            let _ = self.scan(scope, trigger).await;
        }
    }
}
