//! The results of an agent's calls, and what its subagents do, as DSH draws them.

use gangway_agent::{FinishedCall, Nested};
use gangway_dsh::{ContentBlock, cards};
use gangway_transcript::Block;
use serde_json::Value;

use crate::rpc::Peer;
use crate::wire::host::SaveImage;
use crate::wire::live::{CallError, LogRecord, ResultReply};

pub async fn result(
    host: &Peer,
    FinishedCall { action, outcome }: FinishedCall,
    value: Option<Value>,
) -> ResultReply {
    let card = cards::result(action.as_ref(), outcome.result);
    let message = || card.blocks.iter().filter_map(Block::as_text).collect();
    ResultReply {
        error: card.is_error.then(|| CallError { message: message(), info: None }),
        content: content(host, card.blocks).await,
        meta: card.meta,
        value,
        todos: outcome.todos.as_deref().map(cards::todos),
        enters_plan_mode: outcome.enters_plan_mode,
    }
}

/// The result to show for a call that DSH stopped waiting for.
pub fn stopped() -> ResultReply {
    let text = "The call was stopped before it finished.".to_owned();
    // DSH draws a card with this code as stopped, and not as failed.
    let info = serde_json::json!({ "name": "AbortError", "code": "interrupted" });
    ResultReply {
        content: vec![ContentBlock::Text { text: text.clone() }],
        error: Some(CallError { message: text, info: Some(info) }),
        ..ResultReply::default()
    }
}

pub async fn nested(host: &Peer, nested: Nested) -> LogRecord {
    match nested {
        Nested::Call { root, parent, call } => {
            let (name, arguments) = cards::name_and_arguments(&call);
            LogRecord::NestedCall {
                root_call_id: root,
                parent_call_id: parent,
                name: name.into(),
                arguments,
                call_id: call.id,
            }
        }
        Nested::Result { action, result, .. } => {
            let (call_id, card) = (result.call_id.clone(), cards::result(action.as_ref(), result));
            LogRecord::NestedResult {
                call_id,
                is_error: card.is_error,
                content: content(host, card.blocks).await,
            }
        }
    }
}

/// An image that DSH does not store becomes a placeholder.
pub async fn content(host: &Peer, mut blocks: Vec<Block>) -> Vec<ContentBlock> {
    let mut attachments = Vec::new();
    for block in &mut blocks {
        if let Block::Image(image) = block {
            let (media_type, base64) = (image.media_type.clone(), std::mem::take(&mut image.base64));
            attachments.push(host.call(SaveImage { media_type, base64 }).await.ok().flatten());
        }
    }
    let mut attachments = attachments.into_iter();
    gangway_dsh::content(blocks, &mut |_| attachments.next().flatten())
}
