//! Tool calls and results, with what they mean in terms that every agent shares.

use serde_json::Value;

use crate::Block;

#[derive(Debug, Clone, PartialEq)]
pub struct ToolCall {
    pub id: String,
    /// The agent's own name for the tool.
    pub name: String,
    /// The agent's own arguments.
    pub arguments: Value,
    /// What the call does, in terms that all agents share. `None` unless an [`Action`] describes it accurately.
    pub action: Option<Action>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Shell {
        command: String,
        description: Option<String>,
        /// Where it ran, if not in the conversation's folder.
        folder: Option<String>,
    },
    /// `offset` counts lines from 1.
    Read {
        path: String,
        offset: Option<u64>,
        limit: Option<u64>,
    },
    ReadImage {
        path: String,
    },
    Edit {
        path: String,
        old: String,
        new: String,
        replace_all: bool,
    },
    Write {
        path: String,
        content: String,
    },
    Grep {
        pattern: String,
        path: Option<String>,
        include: Option<String>,
    },
    Glob {
        pattern: String,
        path: Option<String>,
    },
    WebSearch {
        query: String,
    },
    WebFetch {
        url: String,
    },
    Todos(Vec<Todo>),
    Subagent {
        description: String,
        prompt: String,
    },
    Ask(Vec<Question>),
    /// A plan in Markdown, for the person to approve.
    Plan(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Question {
    pub text: String,
    pub header: String,
    pub multi_select: bool,
    /// Labels with their descriptions.
    pub options: Vec<(String, String)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Answer {
    pub selected: Vec<String>,
    /// The person's own words.
    pub custom: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolResult {
    pub call_id: String,
    /// Text and images, as the source's model saw them.
    pub blocks: Vec<Block>,
    pub outcome: Outcome,
    pub detail: Option<Detail>,
}

impl ToolResult {
    pub fn text(call_id: &str, text: impl Into<String>, succeeded: bool) -> Self {
        let blocks = vec![Block::Text(text.into())];
        Self { call_id: call_id.into(), blocks, outcome: Outcome::of(succeeded), detail: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Success,
    Failure,
    /// The source holds no result for the call.
    Unknown,
}

impl Outcome {
    pub fn of(succeeded: bool) -> Self {
        if succeeded { Self::Success } else { Self::Failure }
    }
}

/// The structure behind a result's text.
#[derive(Debug, Clone, PartialEq)]
pub enum Detail {
    /// A command ran to its end. `output` lacks the agent's own status lines.
    Exit {
        code: i64,
        output: String,
    },
    /// `text` lacks line numbers; `first_line` counts from 1.
    File {
        text: String,
        first_line: u64,
        total_lines: u64,
    },
    Diff(Vec<Hunk>),
    Matches {
        files: Vec<FileMatches>,
        truncated: bool,
    },
    Paths {
        paths: Vec<String>,
        truncated: bool,
    },
    Links(Vec<Link>),
    /// One for each question.
    Answers(Vec<Answer>),
    /// What the person typed on rejecting the call.
    Rejection(String),
    Fetched {
        status: u16,
    },
    /// The calls that this one stands for: what a script ran, or the parts of a patch.
    Calls(Vec<(ToolCall, ToolResult)>),
}

/// One changed region of a file, with its lines of context on both sides.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    pub old: String,
    pub new: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileMatches {
    pub path: String,
    /// Line numbers with their text.
    pub lines: Vec<(u64, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub url: String,
    pub title: String,
}
