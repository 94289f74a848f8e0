//! Runs the session between a model of DSH's loop and a fake driver, with no process and no clock.

mod agent;
mod dsh;

use std::collections::{HashMap, HashSet, VecDeque};

use gangway_agent::{AgentInfo, PendingRequest, Response, Scope, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Effect, Input, Session, WakeOutcome};
use crate::state::ThreadLink;
use agent::Agent;
use dsh::Dsh;

const ACME: AgentInfo = AgentInfo {
    id: "acme-cli",
    source: "acme",
    name: "Acme",
    description: "",
    code_prefix: "ACME",
    forking: gangway_agent::Forking::Anywhere,
    resumes_anywhere: false,
};

const OTHER_PROVIDER: &str = "other";

#[derive(Debug, Clone, Copy)]
enum Action {
    /// The prompt is queued if a turn is running.
    Prompt,
    Steer,
    RemoveSteer,
    Stop,
    Approve,
    /// Branches at the end of the turn that is this many turns before the latest.
    Branch(usize),
    /// Picks the other agent, or the first one again.
    ChangeAgent,
    FailOthersNextTurn,
    TerminalTurn,
    CloseIdleThread,
    RestartEngine,
    /// The agent's next response makes a call, which may need an approval.
    Call {
        asks: bool,
    },
    FinishBackgroundTask,
    Crash,
    FailNextOpen,
    NeedFreshProcess,
    AdvanceDsh,
    AdvanceAgent,
    /// The session gets the agent's next event.
    Deliver,
}

#[derive(Default)]
struct World {
    session: Session,
    dsh: Dsh,
    agent: Agent,
    /// The events that are on their way from the agent to the session.
    events: VecDeque<Input>,
    /// Stands in for `state.db`: each session's link.
    links: HashMap<String, ThreadLink>,
    approvals: Vec<PendingRequest>,
    wakes: usize,
}

impl World {
    fn new() -> Self {
        let dsh = Dsh::default();
        Self { session: Session::new(&dsh.session_id()), dsh, ..Self::default() }
    }

    fn act(&mut self, action: Action) {
        let inputs = match action {
            Action::Prompt => self.dsh.prompt(false),
            Action::Steer => self.dsh.prompt(true),
            Action::RemoveSteer => self.dsh.remove_steer(),
            Action::Stop => self.dsh.stop(),
            Action::AdvanceDsh => self.dsh.advance(),
            Action::Deliver => self.events.pop_front().into_iter().collect(),
            Action::CloseIdleThread => vec![Input::CloseIfIdle(tokio::sync::oneshot::channel().0)],
            other => return self.act_elsewhere(other),
        };
        inputs.into_iter().for_each(|input| self.handle(input));
    }

    fn act_elsewhere(&mut self, action: Action) {
        match action {
            Action::Approve => {
                if let Some(pending) = self.approvals.pop() {
                    let _ = pending.reply.send(Response::Verdict(Verdict::Approved(Scope::Once)));
                }
            }
            Action::Branch(turns_back) if self.dsh.branch(turns_back) => self.restart_engine(),
            Action::Branch(_) => {}
            Action::ChangeAgent => self.dsh.has_picked_other ^= true,
            Action::FailOthersNextTurn => self.dsh.other_fails_next = true,
            Action::TerminalTurn => {
                self.settle();
                let link = self.links.get(&self.dsh.session_id());
                if let Some(thread_id) = link.filter(|it| it.is_stored).map(|it| &it.thread_id) {
                    self.agent.add_outside_turn(thread_id, self.dsh.take_in(thread_id));
                }
            }
            Action::RestartEngine => self.restart_engine(),
            other => self.events.extend(self.agent.act(other)),
        }
    }

    fn restart_engine(&mut self) {
        self.agent.act(Action::Crash);
        (self.session, self.events, self.approvals) =
            (Session::new(&self.dsh.session_id()), VecDeque::new(), Vec::new());
    }

    fn handle(&mut self, mut input: Input) {
        if let Input::Step(step) = &mut input {
            let link = self.links.get(&step.session_id).cloned();
            step.link = link.map(|it| ThreadLink {
                is_stored: it.is_stored || self.agent.has_thread(&it.thread_id),
                ..it
            });
        }
        for effect in self.session.handle(input) {
            match effect {
                Effect::Link(link) | Effect::UpdateLink { link, .. } => {
                    _ = self.links.insert(link.session_id.clone(), link)
                }
                Effect::Present { pending, .. } => {
                    assert!(self.dsh.is_in_turn(), "DSH cannot ask outside a turn");
                    self.approvals.push(pending);
                }
                Effect::DismissRequests => self.approvals.clear(),
                Effect::Wake => {
                    self.wakes += 1;
                    if let Some(outcome) = self.dsh.wake() {
                        self.handle(Input::Woken(outcome));
                    }
                }
                command => self.agent.command(command, &self.dsh),
            }
        }
    }

    /// Lets everything that is under way finish, with a person who approves.
    fn settle(&mut self) {
        for _ in 0..1000 {
            if self.dsh.is_resting() && self.agent.is_resting() && self.events.is_empty() {
                return;
            }
            for action in
                [Action::AdvanceAgent, Action::Deliver, Action::Deliver, Action::AdvanceDsh, Action::Approve]
            {
                self.act(action);
            }
        }
        panic!("a turn never ended: {:?}", self.dsh);
    }

    fn run(&mut self, actions: &[Action]) {
        for action in actions {
            self.act(*action);
        }
        self.settle();
    }

    /// The messages that the session's thread has read.
    fn heard(&self) -> Vec<String> {
        self.agent.messages_of(&self.links[&self.dsh.session_id()].thread_id)
    }
}

/// Each action with its weight.
const ACTIONS: [(Action, usize); 22] = [
    (Action::AdvanceDsh, 25),
    (Action::AdvanceAgent, 25),
    (Action::Deliver, 50),
    (Action::Prompt, 4),
    (Action::Steer, 4),
    (Action::RemoveSteer, 1),
    (Action::Stop, 3),
    (Action::Approve, 2),
    (Action::Branch(0), 1),
    (Action::Branch(1), 1),
    (Action::Branch(2), 1),
    (Action::ChangeAgent, 3),
    (Action::FailOthersNextTurn, 1),
    (Action::TerminalTurn, 1),
    (Action::CloseIdleThread, 1),
    (Action::RestartEngine, 1),
    (Action::Call { asks: false }, 1),
    (Action::Call { asks: true }, 2),
    (Action::FinishBackgroundTask, 1),
    (Action::Crash, 1),
    (Action::FailNextOpen, 1),
    (Action::NeedFreshProcess, 1),
];

fn any_action() -> impl Strategy<Value = Action> {
    prop::sample::select(
        ACTIONS.iter().flat_map(|(action, weight)| vec![*action; *weight]).collect::<Vec<_>>(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases.max(1000), rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Default::default() })]

    /// Besides the assertions here, the model of DSH checks the log as it is written.
    #[test]
    fn every_turn_that_is_shown_reaches_the_agent_once_and_every_turn_ends(
        actions in prop::collection::vec(any_action(), 0..400),
    ) {
        let mut world = World::new();
        world.run(&actions);
        world.agent.mend();
        world.dsh.has_picked_other = false;
        world.run(&[Action::Prompt]);
        world.run(&[Action::Prompt]);
        prop_assert!(world.dsh.has_answered_last_prompt(), "{:?}", world.dsh);
        let (mut owed, mut heard) = (world.dsh.owed_messages(), world.heard());
        prop_assert_eq!(heard.iter().collect::<HashSet<_>>().len(), heard.len(), "{:?} {:?}", heard, world.dsh);
        prop_assert!(owed.iter().all(|id| heard.contains(id)), "{:?} {:?}", heard, world.dsh);
        // A terminal's turn can reach the thread ahead of earlier messages that it missed, so its order is not checked.
        owed.retain(|id| !gangway_dsh::is_imported(id));
        // A steer that the person removed too late, or whose step was refused, may have arrived or not.
        heard.retain(|id| owed.contains(id));
        prop_assert_eq!(heard, owed, "{:?}", world.dsh);
    }
}

#[test]
fn a_branch_whose_first_process_stored_nothing_forks_again() {
    let mut world = World::new();
    world.run(&[Action::Prompt]);
    world.run(&[
        Action::Branch(0),
        Action::Prompt,
        Action::AdvanceDsh,
        Action::AdvanceDsh,
        Action::AdvanceAgent,
        Action::Deliver,
        Action::Deliver,
        Action::Crash,
    ]);
    assert!(!world.dsh.has_answered_last_prompt());
    world.run(&[Action::Prompt]);
    let (owed, mut heard) = (world.dsh.owed_messages(), world.heard());
    heard.retain(|id| owed.contains(id));
    assert_eq!((heard.len(), heard), (3, owed));
}

#[test]
fn a_thread_that_replied_and_was_never_stored_is_replaced() {
    let mut world = World::new();
    [Action::Call { asks: true }, Action::Prompt].into_iter().for_each(|action| world.act(action));
    while world.approvals.is_empty() || !world.dsh.has_answered_last_prompt() {
        [Action::AdvanceDsh, Action::AdvanceAgent, Action::Deliver]
            .into_iter()
            .for_each(|action| world.act(action));
    }
    world.agent.lose_store();
    world.run(&[Action::Crash]);
    world.run(&[Action::Prompt]);
    let (owed, mut heard) = (world.dsh.owed_messages(), world.heard());
    heard.retain(|id| owed.contains(id));
    assert_eq!((heard.len(), heard), (2, owed));
}

#[test]
fn a_request_for_which_dsh_opens_no_turn_is_denied_once() {
    for (outcome, attempts) in
        [(WakeOutcome::Failed, 1), (WakeOutcome::WasBusy, 3), (WakeOutcome::Started, 1)]
    {
        let mut world = World::new();
        world.run(&[Action::Prompt]);
        world.dsh.refuses_to_wake = Some(outcome);
        world.run(&[Action::Call { asks: true }, Action::FinishBackgroundTask]);
        assert_eq!((world.wakes, world.agent.approved_calls), (attempts, 0), "{outcome:?}");
        assert!(world.session.is_idle());
    }
}
