//! Printing, and files that appear whole or not at all.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Prints a line. A reader that has gone away, such as `head`, does not change the verdict.
pub fn print(text: &str) {
    _ = writeln!(std::io::stdout(), "{text}");
}

/// A model's own text, made safe for a terminal.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Refuses, before any long work, a file that cannot be made or that the command also uses otherwise.
pub fn check_destinations<'a>(
    read: impl Iterator<Item = &'a PathBuf>,
    written: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut taken: Vec<_> = read.filter_map(|path| path.canonicalize().ok()).collect();
    for path in written.filter(|path| !is_stream(path)) {
        let context = || {
            format!("cannot write {}; name a file in a folder that exists and is writable", path.display())
        };
        ensure!(!path.is_dir(), context());
        tempfile::tempfile_in(folder_of(path)).with_context(context)?;
        let fresh = folder_of(path).canonicalize()?.join(path.file_name().with_context(context)?);
        let resolved = path.canonicalize().unwrap_or(fresh);
        ensure!(
            !taken.contains(&resolved),
            "{} would overwrite another file of this command; give it a name of its own",
            path.display()
        );
        taken.push(resolved);
    }
    Ok(())
}

/// A device or a pipe, which is written to and not replaced.
fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev") && path.exists() && !path.starts_with("/dev/shm")
        || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || -> Result<()> {
        if is_stream(path) {
            return Ok(std::fs::OpenOptions::new().append(true).open(path)?.write_all(bytes)?);
        }
        let path = path.canonicalize().unwrap_or(path.into());
        let mut draft = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(folder_of(&path))?;
        draft.write_all(bytes)?;
        draft.persist(path)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
