//! One step of an agent's turn, written as the reply of a DSH model.

use std::path::PathBuf;

use gangway_agent::{AgentInfo, Delta, Failure, Output, Position, Retry};
use gangway_dsh::{ContentBlock, ReplayState, Selection, StepWriter};
use gangway_transcript::{Block, ToolCall};
use tokio::sync::mpsc;

use super::session::{Step, StepUpdate};
use super::{Context, answer_images, cards};
use crate::error::{Error, Result};
use crate::rpc::Items;
use crate::wire::live::{LogRecord, StepItem};

pub struct Reply<'a> {
    context: &'a Context,
    items: Items<StepItem>,
    writer: StepWriter,
    session_id: String,
    agent: &'static AgentInfo,
    model: String,
    cwd: PathBuf,
    host_tools: Vec<String>,
}

impl<'a> Reply<'a> {
    pub fn new(context: &'a Context, step: &Step, items: Items<StepItem>) -> Self {
        Self {
            context,
            items,
            writer: StepWriter::default(),
            session_id: step.session_id.clone(),
            agent: step.agent,
            model: step.settings.model.clone(),
            cwd: step.cwd.clone(),
            host_tools: step.settings.tools.iter().map(|tool| tool.name.clone()).collect(),
        }
    }

    pub async fn write(mut self, mut updates: mpsc::UnboundedReceiver<StepUpdate>) -> Result<()> {
        let position = loop {
            match updates.recv().await.ok_or_else(|| Error::internal("a session's task ended"))? {
                StepUpdate::Output(output) => self.output(output).await,
                StepUpdate::Refused { failure, is_at_start } if self.writer.is_empty() => {
                    return Err(if is_at_start { self.start_failure(failure).await } else { failure.into() });
                }
                // An error here would discard the text so far, so `turn_stopping` raises the failure instead.
                StepUpdate::Refused { .. } => break None,
                StepUpdate::Finished { position, is_answer } => {
                    if is_answer {
                        for attachment in
                            answer_images::attach(self.context, self.writer.text(), self.cwd.clone()).await
                        {
                            self.writer.block(None, ContentBlock::Image { attachment });
                        }
                    }
                    break position;
                }
            }
            self.flush();
        };
        let state = position.map(|Position { thread_id, last_message }| ReplayState {
            agent: self.agent.source.into(),
            thread_id,
            last_message,
            session_id: self.session_id.clone(),
        });
        self.writer.finish(state);
        self.flush();
        Ok(())
    }

    async fn output(&mut self, output: Output) {
        match output {
            Output::Delta(delta) => self.writer.delta(partial_block(delta)),
            Output::Block { id, block: Block::ToolCall(call) } => {
                let card = self.mirror(call);
                self.writer.block(id, card);
            }
            Output::Block { id, block } => {
                for block in cards::content(&self.context.host, vec![block]).await {
                    self.writer.block(id.clone(), block);
                }
            }
            Output::EndBlock => self.writer.cut_short(),
            Output::AbandonBlock => self.writer.abandon_open(),
            Output::Retract(ids) => self.writer.retract(&ids),
            Output::Usage(usage) => self.writer.usage(usage),
            Output::Notice(text) => self.writer.notice(&text),
            Output::Nested(nested) => self.record(cards::nested(&self.context.host, nested).await),
            Output::Retry(Retry { attempt, max_retries, delay_ms, cause }) => {
                let (provider, failure) = (self.agent.id, cause.into());
                self.record(LogRecord::Retry {
                    provider,
                    is_first: attempt <= 1,
                    max_retries,
                    delay_ms,
                    failure,
                });
            }
            Output::ContextWindow(tokens) => {
                self.context.catalog.set_context_window(self.agent, &self.model, tokens);
                self.record(LogRecord::ContextWindow { tokens });
            }
            Output::ModelChosen { model, effort } => {
                self.model.clone_from(&model);
                let selection = Selection { provider: self.agent.id.into(), model, reasoning_effort: effort };
                self.items.send(StepItem::Select { selection });
            }
            Output::PromptTaken(_)
            | Output::TurnStart
            | Output::Moved(_)
            | Output::CallsComplete
            | Output::Result(_)
            | Output::TurnEnd(_) => {}
        }
    }

    /// Tells DSH not to run the call, and returns its card.
    fn mirror(&self, mut call: ToolCall) -> ContentBlock {
        let is_host_tool = |name: &str| self.host_tools.iter().any(|tool| tool == name);
        // A stand-in would hide DSH's real tool of the same name.
        if is_host_tool(gangway_dsh::cards::name_and_arguments(&call).0) {
            call.action = None;
        }
        let name = gangway_dsh::cards::name_and_arguments(&call).0;
        let stand_in = (!is_host_tool(name)).then(|| name.into());
        self.items.send(StepItem::Mirror {
            call_id: call.id.clone(),
            stand_in,
            if_stopped: cards::stopped().into(),
        });
        gangway_dsh::cards::call(&call)
    }

    fn record(&self, record: LogRecord) {
        self.items.send(StepItem::Record { record });
    }

    fn flush(&mut self) {
        for chunk in self.writer.take_chunks() {
            self.items.send(StepItem::Chunk { chunk });
        }
    }

    /// Every failure to resume an imported thread gets the same code, so that programs can recognise it.
    async fn start_failure(&self, failure: Failure) -> Error {
        let (session_id, source) = (self.session_id.clone(), self.agent.source);
        let is_import = self.context.library.off_thread(move |library| {
            let link = library.state.link_of_session(&session_id, source)?;
            let import = library.state.import_of_session(&session_id)?;
            Ok(import.zip(link).is_some_and(|(import, link)| import.key == link.key()))
        });
        match is_import.await {
            Ok(true) => self.agent.failure("IMPORTED_SESSION_RESUME_FAILED", failure.message).into(),
            _ => failure.into(),
        }
    }
}

fn partial_block(delta: Delta) -> ContentBlock {
    match delta {
        Delta::Text(text) => ContentBlock::Text { text },
        Delta::Reasoning(text) => ContentBlock::Reasoning { text },
        Delta::Call { call, input } => {
            let name = gangway_dsh::cards::name_and_arguments(&call).0.to_owned();
            ContentBlock::ToolCall { id: call.id, name, arguments: input }
        }
    }
}
