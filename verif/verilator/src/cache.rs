//! Folders of build products, named after a hash of all that went into them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::{Error, at};

/// `PECRING_CACHE`, or else `pecring` in the user's cache folder. It is safe to delete.
pub fn cache_folder() -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let user = || {
        variable("XDG_CACHE_HOME").unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"))
    };
    variable("PECRING_CACHE").unwrap_or_else(|| user().join("pecring"))
}

/// The folder for these ingredients, made by `fill` if it is not there yet.
///
/// A folder appears whole or not at all, and callers that want the same one wait for the first.
pub fn entry(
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
    if folder.exists() {
        return Ok(folder);
    }
    fs::create_dir_all(&root).map_err(at(&root))?;
    let lock_path = folder.with_extension("lock");
    let lock = File::create(&lock_path).map_err(at(&lock_path))?;
    lock.lock().map_err(at(&lock_path))?;
    if !folder.exists() {
        let draft = tempfile::tempdir_in(&root).map_err(at(&root))?;
        fill(draft.path())?;
        fs::rename(draft.path(), &folder).map_err(at(&folder))?;
    }
    Ok(folder)
}
