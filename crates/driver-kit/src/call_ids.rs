//! Ids for cards. Some providers repeat their own, and some use characters that others refuse.

use std::collections::HashMap;

use uuid::Uuid;

/// By the agent's own id, for as long as a call is open.
#[derive(Default)]
pub struct CallIds(HashMap<String, String>);

impl CallIds {
    pub fn fresh() -> String {
        format!("call_{}", Uuid::new_v4().simple())
    }

    pub fn of(&mut self, own_id: &str) -> String {
        self.0.entry(own_id.into()).or_insert_with(Self::fresh).clone()
    }

    /// The agent's id may come again, for another call.
    pub fn close(&mut self, own_id: &str) {
        self.0.remove(own_id);
    }
}
