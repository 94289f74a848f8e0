//! What every agent's store can do.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use gangway_transcript::{LeftOut, Sink};

use crate::{Conversation, Listing};

pub trait Store: Send + Sync {
    /// The `<source>` of a key.
    fn id(&self) -> &'static str;

    /// The agent's name as people know it.
    fn title(&self) -> &'static str;

    /// Where this store looks, whether or not the folders exist.
    fn roots(&self) -> Vec<PathBuf>;

    /// Every conversation, hidden ones too: one for each id, newest first.
    fn list(&self) -> Listing;

    /// The row that `list` has for `id`. The id is only compared, and never becomes part of a path.
    fn find(&self, id: &str) -> Result<Option<Conversation>, StoreError>;

    /// Pushes the live branch into `sink`, unrepaired, and returns what was left out.
    ///
    /// `Break` from `sink` ends the read early with `Ok`; from `progress`, with [`StoreError::Cancelled`].
    fn read(
        &self,
        conversation: &Conversation,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
        sink: &mut Sink,
    ) -> Result<LeftOut, StoreError>;
}

/// Only the ratio means anything. It never falls, and reaches one when a read is complete.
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
    #[error("{} was rewritten while it was being read. Try again", path.display())]
    Rewritten { path: PathBuf },
    #[error("{} lacks the header that {agent} writes. Restore it, or move it elsewhere", path.display())]
    NoHeader { path: PathBuf, agent: &'static str },
    #[error("reading was cancelled")]
    Cancelled,
}

impl StoreError {
    pub(crate) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Unreadable { path: path.into(), cause }
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::Unreadable { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}
