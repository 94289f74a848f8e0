//! Any conversation, exported to each agent and read back, is the same but for the losses that the manual states.

use std::ops::ControlFlow;

use gangway_stores::export::{Export, Exported, Plan};
use gangway_stores::{Hidden, Stores};
use gangway_transcript::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::Home;

const TARGETS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "pi"];
const UNTIL: i64 = 1_790_000_000_000;

/// What is compared. Where one response ends and the next begins is not, since Codex does not store that.
#[derive(Debug, Clone, PartialEq)]
enum Piece {
    Prompt(Vec<Block>),
    Reasoning(String),
    Text(String),
    Call(Result<Action, Value>),
    Result(Vec<Block>, bool),
    Summary(String),
}

fn pieces(entries: &[Entry]) -> Vec<Piece> {
    let of_block = |block: &Block| match block {
        Block::Reasoning(text) => Piece::Reasoning(text.clone()),
        Block::ToolCall(call) => Piece::Call(call.action.clone().ok_or(call.arguments.clone())),
        other => Piece::Text(other.as_text().unwrap().into()),
    };
    let (mut said, mut results) = (Vec::new(), Vec::new());
    for entry in entries {
        match &entry.body {
            Body::User(blocks) => said.push(Piece::Prompt(blocks.clone())),
            Body::Assistant(response) => said.extend(response.blocks.iter().map(of_block)),
            Body::ToolResult(it) => {
                results.push(Piece::Result(it.blocks.clone(), it.outcome == Outcome::Success))
            }
            Body::Compaction(it) => said.push(Piece::Summary(it.summary.clone())),
            other => panic!("{other:?}"),
        }
    }
    [said, results].concat()
}

/// What `target` makes of a piece, as the manual states it.
fn expected(target: &str, piece: Piece) -> Option<Piece> {
    Some(match (target, piece) {
        ("claude" | "codex" | "opencode", Piece::Reasoning(_)) => return None,
        ("codex", Piece::Call(Ok(Action::Read { path, .. }))) => {
            Piece::Call(Ok(Action::shell(format!("cat {path}"))))
        }
        ("codex", Piece::Result(blocks, false)) => {
            Piece::Result(vec![Block::Text(format!("execution error: {}", blocks[0].as_text()?))], false)
        }
        ("gemini", Piece::Summary(text)) => {
            Piece::Summary(format!("<state_snapshot>\n{text}\n</state_snapshot>"))
        }
        ("pi", Piece::Summary(text)) => Piece::Summary(format!(
            "The conversation history before this point was compacted into the following summary:\n\n<summary>\n{text}\n</summary>"
        )),
        (_, piece) => piece,
    })
}

fn export(home: &Home, source: &str, entries: &[Entry]) -> (Vec<Entry>, Exported) {
    let stores = Stores::new(&home.environment);
    let (store, mut bytes) = (stores.get(source).unwrap(), Vec::new());
    let target = store.target().unwrap();
    let (title, cwd) = ("Mend the \"boat\" 船".to_owned(), "/sea/my boat".to_owned());
    let plan = Plan {
        id: export_id("seed", UNTIL),
        title,
        cwd,
        started_at: UNTIL - 9,
        until: UNTIL,
        now: UNTIL + 9,
        setting: None,
    };
    let mut export = Export::new(target, &plan, &mut bytes).unwrap();
    entries.iter().for_each(|entry| export.push(entry.clone()).unwrap());
    let exported = export.finish().unwrap();
    match target.place(&plan).unwrap() {
        Some(path) => std::fs::write(path, bytes).unwrap(),
        None => store_as_opencode(home, &plan.cwd, serde_json::from_slice(&bytes).unwrap()),
    }
    // As Codex notes a name that it is given.
    home.write(".codex/session_index.jsonl", json!({ "id": plan.id, "thread_name": plan.title }).to_string());
    let row = store.find(&target.session_id(plan.id)).unwrap().unwrap();
    assert_eq!(
        (&row.title, row.cwd.as_ref(), row.hidden),
        (&plan.title, Some(&plan.cwd), Some(Hidden::Copy))
    );
    let (mut read, go_on) = (Vec::new(), ControlFlow::Continue(()));
    let mut take = |entry| {
        read.push(entry);
        go_on
    };
    let mut repair = Repair::new(&mut take);
    store.read(&row, &mut |_| go_on, &mut |entry| repair.push(entry)).unwrap();
    repair.finish();
    (read, exported)
}

/// Into the tables that `opencode import` fills. The end-to-end tests run the real one.
fn store_as_opencode(home: &Home, cwd: &str, document: Value) {
    home.write(".local/share/opencode/opencode.db", "");
    let database = rusqlite::Connection::open(home.path(".local/share/opencode/opencode.db")).unwrap();
    let tables = "PRAGMA synchronous = OFF; CREATE TABLE session (id, directory, title);
        CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data); CREATE TABLE part (id PRIMARY KEY, message_id, data)";
    database.execute_batch(tables).unwrap();
    let (id, title) = (document["info"]["id"].as_str(), document["info"]["title"].as_str());
    database.execute("INSERT INTO session VALUES (?, ?, ?)", (id, cwd, title)).unwrap();
    for message in document["messages"].as_array().unwrap() {
        let info = &message["info"];
        let row = (info["id"].as_str(), id, info["time"]["created"].as_i64(), info.to_string());
        database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row).unwrap();
        for part in message["parts"].as_array().unwrap() {
            let row = (part["id"].as_str(), part["messageID"].as_str(), part.to_string());
            database.execute("INSERT INTO part VALUES (?, ?, ?)", row).unwrap();
        }
    }
}

fn words() -> impl Strategy<Value = String> + Clone {
    "w[a-z \n\"\\\\`船🚤\u{2028}-]{0,20}d"
}

fn content(may_have_image: bool) -> impl Strategy<Value = Vec<Block>> {
    (words(), any::<bool>()).prop_map(move |(text, has_image)| {
        let image = Image { media_type: "image/png".into(), base64: "AAAA".into() };
        [Block::Text(text)]
            .into_iter()
            .chain((has_image && may_have_image).then_some(Block::Image(image)))
            .collect()
    })
}

fn call() -> impl Strategy<Value = (ToolCall, Vec<Block>, bool)> {
    let path = || "src/a.rs".to_owned();
    let action = prop_oneof![
        Just(None),
        words().prop_map(|command| Some(Action::shell(command))),
        Just(Some(Action::read(path(), None, None))),
        (words(), words()).prop_map(move |(old, new)| Some(Action::Edit {
            path: path(),
            old,
            new: new + "!",
            replace_all: false
        })),
        words().prop_map(move |content| Some(Action::Write { path: path(), content: content + "\n" })),
    ];
    (action, words(), any::<bool>()).prop_flat_map(|(action, query, succeeds)| {
        let call = ToolCall {
            id: "a.b|c".into(),
            name: "crm.lookup/v2".into(),
            arguments: json!({ "q": query }),
            action,
        };
        content(succeeds).prop_map(move |blocks| (call.clone(), blocks, succeeds))
    })
}

fn step() -> impl Strategy<Value = Vec<Body>> {
    let response = (proptest::option::of(words()), words(), proptest::collection::vec(call(), 0..3));
    response.prop_map(|(reasoning, text, calls)| {
        let said = (calls.is_empty() || text.len() % 2 == 0).then_some(Block::Text(text));
        let blocks = reasoning.map(Block::Reasoning).into_iter().chain(said);
        let blocks = blocks.chain(calls.iter().map(|(call, ..)| Block::ToolCall(call.clone()))).collect();
        let results = calls.into_iter().map(|(call, blocks, succeeds)| {
            Body::ToolResult(ToolResult {
                call_id: call.id,
                blocks,
                outcome: Outcome::of(succeeds),
                detail: None,
            })
        });
        [Body::Assistant(Response { blocks, ..Response::default() })].into_iter().chain(results).collect()
    })
}

/// A compaction keeps nothing, or the turn before it.
fn conversation() -> impl Strategy<Value = Vec<Entry>> {
    let turn = (
        content(true),
        proptest::collection::vec(step(), 0..3),
        proptest::option::of((words(), any::<bool>())),
    );
    proptest::collection::vec(turn, 1..5).prop_map(|turns| {
        let mut bodies = Vec::new();
        for (prompt, steps, compaction) in turns {
            let start = bodies.len().to_string();
            bodies.extend([Body::User(prompt)].into_iter().chain(steps.concat()));
            bodies.extend(compaction.map(|(summary, keeps)| {
                Body::Compaction(Compaction { summary, kept_from: keeps.then_some(start) })
            }));
        }
        entries(bodies)
    })
}

fn entries(bodies: Vec<Body>) -> Vec<Entry> {
    bodies.into_iter().enumerate().map(|(at, body)| Entry { id: at.to_string(), time: None, body }).collect()
}

/// What each compaction keeps first.
fn kept(entries: &[Entry]) -> Vec<Option<&Body>> {
    let compactions =
        entries.iter().filter_map(|it| if let Body::Compaction(it) = &it.body { Some(it) } else { None });
    compactions
        .map(|it| entries.iter().find(|entry| Some(&entry.id) == it.kept_from.as_ref()).map(|it| &it.body))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_export_reads_back_the_same(entries in conversation()) {
        for target in TARGETS {
            let (read, exported) = export(&Home::new(), target, &entries);
            let wanted: Vec<_> = pieces(&entries).into_iter().filter_map(|it| expected(target, it)).collect();
            prop_assert_eq!(pieces(&read), wanted, "{}", target);
            prop_assert_eq!(read.iter().map(|it| Exported::pieces_of(&it.body)).sum::<u64>(), exported.pieces);
            if target != "codex" {
                prop_assert_eq!(kept(&read), kept(&entries), "{}", target);
            }
        }
    }
}

#[test]
fn a_history_that_is_too_large_ends_in_a_compaction_and_loses_no_turn() {
    let turn = |n| {
        let answer = Response { blocks: vec![Block::Text("long ".repeat(8000))], ..Response::default() };
        [Body::User(vec![Block::Text(format!("Request {n}"))]), Body::Assistant(answer)]
    };
    let entries = entries((0..40).flat_map(turn).collect());
    for target in TARGETS {
        let (read, _) = export(&Home::new(), target, &entries);
        let (last, turns) = read.split_last().unwrap();
        assert_eq!(pieces(turns), pieces(&entries), "{target}");
        assert!(matches!(&last.body, Body::Compaction(it) if it.summary.contains("Request 0")), "{target}");
        assert!(target == "codex" || matches!(kept(&read)[..], [Some(Body::User(_))]), "{target}");
    }
}

#[test]
fn what_a_target_cannot_hold_is_counted() {
    let drawing = Block::Image(Image { media_type: "image/svg+xml".into(), base64: "AAAA".into() });
    let blocks = vec![Block::Reasoning("Hm".into()), Block::Text("Hello".into())];
    let entries = entries(vec![
        Body::Assistant(Response { blocks, ..Response::default() }),
        Body::Cutoff(Cutoff::Interrupted),
        Body::Note(Note { blocks: vec![Block::Text("Private".into())], seen_by_model: false }),
        Body::User(vec![drawing]),
    ]);
    let (read, exported) = export(&Home::new(), "claude", &entries);
    let said: Vec<_> = read.iter().flat_map(|it| it.body.said()).collect();
    assert_eq!(said, ["[The conversation begins here.]", "Hello", "[An image is left out here.]"]);
    assert_eq!(
        json!(exported.left_out),
        json!({ "refused-image": 1, "unseen-note": 1, "reasoning": 1, "turn-ending": 1 })
    );
}

#[test]
fn what_one_target_needs_does_not_reach_the_next() {
    let call = ToolCall { id: "1".into(), name: "crm".into(), arguments: json!({}), action: None };
    let mut read = entries(vec![
        Body::User(vec![Block::Text("/tmp is full".into())]),
        Body::Assistant(Response { blocks: vec![Block::ToolCall(call)], ..Response::default() }),
        Body::ToolResult(ToolResult::text("1", "Found", true)),
    ]);
    for target in ["claude", "gemini", "pi"] {
        read = export(&Home::new(), target, &read).0;
    }
    let Body::Assistant(response) = &read[1].body else { panic!("{read:?}") };
    assert_eq!(
        (read[0].body.said(), &*response.blocks[0].as_call().unwrap().name),
        (vec!["/tmp is full"], "crm")
    );
}
