//! DSH's vocabulary: log events, stream chunks and tool cards.
//!
//! [`Projector`] turns a stored conversation into v4 log events, and [`StepWriter`] turns a live response
//! into adapter chunks. Both draw tool calls through [`cards`], so the two look the same. Only names that
//! DSH writes itself appear here, because a log must still open when the plugin is gone.

pub mod cards;
mod content;
mod event;
mod home;
mod id;
mod imported;
mod log;
mod outline;
mod placeholders;
mod project;
mod recall;
mod registry;
mod remainder;
mod replay;
mod runs;
mod stream;
mod summary;
mod surface;

pub use content::{Attachment, ContentBlock, SaveImage, TokenUsage, content};
pub use event::{Event, Header, Selection};
pub use home::{Home, children};
pub use id::{entry_id, first_id, is_imported, message_id, session_id, successor_id};
pub use log::{Log, LogDigest, StoredHeader};
pub use outline::{Outline, StoredEvent};
pub use project::{Plan, Projector};
pub use recall::{Recall, StoredMessage, recall};
pub use registry::{RegistryVersion, SavedRegistry};
pub use remainder::Remainders;
pub use replay::ReplayState;
pub use runs::Runs;
pub use stream::{BlockType, Chunk, StepWriter, text_reply};
pub use summary::LogSummary;
