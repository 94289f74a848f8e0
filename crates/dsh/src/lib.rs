//! The data formats of DeepSeek Harness (DSH): log events, stream chunks and tool cards.
//!
//! DSH stores a session as a *log* of events, numbered by their *seq*. This crate builds events and reads logs, but
//! only DSH writes them. It uses only names that DSH itself writes, because a log must still open when the plugin
//! is gone.
//!
//! - [`Projector`] turns a stored conversation into v4 log [`Event`]s, as a [`Plan`] directs. To update an earlier
//!   import, it continues from that log's [`Outline`].
//! - [`StepWriter`] turns a live response into the [`Chunk`]s that DSH expects from a model adapter.
//! - Both draw tool calls through [`cards`], so imported and live calls look the same.
//! - [`Home`] finds each [`Log`] on disk, and [`recall()`] turns a log's messages back into a conversation.
//! - A [`ReplayState`], stored with a response, links the log to a place in an agent's own thread.
//!
//! # Example
//!
//! Convert one exchange into the events of a new session:
//!
//! ```
//! use gangway_dsh::{Outline, Plan, Projector, session_id};
//! use gangway_transcript::{Block, Body, Entry, Response};
//!
//! let plan = Plan {
//!     session_id: session_id("pi:abc", "dsh", 0),
//!     title: "Greeting".into(),
//!     provider: "pi-cli".into(),
//!     started_at: 1_000,
//!     now: 2_000,
//!     selection: None,
//!     thread: None,
//!     budget: None,
//! };
//! let prompt = Body::User(vec![Block::Text("Hello".into())]);
//! let reply = Body::Assistant(Response { blocks: vec![Block::Text("Hi.".into())], ..Response::default() });
//!
//! let mut projector = Projector::new(plan, Outline::default());
//! for (id, body) in [("1", prompt), ("2", reply)] {
//!     projector.push(Entry { id: id.into(), time: None, body }, &mut |_image| None);
//! }
//! projector.finish();
//!
//! let types: Vec<_> = projector.drain().map(|event| serde_json::json!(event)["type"].take()).collect();
//! assert_eq!(types[..2], ["turn/start", "step/start"]);
//! assert_eq!(types[2..5], ["system/message", "user/message", "assistant/message"]);
//! assert_eq!(types[5..], ["step/end", "turn/end", "session/title"]);
//! ```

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
