//! One DSH session in this mode, and the process that serves it.

use std::sync::Arc;

use gangway_claude::{PermissionMode, Request, Session, Turns};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use uuid::Uuid;

use super::prompt::WAKE_PREFIX;
use super::{Mode, approval, models};
use crate::error::Result;
use crate::wire::engine::{Policy, StepParams};
use crate::wire::host::WakeTurn;

pub struct Conversation {
    pub id: String,
    /// Held while sending, so that prompts, steers and stops reach Claude in DSH's order.
    pub sending: tokio::sync::Mutex<Sent>,
    pub process: watch::Sender<Option<Arc<Session>>>,
    pub turn: watch::Sender<Turn>,
    pub policy: Mutex<Policy>,
}

/// DSH's side of the conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Turn {
    /// From a turn's first step to its end.
    pub is_open: bool,
    pub steps_so_far: u64,
}

/// What the current process was told.
#[derive(Debug, Default)]
pub struct Sent {
    model: Option<String>,
    effort: Option<String>,
    permission_mode: Option<PermissionMode>,
    /// A steer waits for DSH's next step, and so must those behind it.
    pub holds_steers: bool,
}

impl Conversation {
    pub fn new(id: &str) -> Arc<Self> {
        let (sending, process, turn, policy) = Default::default();
        Arc::new(Self { id: id.into(), sending, process, turn, policy })
    }

    pub fn session(&self) -> Option<Arc<Session>> {
        self.process.borrow().clone()
    }
}

impl Mode {
    /// The conversation's process, started if need be, with the step's settings in force.
    pub(super) async fn prepare(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        sent: &mut Sent,
        step: &StepParams,
    ) -> Result<Arc<Session>> {
        conversation.policy.lock().clone_from(&step.policy);
        // A process that has ended still has its last output, and its failure, to give.
        let usable = |turns: &Turns| turns.exit().is_none() || turns.has_backlog();
        let session = match conversation.session().filter(|session| session.peek(usable)) {
            Some(session) => session,
            None => {
                *sent = Sent::default();
                self.start(conversation, step).await?
            }
        };
        if session.peek(|turns| turns.exit().is_some()) {
            return Ok(session);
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
        let mode = approval::permission_mode(&step.policy);
        if Some(mode) != sent.permission_mode {
            session.request(json!({ "subtype": "set_permission_mode", "mode": mode })).await?;
            sent.permission_mode = Some(mode);
        }
        Ok(session)
    }

    async fn start(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        step: &StepParams,
    ) -> Result<Arc<Session>> {
        let (start, last_message) = self.plan_start(&conversation.id, step.replay.as_ref()).await?;
        let launch = self.launch(step.cwd.clone().into(), start);
        let (mode, asked) = (self.clone(), conversation.clone());
        let answer = move |session: Arc<Session>, request| {
            let (mode, conversation) = (mode.clone(), asked.clone());
            async move {
                match request {
                    Request::CanUseTool(request) => {
                        json!(mode.decide(&conversation, &session, request).await)
                    }
                }
            }
        };
        let (session, _) = Session::start(&launch, last_message, answer).await?;
        conversation.process.send_replace(Some(session.clone()));
        tokio::spawn(self.clone().show_own_turns(conversation.clone(), session.clone()));
        Ok(session)
    }

    /// Claude starts turns by itself when a background task ends. Each needs a DSH turn to show in.
    async fn show_own_turns(self: Arc<Self>, conversation: Arc<Conversation>, session: Arc<Session>) {
        let mut turn = conversation.turn.subscribe();
        while turn.wait_for(|turn| !turn.is_open).await.is_ok() {
            let news = |turns: &mut Turns| {
                (turns.has_backlog() || turns.exit().is_some()).then(|| turns.has_backlog())
            };
            if !session.until(news).await {
                break;
            }
            let before = *turn.borrow_and_update();
            if before.is_open {
                continue;
            }
            let message_id = format!("{WAKE_PREFIX}{}", Uuid::new_v4());
            let summary = "Claude Code went on by itself".into();
            let woken =
                self.host.call(WakeTurn { session_id: conversation.id.clone(), message_id, summary }).await;
            if woken.is_ok() && turn.changed().await.is_err() {
                break;
            }
            if woken != Ok(false) && turn.borrow().steps_so_far == before.steps_so_far {
                // DSH will not run the session, say because it is archived. Claude must not work unseen.
                let _order = conversation.sending.lock().await;
                session.interrupt().await;
            }
        }
    }

    pub async fn turn_ended(&self, session_id: &str) -> Result<()> {
        let Some(conversation) = self.conversations.lock().get(session_id).cloned() else { return Ok(()) };
        let _order = conversation.sending.lock().await;
        let session = conversation.session();
        if let Some(session) = session.as_ref().filter(|session| session.peek(Turns::is_mid_turn)) {
            session.interrupt().await;
        }
        conversation.turn.send_modify(|turn| turn.is_open = false);
        session.map_or(Ok(()), |session| self.keep_link(session_id, &session))
    }
}
