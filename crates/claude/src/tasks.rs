//! The commands and subagents that a process runs in the background, with their output.

use std::collections::HashMap;
use std::time::Duration;

use gangway_agent::{Host, Report, TaskEnd, TaskNews};
use gangway_driver_kit::text;
use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::frame::{BackgroundTask, System};
use crate::protocol::Channel;

/// Claude sends a background command's output only on request, so it is polled.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How long to wait for a task's outcome. A task can leave Claude's list just before Claude says how it ended.
const OUTCOME_PATIENCE: Duration = Duration::from_millis(300);

pub(crate) struct Tasks {
    host: Host,
    channel: Channel,
    open: HashMap<String, OpenTask>,
}

struct OpenTask {
    is_subagent: bool,
    /// Dropped when the task leaves Claude's list.
    is_listed: Option<oneshot::Sender<()>>,
    end: oneshot::Sender<TaskEnd>,
}

impl Tasks {
    pub fn new(host: Host, channel: Channel) -> Self {
        Self { host, channel, open: HashMap::new() }
    }

    pub fn observe(&mut self, frame: &System) {
        match frame {
            System::BackgroundTasksChanged { tasks } => {
                self.open.retain(|_, open| !open.end.is_closed());
                for (id, open) in &mut self.open {
                    if tasks.iter().all(|task| task.task_id != *id) {
                        open.is_listed = None;
                    }
                }
                for task in tasks.iter().filter(|task| !task.ambient) {
                    self.start(task);
                }
            }
            System::TaskProgress { task_id, description } if self.open.contains_key(task_id) => {
                self.host.report([Report::task(task_id, TaskNews::Output(format!("{description}\n")))]);
            }
            System::TaskNotification { task_id, status, summary } => {
                let Some(open) = self.open.remove(task_id) else { return };
                if open.is_subagent && status != "stopped" {
                    self.host.report([Report::task(task_id, TaskNews::Output(format!("{summary}\n")))]);
                }
                let _ = open.end.send(match status.as_str() {
                    "completed" => TaskEnd::Completed,
                    "failed" => TaskEnd::Failed,
                    _ => TaskEnd::Stopped,
                });
            }
            _ => {}
        }
    }

    fn start(&mut self, task: &BackgroundTask) {
        if self.open.contains_key(&task.task_id) {
            return;
        }
        let (id, is_subagent) = (task.task_id.clone(), task.task_type != "local_bash");
        self.host
            .report([Report::task(&id, TaskNews::Started { label: task.description.clone(), is_subagent })]);
        let ((is_listed, unlisted), (end, ended)) = (oneshot::channel(), oneshot::channel());
        self.open.insert(id.clone(), OpenTask { is_subagent, is_listed: Some(is_listed), end });
        let mut output = Tail { host: self.host.clone(), channel: self.channel.clone(), id, bytes: 0 };
        tokio::spawn(async move {
            let left_list = async {
                let _ = unlisted.await;
                sleep(OUTCOME_PATIENCE).await;
            };
            let end = tokio::select! {
                end = ended => end.unwrap_or(TaskEnd::Stopped),
                () = left_list => TaskEnd::Completed,
                () = output.follow(), if !is_subagent => TaskEnd::Stopped,
            };
            if !is_subagent {
                output.read().await;
            }
            output.host.report([Report::task(&output.id, TaskNews::Ended(end))]);
        });
    }
}

/// The output of one command.
struct Tail {
    host: Host,
    channel: Channel,
    id: String,
    /// How many bytes have been reported.
    bytes: u64,
}

impl Tail {
    async fn follow(&mut self) {
        loop {
            sleep(POLL_INTERVAL).await;
            self.read().await;
        }
    }

    async fn read(&mut self) {
        let Ok(reply) = self.channel.request("get_task_output", json!({ "task_id": self.id })).await else {
            return;
        };
        let total = reply["total_bytes"].as_u64().unwrap_or_default();
        let unseen = total.saturating_sub(std::mem::replace(&mut self.bytes, total));
        if unseen > 0 {
            self.host.report([Report::task(
                &self.id,
                TaskNews::Output(last_bytes(text(&reply["output"]), unseen)),
            )]);
        }
    }
}

/// The last `count` bytes of `tail`. Claude gives only the last 8 KiB of output, so anything missed is marked
/// with an ellipsis.
fn last_bytes(tail: &str, count: u64) -> String {
    match tail.len().checked_sub(count as usize) {
        Some(start) => (0..=start).rev().find_map(|at| tail.get(at..)).unwrap_or(tail).into(),
        None => format!("…\n{tail}"),
    }
}

#[test]
fn only_what_is_new_in_a_tail_is_reported() {
    assert_eq!([3, 4, 99].map(|count| last_bytes("one\n二\n", count)), ["二\n", "二\n", "…\none\n二\n"]);
}
