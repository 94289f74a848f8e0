//! Hands an exported thread to its agent. The agent starts while the thread is still being written.

use std::path::PathBuf;

use tokio::sync::oneshot;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExportedThread {
    pub id: String,
    pub title: String,
    pub cwd: PathBuf,
    /// The file that the agent has to import. `None` if the thread is already in its store.
    pub file: Option<PathBuf>,
}

/// The driver's end of an export.
pub struct Intake {
    /// The folder of the thread that is being written.
    pub cwd: PathBuf,
    setting: oneshot::Sender<Option<String>>,
    written: oneshot::Receiver<ExportedThread>,
}

impl Intake {
    /// Also returns the writer's end: where the driver's setting arrives, and where the finished thread goes.
    pub fn new(cwd: PathBuf) -> (Self, oneshot::Receiver<Option<String>>, oneshot::Sender<ExportedThread>) {
        let (setting, for_writer) = oneshot::channel();
        let (from_writer, written) = oneshot::channel();
        (Self { cwd, setting, written }, for_writer, from_writer)
    }

    /// Waits for the thread, and returns `None` if writing it failed. `setting` is the provider or model that the
    /// agent's settings choose in the folder, if the thread has to name it.
    pub async fn written(self, setting: Option<String>) -> Option<ExportedThread> {
        // A thread that is already stored needs no setting.
        let _ = self.setting.send(setting);
        self.written.await.ok()
    }
}
