//! Outside models with their real runtime's outputs, for tests and benchmarks.
//!
//! `PECRING_CASES` names folders of cases, separated by colons. A case is a folder with `model.tflite` or
//! `model.onnx`, `inputs.npy`, `expected.npy` and perhaps `logits.npy`; further inputs and outputs are
//! `inputs_1.npy`, `expected_1.npy` and so on. It may also hold:
//!
//! - `tolerance.txt`, the largest difference allowed if the model has layers that are defined in float;
//! - `real.npy`, the first output before it is rounded, from a float64 evaluation;
//! - `reference.txt`, a value for `--reference`.
//!
//! A case whose name starts with `doubtful_` may be refused.

use std::io;
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub model: PathBuf,
}

impl Case {
    fn text(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.model.with_file_name(name)).ok().map(|text| text.trim().into())
    }

    pub fn tolerance(&self) -> f64 {
        self.text("tolerance.txt").map_or(0.0, |text| text.parse().expect("tolerance.txt holds a number"))
    }

    pub fn reference(&self) -> Option<String> {
        self.text("reference.txt")
    }

    pub fn may_be_refused(&self) -> bool {
        self.name.starts_with("doubtful_")
    }

    /// The files for each input or output, by their stem: `inputs`, `expected` or `logits`.
    pub fn files(&self, stem: &str) -> Vec<PathBuf> {
        let names =
            [format!("{stem}.npy")].into_iter().chain((1..).map(|number| format!("{stem}_{number}.npy")));
        names.map(|name| self.model.with_file_name(name)).take_while(|path| path.exists()).collect()
    }
}

/// Every case by name, or none at all where `PECRING_CASES` is unset.
pub fn find() -> io::Result<Vec<Case>> {
    let (folders, mut cases) =
        (std::env::var_os("PECRING_CASES").filter(|value| !value.is_empty()), Vec::new());
    for folder in folders.iter().flat_map(std::env::split_paths) {
        let named = |error| io::Error::other(format!("PECRING_CASES names {}: {error}", folder.display()));
        for entry in folder.read_dir().map_err(named)? {
            let entry = entry?;
            let model = ["model.tflite", "model.onnx"]
                .map(|name| entry.path().join(name))
                .into_iter()
                .find(|file| file.exists());
            cases.extend(model.map(|model| Case { name: entry.file_name().to_string_lossy().into(), model }));
        }
    }
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(cases)
}
