//! Requests that DSH makes beside the conversation. None of them ever becomes a prompt.

use std::time::Duration;

use gangway_dsh::{Chunk, text_reply};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::Mode;
use crate::error::{Error, Result};
use crate::wire::engine::AsideParams;

/// DSH asks for the title while the first step is still starting the process.
const START_PATIENCE: Duration = Duration::from_secs(15);

impl Mode {
    /// On an error DSH keeps the title that it derived from the prompt.
    pub async fn aside(&self, params: AsideParams) -> Result<Vec<Chunk>> {
        let unavailable =
            || Error::new("CLAUDE_UNSUPPORTED_REQUEST", format!("Claude Code gave no {}.", params.purpose));
        if params.purpose != "session-title" || self.config.is_text_only() {
            return Err(unavailable());
        }
        let conversation = self.conversation(&params.session_id);
        let mut process = conversation.process.subscribe();
        let started =
            timeout(START_PATIENCE, async { process.wait_for(Option::is_some).await.ok()?.clone() }).await;
        let session = started.ok().flatten().ok_or_else(unavailable)?;
        let request = json!({ "subtype": "generate_session_title", "description": prompts(&params.text), "persist": false });
        let reply = session.request(request).await?;
        reply["title"].as_str().map(|title| text_reply(title.into())).ok_or_else(unavailable)
    }
}

/// DSH wraps the person's words in a line of instruction and a JSON array.
fn prompts(request: &str) -> String {
    #[derive(Deserialize)]
    struct Prompt {
        text: String,
    }
    let listed =
        request.split_once('\n').and_then(|(_, json)| serde_json::from_str::<Vec<Prompt>>(json).ok());
    listed.map_or_else(
        || request.into(),
        |it| it.into_iter().map(|prompt| prompt.text).collect::<Vec<_>>().join("\n"),
    )
}
