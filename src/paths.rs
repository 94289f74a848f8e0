//! Gangway's own files, and the identity of folders.

use std::fs::File;
use std::path::{Path, PathBuf};

use gangway_dsh::Home;

use crate::error::{Error, Result};

pub fn dsh_home() -> Result<Home> {
    Home::from_env().ok_or_else(|| Error::new("NO_HOME", "There is no home folder. Set DSH_HOME."))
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

/// Waits for a lock that holds across processes, until the file is dropped.
pub fn lock(home: &Home, name: &str) -> Result<File> {
    let path = create_data_folder(home)?.join(name);
    File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(Error::file("lock", &path))
}

/// A folder that the person named on the command line.
pub fn absolute(folder: PathBuf) -> Result<PathBuf> {
    std::path::absolute(&folder).map_err(Error::file("resolve", &folder))
}

/// The one spelling of a folder that exists: two paths are the same folder exactly when these are equal.
pub fn canonical_folder(path: impl AsRef<Path>) -> Option<String> {
    let path = path.as_ref();
    let canonical = dunce::canonicalize(path).ok().filter(|it| path.is_absolute() && it.is_dir())?;
    canonical.into_os_string().into_string().ok()
}

/// Folders that are gone are compared as they are written.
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

/// For a file that only saves time, so a failure is no error. Only its owner can read it.
pub fn replace_data_file(home: &Home, name: &str, bytes: &[u8]) -> Option<()> {
    let folder = create_data_folder(home).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(&folder).ok()?;
    std::io::Write::write_all(&mut file, bytes).ok()?;
    file.persist(folder.join(name)).ok().map(drop)
}
