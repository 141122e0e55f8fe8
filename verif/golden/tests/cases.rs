//! The importers, the host's steps and the golden model against the real runtimes' outputs.
//!
//! `PECRING_CASES` names folders of cases, separated by colons. A case is a folder with `model.tflite` or
//! `model.onnx`, `inputs.npy`, `expected.npy` and perhaps `logits.npy`; further inputs and outputs are
//! `inputs_1.npy`, `expected_1.npy` and so on.

use libtest_mimic::{Arguments, Failed, Trial};
use pecring_golden::run;
use pecring_model::{Data, Model, Tail, simplify};
use std::path::{Path, PathBuf};

/// A case's samples are run until they have taken about this many products.
const PRODUCTS: u64 = 2_000_000_000;

fn main() {
    let folders = std::env::var_os("PECRING_CASES");
    let mut trials = Vec::new();
    for folder in folders.iter().flat_map(std::env::split_paths) {
        for entry in folder.read_dir().unwrap_or_else(|error| panic!("{folder:?}: {error}")) {
            let case = entry.unwrap().path();
            trials.push(Trial::test(case.file_name().unwrap().to_string_lossy().into_owned(), move || {
                check(&case)
            }));
        }
    }
    if folders.is_none() {
        trials.push(
            Trial::test("cases named in PECRING_CASES", || Err("it is not set".into()))
                .with_ignored_flag(true),
        );
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn numbered(case: &Path, stem: &str) -> Vec<PathBuf> {
    let later = (1..).map(|number| case.join(format!("{stem}_{number}.npy")));
    [case.join(format!("{stem}.npy"))].into_iter().chain(later).take_while(|path| path.exists()).collect()
}

fn check(case: &Path) -> Result<(), Failed> {
    let files = ["model.tflite", "model.onnx"].map(|name| case.join(name));
    let file = files.iter().find(|file| file.exists()).ok_or("no model")?;
    let logits = numbered(case, "logits");
    check_outputs(case, &Model::load(file, Tail::Keep)?, &numbered(case, "expected"))?;
    if logits.is_empty() { Ok(()) } else { check_outputs(case, &Model::load(file, Tail::Drop)?, &logits) }
}

fn check_outputs(case: &Path, model: &Model, expected: &[PathBuf]) -> Result<(), Failed> {
    if expected.len() != model.outputs.len() {
        return Err(format!("{} files for {} outputs", expected.len(), model.outputs.len()).into());
    }
    let (graph, simplified) = (&model.graph, simplify(&model.graph));
    simplified.check()?;
    let products: u64 = graph.nodes.iter().map(|node| graph.macs(node)).sum();
    let mut outputs = Vec::new();
    for sample in
        model.read_inputs(&numbered(case, "inputs"))?.iter().take(1 + (PRODUCTS / products.max(1)) as usize)
    {
        outputs.push(run(graph, sample).outputs(graph));
        if simplified != *graph && outputs.last() != Some(&run(&simplified, sample).outputs(&simplified)) {
            return Err(format!("simplifying changes the outputs\n{graph}\n\n{simplified}").into());
        }
    }
    for (actual, expected) in model.outputs_to_arrays(&outputs).iter().zip(model.read_expected(expected)?) {
        let allowed = !model.warnings.is_empty() && within_one_step(&actual.data, &expected.data);
        if let Some(mismatch) = actual.compare(&expected)?.filter(|_| !allowed) {
            return Err(format!("{mismatch}\n{graph}\n{:?}", model.warnings).into());
        }
    }
    Ok(())
}

/// What a warning of the importer allows.
fn within_one_step(actual: &Data, expected: &Data) -> bool {
    match (actual, expected) {
        (Data::Int8(actual), Data::Int8(expected)) => {
            actual.iter().zip(expected).all(|(a, b)| a.abs_diff(*b) <= 1)
        }
        (Data::Uint8(actual), Data::Uint8(expected)) => {
            actual.iter().zip(expected).all(|(a, b)| a.abs_diff(*b) <= 1)
        }
        _ => false,
    }
}
