//! `claudeBackend: cli`: one `claude --print` for each turn, for a Claude Code without the control protocol.

use std::sync::Arc;

use gangway_claude::{FILE_EDITORS, PermissionMode, Session, Start};

use super::conversation::Conversation;
use super::link::Beginning;
use super::models::DEFAULT_MODEL;
use super::{Mode, sole_writer};
use crate::error::{Error, Result};
use crate::wire::engine::{StepParams, UserBlock};

pub const LIMITS: &str =
    "Text-only backend: no approvals, tool cards, DSH tools, images or secret redaction.";

impl Mode {
    pub(super) async fn print(&self, conversation: &Conversation, step: &StepParams) -> Result<Arc<Session>> {
        if !self.config.claude_plugins.is_empty() {
            let message = "`claudePlugins` needs the control protocol. Set `claudeBackend` to `auto`, or empty the list.";
            return Err(Error::new("CLAUDE_LOCAL_PLUGINS_REQUIRE_SDK", message));
        }
        let prompt = prompt(step)?;
        if let Some(earlier) = conversation.session() {
            earlier.stop().await;
            self.keep_link(&conversation.id, &earlier, false)?;
        }
        let Beginning { start, last_message, hands_over } = self.plan_start(step).await?;
        if hands_over {
            self.config.require_claude_imports()?;
        }
        let mut launch = self.config.launch(step.cwd.clone().into(), start);
        if let Start::Resume { id } = &launch.start {
            sole_writer::refuse_others(&launch, id, None).await?;
        }
        let mode = match step.policy.permission_mode() {
            PermissionMode::Default => "default",
            PermissionMode::AcceptEdits => "acceptEdits",
            PermissionMode::Plan => "plan",
        };
        launch.arguments.push(format!("--permission-mode={mode}"));
        launch.arguments.extend((step.model != DEFAULT_MODEL).then(|| format!("--model={}", step.model)));
        if step.policy.is_read_only() || step.policy.plan {
            // Nobody can be asked first, so what could change something is taken away.
            let barred = format!(
                "--disallowedTools={},Bash,Monitor,PowerShell,EnterWorktree,CronCreate",
                FILE_EDITORS.join(",")
            );
            launch.arguments.extend([barred, "--strict-mcp-config".into()]);
        }
        let session = Session::print(&launch, last_message, prompt)?;
        conversation.process.send_replace(Some(session.clone()));
        Ok(session)
    }
}

fn prompt(step: &StepParams) -> Result<String> {
    let blocks =
        step.messages.iter().filter(|message| message.is_for_claude()).flat_map(|message| &message.content);
    let texts: Option<Vec<_>> = blocks
        .map(|block| match block {
            UserBlock::Text { text } => Some(text.as_str()),
            UserBlock::Image { .. } | UserBlock::Other => None,
        })
        .collect();
    let message = "`claudeBackend: cli` sends only text. Remove the image, or set `claudeBackend` to `auto`.";
    texts.map(|texts| texts.join("\n\n")).ok_or_else(|| Error::new("CLAUDE_IMAGES_REQUIRE_SDK", message))
}
