//! Visits every text in an entry that a person, a model or a tool wrote. Ids and binary payloads are not text.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{Action, Block, Body, Cutoff, Detail, Note, Question, Response, ToolCall, ToolResult, binary};

type Visit<'a> = dyn FnMut(&mut String) + 'a;

impl Body {
    pub fn visit_texts(&mut self, visit: &mut Visit) {
        match self {
            Self::User(blocks)
            | Self::Assistant(Response { blocks, .. })
            | Self::Note(Note { blocks, .. }) => of_blocks(blocks, visit),
            Self::ToolResult(result) => result.visit_texts(visit),
            Self::Compaction(compaction) => visit(&mut compaction.summary),
            Self::Cutoff(Cutoff::Failed { message }) => visit(message),
            Self::Cutoff(Cutoff::Interrupted) => {}
        }
    }

    /// The length of its texts and images. It changes nothing, and takes `&mut` only to reuse [`Self::visit_texts`].
    pub fn content_bytes(&mut self) -> usize {
        let blocks = match self {
            Self::User(blocks)
            | Self::Assistant(Response { blocks, .. })
            | Self::Note(Note { blocks, .. })
            | Self::ToolResult(ToolResult { blocks, .. }) => &blocks[..],
            Self::Compaction(_) | Self::Cutoff(_) => &[],
        };
        let image_bytes =
            |block: &Block| if let Block::Image(image) = block { image.base64.len() } else { 0 };
        let mut bytes = blocks.iter().map(image_bytes).sum();
        self.visit_texts(&mut |text| bytes += text.len());
        bytes
    }
}

impl ToolResult {
    pub fn visit_texts(&mut self, visit: &mut Visit) {
        of_blocks(&mut self.blocks, visit);
        match &mut self.detail {
            Some(Detail::Calls(calls)) => {
                for (call, result) in calls {
                    call.visit_texts(visit);
                    result.visit_texts(visit);
                }
            }
            Some(detail) => of_detail(detail).into_iter().for_each(visit),
            None => {}
        }
    }
}

impl Block {
    pub fn visit_texts(&mut self, visit: &mut Visit) {
        match self {
            Self::Text(text) | Self::Reasoning(text) => visit(text),
            Self::ToolCall(call) => call.visit_texts(visit),
            Self::Image(_) => {}
        }
    }
}

impl ToolCall {
    pub fn visit_texts(&mut self, visit: &mut Visit) {
        of_json(&mut self.arguments, visit);
        if let Some(action) = &mut self.action {
            action.visit_texts(visit);
        }
    }
}

impl Action {
    pub fn visit_texts(&mut self, visit: &mut Visit) {
        of_action(self).into_iter().for_each(visit);
    }
}

impl Question {
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let options = self.options.iter_mut().flat_map(|(label, description)| [label, description]);
        options.chain([&mut self.header, &mut self.text])
    }
}

fn of_blocks(blocks: &mut [Block], visit: &mut Visit) {
    for block in blocks {
        block.visit_texts(visit);
    }
}

fn of_action(action: &mut Action) -> Vec<&mut String> {
    match action {
        Action::Read { path: text, .. }
        | Action::ReadImage { path: text }
        | Action::WebSearch { query: text }
        | Action::WebFetch { url: text }
        | Action::Plan(text) => vec![text],
        Action::Shell { command, description, folder } => {
            description.iter_mut().chain(folder).chain([command]).collect()
        }
        Action::Glob { pattern, path } => path.iter_mut().chain([pattern]).collect(),
        Action::Edit { path, old, new, .. } => vec![path, old, new],
        Action::Write { path, content } => vec![path, content],
        Action::Grep { pattern, path, include } => path.iter_mut().chain(include).chain([pattern]).collect(),
        Action::Todos(todos) => todos.iter_mut().map(|todo| &mut todo.content).collect(),
        Action::Subagent { description, prompt } => vec![description, prompt],
        Action::Ask(questions) => questions.iter_mut().flat_map(Question::texts).collect(),
    }
}

fn of_detail(detail: &mut Detail) -> Vec<&mut String> {
    match detail {
        Detail::Exit { output: text, .. } | Detail::File { text, .. } | Detail::Rejection(text) => vec![text],
        Detail::Diff(hunks) => hunks.iter_mut().flat_map(|hunk| [&mut hunk.old, &mut hunk.new]).collect(),
        Detail::Matches { files, .. } => (files.iter_mut())
            .flat_map(|file| file.lines.iter_mut().map(|(_, text)| text).chain([&mut file.path]))
            .collect(),
        Detail::Paths { paths, .. } => paths.iter_mut().collect(),
        Detail::Links(links) => links.iter_mut().flat_map(|link| [&mut link.url, &mut link.title]).collect(),
        Detail::Answers(answers) => {
            answers.iter_mut().flat_map(|it| it.selected.iter_mut().chain(&mut it.custom)).collect()
        }
        Detail::Fetched { .. } | Detail::Calls(_) => Vec::new(),
    }
}

pub(crate) fn of_json(value: &mut Value, visit: &mut Visit) {
    match value {
        Value::String(text) if !binary::is_payload(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| of_json(item, visit)),
        Value::Object(fields) => of_fields(fields, visit),
        Value::String(_) | Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn of_fields(fields: &mut Map<String, Value>, visit: &mut Visit) {
    let (payload, mut visited, mut renamed) = (binary::payload_field(fields), String::new(), BTreeMap::new());
    for (key, value) in fields.iter_mut().filter(|(key, _)| Some(key.as_str()) != payload) {
        visited.clone_from(key);
        visit(&mut visited);
        if visited != *key {
            renamed.insert(key.clone(), visited.clone());
        }
        of_json(value, visit);
    }
    // Rebuild the map only if a key changed: hashing every key again would cost more than the visit.
    if !renamed.is_empty() {
        let rename = |(key, value)| (renamed.remove(&key).unwrap_or(key), value);
        *fields = std::mem::take(fields).into_iter().map(rename).collect();
    }
}
