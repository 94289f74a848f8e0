//! Writes a conversation in another agent's session format, in one pass.
//!
//! [`Export`] adapts the entries to the target, and each agent's [`Writer`] only serialises them.

mod items;
mod window;

use std::io::{self, Write};
use std::path::PathBuf;

use gangway_transcript::{Action, Block, Body, Entry, FallbackSummary, LeftOut, Reason, ToolCall};
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

pub use items::{Call, Content, Item};
pub(crate) use items::{legal_name, map_blocks};
use window::Window;

/// Inserted as the first prompt when needed: providers refuse a history that does not start with a user message.
const PLACEHOLDER_PROMPT: &str = "[The conversation begins here.]";

/// Prefixes that a writer adds to a tool's name or a prompt, to make its agent handle them properly. Both are removed
/// when an export is exported again.
pub(crate) const FOREIGN_TOOL: &str = "mcp__imported__";
pub(crate) const NO_COMMAND: &str = "\u{200b}";

#[derive(Debug, Clone)]
pub struct Plan {
    /// From [`gangway_transcript::export_id`].
    pub id: Uuid,
    pub title: String,
    pub cwd: String,
    pub started_at: i64,
    /// The latest time that any item may have.
    pub until: i64,
    pub now: i64,
    /// The provider or model that the agent's settings choose, where its sessions must name one.
    pub setting: Option<String>,
}

/// An agent's store, as a place to export to.
pub trait Target: Sync {
    /// The most tokens of history that its models can be expected to take.
    fn budget(&self) -> u64 {
        100_000
    }

    /// Whether reasoning can be stored so that it is shown, and not sent to a model.
    fn shows_reasoning(&self) -> bool;

    fn session_id(&self, id: Uuid) -> String {
        id.into()
    }

    /// Returns the session file's path, and creates its folder. `None` if the agent must import the session itself.
    fn place(&self, plan: &Plan) -> io::Result<Option<PathBuf>>;

    /// The action that this agent's reader would derive from a call.
    fn action(&self, name: &str, arguments: &Value) -> Option<Action>;

    /// The agent's own tool for an action, with its arguments.
    fn tool(&self, action: &Action, cwd: &str) -> Option<(&'static str, Value)>;

    fn writer<'a>(&self, plan: &'a Plan, out: &'a mut dyn Write) -> io::Result<Box<dyn Writer + 'a>>;
}

pub trait Writer {
    fn item(&mut self, item: &Item) -> io::Result<()>;

    /// From here on the model gets `summary`, and of the earlier items only those in `kept`.
    fn compaction(&mut self, number: u64, time: i64, summary: &str, kept: &[Item]) -> io::Result<()>;

    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Takes entries that have been through [`gangway_transcript::Repair`].
pub struct Export<'a> {
    target: &'a dyn Target,
    plan: &'a Plan,
    writer: Box<dyn Writer + 'a>,
    window: Window,
    fallback: FallbackSummary,
    /// A response that waits for its results: its entry's id, the item, and the number of results so far.
    open: Option<(String, Item, usize)>,
    time: i64,
    /// The last [`Item::number`] given out.
    last_number: u64,
    call_count: u64,
    done: Exported,
}

#[derive(Debug, Default)]
pub struct Exported {
    /// Prompts, answers and calls.
    pub pieces: u64,
    pub left_out: LeftOut,
}

impl Exported {
    /// How many pieces an entry counts as, for checking an export after reading it back.
    pub fn pieces_of(body: &Body) -> u64 {
        match body {
            Body::Assistant(response) => {
                response.blocks.iter().filter(|it| matches!(it, Block::Text(_) | Block::ToolCall(_))).count()
                    as u64
            }
            Body::ToolResult(_) | Body::Compaction(_) => 0,
            Body::User(_) | Body::Note(_) | Body::Cutoff(_) => 1,
        }
    }
}

impl<'a> Export<'a> {
    pub fn new(target: &'a dyn Target, plan: &'a Plan, out: &'a mut dyn Write) -> io::Result<Self> {
        Ok(Self {
            target,
            plan,
            writer: target.writer(plan, out)?,
            window: Window::new(target.budget()),
            fallback: FallbackSummary::default(),
            open: None,
            time: plan.started_at,
            last_number: 0,
            call_count: 0,
            done: Exported::default(),
        })
    }

    pub fn push(&mut self, Entry { id, time, mut body }: Entry) -> io::Result<()> {
        self.time = time.unwrap_or_default().max(self.time).min(self.plan.until);
        if let Body::Compaction(compaction) = &mut body {
            compaction.summary = items::bare_summary(&compaction.summary).into();
        }
        self.fallback.note(&body, Some(self.target.budget()));
        let left_out = &mut self.done.left_out;
        match body {
            Body::Note(note) if !note.seen_by_model => left_out.count(Reason::UnseenNote),
            Body::Cutoff(_) => left_out.count(Reason::TurnEnding),
            Body::User(blocks) | Body::Note(gangway_transcript::Note { blocks, .. }) => {
                let content = Content::Prompt(items::sendable(items::as_typed(blocks), left_out));
                let item = self.item(content);
                self.write(id, item)?;
            }
            Body::Assistant(response) => self.response(id, response.blocks)?,
            Body::ToolResult(result) => {
                let Some((_, Item { content: Content::Response { calls, .. }, .. }, answered)) =
                    &mut self.open
                else {
                    return Ok(());
                };
                calls[*answered].answer(result, left_out);
                *answered += 1;
                if *answered == calls.len()
                    && let Some((id, item, _)) = self.open.take()
                {
                    self.write(id, item)?;
                }
            }
            Body::Compaction(compaction) => {
                self.window.keep_from(compaction.kept_from.as_deref(), &compaction.summary);
                self.compact(&compaction.summary)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Exported> {
        if self.window.is_overfull() {
            let keeps_whole_turns = self.window.keep_latest();
            self.compact(&self.fallback.summary(keeps_whole_turns))?;
        }
        self.writer.finish()?;
        Ok(self.done)
    }

    fn response(&mut self, id: String, blocks: Vec<Block>) -> io::Result<()> {
        let (mut thoughts, mut texts, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for block in blocks {
            match block {
                Block::Reasoning(thought) => thoughts.push(thought),
                Block::Text(text) => texts.push(text),
                Block::ToolCall(call) => calls.push(self.call(call)),
                Block::Image(_) => texts.push(items::refused_image(&mut self.done.left_out)),
            }
        }
        let is_empty = texts.is_empty() && calls.is_empty();
        if is_empty || !self.target.shows_reasoning() {
            self.done.left_out.add(Reason::Reasoning, std::mem::take(&mut thoughts).len() as u64);
        }
        if is_empty {
            return Ok(());
        }
        if self.last_number == 0 {
            let item = self.item(Content::Prompt(vec![Block::Text(PLACEHOLDER_PROMPT.into())]));
            self.write(String::new(), item)?;
        }
        let is_whole = calls.is_empty();
        let item = self.item(Content::Response {
            reasoning: items::joined(thoughts, "\n\n"),
            text: items::joined(texts, "\n\n"),
            calls,
        });
        if is_whole {
            return self.write(id, item);
        }
        self.open = Some((id, item, 0));
        Ok(())
    }

    /// Gives a call an id and a name that every provider accepts, because agents pass both on unchanged.
    fn call(&mut self, ToolCall { name, arguments, action, .. }: ToolCall) -> Call {
        self.call_count += 1;
        let is_own = action.is_some() && self.target.action(&name, &arguments) == action;
        let (name, arguments) =
            match action.filter(|_| !is_own).and_then(|it| self.target.tool(&it, &self.plan.cwd)) {
                Some((name, arguments)) => (name.into(), items::without_nulls(arguments)),
                None => (items::legal_name(name.strip_prefix(FOREIGN_TOOL).unwrap_or(&name)), arguments),
            };
        let action = self.target.action(&name, &arguments);
        Call { id: format!("gw_{}", self.call_count), name, arguments, action, ..Call::default() }
    }

    fn item(&mut self, content: Content) -> Item {
        self.last_number += 1;
        Item { number: self.last_number, time: self.time, content }
    }

    fn write(&mut self, entry_id: String, item: Item) -> io::Result<()> {
        self.writer.item(&item)?;
        self.done.pieces += item.pieces();
        self.window.push(entry_id, item);
        Ok(())
    }

    fn compact(&mut self, summary: &str) -> io::Result<()> {
        self.last_number += 1;
        self.writer.compaction(self.last_number, self.time, summary, self.window.items())
    }
}

impl Plan {
    /// An id for one line or part of an item, which no other session has.
    pub(crate) fn part_id(&self, number: u64, part: usize) -> Uuid {
        Uuid::new_v5(&self.id, format!("{number} {part}").as_bytes())
    }
}

pub(crate) fn write_line(out: &mut dyn Write, line: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, line)?;
    out.write_all(b"\n")
}

pub(crate) fn timestamp(time: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(time).unwrap_or_default())
}

/// Prefixes `cd` to a command that ran outside `cwd`, for an agent whose shell tool takes no folder.
pub(crate) fn command_in(command: &str, folder: Option<&str>, cwd: &str) -> String {
    match folder.filter(|folder| *folder != cwd).and_then(|folder| shlex::try_quote(folder).ok()) {
        Some(folder) => format!("cd {folder} && {command}"),
        None => command.into(),
    }
}

/// An edit as a unified diff of one hunk. The real line numbers are unknown, so the hunk starts at line 1.
pub(crate) fn unified_diff(old: &str, new: &str) -> String {
    let lines = gangway_transcript::Hunk::signed_lines(old, new);
    let count = |other: char| lines.iter().filter(|line| !line.starts_with(other)).count();
    format!("@@ -1,{} +1,{} @@\n{}\n", count('+'), count('-'), lines.join("\n"))
}
