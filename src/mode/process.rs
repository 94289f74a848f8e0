//! Starts a conversation's `claude`, keeps its settings in step with DSH's, and serves its requests.

use std::sync::Arc;

use gangway_claude::{Hook, PermissionMode, Request, Rules, Session, Start, Turns};
use serde_json::{Value, json};

use super::conversation::Conversation;
use super::link::Beginning;
use super::sole_writer::Cursor;
use super::{Mode, models};
use crate::error::{Error, Result};
use crate::wire::engine::StepParams;

/// What the current process was told.
#[derive(Default)]
pub struct Sent {
    model: Option<String>,
    effort: Option<String>,
    pub permission_mode: Option<PermissionMode>,
    pub own_shell_prefix: Option<String>,
    /// Each with whether the person was told.
    pub settings_errors: std::collections::BTreeMap<String, bool>,
    pub transcript: Option<Cursor>,
    /// The history that is to precede the first prompt.
    pub briefing: Option<String>,
    /// A steer waits for DSH's next step, and so must those behind it.
    pub holds_steers: bool,
    /// DSH's open turn has reached it.
    pub has_prompted: bool,
}

impl Mode {
    /// The conversation's process, started if need be, with the step's settings in force.
    pub(super) async fn prepare(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        sent: &mut Sent,
        step: &StepParams,
    ) -> Result<Arc<Session>> {
        let tools_changed = conversation.dsh_tools.lock().offer(&step.tools);
        let earlier = conversation.session();
        let session = self.current_process(conversation, sent, step).await;
        let session = session.map_err(|error| self.resume_failure(&conversation.id, error))?;
        if session.peek(|turns| turns.exit().is_some()) {
            return Ok(session);
        }
        if !session.peek(Turns::is_mid_turn) {
            conversation.redaction.restore_filter()?;
            let settings = session.request(json!({ "subtype": "get_settings" })).await?;
            *conversation.rules.lock() = Rules::new(&settings, self.claude_folder.root(), step.cwd.as_ref());
            sent.settings_errors.extend(
                gangway_claude::settings_errors(&settings)
                    .map(|error| (error, false))
                    .filter(|(error, _)| !sent.settings_errors.contains_key(error))
                    .collect::<Vec<_>>(),
            );
            self.learn_secrets(conversation, sent, &session, &settings).await?;
        }
        if tools_changed && earlier.is_some_and(|earlier| Arc::ptr_eq(&earlier, &session)) {
            super::dsh_tools::announce_change(&session).await?;
        }

        // Left alone, the default is whatever Claude's own settings, or the resumed session, say.
        let model = Some(&step.model).filter(|model| *model != models::DEFAULT_MODEL).cloned();
        if model != sent.model {
            session.request(json!({ "subtype": "set_model", "model": model })).await?;
            sent.model = model;
        }
        if step.effort != sent.effort {
            let settings = json!({ "effortLevel": step.effort });
            session.request(json!({ "subtype": "apply_flag_settings", "settings": settings })).await?;
            sent.effort.clone_from(&step.effort);
        }
        let mode = step.policy.permission_mode();
        if Some(mode) != sent.permission_mode {
            session.request(json!({ "subtype": "set_permission_mode", "mode": mode })).await?;
            sent.permission_mode = Some(mode);
        }
        Ok(session)
    }

    async fn current_process(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        sent: &mut Sent,
        step: &StepParams,
    ) -> Result<Arc<Session>> {
        if let Some(session) = conversation.session() {
            let is_linked = self.is_linked(&conversation.id, &session)?;
            // A process that has ended still has its last output, and its failure, to give.
            let is_alive = session.peek(|turns| turns.exit().is_none());
            if session.peek(|turns| {
                turns.has_backlog() || (is_alive && (turns.is_mid_turn() || turns.is_working()))
            }) || (is_alive && is_linked && self.is_current(sent, &session, step).await?)
            {
                return Ok(session);
            }
            session.stop().await;
        }
        *sent = Sent::default();
        let Beginning { start, last_message, hands_over } = self.plan_start(step).await?;
        sent.briefing = if hands_over { self.briefing(step).await? } else { None };
        let mut launch = self.config.launch(step.cwd.clone().into(), start);
        if let Start::Resume { id } = &launch.start {
            super::sole_writer::refuse_others(&launch, id, None).await?;
            sent.transcript = self.transcript_end(id).await;
        }
        self.filter_shell(conversation, &mut launch)?;
        let (mode, asked) = (self.clone(), conversation.clone());
        let answer = move |session, request| mode.clone().answer(asked.clone(), session, request);
        let (session, _) = Session::start(&launch, last_message, answer).await?;
        conversation.process.send_replace(Some(session.clone()));
        tokio::spawn(self.clone().show_own_turns(conversation.clone(), session.clone()));
        tokio::spawn(self.clone().retire_when_idle(conversation.clone(), session.clone()));
        Ok(session)
    }

    /// Programs tell an import that cannot go on by one code, whatever the cause.
    fn resume_failure(&self, session_id: &str, error: Error) -> Error {
        let import = self.library.state.import_of_session(session_id).ok().flatten();
        let link = self.library.state.link_of_dsh(session_id).ok().flatten();
        match import.zip(link) {
            Some((import, link)) if import.key == link.key() => {
                Error::new("CLAUDE_IMPORTED_SESSION_RESUME_FAILED", error.message)
            }
            _ => error,
        }
    }

    async fn answer(
        self: Arc<Self>,
        conversation: Arc<Conversation>,
        session: Arc<Session>,
        request: Request,
    ) -> Value {
        let (conversation, session) = (&*conversation, &*session);
        match request {
            Request::CanUseTool(request) => json!(self.decide(conversation, session, request).await),
            Request::McpMessage { message } => {
                json!({ "mcp_response": self.serve_mcp(conversation, session, message).await })
            }
            Request::HookCallback { input: Hook::PreToolUse(request) } => {
                self.guard_changes(conversation, session, "PreToolUse", request).await
            }
            Request::HookCallback { input: Hook::PreSkillShellCommand(request) } => {
                self.guard_changes(conversation, session, "PreSkillShellCommand", request).await
            }
            Request::HookCallback { input: Hook::PostToolUse { tool_response } } => {
                conversation.redaction.of_tool_output(tool_response)
            }
        }
    }
}
