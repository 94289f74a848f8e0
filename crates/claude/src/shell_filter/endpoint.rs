//! The engine's side of the filter: a private folder with the link and the socket.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::os::unix::net;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gangway_transcript::Secrets;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixListener;
use tokio::task::JoinSet;
use uuid::Uuid;

pub(super) const PROGRAM: &str = "gangway-shell";
pub(super) const SOCKET: &str = "socket";
/// A socket's path may have about 100 bytes, and the folder's name and the socket's take 34 of them.
const MAX_PARENT_BYTES: usize = 64;
const ID_CHARS: usize = 12;
const MAX_SETUP_TIME: Duration = Duration::from_secs(10);

/// Serves the secrets to one Claude process's filters. Dropping it ends the commands that still run under them.
pub(crate) struct Endpoint {
    executable: PathBuf,
    folder: PathBuf,
    program: PathBuf,
    secrets: Arc<Mutex<Secrets>>,
    servers: Mutex<JoinSet<()>>,
}

impl Endpoint {
    /// Only chooses the paths. [`Self::restore`] creates the folder.
    pub fn new(executable: &Path, secrets: Arc<Mutex<Secrets>>) -> Option<Self> {
        let folder = parent_folder()
            .join(format!("{PROGRAM}-{}", &Uuid::new_v4().simple().to_string()[32 - ID_CHARS..]));
        let (executable, program) = (executable.into(), folder.join(PROGRAM));
        Some(Self { executable, folder, program, secrets, servers: Mutex::default() })
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Whether the link and the socket exist. Without the link Claude cannot start the user's hooks, and
    /// treats that as their consent.
    pub fn is_intact(&self) -> bool {
        self.program.exists() && self.folder.join(SOCKET).exists()
    }

    /// Creates the folder, or creates it again if something such as a cleaner of temporary files has removed it.
    pub fn restore(&self) -> io::Result<()> {
        if self.is_intact() {
            return Ok(());
        }
        // Whatever is at this path may belong to another user, so an existing folder is never reused.
        let _ = fs::remove_dir_all(&self.folder);
        fs::create_dir_all(self.folder.parent().unwrap_or(&self.folder))?;
        DirBuilder::new().mode(0o700).create(&self.folder)?;
        let listener = UnixListener::bind(self.folder.join(SOCKET))?;
        symlink(&self.executable, &self.program)?;
        self.servers.lock().spawn(serve(listener, self.secrets.clone()));
        self.program.metadata().map(drop)
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Gives each filter the secrets as one line, and keeps its connection open for as long as Claude runs.
async fn serve(listener: UnixListener, secrets: Arc<Mutex<Secrets>>) {
    let mut filters = JoinSet::new();
    loop {
        let Ok((mut filter, _)) = listener.accept().await else {
            // Accepting can fail, as when file descriptors run out. Retry, since returning would end every
            // running command.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let line = format!("{}\n", serde_json::json!(*secrets.lock()));
        filters.spawn(async move { filter.write_all(line.as_bytes()).await.and(filter.read_u8().await) });
        while filters.try_join_next().is_some() {}
    }
}

/// Removes the folders of engines that were killed. Nobody listens on their sockets.
pub(crate) fn remove_abandoned() {
    let prefix = format!("{PROGRAM}-");
    for entry in fs::read_dir(parent_folder()).into_iter().flatten().flatten() {
        let is_abandoned = |error: io::Error| match error.kind() {
            io::ErrorKind::ConnectionRefused => true,
            // No socket: the engine was killed while creating or removing the folder, unless the folder is so
            // new that it is still being set up.
            io::ErrorKind::NotFound => {
                let made = entry.metadata().and_then(|folder| folder.modified());
                made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > MAX_SETUP_TIME))
            }
            _ => false,
        };
        let id = entry.file_name().to_str().and_then(|name| name.strip_prefix(&prefix)).map(str::to_owned);
        if id.is_some_and(|id| id.len() == ID_CHARS && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            && net::UnixStream::connect(entry.path().join(SOCKET)).is_err_and(is_abandoned)
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// The temporary folder, or `/tmp` if its path is relative, too long for a socket or contains ` -`, where
/// Claude cuts its prefix.
fn parent_folder() -> PathBuf {
    let fits = |path: &str| path.starts_with('/') && path.len() <= MAX_PARENT_BYTES && !path.contains(" -");
    Some(std::env::temp_dir()).filter(|folder| folder.to_str().is_some_and(fits)).unwrap_or("/tmp".into())
}
