//! Detects other processes on a thread, for agents that silently accept a second writer.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use uuid::Uuid;

use crate::{Fault, Program, blocking};

/// A lock file that tells every Gangway process that this one runs the thread.
pub struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Claim {
    pub async fn take(program: &Program, thread_id: &str) -> Result<Self, Fault> {
        if Self::is_in_terminal(program, thread_id).await {
            return Err(Fault::Busy);
        }
        let path = lock_file(program, thread_id);
        let claim = blocking(move || Self::lock(path)).await;
        claim
            .map_err(|error| Fault::CannotStart(format!("cannot write a lock file: {error}")))?
            .ok_or(Fault::Busy)
    }

    /// `None` if the file is already locked.
    fn lock(path: PathBuf) -> io::Result<Option<Self>> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)?;
        }
        // Two processes must not both find the file free.
        let one_at_a_time = File::create(path.with_file_name("claims.lock"))?;
        one_at_a_time.lock()?;
        if is_locked(&path) {
            return Ok(None);
        }
        let lock = File::create(&path)?;
        // This blocks only for the moment in which another process tests the lock.
        lock.lock()?;
        Ok(Some(Self { path, _lock: lock }))
    }

    /// Whether a Gangway process or a terminal has the thread open.
    pub async fn is_taken(program: &Program, thread_id: &str) -> bool {
        let path = lock_file(program, thread_id);
        blocking(move || is_locked(&path)).await || Self::is_in_terminal(program, thread_id).await
    }

    /// Whether any process's command line resumes this thread. A terminal that opened it in another way is
    /// not detected.
    pub async fn is_in_terminal(program: &Program, thread_id: &str) -> bool {
        let Some(flag) = program.vendor.resume else { return false };
        let forms = [format!("\0{flag}\0{thread_id}\0"), format!("\0{flag}={thread_id}\0")];
        blocking(move || command_lines().any(|line| forms.iter().any(|form| line.contains(form)))).await
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A failure is harmless: a leftover file is not locked, and so claims nothing.
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Tries a shared lock, so that two such tests do not take each other for a claim.
fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// The file is named by a hash of the id, because an id that the agent chose is not safe in a path.
fn lock_file(program: &Program, thread_id: &str) -> PathBuf {
    program.own_folder().join(format!("{}.lock", Uuid::new_v5(&Uuid::NAMESPACE_OID, thread_id.as_bytes())))
}

/// The command line of every process. Empty on a system without `/proc`.
fn command_lines() -> impl Iterator<Item = String> {
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(|process| std::fs::read_to_string(process.path().join("cmdline")).ok())
}

/// The size and time of a thread's file after the latest turn. A change means that another process added
/// turns, which the running agent does not read.
pub struct FileStamp {
    path: PathBuf,
    stamp: Option<(u64, SystemTime)>,
}

impl FileStamp {
    pub async fn of(path: PathBuf) -> Self {
        blocking(move || {
            let stamp = path.metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?)));
            Self { path, stamp }
        })
        .await
    }

    pub fn exists(&self) -> bool {
        self.stamp.is_some()
    }

    pub async fn has_changed(&self) -> bool {
        Self::of(self.path.clone()).await.stamp != self.stamp
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn of_several_claims_made_at_once_only_one_succeeds() {
        let folder = tempfile::tempdir().unwrap();
        let (path, start) = (folder.path().join("thread.lock"), Barrier::new(4));
        let claim = || {
            start.wait();
            Claim::lock(path.clone()).unwrap()
        };
        for _ in 0..200 {
            let claims =
                std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(claim)).map(|it| it.join().unwrap()));
            assert_eq!((claims.iter().flatten().count(), is_locked(&path)), (1, true));
        }
        assert!(!is_locked(&path));
    }
}
