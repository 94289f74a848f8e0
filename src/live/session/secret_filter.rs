//! Redacts secret values from all of an agent's output. Its model may have seen one that Gangway could not filter out.

use std::collections::BTreeMap;
use std::sync::Arc;

use gangway_agent::{Delta, Failure, Nested, Output, Retry};
use gangway_transcript::{Block, Redactor, ToolResult, placeholders};

#[derive(Default)]
pub(super) struct SecretFilter {
    pub redactor: Arc<Redactor>,
    /// The end of the streamed text, held back because it may be the start of a secret.
    held: Option<Delta>,
    /// The variables that were redacted from a result, each with whether the person has been told.
    hidden: BTreeMap<String, bool>,
}

impl SecretFilter {
    /// Returns the redacted output, after any held text that it releases.
    pub fn pass(&mut self, mut output: Output) -> impl Iterator<Item = Output> + use<> {
        let redactor = self.redactor.clone();
        let redact = &mut |text: &mut String| _ = redactor.text(text);
        let mut released = None;
        match &mut output {
            Output::Delta(delta) => {
                match self.held.take() {
                    Some(mut held) if is_same_block(&held, delta) => {
                        text_of(delta).insert_str(0, text_of(&mut held))
                    }
                    other => released = other,
                }
                let open_end = redactor.settle(text_of(delta));
                if !open_end.is_empty() {
                    *text_of(self.held.insert(delta.clone())) = open_end;
                }
            }
            Output::AbandonBlock => self.discard_held(),
            Output::Block { block, .. } => block.visit_texts(redact),
            Output::Result(call) => {
                call.result.visit_texts(redact);
                self.note_hidden(&call.result);
                for todo in call.todos.iter_mut().flatten() {
                    redact(&mut todo.content);
                }
            }
            Output::Nested(Nested::Call { call, .. }) => call.visit_texts(redact),
            Output::Nested(Nested::Result { action, result, .. }) => {
                if let Some(action) = action {
                    action.visit_texts(redact);
                }
                result.visit_texts(redact);
                self.note_hidden(result);
            }
            Output::Notice(text)
            | Output::TurnEnd(Some(Failure { message: text, .. }))
            | Output::Retry(Retry { cause: Failure { message: text, .. }, .. }) => redact(text),
            _ => {}
        }
        if matches!(
            output,
            Output::Block { .. }
                | Output::EndBlock
                | Output::Notice(_)
                | Output::CallsComplete
                | Output::TurnEnd(_)
        ) {
            released = self.held.take();
        }
        if let Some(held) = &mut released {
            redact(text_of(held));
        }
        released.map(Output::Delta).into_iter().chain([output])
    }

    /// The variables that were redacted from a result and have not been reported yet.
    pub fn take_newly_hidden(&mut self) -> impl Iterator<Item = String> {
        let unreported = self.hidden.iter_mut().filter(|(_, is_reported)| !**is_reported);
        unreported.map(|(variable, is_reported)| {
            *is_reported = true;
            variable.clone()
        })
    }

    /// Looks for placeholders rather than values, since the driver may have redacted the result already.
    fn note_hidden(&mut self, result: &ToolResult) {
        let variables = result.blocks.iter().filter_map(Block::as_text).flat_map(placeholders);
        // The output may quote a file that contains a placeholder, so only secret variables count.
        for variable in variables.filter(|variable| self.redactor.hides(variable)) {
            self.hidden.entry(variable.into()).or_default();
        }
    }

    /// Drops the text that is held back, after the stream was cut off.
    pub fn discard_held(&mut self) {
        self.held = None;
    }
}

fn text_of(delta: &mut Delta) -> &mut String {
    let (Delta::Text(text) | Delta::Reasoning(text) | Delta::Call { input: text, .. }) = delta;
    text
}

fn is_same_block(first: &Delta, second: &Delta) -> bool {
    match (first, second) {
        (Delta::Call { call: first, .. }, Delta::Call { call: second, .. }) => first.id == second.id,
        _ => std::mem::discriminant(first) == std::mem::discriminant(second),
    }
}

#[cfg(test)]
mod tests {
    use gangway_transcript::{Secrets, Usage};

    use super::*;

    #[test]
    fn a_text_streams_as_it_would_be_redacted_whole_however_it_is_cut() {
        let mut secrets = Secrets::default();
        secrets.learn(
            [("A_TOKEN", "秘密-hunter2-x"), ("B_TOKEN", "hunter2")]
                .map(|(name, value)| (name.into(), value.into())),
        );
        let text = "a 秘密-hunter2-x b 秘密-hunter2 c 秘密-hun";
        for size in 1..text.len() {
            let mut filter =
                SecretFilter { redactor: Arc::new(Redactor::new(&secrets)), ..SecretFilter::default() };
            let characters: Vec<_> = text.chars().collect();
            let pieces =
                characters.chunks(size).map(|piece| Output::Delta(Delta::Text(piece.iter().collect())));
            let outputs =
                pieces.flat_map(|it| [it, Output::Usage(Usage::default())]).chain([Output::TurnEnd(None)]);
            let shown = outputs.flat_map(|output| filter.pass(output)).filter_map(|output| match output {
                Output::Delta(Delta::Text(text)) => Some(text),
                _ => None,
            });
            assert_eq!(
                shown.collect::<String>(),
                "a [REDACTED_ENV:A_TOKEN] b 秘密-[REDACTED_ENV:B_TOKEN] c 秘密-hun"
            );
        }
    }
}
