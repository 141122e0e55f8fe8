//! Writes generated files without ever touching one that it did not write.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

/// Lists what the last run wrote: a digest and a name on each line, as `sha256sum` prints them.
const MANIFEST: &str = ".pecring-files";

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(
        "{0} is not a file that pecring wrote, or was edited since; move it away or choose another folder"
    )]
    Foreign(PathBuf),
    #[error("{path}: {cause}; choose a folder that can be written")]
    Io { path: PathBuf, cause: io::Error },
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> WriteError {
    move |cause| WriteError::Io { path: path.to_owned(), cause }
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>, WriteError> {
    match std::fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(at(path)),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("a file in a folder");
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Makes `folder` hold `files`, and removes those of an earlier run that are no longer among them.
/// If any would replace someone else's file, nothing is written.
pub fn write(files: &[(String, impl AsRef<[u8]>)], folder: &Path) -> Result<(), WriteError> {
    let manifest = folder.join(MANIFEST);
    let listed = String::from_utf8_lossy(&read_if_there(&manifest)?.unwrap_or_default()).into_owned();
    let earlier: BTreeMap<_, _> = listed
        .lines()
        .filter_map(|line| line.split_once("  "))
        .map(|(digest, name)| (name, digest))
        .collect();
    let is_ours = |name: &str, bytes: &[u8]| earlier.get(name).is_some_and(|known| *known == digest(bytes));

    let mut changed = Vec::new();
    for (name, contents) in files {
        let path = folder.join(name);
        match read_if_there(&path)? {
            Some(bytes) if bytes == contents.as_ref() => {}
            Some(bytes) if !is_ours(name, &bytes) => return Err(WriteError::Foreign(path)),
            _ => changed.push((path, contents)),
        }
    }
    for (path, contents) in changed {
        replace(&path, contents.as_ref()).map_err(at(&path))?;
    }
    let inside = |name: &str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    for name in earlier.keys().filter(|name| inside(name) && files.iter().all(|(kept, _)| kept != *name)) {
        let path = folder.join(name);
        if read_if_there(&path)?.is_some_and(|bytes| is_ours(name, &bytes)) {
            std::fs::remove_file(&path).map_err(at(&path))?;
        }
    }
    let lines = files.iter().map(|(name, contents)| format!("{}  {name}\n", digest(contents.as_ref())));
    replace(&manifest, lines.collect::<String>().as_bytes()).map_err(at(&manifest))
}
