//! The state that DSH stores with an agent's message, so that the log itself says which thread it belongs to.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The one agent whose state has no tag. Released logs depend on that shape.
const UNTAGGED_AGENT: &str = "claude";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(from = "Stored", into = "Stored")]
#[ts(type = "object")]
pub struct ReplayState {
    /// As in conversation keys.
    pub agent: String,
    pub thread_id: String,
    /// `None` while the thread holds no message.
    pub last_message: Option<String>,
    /// Differs from the session that holds the state once DSH has branched that session.
    pub session_id: String,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Stored {
    Tagged {
        agent: String,
        thread_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        last_message_id: Option<String>,
        dsh_session_id: String,
    },
    Untagged {
        claude_session_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        last_message_uuid: Option<String>,
        dsh_session_id: String,
    },
}

impl From<Stored> for ReplayState {
    fn from(stored: Stored) -> Self {
        let (agent, thread_id, last_message, session_id) = match stored {
            Stored::Tagged { agent, thread_id, last_message_id, dsh_session_id } => {
                (agent, thread_id, last_message_id, dsh_session_id)
            }
            Stored::Untagged { claude_session_id, last_message_uuid, dsh_session_id } => {
                (UNTAGGED_AGENT.into(), claude_session_id, last_message_uuid, dsh_session_id)
            }
        };
        Self { agent, thread_id, last_message, session_id }
    }
}

impl From<ReplayState> for Stored {
    fn from(ReplayState { agent, thread_id, last_message, session_id: dsh_session_id }: ReplayState) -> Self {
        match agent.as_str() {
            UNTAGGED_AGENT => Self::Untagged {
                claude_session_id: thread_id,
                last_message_uuid: last_message,
                dsh_session_id,
            },
            _ => Self::Tagged { agent, thread_id, last_message_id: last_message, dsh_session_id },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_released_shape_stays_and_other_agents_are_tagged() {
        for (agent, stored) in [
            ("claude", json!({ "claudeSessionId": "t", "lastMessageUuid": "m", "dshSessionId": "s" })),
            ("acme", json!({ "agent": "acme", "threadId": "t", "lastMessageId": "m", "dshSessionId": "s" })),
        ] {
            let state = ReplayState {
                agent: agent.into(),
                thread_id: "t".into(),
                last_message: Some("m".into()),
                session_id: "s".into(),
            };
            assert_eq!((json!(state), ReplayState::deserialize(&stored).unwrap()), (stored.clone(), state));
        }
    }
}
