use std::sync::mpsc::{Receiver, channel};

use gangway_agent::Event;
use gangway_transcript::{Block, Outcome, TodoStatus};

use super::*;
use crate::configured::Modes;

fn updates() -> (Updates, Receiver<Output>) {
    let (sender, outputs) = channel();
    let host = Host::new(move |event| {
        if let Event::Output(output) = event {
            sender.send(output).unwrap();
        }
    });
    (Updates::new(Box::new(Modes::default()), Choices::default(), Arc::default(), host), outputs)
}

#[tokio::test]
async fn a_call_that_only_ends_gets_its_card_and_its_result() {
    let (mut updates, outputs) = updates();
    let diff = json!({ "type": "diff", "path": "/a", "oldText": "one", "newText": "two" });
    let end = json!({ "sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "failed", "content": [diff] });
    assert!(updates.feed(&end, true).await);
    let outputs: Vec<_> = outputs.try_iter().collect();
    let [Output::Block { block: Block::ToolCall(call), .. }, Output::CallsComplete, Output::Result(end)] =
        &outputs[..]
    else {
        panic!("{outputs:?}");
    };
    assert!(matches!(&call.action, Some(Action::Edit { old, new, .. }) if old == "one" && new == "two"));
    assert_eq!((&end.result.call_id, end.result.outcome), (&call.id, Outcome::Failure));
}

#[tokio::test]
async fn a_plan_is_a_to_do_list_and_a_replay_shows_nothing() {
    let (mut updates, outputs) = updates();
    let plan =
        json!({ "sessionUpdate": "plan", "entries": [{ "content": "Test", "status": "in_progress" }] });
    updates.feed(&plan, false).await;
    assert!(outputs.try_recv().is_err());
    updates.feed(&plan, true).await;
    let todos = Some(vec![Todo { content: "Test".into(), status: TodoStatus::InProgress }]);
    assert!(matches!(outputs.try_iter().last(), Some(Output::Result(it)) if it.todos == todos));
    assert!(!updates.feed(&json!({ "sessionUpdate": "hologram" }), true).await);
}

#[tokio::test]
async fn a_whole_turns_usage_does_not_swell_the_context() {
    for (input, expected) in [(120, 120), (600, 120)] {
        let (mut updates, outputs) = updates();
        updates.feed(&json!({ "sessionUpdate": "usage_update", "used": 150 }), true).await;
        updates.end_turn(&json!({ "inputTokens": input, "outputTokens": 30 }));
        assert_eq!(
            outputs.try_iter().last(),
            Some(Output::Usage(Usage { input: expected, output: 30, ..Usage::default() }))
        );
    }
}
