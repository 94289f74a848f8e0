//! One DSH step, and the results of its calls.

use std::sync::Arc;

use gangway_claude::{Delta, Event, Turns};
use gangway_dsh::{ContentBlock, ReplayState, StepWriter, cards};
use gangway_transcript::Block;

use super::{MODE_ID, Mode};
use crate::error::{Error, Result};
use crate::rpc::Items;
use crate::wire::engine::{ResultParams, ResultReply, StepItem, StepParams};
use crate::wire::host::SaveImage;

impl Mode {
    pub async fn step(self: &Arc<Self>, mut params: StepParams, items: Items<StepItem>) -> Result<()> {
        if params.preset.as_deref() != Some(MODE_ID) {
            let message = "Claude Code's models work only in the Claude Code mode. Choose another model, or \
                           start a session in that mode.";
            return Err(Error::new("CLAUDE_WRONG_MODE", message));
        }
        let conversation = self.conversation(&params.session_id);
        let session = {
            let mut sent = conversation.sending.lock().await;
            conversation
                .turn
                .send_modify(|turn| (turn.is_open, turn.steps_so_far) = (true, turn.steps_so_far + 1));
            // DSH opens a turn only with a message, so an engine that knows no process began within this one.
            if params.messages.is_empty() && conversation.session().is_none() {
                return Err(restarted());
            }
            let session = self.prepare(&conversation, &mut sent, &params).await?;
            sent.holds_steers = false;
            session.update(Turns::begin_step);
            for message in std::mem::take(&mut params.messages) {
                if let Some(prompt) = self.send(&session, message).await? {
                    session.update(|turns| turns.await_answer(prompt));
                }
            }
            session
        };

        let mut writer = StepWriter::new(|chunk| items.send(StepItem::Chunk { chunk }));
        let failure = loop {
            match session.until(Turns::next_event).await {
                Event::Delta(delta) => writer.delta(piece(delta)),
                Event::Block(block) => {
                    for block in self.content(vec![block]).await? {
                        if let ContentBlock::ToolCall { id, name, .. } = &block {
                            items.send(StepItem::Mirror { call_id: id.clone(), name: name.clone() });
                        }
                        writer.block(block);
                    }
                }
                Event::ResponseEnd(usage) => {
                    writer.end_open();
                    usage.into_iter().for_each(|usage| writer.usage(usage));
                }
                Event::StepEnd(failure) => break failure,
            }
        };
        let position = session.peek(|turns| turns.position().clone());
        writer.finish(ReplayState {
            claude_session_id: position.session_id,
            last_message_uuid: position.last_message,
            dsh_session_id: params.session_id,
        });
        items.send(StepItem::End { failure: failure.map(Into::into) });
        Ok(())
    }

    /// Waits for the result that Claude's own tool gives.
    pub async fn result(&self, params: ResultParams) -> Result<ResultReply> {
        let session = self.conversation(&params.session_id).session();
        let session = session.ok_or_else(restarted)?;
        let (action, result) = session.until(|turns| turns.take_result(&params.call_id)).await;
        let card = cards::result(action.as_ref(), result);
        let error = card.is_error.then(|| card.blocks.iter().filter_map(Block::as_text).collect());
        Ok(ResultReply { content: self.content(card.blocks).await?, error, meta: card.meta })
    }

    async fn content(&self, mut blocks: Vec<Block>) -> Result<Vec<ContentBlock>> {
        let mut attachments = Vec::new();
        for block in &mut blocks {
            if let Block::Image(image) = block {
                let (media_type, base64) = (image.media_type.clone(), std::mem::take(&mut image.base64));
                attachments.push(self.host.call(SaveImage { media_type, base64 }).await?);
            }
        }
        let mut attachments = attachments.into_iter();
        Ok(gangway_dsh::content(blocks, &mut |_| attachments.next().flatten()))
    }
}

fn restarted() -> Error {
    Error::new(
        "GANGWAY_ENGINE_DOWN",
        "Gangway's engine was restarted during this turn. Send a message to go on.",
    )
}

fn piece(delta: Delta) -> ContentBlock {
    match delta {
        Delta::Text(text) => ContentBlock::Text { text },
        Delta::Reasoning(text) => ContentBlock::Reasoning { text },
        Delta::Call { call, input } => {
            let name = cards::name_and_arguments(&call).0.to_owned();
            ContentBlock::ToolCall { id: call.id, name, arguments: input }
        }
    }
}
