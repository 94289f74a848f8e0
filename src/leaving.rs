//! Opens a DSH session in an agent's terminal: in its thread with that agent if that is up to date,
//! or else in an export.

use std::sync::Arc;

use gangway_agent::Driver;
use gangway_stores::Hidden;
use gangway_transcript::LeftOut;
use serde::Serialize;
use ts_rs::TS;

use crate::error::{Error, Result};
use crate::export::{Export, Report};
use crate::library::{DSH, Library};
use crate::resume::{self, Resumption};
use crate::services::Services;
use crate::state::ThreadLink;
use crate::wire::host::{FlushLog, ReadChoices};

/// An installed agent whose terminal can take a session.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TerminalTarget {
    agent: &'static str,
    title: &'static str,
    /// The session's thread with this agent is up to date, so no export is needed.
    is_current: bool,
}

impl Services {
    pub async fn terminal_targets(&self, session_id: String) -> Result<Vec<TerminalTarget>> {
        self.host.call(FlushLog { session_id: session_id.clone() }).await?;
        let mut targets = Vec::new();
        for driver in self.live.agents().iter().filter(|driver| self.takes_exports(driver.info().source)) {
            if driver.is_installed().await {
                let (agent, title) = (driver.info().source, driver.info().name);
                let is_current = self.current_thread(&session_id, agent).await?.is_some();
                targets.push(TerminalTarget { agent, title, is_current });
            }
        }
        Ok(targets)
    }

    /// The names that [`Self::open_in_terminal`] takes.
    pub fn terminal_names(&self) -> Vec<&'static str> {
        self.live.offered_at_start().map(|agent| agent.source).filter(|it| self.takes_exports(it)).collect()
    }

    /// An empty `agent` means the agent that answers in the session, or else the one that ran in it last.
    pub async fn open_in_terminal(&self, session_id: String, agent: &str) -> Result<Report> {
        let driver = self.terminal_driver(&session_id, agent).await?;
        let (to, key) = (driver.info().source, format!("{DSH}:{session_id}"));
        // Fails early for an agent without a resume command. That includes every agent that Gangway cannot export to.
        Resumption::new(&*driver, "", None)?;
        self.host.call(FlushLog { session_id: session_id.clone() }).await?;
        if let Some(link) = self.current_thread(&session_id, to).await? {
            let (exported_key, session_id) = (link.key(), Some(session_id));
            let (command, left_out) = (self.release_to_terminal(link).await?, LeftOut::default());
            return Ok(Report {
                key,
                to,
                exported_key,
                command,
                left_out,
                session_id,
                replaced_key: None,
                unusable_key: None,
            });
        }
        let id = session_id.clone();
        let session = self.library.off_thread(move |library| Ok(library.sessions.find(&id)?)).await?;
        if session.is_none_or(|it| it.hidden == Some(Hidden::Empty)) {
            return Err(resume::not_linked());
        }
        let export = Export::prepare(&self.library, &driver, key, None).await?;
        self.release(&session_id, &*driver).await?;
        // Spawned, so that closing the page cannot stop the export halfway.
        tokio::spawn(export.run()).await.map_err(Error::internal)?
    }

    /// The command that resumes the thread named by a DSH session id or a key, even if that thread is out of date.
    pub async fn terminal_command(&self, name: String) -> Result<String> {
        let link = self.library.off_thread(move |library| resume::linked_thread(library, &name)).await?;
        self.release_to_terminal(link.ok_or_else(resume::not_linked)?).await
    }

    async fn terminal_driver(&self, session_id: &str, named: &str) -> Result<Arc<dyn Driver>> {
        let mut agent = named.to_lowercase();
        if agent.is_empty() {
            let choices = self.host.call(ReadChoices { session_id: session_id.into() }).await?;
            let (present, id) = (self.live.present_agent(&choices), choices.session_id);
            let latest =
                self.library.off_thread(move |library| library.state.latest_link_of_session(&id)).await?;
            agent = present.map(|it| it.source.into()).or(latest.map(|link| link.agent)).unwrap_or_default();
        }
        self.live.agents().of_source(&agent).cloned().map_err(|_| {
            let names = self.terminal_names().join(", ");
            Error::new("NAME_AN_AGENT", format!("Name the agent whose terminal is to open: {names}."))
        })
    }

    async fn current_thread(&self, session_id: &str, agent: &'static str) -> Result<Option<ThreadLink>> {
        let id = session_id.to_owned();
        let find = move |library: &Library| match library.state.link_of_session(&id, agent)? {
            Some(link) if resume::is_current(library, &link)? => Ok(Some(link)),
            _ => Ok(None),
        };
        self.library.off_thread(find).await
    }

    /// Closes the thread in DSH, and returns the command that resumes it.
    async fn release_to_terminal(&self, link: ThreadLink) -> Result<String> {
        let (driver, session_id) = (self.live.agents().of_source(&link.agent)?, link.session_id.clone());
        let owned = driver.clone();
        let resumption =
            self.library.off_thread(move |library| Resumption::of_link(library, &*owned, &link)).await?;
        self.release(&session_id, &**driver).await.map(|()| resumption.line())
    }

    async fn release(&self, session_id: &str, driver: &dyn Driver) -> Result<()> {
        let agent = driver.info();
        let busy = format!("{} is still working in this session. Wait for it, or stop it.", agent.name);
        if self.live.release(session_id).await {
            Ok(())
        } else {
            Err(agent.failure("SESSION_BUSY", busy).into())
        }
    }

    fn takes_exports(&self, agent: &str) -> bool {
        self.library.stores.get(agent).is_some_and(|store| store.target().is_some())
    }
}
