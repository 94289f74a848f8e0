//! What Claude's calls return, and what its subagents do meanwhile.

use gangway_claude::{Finished, Nested};
use gangway_dsh::{ContentBlock, cards};
use gangway_transcript::{Action, Block, Outcome, ToolResult};

use super::Mode;
use super::conversation::Conversation;
use super::step::restarted;
use crate::error::Result;
use crate::rpc::Items;
use crate::wire::engine::{LogRecord, ResultParams, ResultReply};
use crate::wire::host::SaveImage;

impl Mode {
    /// Waits for the result that Claude's own tool gives.
    pub async fn result(&self, params: ResultParams, records: Items<LogRecord>) -> Result<ResultReply> {
        let conversation = self.known_conversation(&params.session_id).ok_or_else(restarted)?;
        let session = conversation.session().ok_or_else(restarted)?;
        session.update(|turns| turns.await_result(&params.call_id));
        let Finished { name, action, result, todos } = loop {
            let next = session.until(|turns| {
                turns.next_nested().map(Err).or_else(|| turns.take_result(&params.call_id).map(Ok))
            });
            match next.await {
                Ok(finished) => break finished,
                Err(nested) => records.send(self.record(&conversation, nested).await),
            }
        };
        let plan_mode = match (name.as_str(), result.outcome) {
            ("EnterPlanMode", Outcome::Success) => Some(true),
            ("ExitPlanMode", Outcome::Success) => Some(false),
            _ => None,
        };
        let card = redacted_card(&conversation, action, result);
        let value = conversation.dsh_tools.lock().take_value(&params.call_id);
        let error = card.is_error.then(|| card.blocks.iter().filter_map(Block::as_text).collect());
        let todos = todos.as_deref().map(cards::todos);
        Ok(ResultReply {
            content: self.content(card.blocks).await,
            error,
            meta: card.meta,
            value,
            todos,
            plan_mode,
        })
    }

    pub(super) async fn record(&self, conversation: &Conversation, nested: Nested) -> LogRecord {
        match nested {
            Nested::Call { root, parent, call } => {
                let (name, arguments) = cards::name_and_arguments(&call);
                let name = conversation.dsh_tools.lock().dsh_name(name).unwrap_or(name).to_owned();
                LogRecord::NestedCall {
                    root_call_id: root,
                    parent_call_id: parent,
                    name,
                    arguments,
                    call_id: call.id,
                }
            }
            Nested::Result { action, result } => {
                let (call_id, card) = (result.call_id.clone(), redacted_card(conversation, action, result));
                LogRecord::NestedResult {
                    call_id,
                    is_error: card.is_error,
                    content: self.content(card.blocks).await,
                }
            }
        }
    }

    /// An image that DSH does not store becomes a placeholder.
    pub(super) async fn content(&self, mut blocks: Vec<Block>) -> Vec<ContentBlock> {
        let mut attachments = Vec::new();
        for block in &mut blocks {
            if let Block::Image(image) = block {
                let (media_type, base64) = (image.media_type.clone(), std::mem::take(&mut image.base64));
                attachments.push(self.host.call(SaveImage { media_type, base64 }).await.ok().flatten());
            }
        }
        let mut attachments = attachments.into_iter();
        gangway_dsh::content(blocks, &mut |_| attachments.next().flatten())
    }
}

fn redacted_card(
    conversation: &Conversation,
    action: Option<Action>,
    mut result: ToolResult,
) -> cards::ResultCard {
    let redactor = conversation.redaction.redactor();
    result.visit_texts(&mut |text| _ = redactor.text(text));
    cards::result(action.as_ref(), result)
}
