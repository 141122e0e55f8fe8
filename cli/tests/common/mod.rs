//! Runs the command in a folder of its own.
#![allow(dead_code, reason = "each test crate uses a part")]

pub mod firmware;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pecring_model::Array;
use serde_json::Value;
use tempfile::TempDir;

/// A folder with the example's `model.tflite`, `inputs.npy` and `expected.npy`.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Folder {
        let (folder, example) =
            (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/digits"));
        for name in ["model.tflite", "inputs.npy", "expected.npy"] {
            fs::copy(example.join(name), folder.path().join(name)).unwrap();
        }
        Folder(folder)
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pecring"));
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    #[track_caller]
    pub fn check(&self, arguments: &str, code: i32, message: &str) {
        check(self.command(arguments), code, message);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A line for the shell, in which `$PECRING` is the command.
    pub fn shell(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command.current_dir(self.0.path()).env("PECRING", env!("CARGO_BIN_EXE_pecring")).args(["-c", line]);
        command
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.0.path().join(name)).unwrap()).unwrap()
    }

    pub fn array(&self, name: &str) -> Array {
        Array::read(&self.0.path().join(name)).unwrap()
    }
}

#[track_caller]
pub fn check(mut command: Command, code: i32, message: &str) {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.code() == Some(code) && text.contains(message), "{}:\n{text}", output.status);
}
