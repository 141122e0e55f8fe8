//! The importers, the host's steps and the golden model against the real runtimes' outputs, and the
//! importers against damaged copies of the same models.

use libtest_mimic::{Arguments, Failed, Trial};
use pecring_golden::cases::{self, Case};
use pecring_golden::run;
use pecring_model::{Array, Error, ImportOptions, Model, Reference, Window, simplify};
use rand::prelude::*;
use std::io::Write;
use std::path::{Path, PathBuf};

/// A case's samples are run until they have taken about this many products.
const PRODUCTS: u64 = 2_000_000_000;

/// Models up to this size are also mutated.
const SMALL_BYTES: u64 = 20_000;

/// How far, in steps, the result of a layer that is defined in float may be from the real one.
const ROUNDED: f64 = 0.5 + 1.0 / 256.0;

fn main() {
    let (mut cases, mut trials) = (cases::find().unwrap(), Vec::new());
    if cases.is_empty() {
        trials.push(
            Trial::test("cases named in PECRING_CASES", || Err("it is not set".into()))
                .with_ignored_flag(true),
        );
    }
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/digits/model.tflite");
    cases.push(Case { name: "the example".into(), model: example });
    for case in cases {
        if case.model.metadata().unwrap().len() <= SMALL_BYTES {
            let file = case.model.clone();
            trials.push(Trial::test(format!("mutated {}", case.name), move || mutate(&file)));
        }
        trials.push(Trial::test(case.name.clone(), move || check(&case)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(case: &Case) -> Result<(), Failed> {
    let reference =
        case.reference().map(|name| if name == "micro" { Reference::Micro } else { Reference::Litert });
    let options = ImportOptions { reference, input_files: case.files("inputs"), ..ImportOptions::default() };
    let model = match Model::load(&case.model, &options) {
        Err(Error::Unsupported { .. }) if case.may_be_refused() => return Ok(()),
        loaded => loaded?,
    };
    check_outputs(case, &model, &case.files("expected"))?;
    match &case.files("logits")[..] {
        [] => Ok(()),
        logits => check_outputs(
            case,
            &Model::load(&case.model, &ImportOptions { logits: true, ..options })?,
            logits,
        ),
    }
}

fn check_outputs(case: &Case, model: &Model, expected: &[PathBuf]) -> Result<(), Failed> {
    if expected.len() != model.results().len() {
        return Err(format!("{} files for {} outputs", expected.len(), model.results().len()).into());
    }
    let (graph, simplified) = (&model.graph, simplify(&model.graph));
    simplified.check()?;
    let products: u64 = graph.nodes.iter().map(|node| graph.macs(node)).sum();
    let mut samples = model.read_inputs(&case.files("inputs"))?.samples;
    samples.truncate(1 + (PRODUCTS / products.max(1)) as usize);
    let outputs = pecring_golden::outputs(graph, &samples);
    if simplified != *graph && outputs != pecring_golden::outputs(&simplified, &samples) {
        return Err(format!("simplifying changes the outputs\n{graph}\n\n{simplified}").into());
    }
    // A model that names no float layer has no excuse.
    let tolerance = if model.float_layers.is_empty() { 0.0 } else { case.tolerance() };
    let arrays = model.outputs_to_arrays(&outputs);
    for (actual, expected) in arrays.iter().zip(model.read_expected(expected)?) {
        if let Some(mismatch) = actual.compare(&expected, tolerance)? {
            return Err(format!("{mismatch}\n{graph}\nin float: {:?}", model.float_layers).into());
        }
    }
    for real in case.files("real") {
        if let Some(mismatch) = arrays[0].compare(&Array::read(&real)?, ROUNDED)? {
            return Err(format!("against float64, {mismatch}\n{graph}").into());
        }
    }
    Ok(())
}

/// A damaged file is either refused or a model that runs. `PECRING_MUTANTS` sets how many are tried.
fn mutate(file: &Path) -> Result<(), Failed> {
    let original = std::fs::read(file)?;
    let count = std::env::var("PECRING_MUTANTS").map_or(Ok(60), |count| count.parse())?;
    let mut refused = 0;
    for seed in 0..count {
        let damaged = tempfile::NamedTempFile::new()?;
        damaged.as_file().write_all(&mutant(&original, seed))?;
        let outcome = std::panic::catch_unwind(|| {
            Model::load(damaged.path(), &ImportOptions::default()).map(|model| exercise(&model))
        });
        refused += u64::from(outcome.map_err(|_| format!("mutant {seed} panics"))?.is_err());
    }
    if refused == 0 { Err("no mutant was refused".into()) } else { Ok(()) }
}

fn mutant(original: &[u8], seed: u64) -> Vec<u8> {
    let (mut bytes, mut rng) = (original.to_vec(), StdRng::seed_from_u64(seed));
    if seed.is_multiple_of(20) {
        bytes.truncate(if seed == 0 { bytes.len() / 2 } else { rng.random_range(0..bytes.len()) });
        return bytes;
    }
    for _ in 0..rng.random_range(1..=3) {
        let at = rng.random_range(0..bytes.len() - 4);
        match rng.random_range(0..4) {
            0 => bytes[at] ^= 1 << rng.random_range(0..8),
            1 => bytes[at] = rng.random_range(0..10),
            2 => bytes[at] = rng.random(),
            _ => {
                let word = [0, 1, -1, 65536, i32::MAX, i32::MIN].choose(&mut rng).unwrap();
                bytes[at & !3..][..4].copy_from_slice(&word.to_le_bytes());
            }
        }
    }
    bytes
}

fn exercise(model: &Model) {
    let graph = &model.graph;
    let work = graph
        .nodes
        .iter()
        .map(|node| graph[node.output].shape.elements() * node.op.window().map_or(1, Window::taps));
    if work.chain(graph.tensors.iter().map(|tensor| tensor.shape.elements())).sum::<usize>() < 200_000 {
        let (simplified, inputs) = (simplify(graph), &model.random_inputs(0, 1)[0]);
        let outputs = run(&simplified, inputs).outputs(&simplified);
        assert_eq!(outputs, run(graph, inputs).outputs(graph));
        model.outputs_to_arrays(&[outputs]);
    }
}
