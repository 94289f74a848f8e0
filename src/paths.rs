//! Gangway's own files, and the identity of folders.

use std::fs::File;
use std::path::{Path, PathBuf};

use gangway_dsh::Home;

use crate::error::{Error, Result};

/// The file that records where DSH last kept its logs. The command line needs it, as only DSH can evaluate a profile.
const LOG_ROOT: &str = "log-root";

pub fn dsh_home() -> Result<Home> {
    let home =
        Home::from_env().ok_or_else(|| Error::new("NO_HOME", "There is no home folder. Set DSH_HOME."))?;
    Ok(match std::fs::read_to_string(data_folder(&home).join(LOG_ROOT)) {
        Ok(root) => home.with_sessions(root.into()),
        Err(_) => home,
    })
}

/// Returns `home` with its logs at `root`, as a running DSH reports it, and saves `root` for [`dsh_home`].
pub fn with_log_root(home: Home, root: Option<String>) -> Home {
    let usual = Home::new(home.path().into());
    let Some(root) = root.filter(|root| Path::new(root) != usual.sessions()) else {
        // The file usually does not exist.
        let _ = std::fs::remove_file(data_folder(&home).join(LOG_ROOT));
        return usual;
    };
    replace_data_file(&home, LOG_ROOT, root.as_bytes());
    home.with_sessions(root.into())
}

/// Expands a leading `~`, which no shell has done for a path typed in a dialog or after `=`.
pub fn expand_home(path: &str) -> PathBuf {
    let inside = Path::new(path).strip_prefix("~").ok();
    inside.zip(std::env::home_dir()).map_or_else(|| path.into(), |(inside, home)| home.join(inside))
}

pub fn data_folder(home: &Home) -> PathBuf {
    home.path().join("gangway")
}

/// The same as [`data_folder`], made if need be.
pub fn create_data_folder(home: &Home) -> Result<PathBuf> {
    let folder = data_folder(home);
    std::fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
    Ok(folder)
}

/// Atomically replaces a cache file in the data folder, so a failure can be ignored. Only the owner can read the file.
pub fn replace_data_file(home: &Home, name: &str, bytes: &[u8]) -> Option<()> {
    let folder = create_data_folder(home).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(&folder).ok()?;
    std::io::Write::write_all(&mut file, bytes).ok()?;
    file.persist(folder.join(name)).ok().map(drop)
}

/// Waits for a lock that holds across processes, until the file is dropped.
pub fn lock(home: &Home, name: &str) -> Result<File> {
    let path = create_data_folder(home)?.join(name);
    File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(Error::file("lock", &path))
}

/// A folder that the person named on the command line.
pub fn absolute(folder: PathBuf) -> Result<PathBuf> {
    std::path::absolute(&folder).map_err(Error::file("resolve", &folder))
}

/// The canonical path of an existing folder. Two paths name the same folder exactly when their results are equal.
pub fn canonical_folder(path: impl AsRef<Path>) -> Option<String> {
    let path = path.as_ref();
    let canonical = dunce::canonicalize(path).ok().filter(|it| path.is_absolute() && it.is_dir())?;
    canonical.into_os_string().into_string().ok()
}

/// The [`canonical_folder`] in which a conversation is to continue. `advice` says how to choose another.
pub fn existing_folder(cwd: Option<String>, advice: &str) -> Result<String> {
    let cwd =
        cwd.ok_or_else(|| Error::new("FOLDER_MISSING", format!("No folder is recorded for it. {advice}")))?;
    canonical_folder(expand_home(&cwd))
        .ok_or_else(|| Error::new("FOLDER_MISSING", format!("The folder {cwd} does not exist. {advice}")))
}

/// Whether a folder is `parent`, or lies below it.
pub fn is_within(folder: &str, parent: &Path) -> bool {
    let resolved = || Some(Path::new(&canonical_folder(folder)?).starts_with(canonical_folder(parent)?));
    let is_below = |parent: &Path| dunce::simplified(folder.as_ref()).starts_with(parent);
    is_below(parent)
        || resolved().unwrap_or_else(|| canonical_folder(parent).is_some_and(|it| is_below(it.as_ref())))
}

/// Whether two paths name one folder. Paths that do not exist are compared as they are written.
pub fn same_folder(a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
    let (a, b) = (dunce::simplified(a.as_ref()), dunce::simplified(b.as_ref()));
    a == b || canonical_folder(a).is_some_and(|a| Some(a) == canonical_folder(b))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_the_same_however_it_is_reached_and_not_by_its_slug() {
        let root = tempfile::tempdir().unwrap();
        let [shop, blog, link, gone] = ["商店", "博客", "link", "gone"].map(|name| root.path().join(name));
        [&shop, &blog].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        std::os::unix::fs::symlink(&shop, &link).unwrap();
        assert!(
            [link.clone(), shop.join(""), blog.join("../商店")].iter().all(|other| same_folder(&shop, other))
        );
        assert!(!same_folder(&shop, &blog) && !same_folder(&shop, &gone));
        assert!(same_folder(&gone, gone.join("")));
        assert_eq!([&gone, Path::new(".")].map(canonical_folder), [None, None]);
    }
}
