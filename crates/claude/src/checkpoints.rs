//! Restores files from the checkpoint that Claude takes at each prompt.

use std::collections::HashMap;

use gangway_agent::{Restoration, Restored};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::protocol::Channel;
use crate::{Options, transcript};

/// The variable that turns checkpoints on. Without it, Claude takes them only in a terminal.
pub(crate) const SWITCH: (&str, &str) = ("CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING", "true");

/// The running processes, by session id. Only a running process still knows the checkpoints from before a compaction.
#[derive(Default)]
pub(crate) struct Checkpoints(Mutex<HashMap<String, Channel>>);

impl Checkpoints {
    pub fn serve(&self, session_id: &str, channel: Channel) {
        self.0.lock().insert(session_id.into(), channel);
    }

    pub fn withdraw(&self, session_id: &str) {
        self.0.lock().remove(session_id);
    }

    pub async fn restore(&self, options: &Options, wanted: Restoration) -> Result<Option<Restored>, Failure> {
        let uuids = transcript::stored_uuids(options, &wanted.thread_id, wanted.prompt_ids).await;
        if options.is_text_only || uuids.iter().all(Option::is_none) {
            return Ok(None);
        }
        let running = self.0.lock().get(&wanted.thread_id).cloned();
        if let Some(channel) = running {
            return rewind(&channel, uuids, wanted.is_dry_run).await;
        }
        let resume = format!("--resume={}", wanted.thread_id);
        let question = async move |channel: &Channel| {
            channel.request("initialize", json!({})).await?;
            rewind(channel, uuids, wanted.is_dry_run).await
        };
        options.ask(&wanted.cwd, &[resume], question).await
    }
}

/// Restores the first of `uuids` that has a checkpoint. Only a dry run names the files, so one always comes first.
async fn rewind(
    channel: &Channel,
    uuids: Vec<Option<String>>,
    is_dry_run: bool,
) -> Result<Option<Restored>, Failure> {
    for (prompt_index, uuid) in uuids.into_iter().enumerate() {
        let Some(uuid) = uuid else { continue };
        let request =
            |dry_run| channel.request("rewind_files", json!({ "user_message_id": uuid, "dry_run": dry_run }));
        let mut preview = request(true).await?;
        if preview["canRewind"] != true {
            continue;
        }
        let files = serde_json::from_value(preview["filesChanged"].take()).unwrap_or_default();
        let count = |reply: &Value, name| reply[name].as_u64().unwrap_or_default();
        let skipped = match is_dry_run {
            true => count(&preview, "skippedForFailedBackup"),
            false => count(&request(false).await?, "skippedLinks"),
        };
        return Ok(Some(Restored { prompt_index, files, skipped }));
    }
    Ok(None)
}
