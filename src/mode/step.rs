//! One DSH step.

use std::sync::Arc;

use gangway_claude::{Delta, Event, Failure, Retry, Session, Turns};
use gangway_dsh::{Chunk, ContentBlock, ReplayState, StepWriter, cards};
use gangway_transcript::{Block, ToolCall};

use super::conversation::Conversation;
use super::{MODE_ID, Mode};
use crate::error::{Error, Result};
use crate::rpc::Items;
use crate::wire::engine::{LogRecord, StepItem, StepParams};

impl Mode {
    pub async fn step(self: &Arc<Self>, mut params: StepParams, items: Items<StepItem>) -> Result<()> {
        if params.preset.as_deref() != Some(MODE_ID) {
            let message = "Claude Code's models work only in the Claude Code mode. Choose another model, or \
                           start a session in that mode.";
            return Err(Error::new("CLAUDE_WRONG_MODE", message));
        }
        let conversation = self.conversation(&params.session_id);
        let mut writer = StepWriter::new(|chunk| items.send(StepItem::Chunk { chunk }));
        let session = self.begin_step(&conversation, &mut params, &mut writer).await?;
        let (answer, failure) = self.stream_step(&conversation, &session, &mut writer, &items).await;
        if failure.is_none() && !session.peek(Turns::is_mid_turn) {
            for attachment in self.answer_images(&answer, &params.cwd).await {
                writer.block(ContentBlock::Image { attachment });
            }
        }
        let position = session.peek(|turns| turns.position().clone());
        writer.finish(ReplayState {
            claude_session_id: position.session_id,
            last_message_uuid: position.last_message,
            dsh_session_id: params.session_id,
        });
        let mut failure = failure.map(Error::from);
        failure.iter_mut().for_each(|it| _ = conversation.redaction.redactor().text(&mut it.message));
        items.send(StepItem::End { failure });
        Ok(())
    }

    /// Gives Claude the step's settings and messages.
    async fn begin_step(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        params: &mut StepParams,
        writer: &mut StepWriter<impl FnMut(Chunk)>,
    ) -> Result<Arc<Session>> {
        let mut sent = conversation.sending.lock().await;
        conversation
            .turn
            .send_modify(|turn| (turn.is_open, turn.steps_so_far) = (true, turn.steps_so_far + 1));
        // DSH opens a turn only with a message, so an engine that knows no process began within this one.
        if params.messages.is_empty() && conversation.session().is_none() {
            return Err(restarted());
        }
        if self.config.is_text_only() {
            let session = self.print(conversation, params).await?;
            sent.has_prompted = true;
            writer.block(notice(super::text_only::LIMITS));
            return Ok(session);
        }
        let session = self.prepare(conversation, &mut sent, params).await?;
        for (error, is_told) in &mut sent.settings_errors {
            if !std::mem::replace(is_told, true) {
                writer.block(notice(error));
            }
        }
        (sent.holds_steers, sent.has_prompted) = (false, true);
        session.update(Turns::begin_step);
        sent.briefing.take().into_iter().for_each(|history| session.brief(history));
        for message in std::mem::take(&mut params.messages) {
            if let Some(prompt) = self.send(&session, message).await? {
                session.update(|turns| turns.await_answer(prompt));
            }
        }
        Ok(session)
    }

    /// Returns the step's text, and how the turn ended if it failed.
    async fn stream_step(
        &self,
        conversation: &Conversation,
        session: &Session,
        writer: &mut StepWriter<impl FnMut(Chunk)>,
        items: &Items<StepItem>,
    ) -> (String, Option<Failure>) {
        // Without cards, the text-only backend shows a whole turn as one step.
        let shows_calls = !self.config.is_text_only();
        let mut answer = String::new();
        loop {
            let event = match session
                .until(|turns| turns.next_nested().map(Err).or_else(|| turns.next_event().map(Ok)))
                .await
            {
                Ok(event) => event,
                Err(nested) if shows_calls => {
                    items.send(StepItem::Record { record: self.record(conversation, nested).await });
                    continue;
                }
                Err(_) => continue,
            };
            match event {
                Event::Delta(delta) => writer.delta(piece(delta)),
                Event::Block(Block::ToolCall(call)) if shows_calls => {
                    writer.block(mirror(conversation, call, items))
                }
                Event::Block(Block::ToolCall(_)) => {}
                Event::Block(block) => {
                    answer.extend(block.as_text().into_iter().flat_map(|text| [text, "\n\n"]));
                    self.content(vec![block]).await.into_iter().for_each(|block| writer.block(block));
                }
                Event::Notice(mut text) => {
                    conversation.redaction.redactor().text(&mut text);
                    writer.end_open();
                    writer.block(notice(&text));
                }
                Event::Retry(retry) => {
                    writer.discard_open();
                    items.send(StepItem::Record { record: retry_record(retry) });
                }
                Event::ResponseEnd(usage) => {
                    writer.end_open();
                    usage.into_iter().for_each(|usage| writer.usage(usage));
                }
                Event::StepEnd(None) if !shows_calls && session.peek(Turns::is_mid_turn) => {}
                Event::StepEnd(failure) => return (answer, failure),
            }
        }
    }
}

pub fn restarted() -> Error {
    Error::new(
        "GANGWAY_ENGINE_DOWN",
        "Gangway's engine was restarted during this turn. Send a message to go on.",
    )
}

fn mirror(conversation: &Conversation, call: ToolCall, items: &Items<StepItem>) -> ContentBlock {
    let (card, needs_stand_in) = conversation.dsh_tools.lock().card(call);
    if let ContentBlock::ToolCall { id, name, .. } = &card {
        items.send(StepItem::Mirror { call_id: id.clone(), stand_in: needs_stand_in.then(|| name.clone()) });
    }
    card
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

/// A quotation, to set it apart from the model's words. It never reaches Claude.
fn notice(text: &str) -> ContentBlock {
    ContentBlock::Text { text: format!("> {}\n\n", text.trim().replace('\n', "\n> ")) }
}

fn retry_record(Retry { attempt, max_retries, retry_delay_ms, error_status, error }: Retry) -> LogRecord {
    let status = error_status.map_or("no response".into(), |status| format!("HTTP {status}"));
    let failure = Error::new(
        "CLAUDE_RETRY",
        format!("Claude's request failed: {} ({status}).", error.replace('_', " ")),
    );
    LogRecord::Retry { is_first: attempt <= 1, max_retries, delay_ms: retry_delay_ms, failure }
}
