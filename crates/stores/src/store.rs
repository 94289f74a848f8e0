//! What every agent's store can do.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gangway_transcript::{Body, LeftOut, Sink};

use crate::export::Target;
use crate::listing::Survey;
use crate::{Cache, Conversation, Listing, Needle};

/// Receives a read's progress. `Break` cancels the read.
pub type Observer<'a> = dyn FnMut(Progress) -> ControlFlow<()> + 'a;

/// Gives the ids under which a host may have sent the prompt with this entry id.
pub type HostPrompts = fn(&str) -> Vec<uuid::Uuid>;

/// The part of a [`Store`] that knows one agent's format.
pub trait Format: Send + Sync {
    fn roots(&self) -> Vec<PathBuf>;

    /// Adds a row for each conversation that the survey wants.
    fn survey(&self, survey: &mut Survey);

    /// Whether [`Store::find`] should first survey only the files named after the id, as that is quicker.
    fn has_narrow_survey(&self) -> bool {
        false
    }

    fn read(
        &self,
        conversation: &Conversation,
        observer: &mut Observer,
        sink: &mut Sink,
    ) -> Result<LeftOut, StoreError>;

    /// See [`Store::read_after`]. With this default, following a thread reads all of it each time.
    fn read_after(
        &self,
        _: &Conversation,
        _record: &str,
        _: &mut Sink,
    ) -> Result<Option<LeftOut>, StoreError> {
        Ok(None)
    }

    fn has_abandoned(&self, conversation: &Conversation, record: &str) -> Result<bool, StoreError> {
        let mut is_live = false;
        self.read(conversation, &mut |_| ControlFlow::Continue(()), &mut |entry| {
            is_live = matches!(entry.body, Body::Assistant(it) if it.last_record.as_deref() == Some(record));
            if is_live { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(!is_live)
    }

    /// `Some` only for a store that keeps the ids which a host gave its prompts.
    fn host_prompts(&self) -> Option<HostPrompts> {
        None
    }

    /// How a session is written for this agent, if it can be.
    fn target(&self) -> Option<&dyn Target> {
        None
    }

    /// See [`Store::may_hold`]. Override this if a conversation is not stored as a single file.
    fn may_hold(&self, conversation: &Conversation, needle: &Needle) -> Result<bool, StoreError> {
        needle.is_in_file(&conversation.path)
    }
}

pub struct Store {
    /// The `<source>` of a key.
    pub id: &'static str,
    /// The agent's name as people know it.
    pub title: &'static str,
    pub(crate) format: Box<dyn Format>,
    pub(crate) cache: Arc<Cache>,
}

impl Store {
    /// Where this store looks, whether or not the folders exist.
    pub fn roots(&self) -> Vec<PathBuf> {
        self.format.roots()
    }

    /// Every conversation, hidden ones too: one for each id, newest first.
    pub fn list(&self) -> Listing {
        self.survey(None).into_listing()
    }

    /// The row that `list` has for `id`. The id is only compared, and never becomes part of a path.
    pub fn find(&self, id: &str) -> Result<Option<Conversation>, StoreError> {
        if self.format.has_narrow_survey() {
            let mut narrow = Survey::new(self.id, &self.cache, Some(id));
            narrow.is_narrow = true;
            self.format.survey(&mut narrow);
            if !narrow.rows.is_empty() {
                return narrow.into_found();
            }
        }
        self.survey(Some(id)).into_found()
    }

    /// Pushes the live branch into `sink`, unrepaired, and returns what was left out.
    ///
    /// `Break` from `sink` ends the read early with `Ok`; from `observer`, with [`StoreError::Cancelled`].
    pub fn read(
        &self,
        conversation: &Conversation,
        observer: &mut Observer,
        sink: &mut Sink,
    ) -> Result<LeftOut, StoreError> {
        self.format.read(conversation, observer, sink)
    }

    /// Reads only what follows a response's [`last_record`](gangway_transcript::Response::last_record), at a cost that
    /// does not grow with the file. Returns `None`, and pushes no entry, if a full read is needed instead.
    pub fn read_after(
        &self,
        conversation: &Conversation,
        record: &str,
        sink: &mut Sink,
    ) -> Result<Option<LeftOut>, StoreError> {
        self.format.read_after(conversation, record, sink)
    }

    /// Whether the conversation was rewound to before this record.
    pub fn has_abandoned(&self, conversation: &Conversation, record: &str) -> Result<bool, StoreError> {
        self.format.has_abandoned(conversation, record)
    }

    pub fn target(&self) -> Option<&dyn Target> {
        self.format.target()
    }

    pub fn host_prompts(&self) -> Option<HostPrompts> {
        self.format.host_prompts()
    }

    /// False only if no text of the conversation holds the needle. Far quicker than reading it.
    pub fn may_hold(&self, conversation: &Conversation, needle: &Needle) -> Result<bool, StoreError> {
        self.format.may_hold(conversation, needle)
    }

    fn survey<'a>(&'a self, only: Option<&'a str>) -> Survey<'a> {
        let mut survey = Survey::new(self.id, &self.cache, only);
        self.format.survey(&mut survey);
        survey
    }
}

/// Only the ratio `done / total` is meaningful. It never falls, and reaches one when a read is complete.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

impl Progress {
    pub fn fraction(self) -> f64 {
        self.done as f64 / self.total as f64
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot read {}: {cause}. Check that it is still there and that you may read it", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot read the database {}: {cause}. Check that you may read it, and that its agent still can", path.display())]
    Database { path: PathBuf, cause: rusqlite::Error },
    #[error("{} was rewritten while it was being read. Try again", path.display())]
    Rewritten { path: PathBuf },
    #[error("{} lacks the header that {agent} writes. Restore it, or move it elsewhere", path.display())]
    NoHeader { path: PathBuf, agent: &'static str },
    #[error("{} continues from the rollout {base}, which is missing. Restore that file", path.display())]
    NoBase { path: PathBuf, base: String },
    #[error(
        "pi keeps sessions in {} inside each project, and only the current folder was searched. \
         For another project, set PI_CODING_AGENT_SESSION_DIR to that folder's full path",
        root.display()
    )]
    RelativeRoot { root: PathBuf },
    #[error("reading was cancelled")]
    Cancelled,
}

impl StoreError {
    pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Unreadable { path: path.into(), cause }
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::Unreadable { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}
