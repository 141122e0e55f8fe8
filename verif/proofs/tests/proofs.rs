//! The proofs hold, and fail on broken units.

use pecring_proofs::{Proof, Verdict, all};
use pecring_spec::Config;

fn proofs(preset: &str) -> Vec<Proof> {
    all(&Config::preset(preset).unwrap())
}

fn check(proof: &Proof) {
    let folder = tempfile::tempdir().unwrap();
    for verdict in [proof.run(folder.path()), proof.catches_faults(folder.path())] {
        if let Verdict::Failed(log) = verdict.unwrap() {
            panic!("{}, in {}:\n{log}", proof.name, folder.keep().display());
        }
    }
}

#[test]
fn the_quick_proofs_hold_and_catch_faults() {
    proofs("mac16").iter().filter(|proof| proof.quick).for_each(check);
}

/// ABC finds this one, and its trace has to be converted before the assertion can be named.
#[test]
fn a_failed_proof_names_its_assertion_and_leaves_a_trace() {
    let mut proof = proofs("mac16").into_iter().find(|proof| proof.name == "arbiters_are_fair").unwrap();
    let mut faults = proof.design.mutations();
    faults.retain(|fault| {
        fault.change.starts_with("grant_o") && fault.change.ends_with("becomes `request_i[i]`")
    });
    proof.design = proof.design.changed(&faults[..1]);
    let folder = tempfile::tempdir().unwrap();
    let Verdict::Failed(log) = proof.run(folder.path()).unwrap() else { panic!("it was proved") };
    assert!(log.contains("failed assertion") && log.contains("trace.vcd"), "{log}");
}

/// The chain's proof leans on more of its unit's registers than any other, so it is the first to go stale.
#[test]
fn the_array_is_proved_with_and_without_skipping() {
    for zero_skip in [true, false] {
        let config = Config { zero_skip, ..Config::preset("mac16").unwrap() };
        let proofs = all(&config).into_iter();
        proofs
            .filter(|proof| proof.name.starts_with("chain") || proof.name.starts_with("operand"))
            .for_each(|proof| check(&proof));
    }
}

#[test]
#[ignore = "takes minutes; `pecring verify --level full` runs the proofs"]
fn the_two_way_ring_is_proved() {
    let proofs = all(&Config { cores: 5, ..Config::preset("ring256").unwrap() });
    check(proofs.iter().find(|proof| proof.name.starts_with("ring")).unwrap());
}

#[test]
#[ignore = "takes minutes; `pecring verify --level full` runs the proofs"]
fn every_proof_holds_and_catches_faults() {
    ["signoff", "mac256"].into_iter().flat_map(proofs).for_each(|proof| check(&proof));
}

#[test]
fn harnesses_build_for_odd_configurations() {
    let least = Config { cores: 1, pecs_per_chain: 1, multipliers_per_pec: 1, lanes: 1, ..Config::default() };
    let dense = Config { zero_skip: false, pecs_per_chain: 5, bus_bytes: 128, ..Config::default() };
    let every = proofs("mac256").len();
    assert_eq!([least, dense].map(|config| all(&config).len()), [every - 3, every - 1]);
}
