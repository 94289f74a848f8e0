//! Ends processes that have been idle for too long, or that are too many.

use std::sync::Arc;
use std::time::Duration;

use gangway_claude::{Session, Turns};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::Mode;
use super::conversation::Conversation;

impl Mode {
    /// Runs for as long as the process does.
    pub(super) async fn retire_when_idle(
        self: Arc<Self>,
        conversation: Arc<Conversation>,
        session: Arc<Session>,
    ) {
        let mut turn = conversation.turn.subscribe();
        let watch = async {
            while turn.wait_for(|turn| !turn.is_open).await.is_ok() {
                tokio::select! {
                    () = session.until(|turns| turns.is_idle().then_some(())) => {}
                    _ = turn.changed() => continue,
                }
                *conversation.idle_since.lock() = Some(Instant::now());
                self.retire_surplus();
                tokio::select! {
                    () = sleep(Duration::from_millis(self.config.claude_idle_ms)) => conversation.retire().await,
                    () = session.until(|turns| (!turns.is_idle()).then_some(())) => {}
                    _ = turn.changed() => {}
                }
                *conversation.idle_since.lock() = None;
            }
        };
        tokio::select! {
            biased;
            _ = session.ended() => {}
            () = watch => {}
        }
        *conversation.idle_since.lock() = None;
        drop(conversation);
        self.forget_ended();
    }

    fn retire_surplus(&self) {
        let conversations = self.conversations.lock();
        let mut idle: Vec<_> =
            conversations.values().filter_map(|it| Some(((*it.idle_since.lock())?, it))).collect();
        idle.sort_by_key(|(since, _)| std::cmp::Reverse(*since));
        for (_, conversation) in idle.into_iter().skip(self.config.claude_max_idle) {
            let conversation = conversation.clone();
            tokio::spawn(async move { conversation.retire().await });
        }
    }

    /// The tasks of a live process hold its conversation, so one that only the map holds has none.
    pub(super) fn forget_ended(&self) {
        self.conversations.lock().retain(|_, it| Arc::strong_count(it) > 1 || it.turn.borrow().is_open);
    }

    pub async fn shut_down(&self) {
        let sessions: Vec<_> = self.conversations.lock().values().filter_map(|it| it.session()).collect();
        let stops: JoinSet<()> =
            sessions.into_iter().map(|session| async move { session.stop().await }).collect();
        stops.join_all().await;
    }
}

impl Conversation {
    /// Ends the process, unless that would lose something.
    pub async fn retire(&self) {
        let _order = self.sending.lock().await;
        let idle =
            self.session().filter(|session| session.peek(Turns::is_idle) && !self.turn.borrow().is_open);
        if let Some(session) = idle {
            session.stop().await;
        }
    }
}
