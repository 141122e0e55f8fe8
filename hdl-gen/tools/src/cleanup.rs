//! Stops tools and removes folders once this process has ended, even if it was killed.
//!
//! No signal handler can do that, so a shell waits on a pipe that only this process holds open.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use tempfile::TempDir;

use crate::{Error, at};

const SHELL: &str = "/bin/sh";

/// It leads a process group of its own, so that a signal to this process's group spares it.
pub(crate) fn run_at_exit(
    script: &str,
    arguments: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Child, Error> {
    let mut shell = Command::new(SHELL);
    arguments(shell.args(["-c", &format!("read -r line; {script}"), "pecring-cleanup"]));
    shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell.spawn().map_err(at(SHELL.as_ref()))
}

/// The process group in which tools run. It ends with this process.
pub(crate) fn tool_group() -> Result<i32, Error> {
    static LEADER: Mutex<Option<Child>> = Mutex::new(None);
    let mut slot = LEADER.lock().expect("nothing panics while it is held");
    let leader = slot.take().map_or_else(|| run_at_exit("kill -TERM 0", |shell| shell), Ok)?;
    Ok(slot.insert(leader).id().cast_signed())
}

/// A command that runs when this is dropped or the process ends.
pub struct AtExit(pub(crate) Child);

impl Drop for AtExit {
    fn drop(&mut self) {
        // Waiting closes its pipe first.
        _ = self.0.wait();
    }
}

/// A temporary folder that goes when it is dropped or this process ends.
pub struct Scratch {
    folder: TempDir,
    remover: Child,
}

impl Scratch {
    /// In the system's folder for temporary files.
    pub fn new() -> Result<Scratch, Error> {
        Scratch::inside(&std::env::temp_dir())
    }

    pub fn inside(parent: &Path) -> Result<Scratch, Error> {
        let folder = tempfile::Builder::new().prefix(".pecring-").tempdir_in(parent).map_err(at(parent))?;
        // A tool that is being stopped may still add a file during the first try.
        let script = r#"command -p rm -rf -- "$1" || { command -p sleep 1; command -p rm -rf -- "$1"; }"#;
        let remover = run_at_exit(script, |shell| shell.arg(folder.path()))?;
        Ok(Scratch { folder, remover })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl AsRef<Path> for Scratch {
    fn as_ref(&self) -> &Path {
        self.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = self.remover.kill();
        _ = self.remover.wait();
    }
}
