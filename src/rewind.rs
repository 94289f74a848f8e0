//! Goes back to an earlier prompt: in the files, by the agents' own checkpoints, and in the conversation, by a branch.

mod losses;

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use gangway_agent::Restoration;
use gangway_dsh::{ReplayState, is_imported, message_id};
use gangway_transcript::Body;
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::library::Library;
use crate::registry::Registry;
use crate::services::Services;
use crate::state::ThreadLink;
use crate::wire::host::{BranchSession, PostNotice, ReadTurns, RenameSession};
use crate::wire::notice::Notice;
use crate::wire::rewind::{LoggedTurn, SessionTurns};
use losses::Losses;

const PREVIEW_CHARS: usize = 200;
const BRANCH_MARK: &str = " ↶";

/// A prompt that began a turn.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RewindPoint {
    id: String,
    time: i64,
    /// The start of the prompt's text.
    preview: String,
    /// The ids of the replies between this prompt and the next point.
    reply_ids: Vec<String>,
}

/// A request to rewind. With neither `files` nor `conversation`, it only previews what restoring the files would do.
#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Rewind {
    session_id: String,
    prompt_id: String,
    files: Option<bool>,
    conversation: Option<bool>,
    /// The files that the person was shown. Restoring is refused if it would change any other.
    previewed: Option<BTreeSet<String>>,
}

#[derive(Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Rewound {
    /// The files that are restored. Those inside the session's folder are relative to it.
    files: BTreeSet<String>,
    /// How many other files the agent did not restore.
    skipped: u64,
    losses: Losses,
    /// The prompt's text, and how many attachments it had besides.
    text: String,
    attachments: usize,
    branch_id: Option<String>,
}

impl Services {
    /// Newest first.
    pub async fn rewind_points(&self, session_id: String) -> Result<Vec<RewindPoint>> {
        let mut points = Vec::new();
        for turn in self.host.call(ReadTurns { session_id }).await?.turns {
            if let Some(prompt) = turn.prompts.into_iter().next() {
                points.push(RewindPoint {
                    preview: prompt.text.chars().take(PREVIEW_CHARS).collect(),
                    id: prompt.id,
                    time: prompt.time,
                    reply_ids: Vec::new(),
                });
            }
            if let Some(point) = points.last_mut() {
                point.reply_ids.extend(turn.reply_ids);
            }
        }
        points.reverse();
        Ok(points)
    }

    pub async fn rewind(
        &self,
        Rewind { session_id, prompt_id, files, conversation, previewed }: Rewind,
    ) -> Result<Rewound> {
        let (restores, branches) = (files == Some(true), conversation == Some(true));
        let SessionTurns { cwd, title, is_running, running_jobs, turns } =
            self.host.call(ReadTurns { session_id: session_id.clone() }).await?;
        let at = turns.iter().position(|turn| turn.prompts.first().is_some_and(|it| it.id == prompt_id));
        let at =
            at.ok_or_else(|| Error::new("NOT_FOUND", "No turn of this session began with that prompt."))?;
        if restores && is_running {
            return Err(Error::new("TURN_RUNNING", "A turn is running. Stop it, then restore the files."));
        }
        // A background subagent's edits are not in the log yet, and it would keep editing after the restore.
        if (restores || !branches) && running_jobs.iter().any(|kind| kind == "subagent") {
            let message = "A subagent is working in the background. Stop it, then restore the files.";
            return Err(Error::new("SUBAGENT_RUNNING", message));
        }
        if let Some(previewed) = previewed.filter(|_| restores)
            && !self.restore_files(&session_id, &cwd, &turns[at..], true).await?.files.is_subset(&previewed)
        {
            let message = "More files have changed since the list was shown. Check it again, then restore.";
            return Err(Error::new("PREVIEW_OUTDATED", message));
        }
        let (turn, mut rewound) = (&turns[at], Rewound::default());
        if restores || !branches {
            rewound = self.restore_files(&session_id, &cwd, &turns[at..], !restores).await?;
        }
        if restores {
            let notice = Notice::FilesRestored { count: rewound.files.len() };
            self.host.call(PostNotice::new(&session_id, &Uuid::new_v4().to_string(), notice)).await?;
        }
        if branches {
            let branch_id = Registry::new(&self.host, &self.library.home)
                .change(BranchSession { session_id, before_seq: turn.start_seq })
                .await?;
            // A branch without turns gets its title from the prompt that is sent in it.
            if let Some(title) = title.filter(|_| at > 0) {
                let title = format!("{}{BRANCH_MARK}", title.trim_end_matches(BRANCH_MARK));
                self.host.call(RenameSession { session_id: branch_id.clone(), title }).await?;
            }
            rewound.branch_id = Some(branch_id);
        }
        Ok(Rewound {
            text: turn.prompts[0].text.clone(),
            attachments: turn.prompts[0].attachments,
            ..rewound
        })
    }

    /// Restores the newest thread first, so that a file which several threads changed ends at the oldest checkpoint.
    async fn restore_files(
        &self,
        session_id: &str,
        cwd: &str,
        turns: &[LoggedTurn],
        is_dry_run: bool,
    ) -> Result<Rewound> {
        let prompts = turns
            .iter()
            .enumerate()
            .flat_map(|(at, turn)| turn.prompts.iter().map(move |it| (at, it.id.clone())));
        let (turn_of_prompt, prompt_ids): (Vec<_>, Vec<_>) = prompts.unzip();
        let (mut rewound, mut restored_from) = (Rewound::default(), HashMap::new());
        for thread in self.threads_of(session_id, turns).await?.into_iter().rev() {
            let Ok(driver) = self.live.agents().of_source(&thread.agent) else { continue };
            let (thread_id, ids) = (thread.thread_id.clone(), prompt_ids.clone());
            let prompt_ids =
                self.library.off_thread(move |library| thread_prompt_ids(library, &thread, ids)).await?;
            let restoration = Restoration { thread_id, cwd: cwd.into(), prompt_ids, is_dry_run };
            let Some(restored) = driver.restore_files(restoration).await? else { continue };
            let turn = turn_of_prompt[restored.prompt_index];
            restored_from.entry(driver.info().id).and_modify(|from| *from = turn.min(*from)).or_insert(turn);
            rewound.files.extend(restored.files.iter().map(|path| losses::shown_path(cwd, path)));
            rewound.skipped += restored.skipped;
        }
        rewound.losses = Losses::of(cwd, turns, &restored_from, &rewound.files);
        Ok(rewound)
    }

    /// The threads that ran `turns`, oldest first. A stopped turn names no thread, so the session's links are added.
    async fn threads_of(&self, session_id: &str, turns: &[LoggedTurn]) -> Result<Vec<ThreadLink>> {
        let id = session_id.to_owned();
        let linked = self.library.off_thread(move |library| library.state.links_of_session(&id)).await?;
        let link = |it: &ReplayState| ThreadLink::new(&it.session_id, &it.agent, it.thread_id.clone());
        let mut threads: Vec<_> =
            turns.iter().filter_map(|turn| turn.replay.as_ref()).map(link).chain(linked).collect();
        let mut seen = BTreeSet::new();
        threads.retain(|thread| seen.insert(thread.key()));
        Ok(threads)
    }
}

/// Converts DSH's prompt ids to the thread's. They differ for a prompt that was typed in a terminal and imported.
fn thread_prompt_ids(library: &Library, link: &ThreadLink, prompt_ids: Vec<String>) -> Result<Vec<String>> {
    let mut own_ids = HashMap::new();
    if prompt_ids.iter().any(|id| is_imported(id))
        && let Some(thread) = library.thread(link)?
    {
        library.read(&thread, &mut |_| ControlFlow::Continue(()), &mut |entry| {
            if let Body::User(_) = entry.body {
                own_ids.insert(message_id(&link.session_id, &entry.id).to_string(), entry.id);
            }
            ControlFlow::Continue(())
        })?;
    }
    Ok(prompt_ids.into_iter().map(|id| own_ids.remove(&id).unwrap_or(id)).collect())
}
