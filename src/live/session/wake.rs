//! Asks DSH for a turn in which to show what an agent did by itself, and knows when to give up.

/// DSH answers "busy" only after the running turn has ended, so each failed attempt lasts a whole turn.
const MAX_ATTEMPTS: u8 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WakeOutcome {
    Started,
    WasBusy,
    Failed,
}

#[derive(Debug, Default)]
pub(super) struct Waker {
    state: State,
    attempts: u8,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum State {
    #[default]
    Resting,
    /// `has_turn_ended` is set if a turn ended without a step before DSH's answer came.
    Asking {
        has_turn_ended: bool,
    },
    AwaitingStep,
    Failed,
}

impl Waker {
    /// True if DSH is to be asked now.
    pub fn ask(&mut self) -> bool {
        let is_resting = self.state == State::Resting;
        if is_resting {
            (self.state, self.attempts) = (State::Asking { has_turn_ended: false }, self.attempts + 1);
        }
        is_resting
    }

    pub fn answered(&mut self, outcome: WakeOutcome) {
        let State::Asking { has_turn_ended } = self.state else { return };
        self.state = match outcome {
            WakeOutcome::Started if !has_turn_ended => State::AwaitingStep,
            WakeOutcome::WasBusy if self.attempts < MAX_ATTEMPTS => State::Resting,
            _ => State::Failed,
        };
    }

    pub fn turn_began(&mut self) {
        *self = Self::default();
    }

    pub fn turn_ended_without_a_step(&mut self) {
        self.state = match self.state {
            State::Asking { .. } => State::Asking { has_turn_ended: true },
            State::AwaitingStep => State::Failed,
            other => other,
        };
    }

    /// Returns true once for each failure, and resets, so that the agent's next output gets a fresh attempt.
    pub fn take_failure(&mut self) -> bool {
        let has_failed = self.state == State::Failed;
        if has_failed {
            *self = Self::default();
        }
        has_failed
    }
}
