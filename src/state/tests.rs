use super::*;
use crate::agents::Agent;

/// A `state.db` written by release 0.1.0. Every later release must open it without loss.
const RELEASED: &[u8] = include_bytes!("../../tests/fixtures/state-0.1.0.db");

fn home_with(state: &[u8]) -> (tempfile::TempDir, Home, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::new(folder.path().into());
    let path = paths::create_data_folder(&home).unwrap().join(FILE);
    std::fs::write(&path, state).unwrap();
    (folder, home, path)
}

#[test]
fn a_released_state_opens_whole() {
    let (_folder, home, _) = home_with(RELEASED);
    let state = State::open(&home, &Contents::default).unwrap();
    let first = Import {
        session_id: "session-a".into(),
        key: "claude:one".into(),
        agent: Agent::CLAUDE,
        copy: 0,
        cwd: "/shop".into(),
        created_at: 1000,
        source_updated_at: 2000,
        source_revision: "3-4".into(),
        stage: Stage::Committed,
        is_undone: false,
    };
    let [whole, begun] = state.imports().unwrap().try_into().unwrap();
    assert_eq!(
        (whole, begun.agent, begun.copy, &*begun.cwd, begun.stage),
        (first, Agent::Dsh, 1, "/博客", Stage::SessionCreated)
    );
    let link = ThreadLink {
        is_stored: true,
        synced_at: 2000,
        has_outside_turns: true,
        ..ThreadLink::new("session-a", "claude", "one".into())
    };
    assert_eq!(state.links().unwrap(), [link]);
    assert_eq!(
        state.updates().unwrap(),
        [Update { session_id: "session-a".into(), key: "claude:one".into(), is_written: false }]
    );
}

#[test]
fn an_import_never_moves_back_and_a_session_has_one_link() {
    let (_folder, home, _) = home_with(RELEASED);
    let state = State::open(&home, &Contents::default).unwrap();
    state.advance(&["session-a", "session-b"], Stage::Hydrated).unwrap();
    assert_eq!(
        state.imports().unwrap().iter().map(|it| it.stage).collect::<Vec<_>>(),
        [Stage::Committed, Stage::Hydrated]
    );
    let moved = ThreadLink::new("session-b", "claude", "one".into());
    state.link(&moved).unwrap();
    let [displaced, holder] = state.links().unwrap().try_into().unwrap();
    assert_eq!((displaced.is_stored, displaced.cursor, holder), (false, Some(0), moved));
    assert_ne!(displaced.thread_id, "one");
}

#[test]
fn a_newer_state_is_refused_untouched() {
    const LAST_BYTE_OF_VERSION: usize = 63;
    let mut newer = RELEASED.to_vec();
    newer[LAST_BYTE_OF_VERSION] = 99;
    let (_folder, home, path) = home_with(&newer);
    assert_eq!(State::open(&home, &Contents::default).err().unwrap().code, "STATE_TOO_NEW");
    assert_eq!((std::fs::read(path).unwrap(), State::damaged_files(&home)), (newer, Vec::new()));
}

#[test]
fn a_state_that_is_damaged_anywhere_is_set_aside() {
    let overwritten = [&RELEASED[..RELEASED.len() - 512], &[7; 512]].concat();
    for damaged in [&overwritten, &RELEASED[..1024], &RELEASED[3..]] {
        let (_folder, home, _) = home_with(damaged);
        assert_eq!(State::open(&home, &Contents::default).unwrap().imports().unwrap(), []);
        let [aside] = State::damaged_files(&home).try_into().unwrap();
        assert_eq!(std::fs::read(aside).unwrap(), damaged);
    }
}

#[test]
fn a_released_hand_over_that_has_not_happened_yet_still_will() {
    let (_folder, home, path) = home_with(RELEASED);
    Connection::open(path).unwrap().execute("UPDATE links SET hands_over = 1, has_history = 0", []).unwrap();
    let [link] = State::open(&home, &Contents::default).unwrap().links().unwrap().try_into().unwrap();
    assert_eq!((link.cursor, link.is_stored), (Some(0), false));
}

#[test]
fn spending_adds_up_the_latest_total_of_each_thread() {
    let (_folder, home, _) = home_with(RELEASED);
    let state = State::open(&home, &Contents::default).unwrap();
    for (thread, output, dollars) in [("one", 5, Some(0.25)), ("one", 7, Some(0.5)), ("two", 1, None)] {
        let tokens = Some(gangway_transcript::Usage { output, ..Default::default() });
        let spending = gangway_agent::Spending { thread_id: thread.into(), tokens, dollars };
        state.record_spending("session-a", "claude", &spending).unwrap();
    }
    let [spent] = state.spent("session-a").unwrap().try_into().unwrap();
    assert_eq!(
        (spent.output, spent.dollars, state.spent("session-b").unwrap()),
        (Some(8), Some(0.5), vec![])
    );
}
