//! The builder's stream stage, and the assertions that it puts on a stream.

use pecring_sv::{Design, Module, Package};
use pecring_verilator::{Build, Sim};

/// A design that passes on its input, directly or through a stage.
fn start(staged: bool) -> Sim {
    let mut m = Module::new("top", "");
    let (input, output) = (m.stream_in("in", 8), m.stream_out("out", 8));
    let passed = if staged { m.pipe("held", input) } else { input };
    m.connect(output, passed);
    let design = Design::new(&Package::new("pkg", ""), &m, "demo");
    let mut build = Build::new(&design.top_name(), design.files());
    build.features.brief = true;
    let mut sim = build.load().unwrap().start(1, None).unwrap();
    sim.set("in_valid", 0);
    sim.reset().unwrap();
    sim
}

/// Drives a cycle with each valid, data and ready, and gives what is taken, or the assertion that fails.
fn drive(staged: bool, cycles: &[(u64, u64, u64)]) -> Result<Vec<u64>, String> {
    let (mut sim, mut taken) = (start(staged), Vec::new());
    for &(valid, data, ready) in cycles {
        [("in_valid", valid), ("in_data", data), ("out_ready", ready)]
            .into_iter()
            .for_each(|(port, value)| sim.set(port, value));
        taken.extend((sim.is_high("out_valid") && ready == 1).then(|| sim.get("out_data")));
        sim.tick().map_err(|error| error.to_string())?;
    }
    Ok(taken)
}

#[test]
fn an_offer_must_stay_unchanged_until_it_is_taken() {
    assert_eq!(
        drive(false, &[(1, 5, 0), (1, 5, 0), (1, 5, 1), (1, 6, 0), (1, 6, 1), (0, 7, 0), (0, 8, 0)]),
        Ok(vec![5, 6])
    );
    assert!(drive(false, &[(1, 5, 0), (0, 5, 0)]).unwrap_err().contains("offer_stays"));
    assert!(drive(false, &[(1, 5, 0), (1, 5, 0), (1, 6, 1)]).unwrap_err().contains("offer_is_unchanged"));
}

#[test]
fn a_stage_passes_an_entry_a_cycle_and_holds_one_that_waits() {
    let cycles = [(1, 1, 1), (1, 2, 1), (1, 3, 0), (1, 3, 0), (1, 3, 1), (0, 9, 1), (0, 9, 1)];
    assert_eq!(drive(true, &cycles), Ok(vec![1, 2, 3]));
}
