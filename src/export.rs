//! Writes any conversation as a new session of an agent's, or as Markdown.
//!
//! An exported session's id derives from what is exported, so a repeated export finds it without any record. Only the
//! export of a DSH session is recorded, as that session's thread.

mod converting;
pub mod markdown;
mod source;
mod storing;

use std::io;
use std::path::Path;
use std::sync::Arc;

use gangway_agent::{Driver, ExportedThread, Intake};
use gangway_stores::Conversation;
use gangway_stores::export::{Exported, Plan};
use gangway_transcript::LeftOut;
use serde::Serialize;
use ts_rs::TS;

use crate::error::{Error, Result};
use crate::library::Library;
use crate::paths;
use crate::resume::Resumption;
use crate::state::ThreadLink;
use converting::Conversion;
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

struct WriteOrReuse {
    plan: Plan,
    /// The earlier export to reuse, if there is one.
    stored: Option<(Conversation, LeftOut)>,
    unusable_key: Option<String>,
}

impl WriteOrReuse {
    /// Reuses `earlier` if it has all of `wanted` and no secret.
    fn depending_on(library: &Library, plan: Plan, earlier: Conversation, wanted: Exported) -> Self {
        match storing::holds(library, &earlier, &wanted) {
            true => Self { plan, stored: Some((earlier, wanted.left_out)), unusable_key: None },
            false => Self { plan, stored: None, unusable_key: Some(earlier.key()) },
        }
    }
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
        let WriteOrReuse { plan, stored, unusable_key } = self.off_thread(Self::choose).await?;
        let (thread, left_out) = match stored {
            Some((thread, left_out)) => {
                // An earlier export may have crashed after writing the file and before giving the agent its title.
                if thread.is_untouched_export() && thread.title != plan.title {
                    let (intake, _, written) = Intake::new(plan.cwd.into());
                    let _ = written.send(self.describe(&thread.id, None));
                    self.driver.take_in(intake).await?;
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
    fn choose(&self) -> Result<WriteOrReuse> {
        let (library, agent) = (&*self.library, self.driver.info().source);
        let (store, target) = (library.store(agent)?, storing::target(library, agent)?);
        let (mut attempt, mut latest) = (0, None);
        while let Some(found) = store.find(&target.session_id(self.source.plan(agent, attempt).id))? {
            (attempt, latest) = (attempt + 1, Some(found));
        }
        let plan = self.source.plan(agent, attempt);
        let is_taken = latest.as_ref().map_or(Ok(false), |it| self.source.would_take(library, it))?;
        let Some(latest) = latest.filter(|_| !is_taken) else {
            return Ok(match self.source.current_export(library)? {
                Some(current) => WriteOrReuse::depending_on(library, plan, current, Exported::default()),
                None => WriteOrReuse { plan, stored: None, unusable_key: None },
            });
        };
        let conversion = Conversion { library, source: &self.source, target, plan: &plan };
        let wanted = conversion.run(|| Ok(None), &mut io::sink(), &latest.path)?;
        Ok(WriteOrReuse::depending_on(library, plan, latest, wanted))
    }

    /// The agent starts while the file is written. A file that goes straight into its store is read back meanwhile.
    async fn write(self: &Arc<Self>, plan: Plan) -> Result<(Conversation, LeftOut)> {
        let agent = self.driver.info().source;
        let (intake, setting, written) = Intake::new(plan.cwd.clone().into());
        let writing = async move {
            let setting = || setting.blocking_recv().map_err(io::Error::other);
            let write = move |it: &Self| Draft::write(&it.library, &it.source, agent, &plan, setting);
            let draft = Arc::new(self.off_thread(write).await?);
            // The driver is gone only if it has failed, which `taken_in` says.
            let _ = written.send(self.describe(&draft.id, draft.outside_file()));
            let in_store =
                if draft.outside_file().is_none() { Some(self.read_back(&draft).await) } else { None };
            Ok((draft, in_store))
        };
        let (taken_in, writing) = tokio::join!(self.driver.take_in(intake), writing);
        let (draft, in_store) = match writing {
            Ok(written) => written,
            // Writing also fails when the driver does, so the driver's error is the cause.
            Err(error) => return Err(taken_in.err().map_or(error, Into::into)),
        };
        let stored = match (taken_in, in_store) {
            (Err(failure), _) => Err(failure.into()),
            (Ok(()), Some(stored)) => stored,
            (Ok(()), None) => self.read_back(&draft).await,
        };
        match stored {
            Ok(stored) => Ok((stored, draft.exported.left_out.clone())),
            Err(error) => Err(self.withdraw(draft, error).await),
        }
    }

    async fn read_back(&self, draft: &Arc<Draft>) -> Result<Conversation> {
        let draft = draft.clone();
        self.library.off_thread(move |library| draft.read_back(library)).await
    }

    /// Removes an export that has failed with `error`, or else names it in the error.
    async fn withdraw(&self, draft: Arc<Draft>, error: Error) -> Error {
        let (agent, thread) = (self.driver.info().source, self.describe(&draft.id, draft.outside_file()));
        // The result is ignored because `Draft::withdraw` checks whether the session is still in the store.
        let _ = self.driver.take_out(&thread).await;
        let remains = self.library.off_thread(move |library| draft.withdraw(library)).await;
        match remains {
            Ok(false) => error,
            _ => Error {
                message: format!(
                    "{error} The unfinished session {agent}:{} remains. Delete it there.",
                    thread.id
                ),
                ..error
            },
        }
    }

    fn describe(&self, id: &str, file: Option<&Path>) -> ExportedThread {
        let Source { title, cwd, .. } = &self.source;
        ExportedThread { id: id.into(), title: title.clone(), cwd: cwd.into(), file: file.map(Into::into) }
    }

    async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let export = self.clone();
        crate::runtime::blocking(move || work(&export)).await
    }
}
