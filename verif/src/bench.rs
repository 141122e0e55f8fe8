//! Starts unit benches.

use std::path::PathBuf;

use pecring_sv::Design;
use pecring_verilator::{Build, Model, Sim};
use proptest::test_runner::{Config, RngSeed};

#[allow(non_camel_case_types, non_upper_case_globals)]
mod bindings {
    include!(concat!(env!("OUT_DIR"), "/benches.rs"));
}

/// Where to write a wave, if anywhere. Each bench overwrites it, so name one test.
pub fn wave() -> Option<PathBuf> {
    std::env::var_os("PECRING_WAVE").map(PathBuf::from)
}

/// One of [`crate::units`]: as it was linked, or rebuilt if it has to write a wave.
pub fn model(name: &str) -> Model {
    let Some(functions) = bindings::find(name) else { panic!("there is no unit bench called `{name}`") };
    if wave().is_some() {
        let (_, design) = crate::units::all().into_iter().find(|unit| unit.0 == name).expect("it was linked");
        return model_of(&design);
    }
    // SAFETY: the model is linked in, and the test below holds the two layouts equal.
    unsafe { Model::linked(functions.cast()) }
}

fn model_of(design: &Design) -> Model {
    let mut build = Build::new(&design.top_name(), design.files());
    build.features.wave = wave().is_some();
    build.load().unwrap_or_else(|error| panic!("{error}"))
}

/// One of [`crate::units`], just out of reset, with its other state random by `seed`.
pub fn bench(name: &str, seed: u64) -> Sim {
    model(name).start(seed, wave().as_deref()).unwrap_or_else(|error| panic!("{error}"))
}

/// Settings for a property test. `PROPTEST_RNG_SEED` and `PROPTEST_CASES` override the seed and count.
pub fn cases(count: u32) -> Config {
    let defaults = Config { failure_persistence: None, ..Config::default() };
    Config {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { defaults.cases } else { count },
        rng_seed: if defaults.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { defaults.rng_seed },
        ..defaults
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use pecring_verilator::ffi::{Functions, Port};

    use super::bindings::{pecring_model, pecring_port};

    macro_rules! layout {
        ($type:ty: $($field:ident),*) => { (size_of::<$type>(), [$(offset_of!($type, $field)),*]) };
    }

    #[test]
    fn the_written_out_interface_matches_the_header() {
        assert_eq!(
            layout!(Port: name, data, width, is_input),
            layout!(pecring_port: name, data, width, is_input)
        );
        assert_eq!(
            layout!(Functions: create, destroy, ports, eval, coverage),
            layout!(pecring_model: create, destroy, ports, eval, coverage)
        );
    }
}
