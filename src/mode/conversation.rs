//! One DSH session in this mode, and its turns.

use std::collections::HashMap;
use std::sync::Arc;

use gangway_claude::{Rules, Session, Turns};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;
use uuid::Uuid;

use super::Mode;
use super::dsh_tools::DshTools;
use super::process::Sent;
use super::prompt::WAKE_PREFIX;
use super::redaction::Redaction;
use crate::config::Config;
use crate::error::Result;
use crate::wire::host::WakeTurn;

pub struct Conversation {
    pub id: String,
    /// Held while sending, so that prompts, steers and stops reach Claude in DSH's order.
    pub sending: tokio::sync::Mutex<Sent>,
    pub process: watch::Sender<Option<Arc<Session>>>,
    pub turn: watch::Sender<Turn>,
    pub idle_since: Mutex<Option<Instant>>,
    pub redaction: Redaction,
    pub dsh_tools: Mutex<DshTools>,
    pub rules: Mutex<Rules>,
    /// The inputs that the person approved before Claude asked, by call id.
    pub approved: Mutex<HashMap<String, Value>>,
}

/// DSH's side of the conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Turn {
    /// From a turn's first step to its end.
    pub is_open: bool,
    pub steps_so_far: u64,
}

impl Conversation {
    pub fn new(id: &str, config: &Config) -> Arc<Self> {
        let (sending, process, turn, idle_since, dsh_tools, rules, approved) = Default::default();
        let redaction = Redaction::new(config.ignored_variables());
        Arc::new(Self {
            id: id.into(),
            sending,
            process,
            turn,
            idle_since,
            redaction,
            dsh_tools,
            rules,
            approved,
        })
    }

    pub fn session(&self) -> Option<Arc<Session>> {
        self.process.borrow().clone()
    }
}

/// DSH can ask the person, or run a tool, only inside a turn. This waits for one, and keeps it open.
pub struct OpenTurn<'a>(&'a Session);

impl<'a> OpenTurn<'a> {
    pub async fn hold(session: &'a Session) -> Self {
        session.update(Turns::open_question);
        let held = Self(session);
        session.until(|turns| turns.is_mid_turn().then_some(())).await;
        held
    }
}

impl Drop for OpenTurn<'_> {
    fn drop(&mut self) {
        self.0.update(Turns::close_question);
    }
}

impl Mode {
    /// Claude starts turns by itself when a background task ends. Each needs a DSH turn to show in.
    pub(super) async fn show_own_turns(
        self: Arc<Self>,
        conversation: Arc<Conversation>,
        session: Arc<Session>,
    ) {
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
        let Some(conversation) = self.known_conversation(session_id) else { return Ok(()) };
        let mut sent = conversation.sending.lock().await;
        let mut kept = Ok(());
        if let Some(session) = conversation.session() {
            if self.config.is_text_only() {
                session.stop().await;
            } else if session.peek(Turns::is_mid_turn) {
                session.interrupt().await;
                // Claude may have entered or left plan mode in the part that DSH never showed.
                sent.permission_mode = None;
            }
            kept = self.keep_link(session_id, &session, std::mem::take(&mut sent.has_prompted));
            self.follow_transcript(&mut sent, &session).await;
        }
        conversation.approved.lock().clear();
        conversation.dsh_tools.lock().forget_calls();
        conversation.turn.send_modify(|turn| turn.is_open = false);
        drop(sent);
        drop(conversation);
        self.forget_ended();
        kept
    }
}
