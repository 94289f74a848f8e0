//! Writes any conversation as a new session of an agent's, or as Markdown.
//!
//! An exported session's id derives from what is exported, so a repeated export finds it without any record. Only the
//! export of a DSH session is recorded, as that session's thread.

pub mod markdown;
mod source;
mod storing;

use std::io;
use std::path::Path;
use std::sync::Arc;

use gangway_agent::{Driver, ExportedThread};
use gangway_stores::Conversation;
use gangway_stores::export::Plan;
use gangway_transcript::LeftOut;
use serde::Serialize;
use ts_rs::TS;

use crate::error::{Error, Result};
use crate::library::Library;
use crate::paths;
use crate::resume::Resumption;
use crate::state::ThreadLink;
use source::Source;
pub use source::whole_row;
use storing::Draft;

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "ExportReport", optional_fields)]
pub struct Report {
    pub key: String,
    pub to: &'static str,
    pub exported_key: String,
    pub command: String,
    #[ts(type = "Record<string, number>")]
    pub left_out: LeftOut,
    /// The DSH session that the export is linked to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The key of the session's previous thread with this agent, which the export replaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_key: Option<String>,
    /// The key of an earlier export that was not reused, because it lacks messages or holds what is now a secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unusable_key: Option<String>,
}

pub struct Export {
    library: Arc<Library>,
    driver: Arc<dyn Driver>,
    source: Source,
    /// One export runs at a time, across processes.
    _lock: std::fs::File,
}

/// Whether to reuse an earlier export or to write a new one.
struct Choice {
    plan: Plan,
    /// The earlier export to reuse, if there is one.
    stored: Option<(Conversation, LeftOut)>,
    unusable_key: Option<String>,
}

impl Export {
    /// Reads the source and writes nothing yet. `cwd` overrides the conversation's own folder.
    pub async fn prepare(
        library: &Arc<Library>,
        driver: &Arc<dyn Driver>,
        key: String,
        cwd: Option<String>,
    ) -> Result<Arc<Self>> {
        let agent = driver.info().source;
        let read = move |library: &Library| {
            storing::target(library, agent)?;
            let lock = paths::lock(&library.home, "export.lock")?;
            Ok((Source::read(library, &key, agent, cwd)?, lock))
        };
        let (source, _lock) = library.off_thread(read).await?;
        Ok(Arc::new(Self { library: library.clone(), driver: driver.clone(), source, _lock }))
    }

    /// The thread that the DSH session has with this agent. Its process must be closed before [`Self::run`].
    pub fn present_thread(&self) -> Option<&ThreadLink> {
        self.source.session.as_ref()?.thread.as_ref()
    }

    pub async fn run(self: Arc<Self>) -> Result<Report> {
        let Choice { plan, stored, unusable_key } = self.off_thread(Self::choose).await?;
        let (thread, left_out) = match stored {
            Some((thread, left_out)) => {
                // An earlier export may have crashed after writing the file and before giving the agent its title.
                if thread.is_untouched_export() && thread.title != plan.title {
                    self.driver.take_in(&self.describe(&thread.id, &thread.path)).await?;
                }
                (thread, left_out)
            }
            None => self.write(plan).await?,
        };
        let command = Resumption::new(&*self.driver, &thread.id, Some(self.source.cwd.clone()))?.line();
        let (to, exported_key) = (thread.source, thread.key());
        let replaced_key =
            self.off_thread(move |export| export.source.link(&export.library, &thread)).await?;
        let (key, session_id) =
            (self.source.key.clone(), self.source.session.as_ref().map(|it| it.id.clone()));
        Ok(Report { key, to, exported_key, command, left_out, session_id, replaced_key, unusable_key })
    }

    /// Never writes under an id that the agent already has: OpenCode would move that session, and
    /// the other agents would lose it.
    fn choose(&self) -> Result<Choice> {
        let (library, agent) = (&*self.library, self.driver.info().source);
        let (store, target) = (library.store(agent)?, storing::target(library, agent)?);
        let (mut attempt, mut latest) = (0, None);
        while let Some(found) = store.find(&target.session_id(self.source.plan(agent, attempt).id))? {
            (attempt, latest) = (attempt + 1, Some(found));
        }
        let plan = self.source.plan(agent, attempt);
        let is_taken = latest.as_ref().map_or(Ok(false), |it| self.source.would_take(library, it))?;
        let Some(latest) = latest.filter(|_| !is_taken) else {
            let stored = self.source.current_export(library)?.map(|thread| (thread, LeftOut::default()));
            return Ok(Choice { plan, stored, unusable_key: None });
        };
        let wanted = storing::convert(library, &self.source, target, &plan, &mut io::sink(), &latest.path)?;
        Ok(match storing::holds(library, &latest, &wanted) {
            true => Choice { plan, stored: Some((latest, wanted.left_out)), unusable_key: None },
            false => Choice { plan, stored: None, unusable_key: Some(latest.key()) },
        })
    }

    async fn write(self: &Arc<Self>, mut plan: Plan) -> Result<(Conversation, LeftOut)> {
        let agent = self.driver.info().source;
        plan.setting = self.driver.export_setting(plan.cwd.as_ref()).await?;
        let draft =
            self.off_thread(move |export| Draft::write(&export.library, &export.source, agent, &plan));
        let draft = Arc::new(draft.await?);
        let thread = self.describe(&draft.id, draft.path());
        let read_back = async {
            self.driver.take_in(&thread).await?;
            let draft = draft.clone();
            self.library.off_thread(move |library| draft.read_back(library)).await
        };
        let error = match read_back.await {
            Ok(stored) => return Ok((stored, draft.exported.left_out.clone())),
            Err(error) => error,
        };
        // The result is ignored because `withdraw` checks whether the session is still in the store.
        let _ = self.driver.take_out(&thread).await;
        let remains = self.library.off_thread(move |library| draft.withdraw(library)).await;
        Err(match remains {
            Ok(false) => error,
            _ => Error {
                message: format!(
                    "{error} The unfinished session {agent}:{} remains. Delete it there.",
                    thread.id
                ),
                ..error
            },
        })
    }

    fn describe(&self, id: &str, file: &Path) -> ExportedThread {
        let Source { title, cwd, .. } = &self.source;
        ExportedThread { id: id.into(), title: title.clone(), cwd: cwd.into(), file: file.into() }
    }

    async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let export = self.clone();
        crate::runtime::blocking(move || work(&export)).await
    }
}
