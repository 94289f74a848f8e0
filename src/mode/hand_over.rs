//! The history for a new Claude session that takes over a conversation. It goes in as a prompt, so Gangway
//! writes nothing into Claude's store.

use gangway_dsh::recall;
use gangway_transcript::{Body, briefing};

use super::Mode;
use crate::error::Result;
use crate::wire::engine::StepParams;
use crate::wire::host::ReadLog;

const SMALLEST_WINDOW_TOKENS: u64 = 200_000;
/// No text takes more than a token for two bytes, so this is at most half the window.
const BYTES_FOR_EACH_TOKEN: u64 = 1;

impl Mode {
    pub(super) async fn briefing(&self, step: &StepParams) -> Result<Option<String>> {
        let mut messages = self.host.call(ReadLog { session_id: step.session_id.clone() }).await?.messages;
        messages.retain(|stored| step.messages.iter().all(|prompt| prompt.id != stored.id()));
        let mut entries = recall(&messages, |_| None);
        // The prompts that found the earlier Claude session gone were never answered.
        let is_imported = step.replay.is_none();
        while entries.pop_if(|entry| !is_imported && matches!(entry.body, Body::User(_))).is_some() {}
        let window = self
            .model(step.model.clone())
            .await
            .context
            .map_or(SMALLEST_WINDOW_TOKENS, |it| it.context_window);
        Ok(briefing(&entries, (window * BYTES_FOR_EACH_TOKEN) as usize))
    }
}
