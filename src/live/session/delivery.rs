//! What a thread still has to be told, and how it is opened. All of it follows from the log and the thread's
//! link, so it survives a restart of the engine or of DSH.

use std::ops::Range;

use gangway_agent::{Forking, Mark, Position, Start, Steps};
use gangway_dsh::first_id;
use uuid::Uuid;

use super::Step;
use crate::state::ThreadLink;
use crate::wire::live::{LoggedKind, RETRY_PREFIX, UserBlock, UserMessage};

/// How much of the log the open thread is known to have.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Knowledge {
    /// The thread needs nothing of the log before this event.
    pub cursor: u64,
    /// Before this event, the thread lacks even its own agent's replies. Zero unless the thread is new.
    pub lacks_own_before: u64,
    pub is_stored: bool,
}

impl Knowledge {
    pub fn lacks_everything(self) -> bool {
        self.cursor == 0 && self.lacks_own_before > 0
    }

    /// Advances the cursor past the histories that the thread holds. A thread may have stored one
    /// without confirming it.
    pub fn with_held_histories(self, step: &Step, steps: &Steps) -> Self {
        match possible_histories(step).filter(|(_, id)| steps.is_taken(id)).map(|(end, _)| end).max() {
            Some(end) => Self { cursor: self.cursor.max(end), lacks_own_before: 0, ..self },
            None => self,
        }
    }
}

/// A prompt as DSH has it. The task loads its images or its history.
#[derive(Debug, Clone, PartialEq)]
pub struct Outgoing {
    pub id: String,
    pub content: OutgoingContent,
}

#[derive(Debug, Clone, PartialEq)]
pub enum OutgoingContent {
    Typed(Vec<UserBlock>),
    Context(Vec<UserBlock>),
    /// The log's events in this range, without those that the thread has or must not get.
    History {
        events: Range<u64>,
        except: Vec<Range<u64>>,
    },
}

impl Outgoing {
    /// A prompt that is not new is sent only as context: the person stopped its turn, so a command in it must not run.
    pub(super) fn new(message: UserMessage, is_new: bool) -> Self {
        let content =
            if is_new && message.is_typed() { OutgoingContent::Typed } else { OutgoingContent::Context };
        Self { id: prompt_id(&message.id), content: content(message.content) }
    }
}

/// The UUID under which a DSH message is sent. An agent may store it, which shows that the prompt came from DSH.
pub(super) fn prompt_id(message_id: &str) -> String {
    message_id
        .parse()
        .unwrap_or_else(|_| Uuid::new_v5(&Uuid::NAMESPACE_OID, message_id.as_bytes()))
        .to_string()
}

/// Decides whether to resume, fork or start a thread. A thread that was ever stored is only resumed: if it is gone, the
/// turn fails rather than start another.
pub(super) fn start(step: &Step, link: Option<&ThreadLink>) -> (Start, Knowledge) {
    let has_replied =
        |link: &ThreadLink| step.replay.as_ref().is_some_and(|it| it.thread_id == link.thread_id);
    let is_handed_over = link.is_some_and(|link| link.cursor == Some(0) && !has_replied(link));
    let replay = step.replay.as_ref().filter(|_| !is_handed_over);
    let is_branch = replay.is_some_and(|replay| first_id(&replay.session_id) != first_id(&step.session_id));
    let position =
        replay.map(|it| Position { thread_id: it.thread_id.clone(), last_message: it.last_message.clone() });
    let after_replay =
        Knowledge { cursor: if is_handed_over { 0 } else { step.recent_from }, ..Knowledge::default() };
    let new_thread = Knowledge { lacks_own_before: step.next_seq, ..after_replay };
    match (link, position) {
        (Some(link), position) if link.is_stored => {
            let last_message = position
                .filter(|it| is_branch || it.thread_id == link.thread_id)
                .and_then(|it| it.last_message);
            let cursor = after_replay.cursor.max(link.cursor.unwrap_or_default());
            let knowledge = if is_handed_over { new_thread } else { Knowledge { cursor, ..after_replay } };
            (
                Start::Resume(Position { thread_id: link.thread_id.clone(), last_message }),
                Knowledge { is_stored: true, ..knowledge },
            )
        }
        (_, Some(parent)) if is_branch && parent.last_message.is_some() => {
            (Start::Fork { parent, then: marks(step) }, after_replay)
        }
        (None, Some(own)) if own.last_message.is_some() => {
            (Start::Resume(own), Knowledge { is_stored: true, ..after_replay })
        }
        // The agent replied, and was killed before it had stored anything.
        (Some(link), Some(own)) if own.last_message.is_some() && link.thread_id == own.thread_id => {
            (Start::New, Knowledge { cursor: 0, ..new_thread })
        }
        _ => (Start::New, new_thread),
    }
}

/// The id of the history that covers the log before the event `end`. Finding it in a thread shows how much was sent.
fn history_id(step: &Step, end: u64) -> String {
    prompt_id(&format!("history of {} before {end}", step.session_id))
}

/// Every history that a thread may have been sent since the replay position, with its end.
fn possible_histories(step: &Step) -> impl Iterator<Item = (u64, String)> {
    let ends = LoggedStep::all(step).into_iter().filter_map(|logged| Some(logged.content?.end));
    [step.recent_from].into_iter().chain(ends).map(|end| (end, history_id(step, end)))
}

/// The ids of the prompts and histories that may have been sent since the replay position. The driver reports which of
/// them the thread holds when it opens.
pub(super) fn unconfirmed(step: &Step) -> Vec<String> {
    let prompts = LoggedStep::all(step).into_iter().flat_map(|logged| logged.prompts);
    prompts
        .map(|(_, message)| prompt_id(&message.id))
        .chain(possible_histories(step).map(|(_, id)| id))
        .collect()
}

/// A prompt that an earlier step may or may not have brought to the thread.
#[derive(Debug)]
pub struct DoubtfulPrompt {
    pub id: String,
    pub text: String,
}

/// The prompts to search the thread for. If any is in doubt, that is all of them since the replay position, so that
/// prompts with equal text can be counted.
pub(super) fn doubtful(step: &Step, knowledge: Knowledge) -> Vec<DoubtfulPrompt> {
    let steps = LoggedStep::all(step);
    let mut own: Vec<_> = steps[..steps.len() - 1].iter().filter(|logged| !logged.is_foreign).collect();
    // Refused prompts go last, as the least likely matches. They stay listed because a history may
    // have been sent ahead of them.
    own.sort_by_key(|logged| logged.is_refused);
    let describe = |(_, message): &(u64, &UserMessage)| {
        let texts = message.content.iter().filter_map(|block| match block {
            UserBlock::Text { text } => Some(text.as_str()),
            _ => None,
        });
        DoubtfulPrompt { id: prompt_id(&message.id), text: texts.collect::<Vec<_>>().join("\n\n") }
    };
    let prompts: Vec<_> = own.into_iter().flat_map(|logged| &logged.prompts).collect();
    if prompts.iter().all(|(seq, _)| *seq < knowledge.cursor) {
        return Vec::new();
    }
    prompts.into_iter().map(describe).collect()
}

/// The earlier steps that the agent itself took after the replay position.
fn marks(step: &Step) -> Vec<Mark> {
    let steps = LoggedStep::all(step);
    if !can_extend_fork(step, &steps) {
        return Vec::new();
    }
    let own = steps[..steps.len() - 1].iter().take_while(|logged| !logged.is_foreign);
    own.filter(|logged| !logged.is_refused).flat_map(|logged| logged.marks.clone()).collect()
}

/// Whether a fork can include the parent's steps after the replay position. After a terminal's turn it cannot: the
/// parent's thread and its log may order that turn and a stopped one differently. The fork then ends at the replay
/// position, and gets the rest as a history.
fn can_extend_fork(step: &Step, steps: &[LoggedStep]) -> bool {
    let is_inherited =
        |logged: &LoggedStep| logged.content.as_ref().is_some_and(|it| it.start < step.inherited);
    step.agent.forking == Forking::Anywhere
        && !steps.iter().any(|logged| logged.is_imported && is_inherited(logged))
}

/// A step of the log, with what is needed to tell whether a thread has it.
#[derive(Default)]
struct LoggedStep<'a> {
    prompts: Vec<(u64, &'a UserMessage)>,
    marks: Vec<Mark>,
    /// The range of events that holds the step's replies, their results, and any imported prompts.
    content: Option<Range<u64>>,
    has_reply: bool,
    /// The step went to another agent.
    is_foreign: bool,
    is_imported: bool,
    /// The step failed before the agent had its prompts, and the person was told to send them again.
    is_refused: bool,
}

impl<'a> LoggedStep<'a> {
    /// The steps since the replay position. The last one is the current step.
    fn all(step: &'a Step) -> Vec<Self> {
        let (mut steps, mut current) = (Vec::<Self>::new(), Self::default());
        let mut is_routed_elsewhere = false;
        for event in &step.recent {
            let mut is_content = false;
            match &event.kind {
                LoggedKind::StepStart { .. } => current.end(is_routed_elsewhere, &mut steps),
                LoggedKind::Route { provider } => is_routed_elsewhere = provider != step.agent.id,
                LoggedKind::Prompt { message } if gangway_dsh::is_imported(&message.id) => {
                    (current.is_imported, is_content) = (true, true);
                }
                LoggedKind::Prompt { message } if message.is_for_agent() => {
                    if message.id.starts_with(RETRY_PREFIX) {
                        Self::retry_last(&mut steps);
                    }
                    current.prompts.push((event.seq, message));
                    current.marks.push(Mark::Prompt { id: prompt_id(&message.id) });
                }
                LoggedKind::Prompt { .. } => {}
                LoggedKind::Reply { id, provider, is_empty } => {
                    (current.has_reply, is_content) = (true, !is_empty);
                    current.is_foreign |= provider != step.agent.id;
                    current.is_imported |= gangway_dsh::is_imported(id);
                    if is_content {
                        current.marks.push(Mark::Reply);
                    }
                }
                LoggedKind::Result { call_id } => {
                    is_content = true;
                    current.marks.push(Mark::Result { call_id: call_id.clone() });
                }
                LoggedKind::TurnEnd { has_failed } => {
                    current.is_refused = *has_failed && !current.has_reply && !is_routed_elsewhere;
                    current.end(is_routed_elsewhere, &mut steps);
                }
            }
            if is_content {
                current.content =
                    Some(current.content.as_ref().map_or(event.seq, |it| it.start)..event.seq + 1);
            }
        }
        steps.push(current);
        steps
    }

    fn end(&mut self, is_routed_elsewhere: bool, steps: &mut Vec<Self>) {
        self.is_foreign |= is_routed_elsewhere && !self.is_imported && !self.prompts.is_empty();
        if self.is_foreign {
            // Keeps only typed prompts: the context that DSH gave another agent does not apply to this one.
            self.prompts.retain(|(_, message)| message.is_typed());
            // Even a prompt that got no reply belongs in the history, at its original position.
            let prompts =
                self.prompts.first().zip(self.prompts.last()).map(|(first, last)| first.0..last.0 + 1);
            self.content = self.content.take().or(prompts);
        }
        steps.push(std::mem::take(self));
    }

    /// Makes the failed turn's prompts due again: the person asked to continue that turn instead of resending them.
    fn retry_last(steps: &mut [Self]) {
        let mut failed =
            steps.iter_mut().rev().skip_while(|it| it.prompts.iter().all(|(_, it)| !it.is_typed()));
        if let Some(logged) = failed.next().filter(|logged| !logged.has_reply) {
            (logged.is_refused, logged.content) = (false, None);
        }
    }
}

/// The prompts and history that a thread may still need when a step begins.
#[derive(Debug)]
pub(super) struct Delivery {
    /// In sending order.
    prompts: Vec<Outgoing>,
    /// How many of the prompts, counted from the end, are new in this step.
    new_count: usize,
}

impl Delivery {
    /// `is_held` says whether the thread is known to have the prompt with a given id.
    pub fn plan(step: &Step, knowledge: Knowledge, is_held: impl Fn(&str) -> bool) -> Self {
        let Knowledge { cursor, lacks_own_before, .. } = knowledge;
        let steps = LoggedStep::all(step);
        let unforked_before = if can_extend_fork(step, &steps) { 0 } else { step.inherited };
        let (mut lacking, mut except) = (Vec::new(), Vec::new());
        if cursor < lacks_own_before.min(step.recent_from) {
            lacking.push(cursor..step.recent_from);
        }
        for logged in &steps {
            let Some(content) = logged.content.clone().filter(|it| it.start >= cursor) else { continue };
            if logged.is_foreign || content.start < lacks_own_before.max(unforked_before) {
                lacking.push(content);
            } else {
                except.push(content);
            }
        }
        let lacking = lacking.into_iter().reduce(|first, last| first.start..last.end);

        let (mut prompts, mut new) = (Vec::new(), Vec::new());
        let mut history =
            lacking.map(|range| if lacks_own_before > cursor { cursor..range.end } else { range });
        for (index, logged) in steps.iter().enumerate() {
            for &(seq, message) in logged.prompts.iter().filter(|(seq, _)| *seq >= cursor) {
                match &mut history {
                    _ if index + 1 == steps.len() => new.push(message),
                    _ if logged.is_refused => except.push(seq..seq + 1),
                    Some(_) if is_held(&prompt_id(&message.id)) => except.push(seq..seq + 1),
                    Some(history) if seq < history.end => history.start = history.start.min(seq),
                    _ => prompts.push(Outgoing::new(message.clone(), false)),
                }
            }
        }
        if let Some(events) = history {
            let id = history_id(step, events.end);
            prompts.insert(0, Outgoing { id, content: OutgoingContent::History { events, except } });
        }
        // Typed prompts go last, since the agent answers the last one. DSH logs a prompt's context after the prompt.
        new.sort_by_key(|message| message.is_typed());
        let new_count = new.len();
        prompts.extend(new.into_iter().map(|message| Outgoing::new(message.clone(), true)));
        Self { prompts, new_count }
    }

    pub fn has_new_prompts(&self) -> bool {
        self.new_count > 0
    }

    pub fn has_history(&self) -> bool {
        matches!(self.prompts.first(), Some(Outgoing { content: OutgoingContent::History { .. }, .. }))
    }

    pub fn is_taken(&self, steps: &Steps) -> bool {
        self.prompts.iter().all(|prompt| steps.is_taken(&prompt.id))
    }

    /// Records the prompts as sent and shown, and returns those that the thread does not have yet.
    ///
    /// Older prompts are sent only together with a new one. Sent alone, they would be answered.
    pub fn take_unsent(&self, steps: &mut Steps) -> Vec<Outgoing> {
        let new = &self.prompts[self.prompts.len() - self.new_count..];
        let has_unsent_new = new.iter().any(|prompt| !steps.was_sent(&prompt.id));
        let unsent = self.prompts.iter().filter(|prompt| has_unsent_new && !steps.was_sent(&prompt.id));
        let unsent: Vec<_> = unsent.cloned().collect();
        for prompt in &unsent {
            steps.send(&prompt.id);
        }
        for prompt in &self.prompts {
            steps.show(&prompt.id);
        }
        unsent
    }
}
