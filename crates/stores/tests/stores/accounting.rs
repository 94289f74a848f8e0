//! Each message in a file is either in the result or counted as left out, in every store.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::opencode::first_generation;
use crate::support::{Home, claude, codex, gemini, pi, said, text};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Event {
    Turn,
    /// A turn in which the agent also speaks in the user's role.
    TurnWithContext,
    /// The person takes back the last turn.
    Rewind,
    /// A record that is no message. Claude Code hangs it on the turn's prompt.
    Bookkeeping,
    Damaged,
    PowerCut,
}

#[derive(Clone, Copy)]
enum Role {
    Person,
    Harness,
    Model,
}

struct Writer {
    source: &'static str,
    file: String,
    /// OpenCode's, which deletes what is undone.
    rows: Vec<Value>,
    leaf: Option<String>,
    /// Each live turn's number, the leaf before it, and how many rows came before it.
    turns: Vec<(usize, Option<String>, usize)>,
    messages: usize,
}

impl Writer {
    fn new(source: &'static str) -> Self {
        let file = match source {
            "codex" => format!("{}\n", codex::header(json!({}))),
            "gemini" => format!("{}\n", gemini::header()),
            "pi" => format!("{}\n", pi::header()),
            _ => String::new(),
        };
        Self { source, file, rows: Vec::new(), leaf: None, turns: Vec::new(), messages: 0 }
    }

    fn link(&mut self, id: &str) -> String {
        self.leaf.replace(id.into()).map_or(id.into(), |parent| format!("{parent}>{id}"))
    }

    fn write(&mut self, record: Value) {
        self.file += &format!("{record}\n");
    }

    fn say(&mut self, role: Role, id: &str) {
        let link = self.link(id);
        let record = match (self.source, role) {
            ("claude", Role::Person) => claude::user(&link, id),
            ("claude", Role::Harness) => claude::user(&link, "<system-reminder>Rules</system-reminder>"),
            ("claude", Role::Model) => claude::reply(&link, id),
            ("codex", Role::Person) => codex::user(id),
            ("codex", Role::Harness) => codex::user("Warning: apply_patch was requested via shell."),
            ("codex", Role::Model) => codex::reply(id),
            ("gemini", Role::Person) => gemini::user(id, id),
            ("gemini", Role::Harness) => gemini::user(id, "<hook_context>Rules</hook_context>"),
            ("gemini", Role::Model) => gemini::reply(id, id),
            ("pi", Role::Person) => pi::user(&link, id),
            ("pi", Role::Harness) => {
                pi::line(&link, "custom_message", json!({"content": "Rules", "display": false}))
            }
            ("pi", Role::Model) => pi::reply(&link, id),
            (_, Role::Person) => json!({"role": "user", "parts": [text(id)]}),
            (_, Role::Harness) => json!({"role": "user", "parts": [{"type": "text", "synthetic": true}]}),
            (_, Role::Model) => json!({"role": "assistant", "parts": [text(id)]}),
        };
        self.rows.push(record.clone());
        self.write(record);
        self.messages += 1;
    }

    fn turn(&mut self, n: usize, has_context: bool) {
        self.turns.push((n, self.leaf.clone(), self.rows.len()));
        self.say(Role::Person, &format!("u{n}"));
        if has_context {
            self.say(Role::Harness, &format!("c{n}"));
        }
        self.say(Role::Model, &format!("a{n}"));
    }

    fn rewind(&mut self) {
        let Some((n, leaf, rows)) = self.turns.pop() else { return };
        self.leaf = leaf;
        match self.source {
            "codex" => self.write(codex::event("thread_rolled_back", json!({"num_turns": 1}))),
            "gemini" => self.write(json!({"$rewindTo": format!("u{n}")})),
            "opencode" => self.messages -= self.rows.drain(rows..).count(),
            _ => {}
        }
    }

    fn bookkeeping(&mut self, id: &str) {
        let record = match (self.source, self.turns.last()) {
            ("claude", Some((n, ..))) => {
                self.leaf = Some(format!("u{n}"));
                claude::line(&self.link(id), "system", json!({"subtype": "api_error"}))
            }
            ("pi", _) => pi::line(&self.link(id), "label", json!({})),
            ("codex", _) => codex::context(),
            ("gemini", _) => json!({"$set": {"lastUpdated": "2026-01-02T03:04:05Z"}}),
            _ => return,
        };
        self.write(record);
    }

    fn play(&mut self, events: &[Event]) {
        for (n, event) in events.iter().enumerate() {
            match event {
                Event::Turn | Event::TurnWithContext => self.turn(n, *event == Event::TurnWithContext),
                Event::Rewind => self.rewind(),
                // What follows a rewind is always a prompt, or there would be no trace of it.
                Event::Bookkeeping if events[..n].last() == Some(&Event::Turn) => {
                    self.bookkeeping(&format!("b{n}"))
                }
                Event::Bookkeeping => {}
                Event::Damaged => {
                    self.file += "{\"type\":\"user\",\"mess\n";
                    self.rows.push(json!({"role": "novel", "parts": []}));
                    self.messages += 1;
                }
                Event::PowerCut => self.file += "\0\0\0",
            }
        }
        self.turn(events.len(), false);
    }

    fn save(&self) -> Home {
        if self.source != "opencode" {
            return Home::with(self.source, &self.file);
        }
        let home = Home::new();
        first_generation(&home, &self.rows);
        home
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_message_is_read_or_counted(events in prop::collection::vec(
        prop::sample::select(vec![
            Event::Turn, Event::Turn, Event::TurnWithContext, Event::Rewind,
            Event::Bookkeeping, Event::Damaged, Event::PowerCut,
        ]),
        0..20,
    )) {
        for source in ["claude", "codex", "gemini", "opencode", "pi"] {
            let mut writer = Writer::new(source);
            writer.play(&events);
            let (entries, left_out) = writer.save().read(source);
            let live: Vec<_> = writer.turns.iter().flat_map(|(n, ..)| [format!("u{n}"), format!("a{n}")]).collect();
            prop_assert_eq!(said(&entries), live.clone(), "{}", source);
            let counted: u64 = left_out.iter().map(|(_, count)| count).sum();
            prop_assert_eq!(live.len() + counted as usize, writer.messages, "{}: {:?}", source, left_out);
        }
    }
}
