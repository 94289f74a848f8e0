//! DSH's own sessions as a store of conversations, read from its logs whether or not it runs.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use gangway_dsh::{Home, Log, Recall, cards};
use gangway_stores::{Conversation, Format, Hidden, Hosted, Needle, Observer, Progress, StoreError, Survey};
use gangway_transcript::{Block, Body, Entry, LeftOut, Reason, Sink};

pub const DSH: &str = "dsh";

pub struct Sessions(pub Home);

impl Format for Sessions {
    fn roots(&self) -> Vec<PathBuf> {
        vec![self.0.sessions()]
    }

    fn survey(&self, survey: &mut Survey) {
        let logs: Vec<_> = match survey.only {
            Some(id) => self.0.log(id).into_iter().collect(),
            None => self.0.session_folders().iter().filter_map(|folder| Log::in_folder(folder)).collect(),
        };
        survey
            .summarise(logs.iter().map(|log| log.path().into()).collect(), |path| summarise(path).map(Some));
        // Archiving changes no log, so the cache cannot know of it.
        let archived = self.0.saved_registry().archived_sessions();
        for row in survey.rows.iter_mut().filter(|row| archived.contains(&row.id)) {
            row.hidden = Some(Hidden::Archived);
        }
    }

    fn read(
        &self,
        conversation: &Conversation,
        observer: &mut Observer,
        sink: &mut Sink,
    ) -> Result<LeftOut, StoreError> {
        let (log, mut recall, mut left_out) =
            (log_at(&conversation.path)?, Recall::default(), LeftOut::default());
        for message in log.messages() {
            // A compressed log's length is unknown, so this call only checks for cancellation.
            if observer(Progress { done: 0, total: 1 }).is_break() {
                return Err(StoreError::Cancelled);
            }
            let entry = recall.entry(&message, |attachment| {
                let image = self.0.image(&attachment);
                left_out.add(Reason::RefusedImage, image.is_none().into());
                image
            });
            match entry.map(with_actions).map(&mut *sink) {
                Some(ControlFlow::Break(())) => return Ok(left_out),
                Some(ControlFlow::Continue(())) => {}
                None => left_out.count(Reason::System),
            }
        }
        let _ = observer(Progress { done: 1, total: 1 });
        Ok(left_out)
    }

    /// A read error counts as a possible match: the log's end does not decompress while DSH is writing it.
    fn may_hold(&self, conversation: &Conversation, needle: &Needle) -> Result<bool, StoreError> {
        Ok(needle.is_in_file(&conversation.path).unwrap_or(true))
    }
}

fn with_actions(mut entry: Entry) -> Entry {
    if let Body::Assistant(response) = &mut entry.body {
        for block in &mut response.blocks {
            if let Block::ToolCall(call) = block {
                call.action = cards::action(&call.name, &call.arguments);
            }
        }
    }
    entry
}

fn log_at(path: &Path) -> Result<Log, StoreError> {
    let log = path.parent().and_then(Log::in_folder);
    log.ok_or_else(|| StoreError::unreadable(path)(std::io::ErrorKind::NotFound.into()))
}

fn summarise(path: &Path) -> Result<Conversation, StoreError> {
    let log = log_at(path)?;
    let (header, summary) = (log.header().map_err(StoreError::unreadable(path))?, log.summary());
    let hidden = match header.origin.as_deref() {
        Some("subagent") => Some(Hidden::Subagent),
        _ if !summary.has_prompt => Some(Hidden::Empty),
        _ => (summary.is_branch && summary.providers.is_empty()).then_some(Hidden::Copy),
    };
    let hosted = Hosted {
        is_mixed: summary.is_mixed(),
        providers: summary.providers,
        threads: summary.threads.iter().map(|(agent, id)| format!("{agent}:{id}")).collect(),
        mode: summary.preset.or(header.agent_preset),
        is_branch: summary.is_branch,
    };
    Ok(Conversation {
        id: log.folder_name().into(),
        title: summary.title.unwrap_or_default(),
        cwd: header.cwd,
        created_at: Some(header.created_at),
        updated_at: summary.last_message_at.unwrap_or(header.created_at),
        model: summary.model,
        hidden,
        hosted: Some(hosted.into()),
        ..Conversation::default()
    })
}
