//! Folders of build products, named after a hash of all that went into them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Error, Scratch, at};

/// Lists the digest and name of each file that an entry was made with.
const CONTENTS: &str = "contents.sha256";
/// Shows that the list itself was not cut short.
const END: &str = "# end\n";

/// `PECRING_CACHE`, or else `pecring` in the user's cache folder. It is safe to delete.
pub fn cache_folder() -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let user = || {
        variable("XDG_CACHE_HOME").unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"))
    };
    variable("PECRING_CACHE").unwrap_or_else(|| user().join("pecring"))
}

/// The folder for these ingredients, made by `fill` if it is not there yet or is damaged.
///
/// A folder appears whole or not at all, and callers that want the same one wait for the first.
pub fn cache_entry(
    kind: &str,
    ingredients: &[&str],
    fill: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<PathBuf, Error> {
    let mut hash = Sha256::new();
    for ingredient in ingredients {
        hash.update(ingredient.len().to_le_bytes());
        hash.update(ingredient);
    }
    let root = cache_folder();
    let root = std::path::absolute(&root).map_err(at(&root))?;
    let folder = root.join(format!("{kind}-{}", &format!("{:x}", hash.finalize())[..24]));
    if is_intact(&folder) {
        return Ok(folder);
    }
    fs::create_dir_all(&root).map_err(at(&root))?;
    let lock_path = folder.with_extension("lock");
    let lock = File::create(&lock_path).map_err(at(&lock_path))?;
    lock.lock().map_err(at(&lock_path))?;
    if !is_intact(&folder) {
        let draft = Scratch::inside(&root)?;
        fill(draft.path())?;
        list_contents(draft.path()).map_err(at(draft.path()))?;
        if folder.exists() {
            fs::remove_dir_all(&folder).map_err(at(&folder))?;
        }
        fs::rename(draft.path(), &folder).map_err(at(&folder))?;
    }
    Ok(folder)
}

fn digest(file: &Path) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut File::open(file)?, &mut hash)?;
    Ok(format!("{:x}", hash.finalize()))
}

fn list_contents(folder: &Path) -> io::Result<()> {
    let mut lines = String::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            lines += &format!("{}  {}\n", digest(&entry.path())?, entry.file_name().display());
        }
    }
    fs::write(folder.join(CONTENTS), lines + END)
}

fn is_intact(folder: &Path) -> bool {
    let matches = |line: &str| {
        line.split_once("  ")
            .is_some_and(|(known, name)| digest(&folder.join(name)).is_ok_and(|found| found == known))
    };
    let listed = fs::read_to_string(folder.join(CONTENTS)).unwrap_or_default();
    listed.strip_suffix(END).is_some_and(|lines| lines.lines().all(matches))
}
