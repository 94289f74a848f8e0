//! The inboxes of the sessions that have a task, and the limit on idle threads.

use std::collections::HashMap;

use gangway_agent::AgentInfo;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::session::Input;

pub struct Inbox {
    pub sender: mpsc::UnboundedSender<Input>,
    pub receiver: mpsc::UnboundedReceiver<Input>,
}

#[derive(Default)]
pub struct Pool(Mutex<HashMap<String, Entry>>);

struct Entry {
    sender: mpsc::UnboundedSender<Input>,
    idle: Option<(&'static AgentInfo, Instant)>,
}

impl Pool {
    /// `start` is called if the session has no task.
    pub fn send(&self, session_id: &str, input: Input, start: impl FnOnce(Inbox)) {
        let mut sessions = self.0.lock();
        let unsent = match sessions.get(session_id) {
            Some(entry) => entry.sender.send(input).err().map(|error| error.0),
            None => Some(input),
        };
        let Some(input) = unsent else { return };
        let (sender, receiver) = mpsc::unbounded_channel();
        let _ = sender.send(input);
        sessions.insert(session_id.into(), Entry { sender: sender.clone(), idle: None });
        start(Inbox { sender, receiver });
    }

    pub fn has(&self, session_id: &str) -> bool {
        self.0.lock().contains_key(session_id)
    }

    pub fn session_ids(&self) -> Vec<String> {
        self.0.lock().keys().cloned().collect()
    }

    /// Removes the session from the pool. Returns false, and keeps it, if an input has come meanwhile.
    pub fn leave(&self, session_id: &str, inbox: &Inbox) -> bool {
        let mut sessions = self.0.lock();
        inbox.receiver.is_empty() && sessions.remove(session_id).is_some()
    }

    pub fn set_busy(&self, session_id: &str) {
        if let Some(entry) = self.0.lock().get_mut(session_id) {
            entry.idle = None;
        }
    }

    /// Marks the session idle. If the agent then has more than `limit` idle threads, closes those idle the longest.
    pub fn set_idle(&self, session_id: &str, agent: &'static AgentInfo, limit: usize) {
        let mut sessions = self.0.lock();
        if let Some(entry) = sessions.get_mut(session_id) {
            entry.idle = Some((agent, Instant::now()));
        }
        let mut idle: Vec<_> =
            sessions.values().filter(|entry| entry.idle.is_some_and(|it| it.0 == agent)).collect();
        idle.sort_by_key(|entry| std::cmp::Reverse(entry.idle.map(|(_, since)| since)));
        for entry in idle.into_iter().skip(limit) {
            let _ = entry.sender.send(Input::CloseIfIdle(oneshot::channel().0));
        }
    }
}
