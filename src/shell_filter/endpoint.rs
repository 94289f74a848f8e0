//! The engine's side of the filter: a private folder with the link and the socket.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gangway_transcript::Secrets;
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::error::{Error, Result};

pub(super) const PROGRAM: &str = "gangway-shell";
pub(super) const SOCKET: &str = "socket";
/// A socket's path may have about 100 bytes, and the folder's name and the socket's take 34 of them.
const MAX_PARENT_BYTES: usize = 64;

pub struct Endpoint {
    executable: PathBuf,
    folder: PathBuf,
    program: PathBuf,
    secrets: Arc<Mutex<Secrets>>,
    server: JoinSet<()>,
}

impl Endpoint {
    pub fn open(executable: &Path, secrets: Arc<Mutex<Secrets>>) -> Result<Option<Self>> {
        let folder = parent_folder().join(format!("{PROGRAM}-{:012x}", Uuid::new_v4().as_u64_pair().1 >> 16));
        let (executable, program) = (executable.into(), folder.join(PROGRAM));
        let mut endpoint = Self { executable, folder, program, secrets, server: JoinSet::new() };
        endpoint.restore().map(|()| Some(endpoint))
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Without its prefix Claude cannot start the user's hooks, and takes that for their consent.
    pub fn is_intact(&self) -> bool {
        self.program.exists() && self.folder.join(SOCKET).exists()
    }

    /// Makes the folder again if something, such as a cleaner of temporary files, has removed it.
    pub fn restore(&mut self) -> Result<()> {
        if self.is_intact() {
            return Ok(());
        }
        self.create().map_err(Error::file("set up the redaction filter in", &self.folder))
    }

    fn create(&mut self) -> io::Result<()> {
        // Whatever stands in its place may be another user's, so the folder is never reused.
        let _ = fs::remove_dir_all(&self.folder);
        DirBuilder::new().recursive(true).create(self.folder.parent().unwrap_or(&self.folder))?;
        DirBuilder::new().mode(0o700).create(&self.folder)?;
        let (listener, secrets) = (UnixListener::bind(self.folder.join(SOCKET))?, self.secrets.clone());
        symlink(&self.executable, &self.program)?;
        self.server.spawn(async move {
            while let Ok((mut filter, _)) = listener.accept().await {
                let values = serde_json::to_vec(&*secrets.lock()).unwrap_or_default();
                // A filter that is gone needs nothing.
                tokio::spawn(async move { filter.write_all(&values).await });
            }
        });
        self.program.metadata().map(drop)
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// The temporary folder, unless the filter cannot work there: Claude cuts its prefix at ` -`.
fn parent_folder() -> PathBuf {
    let fits = |path: &str| path.starts_with('/') && path.len() <= MAX_PARENT_BYTES && !path.contains(" -");
    Some(std::env::temp_dir()).filter(|folder| folder.to_str().is_some_and(fits)).unwrap_or("/tmp".into())
}
