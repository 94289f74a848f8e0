//! The engine's side of the filter: a private folder with the link and the socket.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gangway_transcript::Secrets;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use crate::error::{Error, Result};

pub(super) const PROGRAM: &str = "gangway-shell";
pub(super) const SOCKET: &str = "socket";

pub struct Endpoint {
    program: PathBuf,
    _folder: TempDir,
    _server: JoinSet<()>,
}

impl Endpoint {
    pub fn open(executable: &Path, secrets: Arc<Mutex<Secrets>>) -> Result<Option<Self>> {
        let open = || {
            // Not under DSH's home, because a socket's path may have only about 100 bytes.
            let folder = tempfile::Builder::new()
                .prefix("gangway-")
                .permissions(Permissions::from_mode(0o700))
                .tempdir()?;
            let (program, listener) =
                (folder.path().join(PROGRAM), UnixListener::bind(folder.path().join(SOCKET))?);
            symlink(executable, &program)?;
            let mut server = JoinSet::new();
            server.spawn(async move {
                while let Ok((mut filter, _)) = listener.accept().await {
                    let values = serde_json::to_vec(&*secrets.lock()).unwrap_or_default();
                    // A filter that is gone needs nothing.
                    tokio::spawn(async move { filter.write_all(&values).await });
                }
            });
            io::Result::Ok(Some(Self { program, _folder: folder, _server: server }))
        };
        open().map_err(Error::file("set up the redaction filter in", &std::env::temp_dir()))
    }

    pub fn program(&self) -> &Path {
        &self.program
    }
}
