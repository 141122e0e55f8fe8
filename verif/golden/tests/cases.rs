//! The importers, the host's steps and the golden model against the real runtimes' outputs.

use libtest_mimic::{Arguments, Failed, Trial};
use pecring_golden::cases::{self, Case};
use pecring_golden::run;
use pecring_model::{Data, Model, Tail, simplify};
use std::path::PathBuf;

/// A case's samples are run until they have taken about this many products.
const PRODUCTS: u64 = 2_000_000_000;

fn main() {
    let trial = |case: Case| Trial::test(case.name.clone(), move || check(&case));
    let mut trials: Vec<_> = cases::find().unwrap().into_iter().map(trial).collect();
    if trials.is_empty() {
        trials.push(
            Trial::test("cases named in PECRING_CASES", || Err("it is not set".into()))
                .with_ignored_flag(true),
        );
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(case: &Case) -> Result<(), Failed> {
    let logits = case.files("logits");
    check_outputs(case, &Model::load(&case.model, Tail::Keep)?, &case.files("expected"))?;
    if logits.is_empty() {
        Ok(())
    } else {
        check_outputs(case, &Model::load(&case.model, Tail::Drop)?, &logits)
    }
}

fn check_outputs(case: &Case, model: &Model, expected: &[PathBuf]) -> Result<(), Failed> {
    if expected.len() != model.outputs.len() {
        return Err(format!("{} files for {} outputs", expected.len(), model.outputs.len()).into());
    }
    let (graph, simplified) = (&model.graph, simplify(&model.graph));
    simplified.check()?;
    let products: u64 = graph.nodes.iter().map(|node| graph.macs(node)).sum();
    let mut outputs = Vec::new();
    for sample in
        model.read_inputs(&case.files("inputs"))?.iter().take(1 + (PRODUCTS / products.max(1)) as usize)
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
