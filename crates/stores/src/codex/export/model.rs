//! The items that Codex sends to its model.

use std::borrow::Cow;

use gangway_transcript::Image;
use serde::Serialize;

use crate::codex::tools;
use crate::export::{Call, Content, Item, map_blocks};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ModelItem<'a> {
    Message { role: &'a str, content: Vec<Part<'a>> },
    FunctionCall { call_id: &'a str, name: &'a str, arguments: String },
    FunctionCallOutput { call_id: &'a str, output: Output<'a> },
    CustomToolCall { call_id: &'a str, name: &'a str, input: &'a str },
    CustomToolCallOutput { call_id: &'a str, output: Output<'a> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Part<'a> {
    InputText { text: Cow<'a, str> },
    InputImage { image_url: String },
    OutputText { text: &'a str },
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Output<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

/// Reasoning is left out: the API refuses it without its encrypted content.
pub(super) fn items(item: &Item) -> Vec<ModelItem<'_>> {
    match &item.content {
        Content::Prompt(blocks) => {
            vec![ModelItem::Message { role: "user", content: map_blocks(blocks, input_text, input_image) }]
        }
        Content::Response { text, calls, .. } => {
            let said = (!text.is_empty())
                .then(|| ModelItem::Message { role: "assistant", content: vec![Part::OutputText { text }] });
            said.into_iter().chain(calls.iter().map(call)).chain(calls.iter().map(output)).collect()
        }
    }
}

pub(super) fn prompt(text: &str) -> ModelItem<'_> {
    ModelItem::Message { role: "user", content: vec![input_text(text)] }
}

fn input_text(text: &str) -> Part<'_> {
    Part::InputText { text: text.into() }
}

fn input_image(image: &Image) -> Part<'_> {
    Part::InputImage { image_url: image.data_url() }
}

fn patch_of(call: &Call) -> Option<&str> {
    call.arguments["input"].as_str().filter(|_| call.name == tools::PATCH)
}

fn call(call: &Call) -> ModelItem<'_> {
    let Call { id: call_id, name, arguments, .. } = call;
    match patch_of(call) {
        Some(input) => ModelItem::CustomToolCall { call_id, name, input },
        None => ModelItem::FunctionCall { call_id, name, arguments: arguments.to_string() },
    }
}

/// An output has no flag for failure, so a failed call's text must say that it failed.
fn output(call: &Call) -> ModelItem<'_> {
    let Call { id: call_id, output, images, has_failed, .. } = call;
    let reports_failure =
        || tools::exit(output).map_or_else(|| tools::refused(output), |(code, _)| code != 0);
    let text: Cow<str> = if *has_failed && !reports_failure() {
        format!("execution error: {output}").into()
    } else {
        output.into()
    };
    let output = if images.is_empty() {
        Output::Text(text)
    } else {
        let text = (!text.is_empty()).then_some(Part::InputText { text });
        Output::Parts(text.into_iter().chain(images.iter().map(input_image)).collect())
    };
    match patch_of(call) {
        Some(_) => ModelItem::CustomToolCallOutput { call_id, output },
        None => ModelItem::FunctionCallOutput { call_id, output },
    }
}
