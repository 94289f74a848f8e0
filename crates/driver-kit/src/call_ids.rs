//! Gives each call a fresh id for its card. Some providers repeat their own ids, and some use characters that
//! other providers refuse.

use std::collections::HashMap;

use uuid::Uuid;

/// Maps the agent's own id to the fresh one, for as long as a call is open.
#[derive(Default)]
pub struct CallIds(HashMap<String, String>);

impl CallIds {
    pub fn fresh() -> String {
        format!("call_{}", Uuid::new_v4().simple())
    }

    pub fn of(&mut self, own_id: &str) -> String {
        self.0.entry(own_id.into()).or_insert_with(Self::fresh).clone()
    }

    /// Forgets the id of a finished call, since the agent may reuse it for another.
    pub fn close(&mut self, own_id: &str) {
        self.0.remove(own_id);
    }
}
