//! From DSH's user messages to Claude's prompts.

use gangway_claude::Session;
use gangway_transcript::{Block, Image};
use uuid::Uuid;

use super::Mode;
use crate::error::Result;
use crate::wire::engine::{SteerParams, UserBlock, UserMessage};
use crate::wire::host::ReadImage;

/// Starts the id of the notice that opens a DSH turn for one of Claude's own.
pub const WAKE_PREFIX: &str = "gangway-wake-";

/// What DSH tells its own agent about its own machinery, none of which holds for Claude.
const DSH_NOTES: [&str; 6] = [
    "runtime-context",
    "plan-mode",
    "model-selection",
    "user-approval",
    "repeat-tool-reminder",
    "time-context",
];

impl UserMessage {
    pub fn is_for_claude(&self) -> bool {
        !DSH_NOTES.contains(&self.source.kind.as_str()) && !self.id.starts_with(WAKE_PREFIX)
    }
}

impl Mode {
    /// Sends the message, once, if it is meant for Claude. Returns the prompt's id.
    pub(super) async fn send(&self, session: &Session, message: UserMessage) -> Result<Option<String>> {
        if !message.is_for_claude() {
            return Ok(None);
        }
        let mut blocks = Vec::new();
        for block in message.content {
            match block {
                UserBlock::Text { text } => blocks.push(Block::Text(text)),
                UserBlock::Image { attachment } => {
                    let image = self.host.call(ReadImage { attachment }).await?;
                    blocks.push(Block::Image(Image { media_type: image.media_type, base64: image.base64 }));
                }
                UserBlock::Other => {}
            }
        }
        // Claude stores the id, so its transcript tells which prompts came from DSH.
        let derived = || Uuid::new_v5(&Uuid::NAMESPACE_OID, message.id.as_bytes());
        let id = message.id.parse().unwrap_or_else(|_| derived()).to_string();
        session.prompt(&id, blocks, message.source.kind == "user");
        Ok(Some(id))
    }

    /// Claude does not wait for DSH's next step, so a steer goes out as soon as it is typed.
    pub async fn steer(&self, params: SteerParams) -> Result<()> {
        let Some(conversation) =
            self.known_conversation(&params.session_id).filter(|_| !self.config.is_text_only())
        else {
            return Ok(());
        };
        let mut sent = conversation.sending.lock().await;
        let working = conversation.session().filter(|session| session.peek(|turns| turns.is_mid_turn()));
        sent.holds_steers |=
            working.is_none() || params.message.content.iter().any(|it| matches!(it, UserBlock::Other));
        match working {
            Some(session) if !sent.holds_steers => self.send(&session, params.message).await.map(drop),
            _ => Ok(()),
        }
    }
}
