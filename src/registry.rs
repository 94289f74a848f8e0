//! The one way by which Gangway changes DSH's Workspaces and archive.
//!
//! DSH saves its whole registry at every change. If another DSH has saved since this one read it, that would erase
//! the other's work, so the change is refused.

use std::time::Duration;

use gangway_dsh::Home;
use tokio::time::sleep;

use crate::error::{Error, Result};
use crate::rpc::{Method, Peer};
use crate::runtime::blocking;
use crate::wire::host::ReadRegistryVersion;
use crate::{clock, paths};

pub const CHANGED_ELSEWHERE: &str = "WORKSPACES_CHANGED";
/// The pauses before each comparison. It is retried because file and memory also differ while this DSH is saving.
const PAUSES_MS: [u64; 5] = [0, 20, 80, 300, 800];

#[derive(Clone)]
pub struct Registry {
    host: Peer,
    home: Home,
}

impl Registry {
    pub fn new(host: &Peer, home: &Home) -> Self {
        Self { host: host.clone(), home: home.clone() }
    }

    pub async fn change<M: Method>(&self, change: M) -> Result<M::Reply> {
        // Locked across processes, so that two engines cannot both pass the check and then both save.
        let home = self.home.clone();
        let _lock = blocking(move || paths::lock(&home, "registry.lock")).await?;
        for pause in PAUSES_MS {
            // Even a sleep of no length waits for the timer's next tick.
            if pause > 0 {
                sleep(Duration::from_millis(pause)).await;
            }
            if self.is_current().await? {
                return self.host.call(change).await;
            }
        }
        let message = "Another DSH has changed the Workspaces since this one started, and saving them here would erase \
                       that. Restart this DSH. Nothing is lost meanwhile.";
        Err(Error::new(CHANGED_ELSEWHERE, message))
    }

    async fn is_current(&self) -> Result<bool> {
        let (home, loaded) = (self.home.clone(), self.host.call(ReadRegistryVersion {}).await?);
        let saved = blocking(move || Ok(home.saved_registry())).await?;
        // If the file differs but is older than this DSH process, this profile does not use that file.
        let is_untouched = saved.saved_at.is_none_or(|time| clock::epoch_millis(time) < loaded.started_at);
        Ok(is_untouched || saved.version() == loaded.version)
    }
}
