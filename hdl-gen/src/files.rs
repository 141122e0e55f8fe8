//! Writes a set of generated files, all or none, without ever touching one that it did not write.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// Starts the name of each set's list: a digest and a name on each line, as `sha256sum` prints them.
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

fn manifest_line(name: &str, bytes: &[u8]) -> String {
    format!("{:x}  {name}", Sha256::digest(bytes))
}

fn if_there<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>, WriteError> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(at(path)),
    }
}

/// The lines of each manifest in the folder, by its name.
fn read_manifests(folder: &Path) -> Result<BTreeMap<String, BTreeSet<String>>, WriteError> {
    let mut manifests = BTreeMap::new();
    for entry in if_there(folder, fs::read_dir(folder))?.into_iter().flatten() {
        let name = entry.map_err(at(folder))?.file_name().to_string_lossy().into_owned();
        if name.starts_with(MANIFEST) {
            let path = folder.join(&name);
            let bytes = fs::read(&path).map_err(at(&path))?;
            manifests.insert(name, String::from_utf8_lossy(&bytes).lines().map(String::from).collect());
        }
    }
    Ok(manifests)
}

/// Makes `folder` hold `files`, and removes those of an earlier run that are no longer among them.
/// If any would replace someone else's file, or cannot be written, the folder stays as it was.
pub fn write(files: &[(String, impl AsRef<[u8]>)], folder: &Path) -> Result<(), WriteError> {
    write_listed(MANIFEST, files, folder)
}

/// [`write`] for a named set of files, which shares its folder with other sets and removes none of theirs.
pub fn write_set(set: &str, files: &[(String, impl AsRef<[u8]>)], folder: &Path) -> Result<(), WriteError> {
    write_listed(&format!("{MANIFEST}.{set}"), files, folder)
}

fn write_listed(
    manifest: &str,
    files: &[(String, impl AsRef<[u8]>)],
    folder: &Path,
) -> Result<(), WriteError> {
    let mut others = read_manifests(folder)?;
    let earlier = others.remove(manifest).unwrap_or_default();
    let is_in_others = |line: &String| others.values().any(|lines| lines.contains(line));
    let line_now = |name: &str| {
        let path = folder.join(name);
        Ok(if_there(&path, fs::read(&path))?.map(|bytes| manifest_line(name, &bytes)))
    };

    let (mut changes, mut listed) = (Vec::new(), String::new());
    for (name, contents) in files {
        let line = manifest_line(name, contents.as_ref());
        match line_now(name)? {
            Some(now) if now == line => {}
            Some(now) if !earlier.contains(&now) && !is_in_others(&now) => {
                return Err(WriteError::Foreign(folder.join(name)));
            }
            _ => changes.push((folder.join(name), Some(contents.as_ref()))),
        }
        listed += &(line + "\n");
    }
    for line in earlier.iter().filter(|line| !is_in_others(line)) {
        let Some((_, name)) = line.split_once("  ") else { continue };
        let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        if is_inside && files.iter().all(|(kept, _)| kept != name) && line_now(name)?.as_ref() == Some(line) {
            changes.push((folder.join(name), None));
        }
    }
    changes.push((folder.join(manifest), Some(listed.as_bytes())));
    let mut transaction = Transaction::default();
    transaction.apply(&changes).inspect_err(|_| transaction.undo())
}

/// Changes to files that can be taken back.
#[derive(Default)]
struct Transaction {
    new_folders: Vec<PathBuf>,
    /// For each folder, one inside it that holds the new files until they move in, and the old ones after.
    stores: BTreeMap<PathBuf, TempDir>,
    renames: Vec<(PathBuf, PathBuf)>,
}

impl Transaction {
    /// Gives each path its contents, or removes it if it has none. No file moves until all are on the disk.
    fn apply(&mut self, changes: &[(PathBuf, Option<&[u8]>)]) -> Result<(), WriteError> {
        let mut renames = Vec::new();
        for (number, (path, contents)) in changes.iter().enumerate() {
            let store = self.store(path.parent().expect("a file in a folder")).map_err(at(path))?;
            if path.exists() {
                renames.push((path, path.clone(), store.join(format!("{number}.old"))));
            }
            if let Some(contents) = contents {
                let draft = store.join(format!("{number}.new"));
                fs::write(&draft, contents).map_err(at(path))?;
                renames.push((path, draft, path.clone()));
            }
        }
        for (path, from, to) in renames {
            fs::rename(&from, &to).map_err(at(path))?;
            self.renames.push((from, to));
        }
        Ok(())
    }

    fn store(&mut self, folder: &Path) -> io::Result<PathBuf> {
        if !self.stores.contains_key(folder) {
            self.new_folders.extend(folder.ancestors().take_while(|path| !path.exists()).map(PathBuf::from));
            fs::create_dir_all(folder)?;
            self.stores.insert(folder.into(), tempfile::tempdir_in(folder)?);
        }
        Ok(self.stores[folder].path().into())
    }

    fn undo(&mut self) {
        self.renames.iter().rev().for_each(|(from, to)| _ = fs::rename(to, from));
        self.stores.clear();
        self.new_folders.sort();
        self.new_folders.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    }
}
